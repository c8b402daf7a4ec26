"""Statistics that take one pass over each feature's rows in a known order, in compiled code."""

import numpy as np
from numpy.typing import NDArray

from studyplan.numerics.arrays import Floats, Ints, Mask, tiles
from studyplan.numerics.likelihoods import compiled

_ROUNDING = 1e-10


@compiled
def cox_scores(features: Floats, columns: Ints, rows: Ints, times: Floats, events: Mask) -> Floats:
    """Normal scores with Breslow's method for ties, each over the rows that have a value; NaN for other columns.

    `rows`, `times` and `events` come latest first, so that those at risk at any time are the first so many.
    """
    scores = np.full(len(features), np.nan)
    for column in columns:
        feature, origin = features[column], np.nan
        at_risk = sums = squares = deaths = excess = variance = raw = 0.0
        for at in range(len(rows)):
            value = feature[rows[at]]
            if not np.isnan(value):
                origin = value if at_risk == 0 else origin
                value -= origin
                at_risk, sums, squares = at_risk + 1, sums + value, squares + value * value
                deaths, excess = deaths + events[at], excess + value * events[at]
            if deaths and (at + 1 == len(rows) or times[at + 1] != times[at]):
                mean, mean_square = sums / at_risk, squares / at_risk
                excess -= deaths * mean
                raw, variance = raw + deaths * mean_square, variance + deaths * (mean_square - mean * mean)
                deaths = 0.0
        if variance > _ROUNDING * raw:
            scores[column] = excess / np.sqrt(variance)
    return scores


def rising_rows(matrix: Floats, columns: Ints) -> NDArray[np.int32]:
    """For each of these columns, the rows in the order of its values."""
    order = np.empty((len(columns), len(matrix)), dtype=np.int32)
    for tile in tiles(*order.shape):
        order[tile] = np.argsort(matrix.T[columns[tile]], axis=1)
    return order


@compiled
def explained_ranks(features: Floats, order: NDArray[np.int32], weights: Floats, basis: Floats) -> Floats:
    """The share of the variance of each feature's ranks that `basis` explains; NaN for a constant one.

    Rows count `weights` times, and there are no gaps. `basis` is centred and orthonormal, columns by rows, and each of
    its entries is already multiplied by the row's weight.
    """
    shares, ranks, total = np.empty(len(features)), np.empty(len(weights)), weights.sum()
    for column in range(len(features)):
        feature, rows = features[column], order[column]
        start, below, tied, squares = 0, 0.0, 0.0, 0.0
        for at in range(len(rows)):
            tied += weights[rows[at]]
            if at + 1 == len(rows) or feature[rows[at + 1]] != feature[rows[at]]:
                rank = below + (tied - total) / 2
                for member in range(start, at + 1):
                    ranks[rows[member]] = rank
                start, below, tied, squares = at + 1, below + tied, 0.0, squares + tied * rank * rank
        explained = 0.0
        for direction in basis:
            along = 0.0
            for row in range(len(ranks)):
                along += direction[row] * ranks[row]
            explained += along * along
        shares[column] = explained / squares if squares > 0 else np.nan
    return shares
