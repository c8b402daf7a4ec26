"""Fits a plan's whole model (steps, selection, learner) to lists of training sets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from studyplan.engine.pipeline import Pipeline
from studyplan.methods.fitted import FittedStep, Predictor
from studyplan.methods.learners.base import Learner
from studyplan.methods.preprocess.impute_simple import ImputeMean
from studyplan.methods.training import TrainingSet
from studyplan.numerics.arrays import Floats, Ints
from studyplan.plan.prediction import Model

_CELLS_AT_ONCE = 4_000_000
_SETS_AT_ONCE = 55


@dataclass(frozen=True)
class Candidate:
    """A learner with its grid options fixed, after one variant of the selection."""

    learner: Learner
    selection: int
    setting: dict[str, float]


@dataclass(frozen=True)
class Choice:
    """A candidate, by its position, and one point of its path."""

    candidate: int
    value: float


@dataclass(frozen=True)
class Trained:
    """`view` is the matrix after the steps that were fitted to this training set, held-out rows included."""

    view: TrainingSet
    predictor: Predictor

    def predict(self, rows: Ints) -> Floats:
        return self.predictor.apply(self.view.values(rows, self.predictor.columns), self.view.context.take(rows))


class Trainer:
    def __init__(self, pipeline: Pipeline, model: Model) -> None:
        self.pipeline, self.model = pipeline, model
        selections = [each.setting() for each in model.select.variants()] if model.select else [{}]
        self.candidates = [
            Candidate(variant, at, setting | variant.setting())
            for learner in model.learner
            for (at, setting), variant in product(enumerate(selections), learner.variants())
        ]
        self._selected_on_all = None
        if model.select and model.select.fit_on == "all":
            self._selected_on_all = model.select.fit_variants([pipeline.with_outcome(pipeline.whole)])
        whole = pipeline.whole
        self.has_gaps = bool((np.isnan(whole.matrix)[whole.rows] & whole.features).any())
        fitting = min(max(_CELLS_AT_ONCE // len(whole.features), 1), _SETS_AT_ONCE)
        self.sets_at_once = 1 if pipeline.gives_own_matrices else fitting

    def paths(self, weights: Sequence[Floats]) -> list[list[Floats]]:
        """For each training set, the path of each candidate."""
        return [
            [each.learner.path(selected[each.selection]) for each in self.candidates]
            for _, run in self._ready(weights)
            for selected in run
        ]

    def predict_paths(
        self, weights: Sequence[Floats], held_out: Sequence[Ints], paths: Sequence[list[Floats]]
    ) -> list[Floats]:
        """For each training set: its held-out rows by every setting, candidate after candidate."""
        predictions: list[list[Floats]] = [[] for _ in weights]
        for positions, run in self._ready(weights):
            for at, candidate in enumerate(self.candidates):
                trainings = [selected[candidate.selection] for selected in run]
                fits = candidate.learner.fit_each(trainings, [paths[position][at] for position in positions])
                for position, training, predictor in zip(positions, trainings, fits, strict=True):
                    predictions[position].append(Trained(training, predictor).predict(held_out[position]))
        return [np.hstack(each) for each in predictions]

    def fit(self, weights: Sequence[Floats], choices: Sequence[Choice]) -> Iterator[Trained]:
        for positions, run in self._ready(weights):
            trained: dict[int, Trained] = {}
            for at, candidate in enumerate(self.candidates):
                own = {
                    position: selected[candidate.selection]
                    for position, selected in zip(positions, run, strict=True)
                    if choices[position].candidate == at
                }
                paths = [np.array([choices[position].value]) for position in own]
                fits = candidate.learner.fit_each(list(own.values()), paths)
                trained |= {position: Trained(own[position], fit) for position, fit in zip(own, fits, strict=True)}
            yield from (trained[position] for position in positions)

    def _ready(self, weights: Sequence[Floats]) -> Iterator[tuple[range, list[list[TrainingSet]]]]:
        """As many training sets as fit in memory at a time, each after every variant of the selection."""
        for start in range(0, len(weights), self.sets_at_once):
            positions = range(start, min(start + self.sets_at_once, len(weights)))
            prepared = self.pipeline.prepare(weights[start : positions.stop])
            trainings = [self.pipeline.with_outcome(each) for each in prepared]
            selections = self._select(trainings)
            filled = [_without_gaps(each) if each.has_gaps else each for each in trainings]
            yield (
                positions,
                [[fit.onto(each) for fit in fits] or [each] for each, fits in zip(filled, selections, strict=True)],
            )

    def _select(self, trainings: list[TrainingSet]) -> list[list[FittedStep]]:
        if self.model.select is None:
            return [[] for _ in trainings]
        if self._selected_on_all is not None:
            return self._selected_on_all * len(trainings)
        return self.model.select.fit_variants(trainings)


def _without_gaps(training: TrainingSet) -> TrainingSet:
    """A learner needs every value. A feature that the training rows never show has no mean to fill with, and leaves."""
    filled = training.with_matrix(
        ImputeMean(method="impute-mean").fit(training).apply(training.scaled_matrix(), training.context)
    )
    return replace(filled, features=filled.features & ~np.isnan(filled.matrix).any(axis=0))
