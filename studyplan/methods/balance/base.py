from abc import abstractmethod
from typing import ClassVar

import numpy as np

from studyplan.methods.method import FitOn, Method
from studyplan.methods.options import GROUPED, option
from studyplan.methods.training import TrainingSet
from studyplan.numerics.arrays import Floats


class Balancer(Method):
    """Changes what a learner is trained on, and never a held-out row."""

    outcomes = GROUPED
    oversamples: ClassVar[bool] = False
    """It appends rows made from other rows, so each training set gets a matrix of its own."""
    sets_importance: ClassVar[bool] = False
    """It needs a learner that `takes_importance`."""

    fit_on: FitOn = option(
        "training",
        "`all` describes an analysis that balanced the classes before splitting the samples.",
        "Samples made from held-out samples make validation optimistic.",
    )

    def balanced(self, training: TrainingSet, everyone: TrainingSet | None = None) -> TrainingSet:
        """`everyone` holds the weights and outcome of all samples, and is given only for `fit_on: all`."""
        return self.balance(training, everyone or training)

    @abstractmethod
    def balance(self, training: TrainingSet, source: TrainingSet) -> TrainingSet:
        """`source` says which rows may be learned from, and their classes. Values come from `training`."""


def class_sizes(training: TrainingSet) -> Floats:
    outcome = training.outcome
    return np.bincount(outcome.values.astype(np.intp), training.weights, outcome.classes).astype(np.float64)
