from abc import abstractmethod
from collections.abc import Sequence

from studyplan.methods.fitted import FittedStep
from studyplan.methods.method import Step
from studyplan.methods.training import TrainingSet


class Selector(Step):
    @property
    def reads_outcome(self) -> bool:
        return True

    @abstractmethod
    def fit_variants(self, trainings: Sequence[TrainingSet]) -> list[list[FittedStep]]:
        """For each training set, the fit of each of `variants()`: they share one ranking."""

    def fit_each(self, trainings: Sequence[TrainingSet]) -> list[FittedStep]:
        return [only for (only,) in self.fit_variants(trainings)]
