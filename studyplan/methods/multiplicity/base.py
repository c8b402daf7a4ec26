from abc import abstractmethod
from typing import ClassVar, Literal

import numpy as np

from studyplan.methods.method import Method
from studyplan.methods.options import Probability, option
from studyplan.numerics.arrays import Floats


class Correction(Method):
    corrects: ClassVar[bool] = True
    controls: ClassVar[str]
    """The error rate that `level` bounds."""
    procedure: ClassVar[str]

    level: Probability = option(0.05, "The bound on the error rate.", "5% is the customary level.")
    family: Literal["contrast", "all"] = option(
        "contrast",
        "Corrects the features of each contrast alone, or those of all contrasts and tests together.",
        "Each contrast is taken as a question of its own.",
    )

    def sentence(self) -> str:
        family = "within each contrast" if self.family == "contrast" else "over all contrasts and tests together"
        return f"P-values were adjusted by {self.procedure} {family}, to control the {self.controls} at {self.level:g}."

    def adjust(self, p_values: Floats) -> Floats:
        """A feature without a p-value is not in the family."""
        order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
        adjusted = np.full(len(p_values), np.nan)
        adjusted[order] = np.minimum(self.adjust_sorted(p_values[order]), 1.0)
        return adjusted

    @abstractmethod
    def adjust_sorted(self, p_values: Floats) -> Floats: ...
