"""Fitted steps whose result for one feature depends on a sample's other features."""

from dataclasses import dataclass, replace
from typing import Self

from studyplan.methods.fitted import Rewrite
from studyplan.methods.training import TrainingSet
from studyplan.numerics.arrays import Ints, Mask
from studyplan.numerics.positions import marked, renumbered


@dataclass(frozen=True)
class AcrossFeatures(Rewrite):
    columns: Ints
    """The features that it reads of every sample."""

    def reading(self, training: TrainingSet) -> TrainingSet:
        """The set with these features, whichever it has left."""
        return training.with_features(marked(self.columns, len(training.features)))

    def reads(self, wanted: Mask) -> Mask:
        return wanted | marked(self.columns, len(wanted))

    def narrowed(self, kept: Mask) -> Self:
        return replace(self, columns=renumbered(self.columns, kept))
