from collections.abc import Sequence
from typing import Literal

import numpy as np

from studyplan.methods.fitted import FittedStep, KeptFeatures
from studyplan.methods.method import Step
from studyplan.methods.options import option
from studyplan.methods.training import TrainingSet
from studyplan.numerics.arrays import Floats
from studyplan.wording import percent


def gap_counts(training: TrainingSet) -> Floats:
    """For each feature, over the training rows, without the cells that are marked as out of range."""
    gaps, beyond = np.isnan(training.matrix), training.context.out_of_range
    if beyond is not None:
        gaps &= beyond == 0
    return np.asarray(gaps[training.rows].sum(axis=0), dtype=np.float64)


class Missing(Step):
    """Drops features that have gaps in too many samples. Under `filters` it runs before `preprocess`.

    Cells out of the assay's range do not count if the plan has the step `out-of-range`.
    """

    judges_raw_values = True

    method: Literal["missing"]
    max: float = option(
        0.2, "The largest share of gaps that a feature may have.", "A feature is then seen in most samples.", ge=0, le=1
    )

    def sentence(self) -> str:
        return f"Features missing in more than {percent(self.max)} of the samples were removed."

    def fit_each(self, trainings: Sequence[TrainingSet]) -> list[FittedStep]:
        return [KeptFeatures(gap_counts(each) / each.weights.sum() <= self.max) for each in trainings]
