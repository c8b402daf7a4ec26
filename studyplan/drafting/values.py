"""Guesses the scale of a matrix, and the steps that suit it."""

from dataclasses import dataclass, field

import numpy as np

from studyplan.data.matrix import Matrix
from studyplan.methods.options import Scale

_FEATURES_LOOKED_AT = 20_000
_LARGEST_LOG = 40
_FEW_FEATURES = 30


@dataclass(frozen=True)
class Treatment:
    scale: Scale
    why: str
    zeros_are_gaps: bool = False
    filters: list[object] = field(default_factory=list)
    preprocess: list[object] = field(default_factory=list)


def treatment_for(matrix: Matrix) -> Treatment:
    some = matrix.values[:, :: max(1, matrix.values.shape[1] // _FEATURES_LOOKED_AT)]
    present = some[~np.isnan(some)]
    low, high = np.fmin.reduce(matrix.values, axis=None), np.fmax.reduce(matrix.values, axis=None)
    scale, why = _scale(matrix, float(low), float(high), whole=bool((present == np.round(present)).all()))
    zeros_are_gaps = scale == "intensity" and float(low) == 0
    if scale == "counts":
        return Treatment(scale, why, filters=["low-counts"])
    filters: list[object] = ["missing"] * (zeros_are_gaps or present.size < some.size)
    return Treatment(scale, why, zeros_are_gaps, filters, ["log2"] if scale == "intensity" else [])


def _scale(matrix: Matrix, low: float, high: float, *, whole: bool) -> tuple[Scale, str]:
    if matrix.scale_hint:
        return matrix.scale_hint, "the file's format"
    span = f"values from {low:.3g} to {high:.3g}"
    if len(matrix.features) < _FEW_FEATURES or not high > low:
        return "numeric", "too few features to tell more"
    if low == 0 and whole and 2 < high < 1e8:
        return "counts", f"whole {span}"
    if low >= 0 and high <= 1 and not whole:
        return "proportion", span
    if max(-low, high) <= _LARGEST_LOG and not whole:
        return "log", span
    return ("intensity" if low >= 0 and high > _LARGEST_LOG else "numeric"), span
