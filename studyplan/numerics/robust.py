"""Summaries that pass over gaps and resist outliers."""

from collections.abc import Sequence

import numpy as np

from studyplan.numerics.arrays import Floats, Ints

MAD_TO_SD = 1.4826


def quantiles(values: Floats, shares: Sequence[float]) -> Floats:
    """Rows by shares, interpolated as R does by default; NaN for an empty row. `np.nanquantile` loops over rows."""
    if not values.shape[1]:
        return np.full((len(values), len(shares)), np.nan)
    ordered = np.sort(values, axis=1)
    places = np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True) - 1, 0) * np.asarray(shares)
    low, high = (np.take_along_axis(ordered, side(places).astype(np.intp), axis=1) for side in (np.floor, np.ceil))
    return np.asarray(low + (high - low) * (places % 1))


def medians(values: Floats) -> Floats:
    """Of each row."""
    return quantiles(values, [0.5])[:, 0]


def median(values: Floats) -> float:
    return float(medians(values[None])[0])


def robust_sd(values: Floats) -> float:
    """The median absolute deviation, scaled to estimate the standard deviation of normal values."""
    return MAD_TO_SD * median(np.abs(values - median(values)))


def evenly_spaced(items: Ints, most: int) -> Ints:
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]


def distances(values: Floats, least_shared: int) -> Floats:
    """The root mean square difference of each two rows, over the columns that both have; NaN if those are too few."""
    present = ~np.isnan(values)
    if present.all():
        shared = np.full((1, 1), float(values.shape[1]))
        filled, own = values, np.einsum("ij,ij->i", values, values)[:, None]
    else:
        filled, weights = np.where(present, values, 0.0), present.astype(np.float64)
        shared, own = weights @ weights.T, filled**2 @ weights.T
    squares = np.maximum(own + own.T - 2 * (filled @ filled.T), 0.0)
    return np.asarray(np.sqrt(squares / np.where(shared >= least_shared, shared, np.nan)))
