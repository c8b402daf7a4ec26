"""Ridge on components, the adaptive lasso and boosting, against their definitions."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from penalised_support import (
    CLASSES,
    FACTORS,
    MATRIX,
    fit,
    gradient_and_slopes,
    learner,
    predictions,
    standardised,
    training_for,
)


@pytest.mark.parametrize("kind", CLASSES)
def test_ridge_on_components_meets_the_conditions_for_an_optimum(kind):
    matrix = np.asfortranarray(np.hstack([MATRIX, np.random.default_rng(1).normal(size=(70, 90))]))
    training = replace(training_for(kind, 180, weighted=True, matrix=matrix), penalty_factors=np.tile(FACTORS, 2))
    grid, factors = learner("ridge").path(training), np.tile(FACTORS, 2)[:, None] / FACTORS.mean()
    gradient, slopes = gradient_and_slopes(fit(learner("ridge"), training, grid[80:81]), training, 0)
    assert_allclose(gradient, grid[80] * factors * slopes / standardised(training)[2], atol=1e-7)


@pytest.mark.parametrize("kind", CLASSES)
def test_the_adaptive_lasso_divides_each_penalty_by_a_ridge_coefficient(kind):
    training = training_for(kind)
    first = fit(learner("ridge", **{"lambda": 90 / 60 * standardised(training)[2]}), training)
    sizes = np.linalg.norm(gradient_and_slopes(first, training, 0)[1], axis=1, keepdims=True) ** 2
    method = learner("adaptive-lasso", gamma=2)
    penalty = method.path(training)[50:51]
    gradient, slopes = gradient_and_slopes(fit(method, training, penalty), training, 0)
    bound = penalty * sizes.mean() / sizes
    assert np.count_nonzero(slopes) > 2
    assert np.where(slopes != 0, np.abs(gradient - bound * np.sign(slopes)), np.abs(gradient) - bound).max() < 1e-6


def test_boosting_a_continuous_outcome_refits_the_residuals_by_the_best_feature():
    training = training_for("continuous")
    features, outcome = standardised(training)[0], training.outcome.values
    fitted = np.full(70, outcome[:60].mean())
    for _ in range(40):
        slopes = features[:60].T @ (outcome - fitted)[:60] / 60
        best = np.abs(slopes).argmax()
        fitted += 0.1 * slopes[best] * features[:, best]
    predictor = fit(learner("componentwise-boosting", steps=[5, 40]), training)
    assert_allclose(predictions(predictor, training)[:, 1], fitted[60:], atol=1e-8)


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("rate", [0.1, 1])
def test_each_step_of_boosting_moves_the_steepest_feature_between_products_too(kind, rate):
    training = training_for(kind, weighted=True)
    predictor = fit(learner("componentwise-boosting", rate=rate), training, np.arange(26.0))
    states = [gradient_and_slopes(predictor, training, at) for at in range(26)]
    for (gradient, before), (_, after) in pairwise(states):
        steepness = np.abs(gradient[2:]).max(axis=1) / FACTORS[2:]
        assert steepness[np.abs(after - before)[2:].max(axis=1).argmax()] == pytest.approx(steepness.max())


@pytest.mark.parametrize("kind", CLASSES)
def test_boosting_keeps_free_columns_fitted_and_ends_at_the_maximum_likelihood(kind):
    training = training_for(kind, 4, weighted=True)
    predictor = fit(learner("componentwise-boosting", steps=[3, 1500]), training)
    early, late = (np.abs(gradient_and_slopes(predictor, training, at)[0][:4]) for at in range(2))
    assert early[:2].max() < 1e-3 < 0.03 < early[2:].max()
    assert late.max() < 1e-6
