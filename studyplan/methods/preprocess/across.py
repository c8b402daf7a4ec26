"""Fitted steps whose result for one feature depends on a sample's other features."""

from dataclasses import dataclass, replace
from typing import Self

from studyplan.methods.fitted import FittedStep
from studyplan.numerics.arrays import Ints, Mask
from studyplan.numerics.positions import marked, renumbered


@dataclass(frozen=True)
class AcrossFeatures(FittedStep):
    columns: Ints
    """The features that it reads of every sample."""

    def reads(self, wanted: Mask) -> Mask:
        return wanted | marked(self.columns, len(wanted))

    def narrowed(self, kept: Mask) -> Self:
        return replace(self, columns=renumbered(self.columns, kept))
