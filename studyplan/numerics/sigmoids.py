"""Platt's scaling: a sigmoid that turns scores into probabilities."""

import numpy as np

from studyplan.errors import MethodError
from studyplan.numerics.arrays import Floats, expit

_MOST_STEPS = 100
_LEAST_SLOPE = 1e-3


def fit_sigmoids(scores: Floats, cases: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """A slope and an intercept for each row of `scores`; `cases` is 1 or 0 for each column.

    The targets stop short of 0 and 1, so separated scores get a finite slope. A slope stays positive, so that the
    probabilities keep the order of the scores.
    """
    positives, negatives = weights @ cases, weights @ (1 - cases)
    targets = np.where(cases > 0, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    share = np.average(targets, weights=weights)
    base, centre = np.log(share / (1 - share)), scores @ weights / weights.sum()
    design = np.stack([scores - centre[:, None], np.ones_like(scores)], axis=1)

    def loss(fitted: Floats) -> Floats:
        linear = (fitted[:, None] @ design)[:, 0]
        return np.asarray((np.logaddexp(0, linear) - targets * linear) @ weights)

    fitted = np.tile([0.0, base], (len(scores), 1))
    for _ in range(_MOST_STEPS):
        risk = expit((fitted[:, None] @ design)[:, 0])
        gradient = design @ (weights * (targets - risk))[..., None]
        curvature = (design * (weights * risk * (1 - risk))[:, None]) @ design.mT + 1e-9 * np.eye(2)
        step = np.linalg.solve(curvature, gradient)[..., 0]
        if np.vecdot(step, gradient[..., 0]).max() < 1e-8:
            slopes, intercepts = np.where(fitted[:, :1] > _LEAST_SLOPE, fitted + step, [_LEAST_SLOPE, base]).T
            return slopes, intercepts - slopes * centre
        allowed = loss(fitted) + 1e-9
        while (worse := loss(fitted + step) > allowed).any():
            step[worse] /= 2
        fitted += step
    raise MethodError("the sigmoid that turns scores into probabilities did not converge")
