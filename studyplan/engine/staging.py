"""Brings training sets as far as the learner: steps, selection, gaps, reduction and clinical columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np

from studyplan.data.clinical import clinical_values
from studyplan.engine.pipeline import Pipeline
from studyplan.engine.selection import selecting
from studyplan.methods.clinical import ClinicalCoding, clinical_coding, with_terms
from studyplan.methods.fitted import FittedStep
from studyplan.methods.method import Step
from studyplan.methods.preprocess.impute_simple import ImputeMean
from studyplan.methods.reduce.base import Projection
from studyplan.methods.training import Target, TrainingSet, sharing_a_matrix
from studyplan.numerics.arrays import Floats
from studyplan.plan.prediction import Model

_CELLS_AT_ONCE = 4_000_000
_SETS_AT_ONCE = 55


@dataclass(frozen=True)
class Task:
    """What one fit learns from, in rows of the sheet."""

    weights: Floats
    target: Target
    seed: int


@dataclass(frozen=True)
class Staged:
    selected: TrainingSet
    """The prepared features after selection, without gaps."""
    training: TrainingSet
    """What the learner gets: features or components, and from `clinical_start` on the clinical terms."""
    projection: Projection | None = None
    coding: ClinicalCoding | None = None
    clinical_start: int = 0


class Stager:
    def __init__(self, pipeline: Pipeline, model: Model, *, penalises_clinical: bool = False) -> None:
        self.pipeline, self.model, self.penalises_clinical = pipeline, model, penalises_clinical
        self.categorical = self._categorical()
        self.clinical = clinical_values(pipeline.samples.sheet, model.clinical, self.categorical)
        self.settings = [first | second for first, second in product(_grid(model.select), _grid(model.reduce))]
        """Of each variant of the selection and the reduction."""
        self._select = selecting(pipeline, model.select) if model.select else None
        self.everyone = pipeline.with_outcome(pipeline.whole)
        self._selected_on_all: list[FittedStep] | None = None
        self._reduced_on_all: list[list[Projection]] | None = None
        if model.select and model.select.fit_on == "all":
            (self._selected_on_all,) = self._selections([self.everyone])
        if model.reduce and model.reduce.fit_on == "all":
            (variants,) = self._selected([self.everyone])
            self._reduced_on_all = [[one.projection for one in model.reduce.reduced(each)] for each in variants]
        fitting = min(max(_CELLS_AT_ONCE // len(self.everyone.features), 1), _SETS_AT_ONCE)
        self.sets_at_once = 1 if self._gives_own_matrices() else fitting

    def stage(self, tasks: Sequence[Task]) -> list[list[Staged]]:
        """For each task, each of `settings`."""
        staged = [
            [each for at, selected in enumerate(variants) for each in self._reduced(at, selected)]
            for variants in self._selected(self._prepared(tasks))
        ]
        return self._with_clinical(staged) if self.model.clinical else staged

    def balanced(self, training: TrainingSet) -> TrainingSet:
        if (balancer := self.model.balance) is None:
            return training
        return balancer.balanced(training, self.everyone if balancer.fit_on == "all" else None)

    def _categorical(self) -> dict[str, tuple[str, ...]]:
        plan, sheet = self.pipeline.samples.plan, self.pipeline.samples.sheet
        return {column: tuple(sheet.levels(column)) for column in plan.batch_columns} | plan.design.categorical

    def _gives_own_matrices(self) -> bool:
        return self.pipeline.gives_own_matrices

    def _prepared(self, tasks: Sequence[Task]) -> list[TrainingSet]:
        prepared = self.pipeline.prepare([task.weights for task in tasks], [task.target for task in tasks])
        return [
            replace(each, target=task.target.only(each.weights > 0), seed=task.seed)
            for each, task in zip(prepared, tasks, strict=True)
        ]

    def _selections(self, trainings: list[TrainingSet]) -> list[list[FittedStep]]:
        if self._select is None:
            return [[] for _ in trainings]
        if self._selected_on_all is not None:
            return [self._selected_on_all] * len(trainings)
        return self._select(trainings)

    def _selected(self, trainings: list[TrainingSet]) -> list[list[TrainingSet]]:
        selections = self._selections(trainings)
        filled = [_without_gaps(each) if each.has_gaps else each for each in trainings]
        return [[fit.onto(each) for fit in fits] or [each] for each, fits in zip(filled, selections, strict=True)]

    def _reduced(self, variant: int, selected: TrainingSet) -> list[Staged]:
        if self.model.reduce is None:
            return [Staged(selected, selected)]
        if self._reduced_on_all is not None:
            return [Staged(selected, each.onto(selected), each) for each in self._reduced_on_all[variant]]
        return [Staged(selected, each.training, each.projection) for each in self.model.reduce.reduced(selected)]

    def _with_clinical(self, staged: list[list[Staged]]) -> list[list[Staged]]:
        counts, size = [len(self.categorical.get(column, ())) for column in self.model.clinical], len(self.settings)
        codings = [
            clinical_coding(self.clinical[variants[0].training.rows], counts, full_rank=not self.penalises_clinical)
            for variants in staged
        ]
        terms = (block for coding in codings for block in [coding.apply(self.clinical)] * size)
        widened = (
            each
            for run in sharing_a_matrix([each.training for variants in staged for each in variants])
            for each in with_terms(run, list(islice(terms, len(run))), float(self.penalises_clinical))
        )
        return [
            [
                replace(each, training=training, coding=coding, clinical_start=start)
                for each, (training, start) in zip(variants, islice(widened, size), strict=True)
            ]
            for variants, coding in zip(staged, codings, strict=True)
        ]


class SheetStager(Stager):
    """For a model that knows the columns of the sheet alone."""

    def _gives_own_matrices(self) -> bool:
        return False

    def _prepared(self, tasks: Sequence[Task]) -> list[TrainingSet]:
        whole, rows = self.everyone, len(self.everyone.weights)
        context = replace(whole.context, out_of_range=None)
        empty = TrainingSet(
            np.zeros((rows, 0)), whole.weights, whole.features[:0], "numeric", context, units=whole.units
        )
        counted = ((task, whole.weights * np.pad(task.weights, (0, rows - len(task.weights)))) for task in tasks)
        return [replace(empty, weights=own, target=task.target.only(own > 0), seed=task.seed) for task, own in counted]


def _grid(step: Step | None) -> list[dict[str, float]]:
    return [each.setting() for each in step.variants()] if step else [{}]


def _without_gaps(training: TrainingSet) -> TrainingSet:
    """A learner needs every value. A feature that the training rows never show has no mean to fill with, and leaves."""
    filled = training.with_matrix(
        ImputeMean(method="impute-mean").fit(training).apply(training.scaled_matrix(), training.context)
    )
    return replace(filled, features=filled.features & ~np.isnan(filled.matrix).any(axis=0))
