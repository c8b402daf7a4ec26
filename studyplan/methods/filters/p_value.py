from collections.abc import Sequence
from typing import Literal

import numpy as np

from studyplan.methods.fitted import FittedStep, KeptFeatures
from studyplan.methods.method import Step
from studyplan.methods.options import GROUPED, Probability, option
from studyplan.methods.select.by_t import BySlope
from studyplan.methods.training import TrainingSet, moments_of
from studyplan.numerics.arrays import Floats
from studyplan.numerics.moments import Moments


def _anova(groups: Moments) -> Floats:
    from scipy.special import fdtrc

    total, shown = groups.count.sum(axis=0), np.count_nonzero(groups.count, axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nansum(groups.count * groups.mean, axis=0) / total
        between = np.nansum(groups.count * (groups.mean - mean) ** 2, axis=0)
        ratio = between / (shown - 1) / (groups.squares.sum(axis=0) / (total - shown))
    differ = np.fmax.reduce(groups.mean) - np.fmin.reduce(groups.mean) > 1e-12 * np.abs(mean)
    return np.where(differ, fdtrc(shown - 1, total - shown, ratio), np.nan)


class PValue(Step):
    """Keeps features with a small unadjusted p-value. It reads the outcome, so a test after it is invalid.

    The test is a one-way analysis of variance, which for two groups is Student's t-test, or for a continuous outcome
    the t-test of the slope. For a model, prefer `model.select`.
    """

    outcomes = GROUPED | {"continuous"}
    scales = frozenset({"intensity", "log", "proportion", "numeric"})

    method: Literal["p-value"]
    max: Probability = option(0.05, "Features with a p-value below this stay.", "0.05 is the customary cut.")

    @property
    def reads_outcome(self) -> bool:
        return True

    def sentence(self) -> str:
        return f"Features were kept if their association with the outcome had an unadjusted p-value below {self.max:g}."

    def fit_each(self, trainings: Sequence[TrainingSet]) -> list[FittedStep]:
        if not all(training.outcome.classes for training in trainings):
            return BySlope(method="linear", p_below=(self.max,)).fit_each(trainings)
        return [KeptFeatures(_anova(groups) < self.max) for groups in moments_of(trainings, by_class=True)]
