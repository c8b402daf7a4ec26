"""The nearest features of features, in a matrix with gaps."""

import numpy as np

from studyplan.numerics.arrays import Floats, Ints, tiles


def nearest_features(values: Floats, wanted: Ints, count: int) -> Ints:
    """For each wanted column, up to `count` others with the least mean squared difference over the rows both show."""
    count = min(count, max(values.shape[1] - 1, 0))
    nearest = np.empty((len(wanted), count), dtype=np.intp)
    if not nearest.size:
        return nearest
    present = ~np.isnan(values.T)
    known = np.where(present, values.T, 0.0)
    # Differences within a row do not change with its centre, and smaller squares lose fewer digits.
    known = (known - known.sum(axis=0) / np.maximum(present.sum(axis=0), 1)) * present
    terms, shown = np.hstack([present, known, known**2]), present.astype(np.float32)
    for tile in tiles(len(wanted), min(len(known), 2048)):
        own = wanted[tile]
        distances = np.hstack([known[own] ** 2, -2 * known[own], present[own]]) @ terms.T
        with np.errstate(invalid="ignore"):
            distances /= shown[own] @ shown.T
        distances[np.arange(len(own)), own] = np.nan
        nearest[tile] = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return nearest
