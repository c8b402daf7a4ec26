"""Accounts for what became of every sample and feature before the tests and the model."""

import numpy as np
import pandas as pd

from studyplan.engine.pipeline import Pipeline
from studyplan.plan.decision import Decision, decided, dropped
from studyplan.record.run_record import TEXT


def step_decisions(pipeline: Pipeline) -> list[Decision]:
    features = pipeline.dataset.matrix.features
    samples, names = pipeline.samples, np.array(features, dtype=object)
    decisions, before = [], np.ones(len(features), dtype=bool)
    places = [place for place, _ in samples.plan.steps()]
    for place, step, after, notes in zip(places, pipeline.steps, pipeline.features_after, pipeline.notes, strict=True):
        why = f"The plan asks for `{step.keyword()}`."
        if (
            place[0] == "preprocess"
            and place == places[-1]
            and any(not each.judges_raw_values for each in samples.plan.filters)
        ):
            why += " It ran after the filters, which could rank nothing after it."
        decision = decided("prepare", "plan", step.sentence(), why)
        if step.merges_replicates:
            merged = np.delete(samples.sheet.ids, samples.analysed).tolist()
            decision = dropped(decision, "samples", len(samples.sheet), merged)
        else:
            decision = dropped(decision, "features", int(before.sum()), names[before & ~after].tolist())
        decisions += [decision, *(decided("prepare", "data", *note) for note in notes)]
        before = after
    return decisions


def feature_table(pipeline: Pipeline) -> pd.DataFrame:
    features = pipeline.dataset.matrix.features
    # Masks only shrink, so the number of steps that a feature survived names the one that dropped it.
    survived = np.sum(pipeline.features_after, axis=0) if pipeline.steps else np.zeros(len(features), dtype=int)
    steps = pd.array([*(step.keyword() for step in pipeline.steps), ""], dtype=TEXT)
    reasons = pd.array([*(step.sentence() for step in pipeline.steps), ""], dtype=TEXT)
    return pd.DataFrame(
        {"feature": features, "used": pipeline.whole.features, "step": steps[survived], "reason": reasons[survived]}
    )


def sample_table(pipeline: Pipeline, untested: dict[str, list[str]]) -> pd.DataFrame:
    """`untested` says, for samples that stay in the study, which tests they left and why."""
    cohort, matrix = pipeline.dataset.cohort, pipeline.dataset.matrix
    samples, ids = pipeline.samples, cohort.sheet.ids.tolist()
    notes = {sample: list(untested.get(sample, ())) for sample in ids}
    first_of = {int(samples.replicates[row]): ids[row] for row in samples.analysed}
    for sample, group in zip(ids, samples.replicates.tolist(), strict=True):
        if first_of[group] != sample:
            notes[sample].insert(0, f"Averaged with {first_of[group]}.")
    rows = [
        (sample, False, gone.step, gone.reason)
        if (gone := cohort.dropped.get(sample))
        else (sample, True, "test" * (sample in untested), " ".join(notes[sample]))
        for sample in cohort.listed
    ]
    rows += [(sample, False, "matrix", "The sheet does not list it.") for sample in matrix.unlisted]
    return pd.DataFrame(rows, columns=["sample", "used", "step", "reason"])
