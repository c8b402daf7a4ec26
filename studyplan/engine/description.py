"""The methods text and the design tables. They are stored, so that an old run keeps its own words."""

import numpy as np

from studyplan.data.samples import Samples, TextTable
from studyplan.engine.modelling import Modelled
from studyplan.engine.testing_text import sentences_of_tests
from studyplan.methods.method import Method
from studyplan.methods.metrics.catalogue import METRICS
from studyplan.methods.metrics.intervals import DRAWS
from studyplan.plan.model import Plan
from studyplan.plan.prediction import Model
from studyplan.record.results import Results
from studyplan.wording import counted, listed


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
        paragraphs += [_model(plan, plan.model), _validation(plan, modelled)]
    paragraphs += [[paragraph] for paragraph in further]
    paragraphs.append([f"The analysis was run with studyplan {version} and the seed {plan.study.seed}."])
    return [" ".join(sentences) for sentences in paragraphs]


def _model(plan: Plan, model: Model) -> list[str]:
    outcome = plan.outcome
    target = f"the risk of {outcome.coded_levels[1]} against {outcome.reference}" if outcome.grouped else outcome.column
    sentences = [f"A model was built to predict {target}.", *([model.select.sentence()] if model.select else [])]
    if len(model.learner) > 1:
        sentences.append(f"{len(model.learner)} learners were compared, as follows.")
    sentences += [learner.sentence() for learner in model.learner]
    if model.has_choices:
        rule = f"the best {_in_prose(model.tuning.metric or '')}"
        rule = f"the simplest within one standard error of {rule}" if model.tuning.rule == "one-se" else rule
        loop = f"{model.tuning.folds}-fold " if model.tuning.folds else ""
        where = (
            "on the reported folds"
            if model.tuning.fit_on == "all"
            else f"by {loop}cross-validation within each training set"
        )
        sentences.append(f"Settings were chosen {where}, taking {rule}.")
    return sentences


def _in_prose(metric: str) -> str:
    title = METRICS[metric].title
    return title if title.isupper() or title.startswith("Brier") else title.lower()


def _validation(plan: Plan, modelled: Modelled) -> list[str]:
    summary, sentences = modelled.summary, [plan.validation.sentence()] if plan.validation else []
    if early := [step.keyword() for _, step in plan.model_steps() if step.learns and step.fit_on == "all"]:
        sentences.append(f"These steps were fitted on all samples, before the split: {listed(early)}.")
    elif plan.validation and plan.validation.holds_out:
        sentences.append("Every step was refitted in every training set.")
    if summary.unmendable:
        sentences.append(
            f"Because of {listed(summary.unmendable)}, the figures do not estimate performance on new samples."
        )
    elif summary.mended:
        sentences.append(
            f"That procedure is reported as written; the validated figures repeat it with {listed(summary.mended)}."
        )
        if modelled.mended.validation and modelled.mended.validation != plan.validation:
            sentences.append(modelled.mended.validation.sentence())
    sentences.append(f"The primary metric was the {_in_prose(summary.metric)}.")
    if plan.model and plan.model.threshold is not None:
        sentences.append(
            "All metrics pool the folds of a repeat, since too few folds hold both classes for an AUC of their own."
            if summary.pooled_auc
            else "The AUC was computed in each fold and averaged; other metrics pool the folds of a repeat."
        )
        sentences.append(f"Samples with a predicted risk of at least {plan.model.threshold:g} were called positive.")
    sentences.append(
        f"The 95% intervals come from {DRAWS:,} bootstrap samples of the {summary.units} independent units, widened "
        "by the variance of one repeat to allow for the dependence between folds."
    )
    return sentences
