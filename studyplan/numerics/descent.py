"""Compiled coordinate descent for the elastic net (Friedman, Hastie and Tibshirani 2010).

Everything here is for one training set. `features` is features by rows, standardised; `weights` sum to 1.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from studyplan.numerics.arrays import Floats, Ints

Singles = NDArray[np.float32]

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_FAST = {"reassoc", "contract", "nsz", "arcp"}
_MOST_NEWTON_STEPS = 500
_MOST_PASSES = 200_000
_PASSES_PER_LEAP = 40
# Features whose gradient is this close to the penalty join before they are needed, which saves solving twice.
_NEARLY_ACTIVE = 0.88


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy", inline="always")
def _dot(first: Floats | Singles, second: Floats | Singles) -> float:
    total = first.dtype.type(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total  # type: ignore[return-value]


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def _predict(features: Floats, beta: Floats, out: Floats) -> None:
    out[:] = 0.0
    for j in range(len(beta)):
        coefficient = beta[j]
        if coefficient != 0.0:
            for i in range(len(out)):
                out[i] += coefficient * features[j, i]


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def _leap(features: Floats, curved: Floats, l1: float, l2: float, beta: Floats, residual: Floats) -> bool:
    """Solve for all nonzero coefficients at once; or stop where one reaches zero, and return False.

    Coordinate descent crawls when they are nearly collinear, as they are once there are about as many as rows.
    """
    active, count = np.empty(len(beta), dtype=np.intp), 0
    for j in range(len(beta)):
        active[count] = j
        count += j == 0 or beta[j] != 0.0
    factor, step, weighted = np.empty((count, count)), np.empty(count), np.empty(len(residual))
    for a in range(count):  # a Cholesky factor, row by row, and the forward substitution with it
        j = active[a]
        for i in range(len(residual)):
            weighted[i] = curved[i] * features[j, i]
        for b in range(a):
            factor[a, b] = (_dot(weighted, features[active[b]]) - _dot(factor[a, :b], factor[b, :b])) / factor[b, b]
        diagonal = _dot(weighted, features[j]) + (l2 if j else 0.0)
        factor[a, a] = np.sqrt(max(diagonal - _dot(factor[a, :a], factor[a, :a]), 0.0) + 1e-10 * diagonal)
        gradient = _dot(features[j], residual) - (np.copysign(l1, beta[j]) + l2 * beta[j] if j else 0.0)
        step[a] = (gradient - _dot(factor[a, :a], step[:a])) / factor[a, a]
    share, first_zero = 1.0, -1
    for a in range(count - 1, -1, -1):
        step[a] /= factor[a, a]
        for b in range(a):
            step[b] -= factor[a, b] * step[a]
        now = beta[active[a]]
        if a and l1 > 0.0 and now * (now + share * step[a]) < 0.0:
            share, first_zero = -now / step[a], a
    for a in range(count):
        j = active[a]
        move = -beta[j] if a == first_zero else share * step[a]
        beta[j] += move
        for i in range(len(residual)):
            residual[i] -= move * curved[i] * features[j, i]
    return first_zero < 0


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def descend(
    features: Floats,
    outcome: Floats,
    weights: Floats,
    logistic: bool,
    l1: float,
    l2: float,
    tolerance: float,
    beta: Floats,
    errors: Floats,
) -> bool:
    """Improve `beta` in place, leave outcome less fit in `errors`, and say whether it converged.

    The first feature is the intercept's column of ones, which has no penalty.
    """
    count, rows = len(beta), len(outcome)
    linear, moved, curved, residual = np.empty(rows), np.empty(rows), np.empty(rows), np.empty(rows)
    curvature, start = np.empty(count), np.empty(count)
    _predict(features, beta, linear)
    passes = 0
    for _ in range(_MOST_NEWTON_STEPS):
        for i in range(rows):
            fit = 1.0 / (1.0 + np.exp(-linear[i])) if logistic else linear[i]
            errors[i] = outcome[i] - fit
            residual[i] = weights[i] * errors[i]
            curved[i] = weights[i] * max(fit * (1.0 - fit), 1e-10) if logistic else weights[i]
        for j in range(count):
            start[j], curvature[j] = beta[j], -1.0

        first_pass, everything = passes + 1, True
        while True:
            passes += 1
            if passes > _MOST_PASSES:
                return False
            largest = 0.0
            for j in range(count):
                old = beta[j]
                if old == 0.0 and not everything:
                    continue
                feature = features[j]
                gradient = _dot(feature, residual)
                lasso, ridge = (l1, l2) if j else (0.0, 0.0)
                if old == 0.0 and abs(gradient) <= lasso:
                    continue
                if curvature[j] < 0.0:
                    total = 0.0
                    for i in range(rows):
                        total += curved[i] * feature[i] * feature[i]
                    curvature[j] = total
                pull = gradient + curvature[j] * old
                beta[j] = np.copysign(max(abs(pull) - lasso, 0.0), pull) / (curvature[j] + ridge)
                step = beta[j] - old
                for i in range(rows):
                    residual[i] -= step * curved[i] * feature[i]
                largest = max(largest, (curvature[j] + ridge) * step * step)
            if largest < tolerance and everything:
                break
            everything = largest < tolerance
            if (passes - first_pass + 1) % (_PASSES_PER_LEAP + count) == 0:
                while not _leap(features, curved, l1, l2, beta, residual):
                    pass

        _predict(features, beta, moved)
        reach = 0.0
        for i in range(rows):
            reach = max(reach, abs(moved[i] - linear[i]))
        # The logistic loss bends so gently that a step cut to this share always lowers it (Bach 2010).
        share = np.log1p(reach) / reach if logistic and reach > 1.0 else 1.0
        if share < 1.0:
            for j in range(count):
                beta[j] = start[j] + share * (beta[j] - start[j])
        # The quadratic model is exact for least squares, and off by the step's square for the logistic loss.
        elif passes == first_pass or not logistic or reach**4 < 100.0 * tolerance:
            for i in range(rows):
                errors[i] = residual[i] / weights[i]
            return True
        for i in range(rows):
            linear[i] += share * (moved[i] - linear[i])
    return False


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def extrapolate(beta: Floats, earlier: Floats, stretch: float) -> None:
    """Carry `beta` on along its last move as a warm start, stopping at zero; `earlier` takes its old value."""
    for j in range(len(beta)):
        now = beta[j]
        guess = now + stretch * (now - earlier[j])
        beta[j] = guess if j == 0 or guess * now > 0.0 else 0.0
        earlier[j] = now


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def follow_ridge(
    features: Floats, outcome: Floats, weights: Floats, logistic: bool, steps: Floats, beta: Floats
) -> tuple[Floats, bool]:
    """Coefficients at each row of `steps` (lasso penalty, ridge penalty, stretch, tolerance), all features at work."""
    path, earlier, errors = np.empty((len(steps), len(beta))), beta.copy(), np.empty(len(outcome))
    for at in range(len(steps)):
        extrapolate(beta, earlier, steps[at, 2])
        if not descend(features, outcome, weights, logistic, steps[at, 0], steps[at, 1], steps[at, 3], beta, errors):
            return path, False
        for j in range(len(beta)):
            path[at, j] = beta[j]
    return path, True


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def _above(scores: Singles, bar: float, found: Ints) -> int:
    """Collect the positions of scores above the bar. Few are, so whole blocks are dismissed at a glance."""
    count, single = 0, np.float32(bar)
    for start in range(0, len(scores), 32):
        block = scores[start : start + 32]
        some = False
        for j in range(len(block)):
            some |= block[j] > single
        if some:
            for j in range(len(block)):
                found[count] = start + j
                count += block[j] > single
    return count


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")
def follow_sparse(
    matrix: Floats,
    centred: Singles,
    to_sd: Singles,
    rows: Ints,
    outcome: Floats,
    weights: Floats,
    mean: Floats,
    inverse_sd: Floats,
    scores: Singles,
    logistic: bool,
    steps: Floats,
    last_l1: float,
    working: Ints,
    state: Floats,
    errors: Floats,
) -> tuple[Ints, Floats, Floats, bool]:
    """Follow the path for a few `steps`, solving on a working set and proving the other features zero.

    `matrix` and `centred` are features by all rows, which `inverse_sd` and `to_sd` bring to unit variance.
    `scores` is the size of each feature's gradient at `errors`, negative for one that is left out.
    `state` holds the last two solutions over `working`, whose first entry stands
    for the intercept. Returns the new working set, its state, the solutions, and whether all converged.
    """
    size = len(rows)
    found = np.empty(len(scores) + 1, dtype=np.intp)
    known = errors - _dot(weights, errors)
    known_square = 0.0
    for i in range(size):
        known_square += weights[i] * known[i] * known[i]

    count = 0
    for j in range(len(working)):
        if j == 0 or state[0, j] != 0.0 or state[1, j] != 0.0:
            working[count], state[0, count], state[1, count] = working[j], state[0, j], state[1, j]
            count += 1
            if j:
                scores[working[j]] = -1.0
    waiting, loaded = _above(scores, _NEARLY_ACTIVE * last_l1, found), 0
    features, path = np.empty((0, size)), np.empty((len(steps), 0))
    spread = np.zeros(centred.shape[1], dtype=np.float32)

    for at in range(len(steps)):
        l1 = steps[at, 0]
        extrapolate(state[0, :count], state[1, :count], steps[at, 2])
        while True:
            if count + waiting > len(features):
                room = count + waiting + 32
                working, features = _longer(working, count, room), _taller(features, loaded, room)
                state, path = _wider(state, count, room), _wider(path, loaded, room)
            for j in range(waiting):
                working[count], scores[found[j]] = found[j], -1.0
                count += 1
            for j in range(loaded, count):
                column = working[j]
                for i in range(size):
                    features[j, i] = (matrix[column, rows[i]] - mean[column]) * inverse_sd[column] if j else 1.0
            loaded = count
            if not descend(
                features, outcome, weights, logistic, l1, steps[at, 1], steps[at, 3], state[0, :count], errors
            ):
                return working, state, path, False

            # Split the errors into a multiple of the known ones and a rest. By Cauchy-Schwarz the rest moves no
            # gradient of a standardised feature by more than its length, so only scores near the penalty are in doubt.
            centre, along, square = _dot(weights, errors), 0.0, 0.0
            for i in range(size):
                error = errors[i] - centre
                spread[rows[i]] = weights[i] * error
                along += weights[i] * error * known[i]
                square += weights[i] * error * error
            multiple = max(abs(along) / known_square, 1e-12) if known_square > 0.0 else 1e-12
            rest = np.sqrt(max(square - multiple * abs(along), 0.0))
            waiting = 0
            for j in range(_above(scores, max((l1 - rest) / multiple, -0.5), found)):
                column = found[j]
                found[waiting] = column
                waiting += abs(_dot(centred[column], spread)) * to_sd[column] > l1
            if not waiting:
                break
        for j in range(count):
            path[at, j] = state[0, j]
    return working[:count].copy(), state[:, :count].copy(), path[:, :count].copy(), True


@njit(cache=True, nogil=True)
def _longer(old: Ints, used: int, room: int) -> Ints:
    new = np.empty(room, dtype=np.intp)
    for j in range(used):
        new[j] = old[j]
    return new


@njit(cache=True, nogil=True)
def _taller(old: Floats, used: int, room: int) -> Floats:
    new = np.empty((room, old.shape[1]))
    for j in range(used):
        for i in range(old.shape[1]):
            new[j, i] = old[j, i]
    return new


@njit(cache=True, nogil=True)
def _wider(old: Floats, used: int, room: int) -> Floats:
    new = np.zeros((len(old), room))
    for i in range(len(old)):
        for j in range(used):
            new[i, j] = old[i, j]
    return new
