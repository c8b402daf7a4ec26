"""The arithmetic of each metric. Samples run along the last axis; other axes (settings, resamples) broadcast."""

from dataclasses import dataclass

import numpy as np

from studyplan.numerics.arrays import Floats, Ints, Mask, expit

_CLOSEST = 1e-15


@dataclass(frozen=True)
class Scored:
    """Predictions for the samples of one repeat."""

    observed: Floats
    predicted: Floats
    folds: Ints
    threshold: float

    @property
    def cases(self) -> Mask:
        return np.equal(self.observed, 1)

    @property
    def called(self) -> Mask:
        return self.predicted >= self.threshold

    @property
    def correct(self) -> Mask:
        return np.equal(self.called, self.cases)

    @property
    def log_odds(self) -> Floats:
        bounded = np.clip(self.predicted, _CLOSEST, 1 - _CLOSEST)
        return np.log(bounded) - np.log1p(-bounded)

    def of(self, rows: Mask) -> "Scored":
        return Scored(self.observed[rows], self.predicted[..., rows], self.folds[rows], self.threshold)


def average(values: Floats | Mask, weights: Floats) -> Floats:
    """NaN where the weights are all zero."""
    with np.errstate(invalid="ignore"):
        mean: Floats = (values * weights).sum(axis=-1) / weights.sum(axis=-1)
    return mean


def rankable_folds(observed: Floats, folds: Ints) -> list[Mask]:
    """The rows of each fold that holds both classes; none if those would stand for under half of the samples."""
    each = (folds == fold for fold in np.unique(folds))
    rankable = [rows for rows in each if 0 < observed[rows].sum() < rows.sum()]
    return rankable if 2 * sum(rows.sum() for rows in rankable) >= len(folds) else []


def auc(scored: Scored, weights: Floats) -> Floats:
    """The mean over the folds that hold both classes; pooled if too few do.

    A sample's placement is the share of the other class in its fold that it outranks, or is outranked by. Weights
    act on the placements, to first order (as in DeLong's variance): small folds would often lose a class otherwise.
    """
    placement, share = np.zeros(scored.predicted.shape), np.zeros(len(scored.observed))
    for rows in rankable_folds(scored.observed, scored.folds) or [np.ones(len(share), dtype=bool)]:
        cases, controls = rows & scored.cases, rows & ~scored.cases
        if cases.any() and controls.any():
            wins = (1 + np.sign(scored.predicted[..., cases, None] - scored.predicted[..., None, controls])) / 2
            placement[..., cases], placement[..., controls] = wins.mean(axis=-1), wins.mean(axis=-2)
            share[cases], share[controls] = 1 / cases.sum(), 1 / controls.sum()
    of_cases, of_controls = share * scored.cases, share * ~scored.cases
    whole = average(placement, of_cases)
    return average(placement, weights * of_cases) + (average(placement, weights * of_controls) - whole)


def squared_error(scored: Scored, weights: Floats) -> Floats:
    return average((scored.predicted - scored.observed) ** 2, weights)


def absolute_error(scored: Scored, weights: Floats) -> Floats:
    return average(np.abs(scored.predicted - scored.observed), weights)


def r2(scored: Scored, weights: Floats) -> Floats:
    spread = average((scored.observed - average(scored.observed, weights)[..., None]) ** 2, weights)
    return 1 - squared_error(scored, weights) / np.where(spread > 0, spread, np.nan)


def log_loss(scored: Scored, weights: Floats) -> Floats:
    return average(np.logaddexp(0.0, np.where(scored.cases, -1.0, 1.0) * scored.log_odds), weights)


def balanced_accuracy(scored: Scored, weights: Floats) -> Floats:
    return (average(scored.correct, weights * scored.cases) + average(scored.correct, weights * ~scored.cases)) / 2


def calibration_intercept(scored: Scored, weights: Floats) -> Floats:
    """Calibration in the large: the shift of the log odds that makes the mean risk right."""
    log_odds = scored.log_odds
    return _logistic_fit(np.ones((1, len(log_odds))), log_odds, scored.observed, weights)


def calibration_slope(scored: Scored, weights: Floats) -> Floats:
    """Infinite where the predictions separate the classes, and undefined where they are all alike."""
    log_odds = scored.log_odds
    if np.ptp(log_odds) < 1e-9:
        return np.full(weights.shape[:-1], np.nan)
    design = np.vstack([np.ones(len(log_odds)), log_odds - log_odds.mean()])
    slope = _logistic_fit(design, np.zeros(len(log_odds)), scored.observed, weights)
    for sign in (1.0, -1.0):
        lowest_case = np.where((weights > 0) & scored.cases, sign * log_odds, np.inf).min(axis=-1)
        highest_control = np.where((weights > 0) & ~scored.cases, sign * log_odds, -np.inf).max(axis=-1)
        slope = np.where((lowest_case >= highest_control) & ~np.isnan(slope), sign * np.inf, slope)
    return slope


def _logistic_fit(design: Floats, offset: Floats, observed: Floats, weights: Floats) -> Floats:
    """The last coefficient of a weighted logistic regression; NaN where the weights leave one class."""
    stacked = np.atleast_2d(weights)
    beta, moving = np.zeros((len(stacked), len(design))), np.arange(len(stacked))
    products = (design[:, None] * design).reshape(-1, len(observed)).T
    for _ in range(100):
        fit = expit(beta[moving] @ design + offset)
        information = ((stacked[moving] * fit * (1 - fit)) @ products).reshape(-1, len(design), len(design))
        score = (stacked[moving] * (observed - fit)) @ design.T
        step = np.linalg.solve(information + 1e-12 * np.eye(len(design)), score[..., None])[..., 0]
        # A step cut to this share always raises the likelihood.
        reach = np.maximum(np.abs(step @ design).max(axis=1, keepdims=True), 1e-300)
        beta[moving] += step * np.where(reach > 1, np.log1p(reach) / reach, 1.0)
        moving = moving[reach[:, 0] > 1e-5]
        if not moving.size:
            break
    both = (stacked @ observed > 0) & (stacked @ (1 - observed) > 0)
    return np.where(both, beta[:, -1], np.nan).reshape(weights.shape[:-1])
