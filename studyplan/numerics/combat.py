"""Location and scale effects of batches, and their empirical Bayes estimates (Johnson, Li and Rabinovic 2007).

Arrays of effects are batches by features.
"""

from dataclasses import dataclass

import numpy as np

from studyplan.numerics.arrays import Floats, Ints, Mask, indicators, tiles
from studyplan.numerics.linear import fit_features
from studyplan.numerics.moments import Moments, moments
from studyplan.numerics.robust import evenly_spaced

MOST_PRIOR_FEATURES = 25_000
_NEGLIGIBLE_VARIANCE = 1e-12
_TOLERANCE = 1e-6
_MOST_ITERATIONS = 500


@dataclass(frozen=True)
class TwoWayFit:
    """Each feature's least-squares fit on the batches and the protected terms."""

    slopes: Floats
    """Terms by features."""
    estimable: Mask
    """Whether a feature's slopes can be told apart from its batch effects."""
    batches: Moments
    """Of the values less the terms' share."""
    level: Floats
    """The mean of the batches that have values, each weighted by its size."""


@dataclass(frozen=True)
class Effects:
    """A batch adds `shift` to a feature, and multiplies its errors by `spread`."""

    shift: Floats
    spread: Floats


def fit_two_way(values: Floats, batches: Ints, terms: Floats) -> TwoWayFit:
    members, count = indicators(batches), terms.shape[1]
    slopes = fit_features(values, terms, members, np.eye(count)).effect if count else np.empty((0, values.shape[1]))
    estimable = np.asarray(~np.isnan(slopes).any(axis=0))
    slopes = np.where(estimable, slopes, 0.0)
    summary = Moments(*np.empty((3, members.shape[1], values.shape[1])))
    for tile in tiles(*values.shape[::-1]):
        part = moments(values[:, tile] - (slopes[:, tile].T @ terms.T).T if count else values[:, tile], members.T)
        summary.count[:, tile], summary.mean[:, tile], summary.squares[:, tile] = part.count, part.mean, part.squares
    sizes = members.sum(axis=0)[:, None] * (summary.count > 0)
    level = np.nansum(sizes * summary.mean, axis=0) / np.maximum(sizes.sum(axis=0), 1)
    return TwoWayFit(slopes, estimable, summary, level)


def varies_in_every_batch(values: Floats, batches: Ints) -> Mask:
    """A batch with fewer than two values of a feature does not count against it."""
    varies = np.ones(values.shape[1], dtype=bool)
    for batch in range(batches.max() + 1):
        # Two different values settle it, and for nearly every feature the first two are.
        rows = np.flatnonzero(batches == batch)
        doubtful = np.flatnonzero(~(np.abs(values[rows[0]] - values[rows[-1]]) > 0))
        own = values[np.ix_(rows, doubtful)]
        constant = (np.fmax.reduce(own) == np.fmin.reduce(own)) & (np.isfinite(own).sum(axis=0) > 1)
        varies[doubtful[constant]] = False
    return varies


def has_residual_variance(fit: TwoWayFit) -> Mask:
    explained = np.nansum(fit.batches.count * (fit.batches.mean - fit.level) ** 2, axis=0) + (fit.slopes**2).sum(axis=0)
    return np.asarray(fit.batches.squares.sum(axis=0) > 1e-24 * explained)


def shrunken_effects(batches: Moments, level: Floats, *, parametric: bool, gaps: bool) -> Effects:
    """For features that have a residual variance. A batch without a value of a feature has no effect on it."""
    # The sva package pools with n below the line, but with n - 1 once the matrix has a gap.
    pooled = batches.squares.sum(axis=0) / (batches.count.sum(axis=0) - gaps)
    deviation = np.sqrt(pooled)
    means, squares = np.nan_to_num((batches.mean - level) / deviation), batches.squares / pooled
    shift, variance = means.copy(), np.ones(means.shape)
    for at, count in enumerate(batches.count):
        informative = squares[at] > _NEGLIGIBLE_VARIANCE
        if informative.sum() > 1:
            posterior = _parametric if parametric else _nonparametric
            shift[at], variance[at] = posterior(count, means[at], squares[at], informative)
    seen = batches.count > 0
    return Effects(np.where(seen, shift * deviation, 0.0), np.where(seen, np.sqrt(variance), 1.0))


def _parametric(count: Floats, mean: Floats, squares: Floats, informative: Mask) -> tuple[Floats, Floats]:
    """Posterior means under a normal and an inverse gamma prior, each matched to the moments of all features."""
    means, variances = mean[informative], squares[informative] / (count[informative] - 1)
    prior_mean, prior_spread = means.mean(), means.var(ddof=1)
    typical, unevenness = variances.mean(), variances.var(ddof=1)
    # 1 / (2 (shape - 1)) of the inverse gamma, which stays finite when all variances agree.
    weight = unevenness / (unevenness + typical**2) / 2
    information, distance, divisor = count * prior_spread, mean - prior_mean, 1 + weight * count
    least, growth = (typical + weight * squares) / divisor, weight * count / divisor
    variance = least
    for _ in range(_MOST_ITERATIONS):
        pulled = distance * variance / (information + variance)
        before, variance = variance, least + growth * pulled * pulled
        if np.all(variance - before <= _TOLERANCE * before):  # it only rises
            break
    return mean - pulled, variance


def _nonparametric(count: Floats, mean: Floats, squares: Floats, informative: Mask) -> tuple[Floats, Floats]:
    """The mean of the other features' estimates, each weighted by its likelihood for this feature's values."""
    donors = np.flatnonzero(informative)
    donors = evenly_spaced(donors, MOST_PRIOR_FEATURES)
    means, variances = mean[donors], squares[donors] / (count[donors] - 1)
    # A normal log likelihood is linear in the count, the sum and the sum of squares.
    sums = np.column_stack([count, count * mean, squares + count * mean**2])
    natural = np.stack([-(np.log(variances) + means**2 / variances) / 2, means / variances, -0.5 / variances])
    estimates = np.column_stack([means, variances, np.ones(len(donors))]).astype(np.float32)
    totals = np.empty((len(mean), 3))
    for tile in tiles(len(mean), len(donors)):
        logs = sums[tile] @ natural
        own = np.arange(*np.searchsorted(donors, [tile.start, tile.stop]))
        logs[donors[own] - tile.start, own] = -np.inf
        # Relative to the largest, single precision is enough; the floor keeps clear of slow subnormal numbers.
        weights = np.empty(logs.shape, np.float32)
        np.subtract(logs, logs.max(axis=1, keepdims=True), out=weights)
        totals[tile] = np.exp(np.maximum(weights, -50, out=weights), out=weights) @ estimates
    return totals[:, 0] / totals[:, 2], totals[:, 1] / totals[:, 2]
