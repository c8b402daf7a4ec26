from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from studyplan.methods.context import Context
from studyplan.methods.fitted import FittedStep
from studyplan.methods.method import Step
from studyplan.methods.training import TrainingSet, moments_of
from studyplan.numerics.arrays import Floats


@dataclass(frozen=True)
class FilledGaps(FittedStep):
    fill: Floats

    def apply(self, values: Floats, context: Context) -> Floats:
        return np.where(np.isnan(values), self.fill, values)


class ImputeMean(Step):
    """Fills each gap with the mean of its feature. A feature that training never saw keeps its gaps."""

    borrows_values = True
    rewrites = True

    method: Literal["impute-mean"]

    def sentence(self) -> str:
        return "Missing values were replaced by the mean of their feature."

    def fit_each(self, trainings: Sequence[TrainingSet]) -> list[FittedStep]:
        return [FilledGaps(summary.mean[0]) for summary in moments_of(trainings)]
