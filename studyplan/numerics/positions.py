"""Positions of features, and what becomes of them when a matrix loses columns."""

import numpy as np

from studyplan.numerics.arrays import Ints, Mask


def marked(positions: Ints, width: int) -> Mask:
    return np.bincount(positions, minlength=width) > 0


def renumbered(positions: Ints, kept: Mask) -> Ints:
    """Where those that are kept stand among the kept."""
    return (np.cumsum(kept) - 1)[positions[kept[positions]]]
