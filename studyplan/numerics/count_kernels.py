"""Compiled negative binomial regression, one feature at a time. The variance is mean + dispersion * mean^2.

Here `counts` and `means` are features by samples, `basis` is orthonormal terms by samples, and `coefficients` is
features by terms. All are C-contiguous.
"""

from math import exp, log, log1p, sqrt

import numpy as np
from numba import njit

from studyplan.numerics.arrays import Floats, Mask

LEAST_MEAN = 0.5
_FAST = {"reassoc", "contract", "nsz", "arcp"}
# Keeps the information invertible where a group has no reads, and is too small to matter elsewhere.
_RIDGE = 1e-8
_MOST_STEPS = 200
# A Newton step that moves no log mean further than this cannot lower the likelihood.
_SAFE_MOVE = 1.2


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def _factorise(basis: Floats, weights: Floats, root: Floats) -> None:
    """The Cholesky factor of the information, with the reciprocals of its diagonal."""
    for j in range(len(basis)):
        for k in range(j + 1):
            total = 0.0
            for i in range(len(weights)):
                total += weights[i] * basis[j, i] * basis[k, i]
            for m in range(k):
                total -= root[j, m] * root[k, m]
            root[j, k] = total * root[k, k] if k < j else 1 / sqrt(max(total, 0.0) + _RIDGE)


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def _newton(basis: Floats, weights: Floats, pulls: Floats, root: Floats, step: Floats, moves: Floats) -> float:
    """Fills in the step and what it does to each log mean. Gives twice the gain that it promises."""
    _factorise(basis, weights, root)
    gain = 0.0
    for j in range(len(step)):
        total = 0.0
        for i in range(len(pulls)):
            total += basis[j, i] * pulls[i]
        for k in range(j):
            total -= root[j, k] * step[k]
        step[j] = total * root[j, j]
        gain += step[j] ** 2
    for i in range(len(moves)):
        moves[i] = 0.0
    for j in range(len(step) - 1, -1, -1):
        step[j] *= root[j, j]
        size = step[j]
        for k in range(j):
            step[k] -= root[j, k] * size
        for i in range(len(moves)):
            moves[i] += size * basis[j, i]
    return gain


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def _squared_lengths(root: Floats, vectors: Floats, work: Floats, out: Floats) -> None:
    """Of each column of `vectors`, in the inverse of the information."""
    for i in range(len(out)):
        out[i] = 0.0
    for j in range(len(root)):
        for i in range(len(out)):
            work[j, i] = vectors[j, i]
        for k in range(j):
            factor = root[j, k]
            for i in range(len(out)):
                work[j, i] -= factor * work[k, i]
        factor = root[j, j]
        for i in range(len(out)):
            work[j, i] *= factor
            out[i] += work[j, i] ** 2


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def improve(
    counts: Floats, basis: Floats, dispersions: Floats, logs: Floats, means: Floats, floor: float, tolerance: float
) -> Mask:
    """Moves `means` and their `logs` to the maximum of the likelihood, in place. Tells which features got there.

    A mean below `floor` counts as `floor`, which keeps the effect of a group without reads finite.
    """
    terms, samples = basis.shape
    root, step, converged = np.empty((terms, terms)), np.empty(terms), np.zeros(len(counts), dtype=np.bool_)
    weights, pulls, moves = np.empty(samples), np.empty(samples), np.empty(samples)
    log_floor = log(floor) if floor else -np.inf
    for g in range(len(counts)):
        dispersion = dispersions[g]
        for attempt in range(_MOST_STEPS):
            for i in range(samples):
                mean = max(means[g, i], floor)
                damping = 1 / (1 + dispersion * mean)
                pulls[i] = (counts[g, i] - mean + mean * max(log_floor - logs[g, i], 0.0)) * damping
                weights[i] = mean * damping
                if means[g, i] > floor:
                    weights[i] *= (1 + dispersion * counts[g, i]) * damping
            if _newton(basis, weights, pulls, root, step, moves) < tolerance:
                converged[g] = True
                break
            furthest = 0.0
            for i in range(samples):
                furthest = max(furthest, abs(moves[i]))
            length = 1.0 if furthest < _SAFE_MOVE else max(log1p(furthest), _SAFE_MOVE) / furthest
            # The floor puts kinks in the likelihood, across which full steps can swing for ever.
            length /= 1 + attempt // 20 if floor else 1
            for i in range(samples):
                logs[g, i] += length * moves[i]
            if length * furthest < 0.05:
                for i in range(samples):
                    x = length * moves[i]
                    means[g, i] *= 1 + x * (
                        1 + x / 2 * (1 + x / 3 * (1 + x / 4 * (1 + x / 5 * (1 + x / 6 * (1 + x / 7 * (1 + x / 8))))))
                    )
            else:
                for i in range(samples):
                    means[g, i] = exp(logs[g, i])
    return converged


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def precision(means: Floats, basis: Floats, dispersions: Floats, vectors: Floats) -> tuple[Floats, Floats]:
    """For each feature: the variance of each combination in the columns of `vectors`, and the Cox-Reid penalty."""
    terms, samples = basis.shape
    root, weights, work = np.empty((terms, terms)), np.empty(samples), np.empty(vectors.shape)
    variances, penalties = np.empty((len(means), vectors.shape[1])), np.zeros(len(means))
    for g in range(len(means)):
        for i in range(samples):
            weights[i] = means[g, i] / (1 + dispersions[g] * means[g, i])
        _factorise(basis, weights, root)
        _squared_lengths(root, vectors, work, variances[g])
        for j in range(terms):
            penalties[g] -= log(root[j, j])
    return variances, penalties


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy", inline="always")
def _digamma_less_log(x: float) -> float:
    total = 0.0
    if x < 6:
        total = log1p(6 / x) - (1 / x + 1 / (x + 1) + 1 / (x + 2) + 1 / (x + 3) + 1 / (x + 4) + 1 / (x + 5))
        x += 6
    square = 1 / (x * x)
    return total - 0.5 / x - square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def _slope(counts: Floats, means: Floats, basis: Floats, at: float, root: Floats, work: Floats, rows: Floats) -> float:
    """Of the Cox-Reid adjusted likelihood in the log dispersion, with the means held fixed."""
    dispersion, size, weights, lengths = exp(at), exp(-at), rows[0], rows[1]
    for i in range(len(counts)):
        weights[i] = means[i] / (1 + dispersion * means[i])
    _factorise(basis, weights, root)
    _squared_lengths(root, basis, work, lengths)
    total, at_zero = 0.0, _digamma_less_log(size)
    for i in range(len(counts)):
        excess = (counts[i] - means[i]) / (size + means[i])
        gammas = at_zero - _digamma_less_log(counts[i] + size) if counts[i] else 0.0
        total += size * (gammas + excess - log1p(excess)) + dispersion * weights[i] ** 2 * lengths[i] / 2
    return total


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def climb(
    counts: Floats,
    means: Floats,
    basis: Floats,
    starts: Floats,
    bounds: tuple[float, float],
    centres: Floats,
    stiffness: float,
) -> Floats:
    """The log dispersion at the nearest peak uphill of each start, under a normal prior of precision `stiffness`."""
    terms, samples = basis.shape
    root, work, rows = np.empty((terms, terms)), np.empty((terms, samples)), np.empty((2, samples))
    found = starts.copy()
    for g in range(len(counts)):
        here, there, slope_there, stride, bracketed = starts[g], starts[g], 0.0, 0.4, False
        last, slope_last = here, 0.0
        for attempt in range(_MOST_STEPS):
            slope = _slope(counts[g], means[g], basis, here, root, work, rows) - stiffness * (here - centres[g])
            if attempt == 0 and here == bounds[0] and slope < 1e-3:
                break
            if slope * slope_last < 0:
                there, slope_there, bracketed = last, slope_last, True
            elif bracketed:
                # Regula falsi with Anderson and Bjorck's weight, so that the far end does not stall it.
                slope_there *= max(1 - slope / slope_last, 0.1)
            last, slope_last = here, slope
            if bracketed:
                here -= slope * (here - there) / (slope - slope_there)
            else:
                here, stride = min(max(here + stride * np.sign(slope), bounds[0]), bounds[1]), 2 * stride
            if abs(here - last) < 1e-6:
                break
        found[g] = here
    return found
