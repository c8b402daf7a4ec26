"""One correlation within clusters for all features (Smyth, Michaud and Scott 2005)."""

import numpy as np

from studyplan.numerics.arrays import Floats, Ints, indicators, recode, tiles
from studyplan.numerics.linear import invert

_TRIM = 0.15
_MARGIN = 0.01
_HALVINGS = 26
_NULL = 1e-9


def consensus_correlation(values: Floats, basis: Floats, codes: Ints, weights: Floats | None = None) -> float:
    """The trimmed mean, on Fisher's scale, of each feature's REML estimate; NaN if no feature gives one."""
    members = indicators(recode(codes))
    largest = members.sum(axis=0).max()
    if largest < 2:
        return 0.0
    alike = ~np.isnan(values.sum(axis=0)) & (weights is None)
    found = [np.empty(0)]
    for columns, shared in ((np.flatnonzero(alike), True), (np.flatnonzero(~alike), False)):
        for some in tiles(len(columns), len(basis) if shared else basis.size + members.shape[1] ** 2):
            part = values[:, columns[some]].T
            roots = np.ones((1, len(basis))) if shared else 1.0 * ~np.isnan(part)
            if weights is not None:
                roots *= np.sqrt(weights[:, columns[some]].T)
            found.append(_best(*_spectrum(part, roots, basis, members), 1 / (1 - largest) + _MARGIN))
    ordered = np.arctanh(np.sort(np.concatenate(found)))
    cut = int(_TRIM * len(ordered))
    return float(np.tanh(ordered[cut : len(ordered) - cut].mean())) if len(ordered) else np.nan


def _spectrum(values: Floats, roots: Floats, basis: Floats, members: Floats) -> tuple[Floats, Floats, Floats]:
    """Splits the residuals of each usable feature into independent parts.

    A part has a sum of squares, degrees of freedom, and a variance in proportion to 1 + correlation * slope.
    """
    present, columns = roots > 0, basis.T * roots[:, None, :]
    inverse, _, rank = invert(columns @ columns.mT, np.empty((0, basis.shape[1])))
    first = values[np.arange(len(values)), present.argmax(axis=1), None]
    scaled = roots * np.nan_to_num(values - first)
    residuals = scaled - roots * (np.einsum("...ij,...j->...i", inverse, (roots * scaled) @ basis) @ basis.T)
    sizes, sums = present @ members, columns @ members
    loads, axes = np.linalg.eigh(sizes[:, :, None] * np.eye(sizes.shape[1]) - sums.mT @ inverse @ sums)
    between = loads > _NULL
    along = np.einsum("...i,...ij->...j", residuals @ members, axes) ** 2 * between / np.maximum(loads, _NULL)
    total, rows, clusters = np.vecdot(residuals, residuals), present.sum(axis=1), (sizes > 0).sum(axis=1)

    squares = np.column_stack([along, np.maximum(total - along.sum(axis=1), 0.0)])
    df = np.column_stack([between, rows - rank - between.sum(axis=1)])
    slopes = np.column_stack([loads, np.zeros(len(loads))]) - 1
    informative = np.where(df > 0, slopes, -np.inf).max(axis=1) > np.where(df > 0, slopes, np.inf).min(axis=1) + _NULL
    usable = informative & (rows > basis.shape[1] + 2) & (clusters > 1) & (clusters < rows - 1)
    usable = usable & (total > 1e-24 * np.vecdot(scaled, scaled))
    squares, df, slopes = (each[usable] for each in np.broadcast_arrays(squares, df, slopes))
    return squares, df, slopes


def _best(squares: Floats, df: Floats, slopes: Floats, least: float) -> Floats:
    """Bisects the slope of the restricted likelihood, with the variance profiled out."""
    low, width, shares = np.full(len(squares), least), 1 - _MARGIN - least, df / df.sum(axis=1, keepdims=True)
    for _ in range(_HALVINGS):
        width /= 2
        precisions = 1 / (1 + (low + width)[:, None] * slopes)
        scaled, pulls = squares * precisions, slopes * precisions
        low += width * (np.vecdot(scaled, pulls) > scaled.sum(axis=1) * np.vecdot(shares, pulls))
    return np.asarray(low + width / 2)
