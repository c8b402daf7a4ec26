"""Two-sample t statistics in many training sets: each class's sums over all sets' rows, less those that a set lacks."""

import numpy as np

from studyplan.numerics.arrays import Floats, Ints
from studyplan.numerics.likelihoods import compiled

_TILE = 128
_CANCELLATION = 1e-5


def t_in_sets(matrix: Floats, weights: Floats, *, pooled: bool) -> tuple[Floats, Floats]:
    """The size of t and its degrees of freedom, each sets by features. `weights` is sets by two classes by rows.

    The size is NaN where these sums cannot give it: for a feature with gaps, or where the subtraction lost digits.
    """
    rows = np.flatnonzero(weights.any(axis=(0, 1)))
    weights = weights[:, :, rows]
    # Any common weights would do. The usual ones leave the fewest rows to correct for.
    common = np.median(weights, axis=0).round()
    changes = np.vstack([common, (weights - common).reshape(-1, len(rows))])
    owners, changed = np.nonzero(changes)
    starts = np.searchsorted(owners, np.arange(len(changes) + 1))
    size, df = np.empty((2, len(weights), matrix.shape[1]))
    by_feature = np.ascontiguousarray(matrix.T).view()
    by_feature.flags.writeable = False  # so that one compiled version serves every matrix
    factors = changes[owners, changed]
    _fill(by_feature, rows, starts, np.ascontiguousarray(changed), factors, weights.sum(axis=2), pooled, size, df)
    return size, df


@compiled
def _add(tile: Floats, changed: Ints, factors: Floats, start: int, stop: int, sums: Floats, squares: Floats) -> None:
    """Four rows at a time, since storing the sums costs more than forming them."""
    at = start
    while at + 4 <= stop:
        a, b, c, d = tile[changed[at]], tile[changed[at + 1]], tile[changed[at + 2]], tile[changed[at + 3]]
        fa, fb, fc, fd = factors[at], factors[at + 1], factors[at + 2], factors[at + 3]
        for j in range(len(sums)):
            wa, wb, wc, wd = fa * a[j], fb * b[j], fc * c[j], fd * d[j]
            sums[j] += wa + wb + wc + wd
            squares[j] += wa * a[j] + wb * b[j] + wc * c[j] + wd * d[j]
        at += 4
    for last in range(at, stop):
        a, fa = tile[changed[last]], factors[last]
        for j in range(len(sums)):
            sums[j] += fa * a[j]
            squares[j] += fa * a[j] * a[j]


@compiled
def _fill(
    by_feature: Floats,
    rows: Ints,
    starts: Ints,
    changed: Ints,
    factors: Floats,
    counts: Floats,
    pooled: bool,
    size: Floats,
    df: Floats,
) -> None:
    tile = np.zeros((len(rows), _TILE))
    common, own = np.empty((4, _TILE)), np.empty((4, _TILE))
    for first in range(0, len(by_feature), _TILE):
        width = min(_TILE, len(by_feature) - first)
        for j in range(width):
            feature = by_feature[first + j]
            origin = feature[rows[0]]
            for i in range(len(rows)):
                tile[i, j] = feature[rows[i]] - origin
        common[:] = 0.0
        for side in range(2):
            _add(tile, changed, factors, starts[side], starts[side + 1], common[side], common[2 + side])
        for which in range(len(counts)):
            for part in range(4):
                for j in range(_TILE):
                    own[part, j] = common[part, j]
            for side in range(2):
                at = 2 + 2 * which + side
                _add(tile, changed, factors, starts[at], starts[at + 1], own[side], own[2 + side])
            end = first + width
            _t(own, common, counts[which, 0], counts[which, 1], pooled, size[which, first:end], df[which, first:end])


@compiled
def _t(own: Floats, common: Floats, m: float, n: float, pooled: bool, size: Floats, df: Floats) -> None:
    """`own` and `common` hold the two classes' sums, and then their sums of squares."""
    both = (1 / m + 1 / n) / (m + n - 2)
    to_first, to_second = (both, both) if pooled else (1 / (m * (m - 1)), 1 / (n * (n - 1)))
    per_m, per_n, per_first_df, per_second_df = 1 / m, 1 / n, 1 / (m - 1), 1 / (n - 1)
    for j in range(len(size)):
        first_mean, second_mean = own[0, j] * per_m, own[1, j] * per_n
        within_first, within_second = own[2, j] - own[0, j] * first_mean, own[3, j] - own[1, j] * second_mean
        first, second = within_first * to_first, within_second * to_second
        safe = within_first + within_second > _CANCELLATION * (own[2, j] + own[3, j] + common[2, j] + common[3, j])
        t = abs(first_mean - second_mean) / np.sqrt(first + second)
        welch = (first + second) ** 2 / (first * first * per_first_df + second * second * per_second_df)
        size[j] = t if safe else np.nan
        df[j] = m + n - 2 if pooled else welch
