"""The nearest features of features, in a matrix with gaps."""

import numpy as np

from studyplan.numerics.arrays import Floats, Ints, tiles

_WIDEST = 8192  # tiles are cut as if no row were longer, since a product of few rows is slow


def nearest_features(values: Floats, wanted: Ints, count: int) -> Ints:
    """For each wanted column, up to `count` others with the least mean squared difference over the rows both show."""
    count = min(count, max(values.shape[1] - 1, 0))
    nearest = np.empty((len(wanted), count), dtype=np.intp)
    if not nearest.size:
        return nearest
    height = len(values)
    terms = np.empty((values.shape[1], 3 * height))
    present, known, squares = np.split(terms, 3, axis=1)
    known[:], present[:] = values.T, ~np.isnan(values.T)
    np.nan_to_num(known, copy=False)
    # Differences within a row do not change with its centre, and smaller squares lose fewer digits.
    known -= known.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    known *= present
    np.square(known, out=squares)
    shown = present.astype(np.float32)
    for tile in tiles(len(wanted), min(len(known), _WIDEST)):
        own = wanted[tile]
        distances = np.hstack([squares[own], -2 * known[own], present[own]]) @ terms.T
        with np.errstate(divide="ignore", invalid="ignore"):
            distances /= shown[own] @ shown.T
        distances[np.arange(len(own)), own] = np.nan
        nearest[tile] = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return nearest
