"""Validates the plan's model, completely and, where the plan leaks, also as written; then fits it to all samples."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from studyplan.data.samples import Samples
from studyplan.engine.crossvalidation import CrossValidation, HeldOut
from studyplan.engine.mend import mend
from studyplan.engine.pipeline import Pipeline
from studyplan.engine.trainer import Choice, Trainer
from studyplan.methods.metrics.catalogue import METRICS
from studyplan.methods.metrics.intervals import DRAWS, Interval, interval
from studyplan.methods.metrics.measures import Scored, rankable_folds
from studyplan.methods.schemes.kfold import KFold
from studyplan.numerics.arrays import tiles
from studyplan.numerics.splitting import Purpose, bootstrap_weights, stream
from studyplan.plan.decision import Decision, decided
from studyplan.plan.model import Plan
from studyplan.progress import Progress
from studyplan.record.results import ValidationSummary
from studyplan.record.run_record import TEXT
from studyplan.wording import counted, listed


@dataclass
class Modelled:
    summary: ValidationSummary
    mended: Plan
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)


def run_model(written: Pipeline, unmendable: list[str], jobs: int, progress: Progress) -> Modelled:
    """`unmendable` names the findings under which no figure is honest."""
    plan = written.samples.plan
    _require_values(written)
    mended, changes = mend(written.samples)
    proper = cross_validation_of(
        Pipeline(Samples(mended, written.samples.sheet), written.dataset) if changes else written
    )
    holds_out = plan.validation is not None and plan.validation.holds_out
    as_written = (
        (cross_validation_of(written) if changes else proper) if holds_out and (changes or unmendable) else None
    )
    runs = {"metrics": None if unmendable else proper, "as_written": as_written}

    compiles = any(each.learner.compiled for each in proper.trainer.candidates)
    progress("Fitting the model" + " (the first run compiles its solver, once)" * compiles, 0, 0)
    choice, final = proper.final()
    rows = proper.samples.analysed
    apparent = [proper.scored(rows, final.predict(rows)[:, 0], np.zeros(len(proper.groups), dtype=np.intp))]
    figures = {"apparent": _metrics(proper.samples, apparent)}
    figures |= {} if holds_out else {"as_written": figures["apparent"]}

    pooled_auc = False
    tables, decisions = {}, _opening_decisions(proper, changes, unmendable)
    for key, loops in runs.items():
        if loops is not None:
            held_out = _run(loops, "Validating" if key == "metrics" else "Validating as written", jobs, progress)
            figures[key] = _metrics(loops.samples, held_out.repeats)
            tables["predictions" if key == "metrics" else "predictions_as_written"] = _prediction_table(loops, held_out)
            if "folds" not in tables:
                pooled_auc = "auc" in figures[key] and not _ranked_folds(held_out)
                tables["folds"] = _fold_table(loops, held_out)
                decisions += _fold_decisions(loops, held_out, figures[key])

    weights = final.predictor.weights()
    table = pd.DataFrame(
        {"feature": pd.array(proper.trainer.pipeline.features, dtype=TEXT)[final.predictor.columns], **weights}
    )
    tables["model"] = table.iloc[np.argsort(-np.abs(list(weights.values())[-1]), kind="stable")].reset_index(drop=True)
    setting = _setting(proper.trainer, choice)
    what = f"The final model uses {counted(len(table), 'feature')}: {_in_words(setting)}."
    decisions.append(decided("model", "data", what, "The whole procedure, tuning included, was run on all samples."))
    summary = ValidationSummary(
        metric=proper.scheme.metric or "",
        samples=len(rows),
        units=len(np.unique(proper.samples.independent)),
        final_setting=setting,
        final_features=len(table),
        pooled_auc=pooled_auc,
        mended=changes,
        unmendable=unmendable,
        metrics=figures.get("metrics"),
        as_written=figures.get("as_written"),
        apparent=figures["apparent"],
    )
    return Modelled(summary, mended, tables, decisions)


def _require_values(pipeline: Pipeline) -> None:
    """A sample without values would be scored on imputed ones alone."""
    samples, raw = pipeline.samples, pipeline.dataset.matrix.values
    seen = np.zeros(len(raw), dtype=bool)
    for tile in tiles(raw.shape[1], len(raw)):
        seen |= ~np.isnan(raw[:, tile]).all(axis=1)
    for row in np.flatnonzero(~seen[: len(samples.sheet)])[:1]:
        raise samples.sheet.error(row, "has no value in the matrix", "list it under `data.exclude`")


def cross_validation_of(pipeline: Pipeline) -> CrossValidation:
    plan = pipeline.samples.plan
    if plan.model is None or not isinstance(plan.validation, KFold):
        raise TypeError("only a resolved plan with a model and folds can be cross-validated")
    return CrossValidation(Trainer(pipeline, plan.model), plan.validation)


def _run(loops: CrossValidation, work: str, jobs: int, progress: Progress) -> HeldOut:
    done = 0

    def advance(folds: int) -> None:
        nonlocal done
        done += folds
        progress(work, done, len(loops.splits))

    advance(0)
    return loops.run(jobs, advance)


def _metrics(samples: Samples, repeats: list[Scored]) -> dict[str, Interval]:
    units = samples.independent[samples.analysed]
    resamples = bootstrap_weights(units, DRAWS, stream(samples.plan.study.seed, Purpose.INTERVALS))
    return {
        name: interval(metric, repeats, units, resamples)
        for name, metric in METRICS.items()
        if metric.outcome == samples.plan.outcome.type
    }


def _setting(trainer: Trainer, choice: Choice) -> dict[str, str | float]:
    candidate = trainer.candidates[choice.candidate]
    return {"learner": candidate.learner.keyword(), **candidate.setting, candidate.learner.path_option: choice.value}


def _in_words(setting: dict[str, str | float]) -> str:
    return ", ".join(value if isinstance(value, str) else f"{name} {value:.4g}" for name, value in setting.items())


def _prediction_table(loops: CrossValidation, held_out: HeldOut) -> pd.DataFrame:
    samples, given = loops.samples, loops.scheme.fold_column
    sheet = samples.sheet.take(samples.analysed)
    observed = sheet.columns[samples.plan.outcome.columns[0]]
    repeats = [
        pd.DataFrame(
            {
                "cohort": "study",
                "sample": sheet.ids,
                "repeat": repeat,
                "fold": sheet.columns[given] if given else scored.folds + 1,
                "observed": observed if samples.target.classes else scored.observed,
                "predicted": scored.predicted,
            }
        )
        for repeat, scored in enumerate(held_out.repeats, 1)
    ]
    return pd.concat(repeats, ignore_index=True)


def _fold_table(loops: CrossValidation, held_out: HeldOut) -> pd.DataFrame:
    given = loops.scheme.fold_column
    labels = loops.samples.sheet.levels(given) if given else []
    return pd.DataFrame(
        {
            "repeat": split.repeat,
            "fold": labels[split.fold - 1] if given else split.fold,
            **_setting(loops.trainer, fold.choice),
            "features": fold.features,
        }
        for split, fold in zip(loops.splits, held_out.folds, strict=True)
    )


def _opening_decisions(loops: CrossValidation, changes: list[str], unmendable: list[str]) -> list[Decision]:
    plan, decisions = loops.samples.plan, []
    if unmendable:
        why = f"No way of validating can mend {listed(unmendable)}."
        decisions.append(decided("validation", "rule", "Gave the model's figures as written only.", why))
    elif changes:
        what = f"Validated the model again with {listed(changes)}. {loops.scheme.sentence()}"
        why = "The reported figure always comes from complete validation; the plan's own stands beside it."
        decisions.append(decided("validation", "rule", what, why))
    if loops.trainer.has_gaps:
        what = "Filled the gaps that reached the learner with their feature's mean in each training set."
        decisions.append(decided("model", "data", what, "A learner needs every value, and the matrix has gaps."))
    if unused := [*plan.design.covariates, *plan.batch_columns]:
        what = f"The model does not adjust for {listed(unused)}."
        decisions.append(decided("model", "rule", what, "It predicts from the features alone."))
    if not loops.trainer.model.has_choices:
        decisions.append(decided("model", "plan", "Ran no inner loop.", "The plan fixes every setting."))
    return decisions


def _fold_decisions(loops: CrossValidation, held_out: HeldOut, figures: dict[str, Interval]) -> list[Decision]:
    notes, total = [], len(loops.splits)
    if loops.trainer.model.has_choices:
        settings = [_setting(loops.trainer, fold.choice) for fold in held_out.folds]
        what = "; ".join(_spread(name, [each[name] for each in settings if name in each]) for name in settings[0])
        notes.append((f"Over {total} folds the choices were: {what}.", "`tables/folds.csv` lists each fold's."))
    of_steps = Counter(note for fold in held_out.folds for note in fold.notes)
    notes += [(f"In {count} of {total} folds, {what}.", why) for (what, why), count in of_steps.items()]
    if empty := sum(not fold.features for fold in held_out.folds):
        what = f"{empty} of {total} folds have a model without features, which predicts the training mean."
        notes.append((what, "Nothing was selected there, or the penalty left nothing."))
    if "auc" in figures:
        rankable = _ranked_folds(held_out)
        if rankable < total:
            what = f"The AUC is the mean of {rankable} of {total} folds." if rankable else "The AUC pools the folds."
            notes.append((what, "A fold that lacks one class has no AUC of its own."))
    if absent := [name for name, figure in figures.items() if figure.estimate is None]:
        why = "The predictions are all alike, all on one side of the threshold, or separate the classes perfectly."
        notes.append((f"There is no estimate of {listed(absent)}.", why))
    return [decided("validation", "data", what, why) for what, why in notes]


def _ranked_folds(held_out: HeldOut) -> int:
    return sum(len(rankable_folds(each.observed, each.folds)) for each in held_out.repeats)


def _spread(name: str, values: list[str | float]) -> str:
    counts = Counter(values)
    if len(counts) > 5 and not isinstance(values[0], str):
        low, middle, high = np.quantile(np.array(values, dtype=float), [0, 0.5, 1])
        return f"{name} {low:.3g} to {high:.3g}, median {middle:.3g}"
    each = (f"{value if isinstance(value, str) else f'{value:.4g}'} ({n}×)" for value, n in counts.most_common())
    return f"{name} {', '.join(each)}"
