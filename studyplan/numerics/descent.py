"""Compiled coordinate descent for the elastic net (Friedman, Hastie and Tibshirani 2010), on the exact curvature.

Everything here is for one training set, in the terms of `families`. The first coefficients are free of the penalty;
each of them has an entry in `priors`, a fixed ridge penalty that is most often 0. The others have `factors`.
"""

import numpy as np

from studyplan.numerics.arrays import Floats, Ints
from studyplan.numerics.families import (
    BRESLOW,
    GAUSSIAN,
    Likelihood,
    carry,
    contrast,
    dot,
    expand,
    information,
    kernel,
    predict,
    safe_share,
)

Terms = tuple[Floats, Ints, Floats, Floats]
"""Features, blocks, factors and priors."""

_MOST_NEWTON_STEPS = 500
_MOST_PASSES = 200_000


@kernel
def descend(
    likelihood: Likelihood, terms: Terms, l1: float, l2: float, tolerance: float, beta: Floats, pull: Floats
) -> bool:
    """Improve `beta` in place, leave the gradient with respect to the cells in `pull`, and say whether it converged."""
    features, blocks, factors, priors = terms
    count, cox = len(beta), likelihood[0] >= BRESLOW
    linear, moved, curved, share = np.empty_like(pull), np.empty_like(pull), np.empty_like(pull), np.empty_like(pull)
    start, lasso, ridge = np.empty(count), np.empty(count), np.empty(count)
    for j in range(count):
        lasso[j], ridge[j] = (0.0, priors[j]) if j < len(priors) else (l1 * factors[j], l2 * factors[j])
    seen = np.empty((count, pull.shape[1])) if cox else features
    predict(features, blocks, beta, linear)
    for _ in range(_MOST_NEWTON_STEPS):
        expand(likelihood, linear, pull, curved, share)
        if cox:
            contrast(features, count, share[0], seen)
            carry(pull[0], share[0], cox)
        for j in range(count):
            start[j] = beta[j]
        passes = _solve_quadratic(seen, blocks, curved, share, lasso, ridge, tolerance, beta, pull)
        if passes > _MOST_PASSES:
            return False
        taken = 1.0
        # The quadratic model is exact for least squares, and otherwise off by the step's square.
        done = passes == 1 or likelihood[0] == GAUSSIAN
        if not done:
            predict(features, blocks, beta, moved)
            taken, reach = safe_share(likelihood, linear, moved)
            done = reach**4 < 100.0 * tolerance
        if done:
            if cox:
                carry(pull[0], share[0], not cox)
            return bool(np.isfinite(dot(beta, beta)))
        if taken < 1.0:
            for j in range(count):
                beta[j] = start[j] + taken * (beta[j] - start[j])
            predict(features, blocks, beta, moved)
        linear, moved = moved, linear
    return False


@kernel
def _solve_quadratic(
    features: Floats,
    blocks: Ints,
    curved: Floats,
    share: Floats,
    lasso: Floats,
    ridge: Floats,
    tolerance: float,
    beta: Floats,
    pull: Floats,
) -> int:
    """Returns the number of passes. What one class gains the others lose: `common` keeps that account."""
    count, size, coupled = len(beta), pull.shape[1], len(pull) > 1
    curvature, common = np.empty(count), np.empty(size)
    for j in range(count):
        curvature[j] = -1.0
    passes, crawled, everything = 0, 0, True
    while passes <= _MOST_PASSES:
        passes, crawled, largest, active = passes + 1, crawled + 1, 0.0, 0
        for i in range(size if coupled else 0):
            common[i] = 0.0
        for j in range(count):
            old, k, gradient = beta[j], blocks[j], 0.0
            if old == 0.0 and not everything:
                continue
            if coupled:
                for i in range(size):
                    gradient += features[j, i] * (pull[k, i] + share[k, i] * common[i])
            else:
                for i in range(size):
                    gradient += features[j, i] * pull[0, i]
            if old == 0.0 and abs(gradient) <= lasso[j]:
                continue
            if curvature[j] < 0.0:
                total = 0.0
                for i in range(size):
                    total += curved[k, i] * features[j, i] * features[j, i] * (1.0 - share[k, i] if coupled else 1.0)
                curvature[j] = total
            target, bend = gradient + curvature[j] * old, curvature[j] + ridge[j]
            beta[j] = np.copysign(max(abs(target) - lasso[j], 0.0), target) / bend
            step = beta[j] - old
            for i in range(size):
                pull[k, i] -= step * curved[k, i] * features[j, i]
            for i in range(size if coupled else 0):
                common[i] += step * curved[k, i] * features[j, i]
            largest, active = max(largest, bend * step * step), active + 1
        for k in range(len(pull) if coupled else 0):
            for i in range(size):
                pull[k, i] += share[k, i] * common[i]
        if largest < tolerance and everything:
            break
        everything = largest < tolerance
        if crawled > 8 + active / 5 + active * active / (10 * size):  # about what a leap costs
            _leap(features, blocks, curved, share, lasso, ridge, beta, pull)
            crawled, everything = 0, True
    return passes


@kernel
def _leap(
    features: Floats,
    blocks: Ints,
    curved: Floats,
    share: Floats,
    lasso: Floats,
    ridge: Floats,
    beta: Floats,
    pull: Floats,
) -> None:
    """Solve for all nonzero coefficients at once. One that reaches zero on the way stays there.

    Coordinate descent crawls when they are nearly collinear, as they are once there are about as many as rows.
    """
    active, count = np.empty(len(beta) + 1, dtype=np.intp), 0
    for j in range(len(beta)):
        active[count] = j
        count += lasso[j] == 0.0 or beta[j] != 0.0
    factor = information(features, blocks, active[:count], curved, share)
    gradient, step, change = np.empty(count), np.empty(count), np.empty(len(beta))
    for j in range(len(beta)):
        change[j] = beta[j]
    for a in range(count):
        j = active[a]
        gradient[a] = dot(features[j], pull[blocks[j]]) - np.copysign(lasso[j], beta[j]) - ridge[j] * beta[j]
        for b in range(a + 1):  # Cholesky's factor, in place
            known = 0.0
            for c in range(b):
                known += factor[a, c] * factor[b, c]
            if b < a:
                factor[a, b] = (factor[a, b] - known) / factor[b, b]
            else:
                factor[a, a] = np.sqrt(max(factor[a, a] + ridge[j] - known, 0.0) + 1e-10 * factor[a, a])
    while True:
        _substitute(factor, gradient, step)
        taken, stopped = 1.0, -1
        for a in range(count):
            now = beta[active[a]]
            if lasso[active[a]] > 0.0 and now * (now + taken * step[a]) < 0.0:
                taken, stopped = -now / step[a], a
        for a in range(count):
            beta[active[a]] += taken * step[a]
            gradient[a] *= 1.0 - taken
        if stopped < 0:
            break
        beta[active[stopped]], gradient[stopped] = 0.0, 0.0
        _strike_out(factor, stopped, step)

    for j in range(len(beta)):
        change[j] = beta[j] - change[j]
    moved = np.empty_like(pull)
    predict(features, blocks, change, moved)
    for i in range(pull.shape[1]):
        common = 0.0
        for k in range(len(pull) if len(pull) > 1 else 0):
            common += share[k, i] * moved[k, i]
        for k in range(len(pull)):
            pull[k, i] -= curved[k, i] * (moved[k, i] - common)


@kernel
def _substitute(factor: Floats, right: Floats, out: Floats) -> None:
    for a in range(len(out)):
        known = 0.0
        for b in range(a):
            known += factor[a, b] * out[b]
        out[a] = (right[a] - known) / factor[a, a]
    for a in range(len(out) - 1, -1, -1):
        out[a] = solved = out[a] / factor[a, a]
        for b in range(a):
            out[b] -= factor[a, b] * solved


@kernel
def _strike_out(factor: Floats, gone: int, column: Floats) -> None:
    """Give one term the identity's row and column, and rotate what it held into the terms after it."""
    for a in range(len(factor)):
        column[a], factor[a, gone], factor[gone, a] = factor[a, gone], 0.0, 0.0
    factor[gone, gone] = 1.0
    for b in range(gone + 1, len(factor)):
        length = np.sqrt(factor[b, b] * factor[b, b] + column[b] * column[b])
        cos, sin = factor[b, b] / length, column[b] / length
        for a in range(b, len(factor)):
            factor[a, b], column[a] = cos * factor[a, b] + sin * column[a], cos * column[a] - sin * factor[a, b]


@kernel
def extrapolate(beta: Floats, earlier: Floats, stretch: float, free: int) -> None:
    """Carry `beta` on along its last move as a warm start; `earlier` takes its old value.

    All but the first `free` coefficients stop at zero.
    """
    for j in range(len(beta)):
        now = beta[j]
        guess = now + stretch * (now - earlier[j])
        beta[j] = guess if j < free or guess * now > 0.0 else 0.0
        earlier[j] = now


@kernel
def follow_ridge(likelihood: Likelihood, terms: Terms, steps: Floats, beta: Floats) -> tuple[Floats, bool]:
    """Coefficients at each row of `steps` (lasso penalty, ridge penalty, stretch, tolerance), all features at work."""
    path, earlier, pull = np.empty((len(steps), len(beta))), beta.copy(), np.empty_like(likelihood[1])
    for at in range(len(steps)):
        extrapolate(beta, earlier, steps[at, 2], len(beta))
        if not descend(likelihood, terms, steps[at, 0], steps[at, 1], steps[at, 3], beta, pull):
            return path, False
        for j in range(len(beta)):
            path[at, j] = beta[j]
    return path, True
