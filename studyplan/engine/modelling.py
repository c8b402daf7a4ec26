"""Validates the plan's model, completely and, where the plan leaks, also as written; then fits it to all samples."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from studyplan.data.samples import Samples
from studyplan.engine.blocks import Workers
from studyplan.engine.comparators import batch_only, clinical_only
from studyplan.engine.crossvalidation import CrossValidation, HeldOut, cross_validation_of
from studyplan.engine.mend import mend
from studyplan.engine.model_log import final_decisions, fold_decisions, opening_decisions
from studyplan.engine.model_tables import fold_table, model_table, prediction_table
from studyplan.engine.permutation import permutation_test
from studyplan.engine.pipeline import Pipeline
from studyplan.methods.fitted_model import FittedModel
from studyplan.methods.metrics import intervals
from studyplan.methods.metrics.catalogue import metrics_for
from studyplan.methods.metrics.intervals import Figures
from studyplan.numerics.arrays import tiles
from studyplan.plan.decision import Decision
from studyplan.plan.model import Plan
from studyplan.progress import Progress
from studyplan.record.exhibits import Exhibits
from studyplan.record.results import ValidationSummary


@dataclass
class Modelled:
    summary: ValidationSummary
    pipeline: Pipeline
    """Of the plan with complete validation."""
    model: FittedModel
    """Fitted to all samples by that plan."""
    held_out: HeldOut | None
    """From complete validation, or as written where nothing can mend the plan."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)
    exhibits: Exhibits = field(default_factory=Exhibits)

    @property
    def mended(self) -> Plan:
        return self.pipeline.samples.plan


@dataclass(frozen=True)
class _Validated:
    loops: CrossValidation
    held_out: HeldOut
    figures: Figures


def run_model(written: Pipeline, unmendable: list[str], jobs: int, progress: Progress) -> Modelled:
    """`unmendable` names the findings under which no figure is honest."""
    _require_values(written)
    mended, changes = mend(written.samples)
    samples, workers = Samples(mended, written.samples.sheet) if changes else written.samples, Workers(jobs, progress)
    loops = cross_validation_of(Pipeline(samples, written.dataset) if changes else written)
    compiles = any(learner.compiled for learner in loops.model.learner)
    progress("Fitting the model" + " (the first run compiles its solver, once)" * compiles, 0, 0)
    apparent = intervals.of_fixed_model(loops.final.apparent, samples.independent, mended.study.seed)

    proper = None if unmendable else _validate(loops, workers, "Validating")
    leaky = None
    if changes or unmendable:
        leaky = _validate(cross_validation_of(written) if changes else loops, workers, "Validating as written")
    main = proper or leaky
    resubstitutes = loops.scheme.holds_out and not written.samples.splits
    baseline = _validate(clinical_only(main.loops), workers, "Validating the clinical model") if main else None
    batches = _validate(batch_only(main.loops), workers, "Validating a model of batches") if main else None
    null = permutation_test(loops, proper.held_out, workers) if proper and loops.scheme.permutations else None

    tables = {"model": model_table(loops)}
    decisions = opening_decisions(loops, changes, unmendable)
    for name, run in {"predictions": proper, "predictions_as_written": leaky}.items():
        tables |= {name: prediction_table(run.loops, run.held_out)} if run else {}
    if main:
        tables["folds"] = fold_table(main.loops, main.held_out)
        decisions += fold_decisions(main.loops, main.held_out, main.figures)
    decisions += [*final_decisions(loops), *(null.decisions if null else [])]

    model = replace(loops.final.trained.model, steps=loops.pipeline.fit_steps(loops.everything.split.weights))
    summary = ValidationSummary(
        metric=loops.scheme.metric or "",
        samples=len(samples.analysed),
        units=len(np.unique(samples.independent)),
        final_setting=loops.trainer.setting(loops.final.choice),
        final_features=len(model.columns),
        pooled_auc=main is not None and _pools_pairs(main.held_out),
        mended=changes,
        unmendable=unmendable,
        metrics=proper.figures if proper else None,
        as_written=leaky.figures if leaky else apparent if resubstitutes else None,
        apparent=apparent,
        baseline=baseline.figures if baseline else None,
        gain=_gain(proper, baseline) if proper and baseline else None,
        batch_only=batches.figures if batches else None,
        permutation_p=null.p_value if null else None,
        permutations=len(null.permuted) if null else None,
    )
    return Modelled(summary, loops.pipeline, model, main.held_out if main else None, tables, decisions)


def _require_values(pipeline: Pipeline) -> None:
    """A sample without values would be scored on imputed ones alone."""
    samples, raw = pipeline.samples, pipeline.dataset.matrix.values
    seen = np.zeros(len(raw), dtype=bool)
    for tile in tiles(raw.shape[1], len(raw)):
        seen |= ~np.isnan(raw[:, tile]).all(axis=1)
    for row in np.flatnonzero(~seen[: len(samples.sheet)])[:1]:
        raise samples.sheet.error(row, "has no value in the matrix", "list it under `data.exclude`")


def _validate(loops: CrossValidation | None, workers: Workers, title: str) -> _Validated | None:
    if loops is None or not loops.scheme.holds_out:
        return None
    held_out, units, seed = loops.run(workers, title), loops.samples.independent, loops.samples.plan.study.seed
    if loops.scheme.blends_apparent:
        return _Validated(loops, held_out, intervals.bootstrap_632(held_out.repeats, loops.final.apparent, units, seed))
    return _Validated(loops, held_out, intervals.cross_validated(held_out.repeats, units, seed))


def _gain(model: _Validated, baseline: _Validated) -> Figures:
    """In a bootstrap, of the out-of-bag figures: the .632+ rule flatters the model that overfits more."""
    samples = model.loops.samples
    return intervals.paired_gain(
        model.held_out.repeats, baseline.held_out.repeats, samples.independent, samples.plan.study.seed
    )


def _pools_pairs(held_out: HeldOut) -> bool:
    ranking = [metric for metric in metrics_for(held_out.repeats[0].kind).values() if metric.pairs]
    return bool(ranking) and not any(map(ranking[0].ranked_folds, held_out.repeats))
