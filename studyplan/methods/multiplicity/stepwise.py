"""Corrections that need nothing but the sorted p-values."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from studyplan.methods.literature import BENJAMINI, HOLM
from studyplan.methods.multiplicity.base import Correction
from studyplan.methods.options import refuse
from studyplan.numerics.arrays import Floats


class BenjaminiHochberg(Correction):
    """Bounds the expected share of false positives among the significant features."""

    citations = (BENJAMINI,)
    controls = "false discovery rate"
    procedure = "the Benjamini-Hochberg procedure"

    method: Literal["bh"]

    def adjust_sorted(self, p_values: Floats) -> Floats:
        scaled = p_values * (len(p_values) / np.arange(1, len(p_values) + 1))
        return np.minimum.accumulate(scaled[::-1])[::-1]


class Bonferroni(Correction):
    """Bounds the chance of any false positive."""

    controls = "family-wise error rate"
    procedure = "the Bonferroni correction"

    method: Literal["bonferroni"]

    def adjust_sorted(self, p_values: Floats) -> Floats:
        return p_values * len(p_values)


class Holm(Correction):
    """Bounds the chance of any false positive, and finds at least as much as `bonferroni`."""

    citations = (HOLM,)
    controls = "family-wise error rate"
    procedure = "Holm's step-down procedure"

    method: Literal["holm"]

    def adjust_sorted(self, p_values: Floats) -> Floats:
        return np.maximum.accumulate(p_values * np.arange(len(p_values), 0, -1))


class Uncorrected(Correction):
    """Leaves p-values as they are. Sound for one pre-specified marker only."""

    corrects = False
    controls = "error rate of each single test"

    method: Literal["none"]

    @model_validator(mode="after")
    def _no_family(self) -> Self:
        if self.family != "contrast":
            raise refuse("without a correction there is no family", "remove `family`, or name a correction", "family")
        return self

    def sentence(self) -> str:
        return f"P-values were not adjusted for multiplicity, and were judged at {self.level:g}."

    def adjust_sorted(self, p_values: Floats) -> Floats:
        return p_values
