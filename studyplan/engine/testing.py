"""Runs the plan's tests on the prepared matrix, and corrects their p-values."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import pandas as pd

from studyplan.data.layout import Contrast, Layout, layout_of
from studyplan.engine.pipeline import Pipeline
from studyplan.methods.batch.sva import Surrogates
from studyplan.methods.multiplicity.base import Correction
from studyplan.methods.tests.base import STATUSES, Comparison, FeatureTest
from studyplan.numerics.arrays import Floats, Mask, group_means
from studyplan.plan.decision import Decider, Decision, decided, dropped
from studyplan.record.results import ContrastSummary, TestingSummary
from studyplan.record.run_record import TEXT
from studyplan.wording import counted, listed


@dataclass
class Tested:
    summaries: dict[str, TestingSummary] = field(default_factory=dict)
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    decisions: list[Decision] = field(default_factory=list)
    untested: dict[str, list[str]] = field(default_factory=dict)
    """For each sample that left a test, why."""


def run_tests(pipeline: Pipeline, correction: Correction) -> Tested:
    plan, result = pipeline.samples.plan, Tested()
    columns = np.flatnonzero(pipeline.whole.features)
    if not columns.size:
        raise plan.error(("filters",), "no feature is left to test", "loosen the filters")
    names = pd.Index(pipeline.features, dtype=TEXT)[columns]
    layouts, parts, hidden = {}, [], _surrogate_variables(pipeline)
    for at, test in enumerate(plan.test):
        if plan.outcome.type not in test.outcomes:
            message = f"`{test.keyword()}` cannot run on a {plan.outcome.type} outcome, waived or not"
            raise plan.error(("test", at), message, "use another test")
        layout = layouts[test.name] = layout_of(pipeline.samples, test)
        if not len(layout.rows):
            raise plan.error(("test", at), "no sample is left for this test", "loosen `include`, or drop a covariate")
        _account_for_samples(pipeline, test, layout, result)
        values = pipeline.whole.values(layout.rows, columns)
        for part in _estimate(pipeline, test, layout, values, hidden[layout.rows], result):
            part.insert(2, "feature", names)
            parts.append(part)

    for family in [parts] if correction.family == "all" else [[part] for part in parts]:
        p_values = np.concatenate([part["p_value"] for part in family])
        for part, adjusted in zip(family, np.split(correction.adjust(p_values), len(family)), strict=True):
            part.insert(len(part.columns) - 1, "p_adjusted", adjusted)
            part.insert(len(part.columns) - 1, "significant", adjusted <= correction.level)
        labels = listed(f"{part['contrast'].iat[0]} ({part['test'].iat[0]})" for part in family)
        what = f"The family of {labels} holds {counted(int(np.isfinite(p_values).sum()), 'p-value')}."
        result.decisions.append(decided("test", "data", what, "A feature that could not be tested does not count."))
    for test in plan.test:
        own = [part for part in parts if part["test"].iat[0] == test.name]
        result.summaries[test.name] = _summary(pipeline, test, layouts[test.name], own)
    result.table = pd.concat(parts, ignore_index=True)
    return result


def _account_for_samples(pipeline: Pipeline, test: FeatureTest, layout: Layout, result: Tested) -> None:
    sheet = pipeline.samples.sheet
    leaving: list[tuple[Mask, Decider, str]]
    leaving = [(gaps, "data", f"There is no value in {column}.") for column, gaps in layout.incomplete.items()]
    if test.include:
        leaving.insert(0, (~sheet.meets(test.include), "plan", "The test's `include` asks for other samples."))
    remaining = len(sheet)
    for rows, by, why in leaving:
        ids = sheet.ids[rows].tolist()
        decision = decided("test", by, f"Left {counted(len(ids), 'sample')} out of the test {test.name}.", why)
        result.decisions.append(dropped(decision, "samples", remaining, ids))
        remaining -= len(ids)
        for sample in ids:
            result.untested.setdefault(sample, []).append(f"Not in the test {test.name}. {why}")


def _adjusted_for(pipeline: Pipeline, test: FeatureTest, layout: Layout, contrast: Contrast) -> list[str]:
    if not test.adjusts:
        return []
    units = [pipeline.samples.plan.design.units[key] for key in layout.fixed_units[contrast.label]]
    batches = layout.batches if layout.adjusts_for_batch else ()
    hidden = sum(fit.projection.shape[1] for fit in pipeline.fitted_to_all if isinstance(fit, Surrogates))
    surrogates = [counted(hidden, "surrogate variable")] if hidden else []
    return list(dict.fromkeys([*layout.covariates, *batches, *units, *surrogates]))


def _surrogate_variables(pipeline: Pipeline) -> Floats:
    """One row for each sample.

    The values have lost these variables' effects already. With the variables in its design, a test gives what it would
    have given on the values that still had them, and pays their degrees of freedom.
    """
    samples = pipeline.samples
    found = [
        fit.variables(pipeline.before(at).scaled_matrix())[: len(samples.sheet)]
        for at, fit in enumerate(pipeline.fitted_to_all)
        if isinstance(fit, Surrogates)
    ]
    variables = np.hstack([np.empty((len(samples.sheet), 0)), *found])
    return group_means(variables, samples.replicates)[samples.replicates]


def _estimate(
    pipeline: Pipeline, test: FeatureTest, layout: Layout, values: Floats, hidden: Floats, result: Tested
) -> Iterator[pd.DataFrame]:
    """One table for each contrast. Neighbouring contrasts that treat the units alike share one fit."""
    for fixed, run in groupby(layout.contrasts, key=lambda each: layout.fixed_units[each.label] * test.adjusts):
        contrasts = list(run)
        nuisance = np.hstack([layout.adjustments(contrasts[0]), hidden]) if test.adjusts else layout.nuisance()
        found = test.estimate(values, Comparison(layout.terms, nuisance, np.array([c.weights for c in contrasts])))
        adjusted = _adjusted_for(pipeline, test, layout, contrasts[0])
        what = f"Tested {listed(each.label for each in contrasts)} with {test.keyword()}, "
        what += f"adjusted for {listed(adjusted, 30)}." if adjusted else "adjusted for nothing."
        why = "The plan asks for this test." if test.adjusts else "The plan asks for this test, which cannot adjust."
        why += " A unit within which the contrast varies is a fixed effect." * bool(fixed)
        result.decisions += [
            decided("test", "plan", what, why),
            *(decided("test", "data", *note) for note in found.notes),
        ]
        for row, contrast in enumerate(contrasts):
            for code, (status, meaning) in enumerate(STATUSES.items()):
                if code and (count := int(np.count_nonzero(found.status[row] == code))):
                    what = f"{counted(count, 'feature')} in {contrast.label} ({test.name}) got the status {status}."
                    result.decisions.append(decided("test", "data", what, f"{meaning.capitalize()}."))
            yield pd.DataFrame(
                {
                    "test": test.name,
                    "contrast": contrast.label,
                    "n": found.n[row].astype(np.int64),
                    "effect": found.effect[row],
                    "effect_type": "mean-difference" if contrast.levels else "slope",
                    **{name: getattr(found, name)[row] for name in ("se", "low", "high", "statistic", "p_value")},
                    "status": pd.array(list(STATUSES), dtype=TEXT)[found.status[row]],
                }
            )


def _summary(pipeline: Pipeline, test: FeatureTest, layout: Layout, parts: list[pd.DataFrame]) -> TestingSummary:
    contrasts = [
        ContrastSummary(
            contrast=contrast.label,
            levels=list(contrast.levels),
            adjusted_for=_adjusted_for(pipeline, test, layout, contrast),
            samples=int(layout.compared(contrast).sum()),
            features_tested=int(part["p_value"].notna().sum()),
            higher=int((part["significant"] & (part["effect"] > 0)).sum()),
            lower=int((part["significant"] & (part["effect"] < 0)).sum()),
            untested={str(name): n for name, n in part["status"].value_counts().items() if name != "ok"},
        )
        for contrast, part in zip(layout.contrasts, parts, strict=True)
    ]
    used = np.logical_or.reduce([layout.compared(contrast) | test.adjusts for contrast in layout.contrasts])
    return TestingSummary(
        method=test.keyword(),
        samples=int(used.sum()),
        features_tested=int(np.logical_or.reduce([part["p_value"].notna() for part in parts]).sum()),
        significant=sum(int(part["significant"].sum()) for part in parts),
        contrasts=contrasts,
    )
