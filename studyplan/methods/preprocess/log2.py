from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from studyplan.errors import MethodError
from studyplan.methods.context import Context
from studyplan.methods.fitted import FittedStep
from studyplan.methods.method import Step
from studyplan.methods.options import option
from studyplan.methods.training import TrainingSet, sharing_a_matrix
from studyplan.numerics.arrays import Floats


@dataclass(frozen=True)
class Logged(FittedStep):
    offset: float

    def apply(self, values: Floats, context: Context) -> Floats:
        shifted = values + self.offset
        shifted[shifted <= 0] = np.nan
        return np.log2(shifted, out=shifted)


class Log2(Step):
    """Takes the base-2 logarithm of each value. A value that has none stops the run."""

    learns = False
    per_feature = True
    scales = frozenset({"counts", "intensity", "proportion", "numeric"})
    scale_out = "log"

    method: Literal["log2"]
    offset: float = option(0.0, "Added to each value first.", "Nothing is added to the values unasked.", ge=0)

    def sentence(self) -> str:
        return f"Values were log2-transformed{f' after adding {self.offset:g}' if self.offset else ''}."

    def fit_each(self, trainings: Sequence[TrainingSet]) -> list[FittedStep]:
        for run in sharing_a_matrix(trainings):
            lowest = np.fmin.reduce(run[0].matrix)
            for training in run:
                shift, divisor = training.rescaling or (0.0, 1.0)
                for column in np.flatnonzero(training.features & ((lowest - shift) / divisor + self.offset <= 0))[:1]:
                    raise MethodError(
                        f"`log2` cannot take the value {lowest[column]:g}; give it an `offset`, or if such cells were "
                        "not measured, list them under `data.matrix.missing_values`",
                        row=int(np.nanargmin(training.matrix[:, column])),
                        column=int(column),
                    )
        return [Logged(self.offset)] * len(trainings)
