"""Steps that give every training set the same values, and so are worked out once."""

from dataclasses import dataclass

import numpy as np

from studyplan.methods.batch.base import ByBatch
from studyplan.methods.method import Step
from studyplan.methods.training import TrainingSet
from studyplan.numerics.arrays import Floats, Ints, Mask
from studyplan.numerics.blockwise import column_blocks


def is_frozen(step: Step) -> bool:
    """A step that learns nothing never is: its fit to all would carry the features that those had left."""
    return step.fit_on == "all" and step.learns


def ignores_rows(step: Step) -> bool:
    """Whether it does the same whichever of the study's samples train."""
    return not step.learns or is_frozen(step) or (isinstance(step, ByBatch) and step.learns_from_qc)


def gaps_in(matrix: Floats) -> Ints:
    return np.concatenate([np.empty(0, np.intp), *(np.isnan(block).sum(axis=0) for _, block in column_blocks(matrix))])


@dataclass(frozen=True)
class Stretch:
    """Successive such steps, and all samples before and after them. The matrices in between are not held."""

    positions: range
    before: TrainingSet
    after: TrainingSet
    usable: Mask | None
    """If the steps treat each feature alone: the features in which they could take every value."""

    def behind(self, earlier: "Stretch | None") -> "Stretch":
        if earlier is None:
            return self
        usable = None if earlier.usable is None or self.usable is None else earlier.usable & self.usable
        return Stretch(range(earlier.positions.start, self.positions.stop), earlier.before, self.after, usable)

    def serves(self, training: TrainingSet) -> bool:
        if not training.holds_values_of(self.before):
            return False
        if self.usable is not None:
            return not (training.features > self.usable).any()
        return training.features is self.before.features or np.array_equal(training.features, self.before.features)

    def onto(self, training: TrainingSet) -> TrainingSet:
        after = self.after.with_weights(training.weights * self.after.weights)
        return after if self.usable is None else after.with_features(training.features)
