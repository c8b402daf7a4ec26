from collections.abc import Sequence
from typing import Literal

from studyplan.methods.fitted import FittedStep, KeptFeatures
from studyplan.methods.method import Step
from studyplan.methods.options import option
from studyplan.methods.training import TrainingSet, moments_of
from studyplan.wording import percent


class Missing(Step):
    """Drops features that have gaps in too many samples. Under `filters` it runs before `preprocess`."""

    judges_raw_values = True

    method: Literal["missing"]
    max: float = option(
        0.2, "The largest share of gaps that a feature may have.", "A feature is then seen in most samples.", ge=0, le=1
    )

    def sentence(self) -> str:
        return f"Features missing in more than {percent(self.max)} of the samples were removed."

    def fit_each(self, trainings: Sequence[TrainingSet]) -> list[FittedStep]:
        totals = (training.weights.sum() for training in trainings)
        return [
            KeptFeatures((total - summary.count[0]) / total <= self.max)
            for total, summary in zip(totals, moments_of(trainings), strict=True)
        ]
