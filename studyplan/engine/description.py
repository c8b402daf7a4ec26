"""The methods text and the design tables. They are stored, so that an old run keeps its own words."""

import numpy as np

from studyplan.data.samples import Samples, TextTable
from studyplan.engine.model_text import model_sentences, validation_sentences
from studyplan.engine.modelling import Modelled
from studyplan.engine.testing_text import sentences_of_tests
from studyplan.methods.method import Method
from studyplan.plan.model import Plan
from studyplan.record.results import Results
from studyplan.wording import counted


def group_table(samples: Samples) -> TextTable | None:
    outcome = samples.plan.design.outcome
    if outcome is None:
        return None
    values = samples.target.values
    if outcome.grouped:
        groups = [(level, values == code) for code, level in enumerate(outcome.coded_levels)]
        rows = [[level, str(np.count_nonzero(own)), str(samples.subjects(own))] for level, own in groups]
        rows[0][0] += " (reference)"
        return TextTable(columns=[outcome.columns[0], "samples", "subjects"], rows=rows)
    if samples.events is not None:
        row = [outcome.columns[0], *map(str, (len(values), samples.subjects(), samples.events.sum()))]
        columns = ["time", "samples", "subjects", "events", "longest follow-up"]
        return TextTable(columns=columns, rows=[[*row, f"{values.max():.4g}"]])
    summary = [f"{value:.4g}" for value in np.quantile(values, [0, 0.5, 1])]
    row = [outcome.columns[0], str(len(values)), str(samples.subjects()), *summary]
    return TextTable(columns=["outcome", "samples", "subjects", "lowest", "median", "highest"], rows=[row])


def batch_tables(samples: Samples) -> list[TextTable]:
    rows = np.arange(len(samples.sheet))
    return [samples.by_outcome(column, rows) for column in samples.plan.batch_columns if samples.plan.design.outcome]


def references(plan: Plan) -> list[str]:
    methods: list[Method | None] = [step for _, step in plan.model_steps() or plan.steps()]
    methods += [*plan.test, plan.multiplicity, *(plan.model.learner if plan.model else ()), plan.validation]
    methods.append(plan.model.balance if plan.model else None)
    return sorted({citation for method in methods if method for citation in method.cited()})


def methods_text(
    plan: Plan, results: Results, modelled: Modelled | None, further: list[str], version: str
) -> list[str]:
    subjects = f" from {counted(results.subjects, 'subject')}" if results.subjects != results.samples else ""
    opening = (
        f"The study had {counted(results.samples, 'sample')}{subjects} and {counted(results.features, 'feature')}."
    )
    paragraphs = [[opening, *(step.sentence() for _, step in plan.steps())]]
    if plan.multiplicity:
        paragraphs.append([*sentences_of_tests(plan, results), plan.multiplicity.sentence()])
    if plan.model and modelled:
        paragraphs += [model_sentences(plan, plan.model), validation_sentences(plan, modelled)]
    paragraphs += [[paragraph] for paragraph in further]
    paragraphs.append([f"The analysis was run with studyplan {version} and the seed {plan.study.seed}."])
    return [" ".join(sentences) for sentences in paragraphs]
