"""Two-sample t statistics in many training sets: sums over rows that they share, less the rows that a set lacks."""

import numpy as np

from studyplan.numerics.arrays import Floats, Ints, Mask, by_feature
from studyplan.numerics.compiling import jit

_TILE = 256
_PADDING = 8
"""Rows of a tile that lie a power of two apart would compete for the same lines of the cache."""
_CANCELLATION = 1e-5

# Rows are indexed and never sliced: counting the references to a slice costs as much as adding it up.
inlined = jit(error_model="numpy", fastmath={"contract"}, inline="always")


def t_in_sets(matrix: Floats, weights: Floats, *, pooled: bool) -> tuple[Floats, Floats]:
    """The size of t and its degrees of freedom, each sets by features. `weights` is sets by two classes by rows.

    The size is NaN where these sums cannot give it: with gaps, a class of one, or digits lost in subtracting.
    """
    rows = np.flatnonzero(weights.any(axis=(0, 1)))
    weights = weights.take(rows, axis=2)
    changes, moves_common = _changes(weights)
    owners, changed = np.nonzero(changes)
    starts, factors = np.searchsorted(owners, np.arange(len(changes) + 1)), changes[owners, changed]
    size, df = np.empty((2, len(weights), matrix.shape[1]))
    program = starts, np.ascontiguousarray(changed), factors, moves_common
    _fill(by_feature(matrix), rows, *program, weights.sum(axis=2), pooled, size, df)
    return size, df


def _changes(weights: Floats) -> tuple[Floats, Mask]:
    """Pairs of rows, one for each class, that lead to each set's weights from those that it has in common with others.

    The inner sets of one outer fold follow each other, and differ little from their union. A pair that is marked
    leads from one such union to the next.
    """
    changes, moves_common, common, start = [], [], np.zeros(weights.shape[1:]), 0
    while start < len(weights):
        union = weights[start : start + 2].max(axis=0)
        outside = np.append((weights[start:] > union).any(axis=(1, 2)), True)
        members = weights[start : start + int(outside.argmax())]
        changes += [union - common, (members - union).reshape(-1, weights.shape[2])]
        moves_common += [True] + [False] * len(members)
        common, start = union, start + len(members)
    return np.vstack(changes), np.array(moves_common)


@inlined
def _add(tile: Floats, changed: Ints, factors: Floats, start: int, stop: int, sums: Floats, to: int, base: int) -> None:
    """Row `to` of `sums` becomes row `base` plus these rows, and likewise the rows of squares below them.

    Four rows at a time, since storing the sums costs more than forming them.
    """
    for j in range(_TILE if to != base else 0):
        sums[to, j], sums[to + 1, j] = sums[base, j], sums[base + 1, j]
    for at in range(start, stop, 4):
        a, b, c, d = (
            changed[at],
            changed[min(at + 1, stop - 1)],
            changed[min(at + 2, stop - 1)],
            changed[min(at + 3, stop - 1)],
        )
        fa = factors[at]
        fb = factors[at + 1] if at + 1 < stop else 0.0
        fc = factors[at + 2] if at + 2 < stop else 0.0
        fd = factors[at + 3] if at + 3 < stop else 0.0
        for j in range(_TILE):
            va, vb, vc, vd = tile[a, j], tile[b, j], tile[c, j], tile[d, j]
            wa, wb, wc, wd = fa * va, fb * vb, fc * vc, fd * vd
            sums[to, j] += wa + wb + wc + wd
            sums[to + 1, j] += wa * va + wb * vb + wc * vc + wd * vd


@jit(error_model="numpy", fastmath={"contract"})
def _fill(
    features: Floats,
    rows: Ints,
    starts: Ints,
    changed: Ints,
    factors: Floats,
    moves_common: Mask,
    counts: Floats,
    pooled: bool,
    size: Floats,
    df: Floats,
) -> None:
    # Sums and sums of squares of the two classes: four rows for what the sets share, and four for one set's own.
    tile, sums, largest = np.zeros((len(rows), _TILE + _PADDING)), np.empty((8, _TILE + _PADDING)), np.empty(_TILE)
    for first in range(0, len(features), _TILE):
        end = min(first + _TILE, len(features))
        for j in range(end - first):
            origin = features[first + j, rows[0]]
            for i in range(len(rows)):
                tile[i, j] = features[first + j, np.uintp(rows[i])] - origin
        sums[:], largest[:], which = 0.0, 0.0, 0
        for step, moves in enumerate(moves_common):
            for side in range(2):
                at = 2 * step + side
                _add(tile, changed, factors, starts[at], starts[at + 1], sums, 2 * side + (0 if moves else 4), 2 * side)
            if moves:
                for j in range(_TILE):
                    largest[j] = max(largest[j], sums[1, j] + sums[3, j])
            else:
                m, n = counts[which, 0], counts[which, 1]
                _t(sums, largest, m, n, pooled, size[which, first:end], df[which, first:end])
                which += 1


@inlined
def _t(own: Floats, largest: Floats, m: float, n: float, pooled: bool, size: Floats, df: Floats) -> None:
    """The last four rows of `own` hold each class's sums and sums of squares, which came by way of the `largest`."""
    both = (1 / m + 1 / n) / (m + n - 2)
    to_first, to_second = (both, both) if pooled else (1 / (m * (m - 1)), 1 / (n * (n - 1)))
    per_m, per_n, per_first_df, per_second_df = 1 / m, 1 / n, 1 / (m - 1), 1 / (n - 1)
    floor = _CANCELLATION if min(m, n) > 1 else np.inf
    for j in range(len(size)):
        first_mean, second_mean = own[4, j] * per_m, own[6, j] * per_n
        within_first, within_second = own[5, j] - own[4, j] * first_mean, own[7, j] - own[6, j] * second_mean
        first, second = within_first * to_first, within_second * to_second
        safe = within_first + within_second > floor * largest[j]
        t = abs(first_mean - second_mean) / np.sqrt(first + second)
        welch = (first + second) ** 2 / (first * first * per_first_df + second * second * per_second_df)
        size[j] = t if safe else np.nan
        df[j] = m + n - 2 if pooled else welch
