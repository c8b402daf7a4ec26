"""Lasso, ridge, elastic net and plain regression against R, and against the conditions for an optimum."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from penalised_support import (
    CLASSES,
    FACTORS,
    MATRIX,
    STUDY,
    fit,
    gradient_and_slopes,
    learner,
    predictions,
    standardised,
    training_for,
)
from support import REFERENCE

FROM_R = pd.read_csv(REFERENCE / "penalised/predictions.csv.gz")
IN_GLMNET = ["continuous", "binary", "multiclass", "survival"]


def from_r(kind, case, alpha):
    return FROM_R[(FROM_R["kind"] == kind) & (FROM_R["case"] == case) & (FROM_R["alpha"] == alpha)]


def assert_agrees(kind, predicted, expected, tolerance):
    """A log hazard is known up to a constant."""
    difference = predicted.ravel() - expected["value"].to_numpy()
    assert_allclose(difference - (difference.mean() if kind == "survival" else 0), 0, atol=tolerance)


@pytest.mark.parametrize("kind", IN_GLMNET)
@pytest.mark.parametrize("case", ["plain", "weighted"])
@pytest.mark.parametrize("alpha", [1, 0.4, 0])
def test_predictions_agree_with_glmnet(kind, case, alpha):
    expected, training = from_r(kind, case, alpha), training_for(kind, weighted=case == "weighted")
    method = learner("elastic-net", alpha=alpha, **{"lambda": expected["lambda"].iloc[0]})
    assert_agrees(kind, predictions(fit(method, training), training), expected, 1e-4)


@pytest.mark.parametrize("kind", IN_GLMNET)
@pytest.mark.parametrize("case", ["plain", "weighted"])
def test_the_grid_starts_where_glmnet_does(kind, case):
    grid = learner("lasso").path(training_for(kind, weighted=case == "weighted"))
    assert_allclose(grid[0], from_r(kind, f"{case} start", 1)["value"].item(), rtol=1e-5)


@pytest.mark.parametrize("kind", CLASSES)
def test_regression_agrees_with_lm_glm_multinom_polr_and_coxph(kind):
    training = training_for(kind, 4, weighted=kind != "survival")
    predictor = fit(learner("regression"), training)
    assert_agrees(kind, predictions(predictor, training), from_r(kind, "regression", 0), 2e-6)
    assert not predictor.notes()


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("alpha", [1, 0.3, 0])
@pytest.mark.parametrize("columns", [90, 12])
def test_a_path_meets_the_conditions_for_an_optimum(kind, alpha, columns):
    matrix = MATRIX * 10.0 ** np.random.default_rng(1).integers(-3, 7, 90)
    matrix[:, 5], matrix[:, 7] = 3.0, matrix[:, 3]
    training = training_for(kind, columns, weighted=True, matrix=matrix)
    method, unit = learner("elastic-net", alpha=alpha), standardised(training)[2]
    grid, factors = method.path(training), FACTORS[:columns, None] / FACTORS[:columns].mean()
    whole, single = fit(method, training), fit(method, training, grid[60:61])
    for predictor, at, penalty, tolerance in [
        *((whole, at, grid[at], 2e-3) for at in (0, 30, 61, 99)),
        (single, 0, grid[60], 1e-6),
    ]:
        gradient, slopes = (part[:columns] for part in gradient_and_slopes(predictor, training, at))
        left, bound = gradient - (1 - alpha) * penalty * factors * slopes / unit, alpha * penalty * factors
        excess = np.where(slopes != 0, np.abs(left - bound * np.sign(slopes)), np.abs(left) - bound)
        assert excess.max() < tolerance * unit
    if alpha:
        assert set(whole.columns[whole.coefficients[:, 0].reshape(len(whole.columns), -1).any(axis=1)]) == {0, 1}
        assert np.count_nonzero(whole.coefficients[:, 1]) > np.count_nonzero(whole.coefficients[:, 0])


@pytest.mark.parametrize("kind", ["binary", "multiclass", "ordinal", "survival"])
@pytest.mark.parametrize("name", ["regression", "lasso", "ridge"])
def test_a_free_column_that_separates_gets_a_finite_coefficient_and_a_note(kind, name):
    matrix = MATRIX.copy()
    matrix[:, 0] = STUDY["event"] == 0 if kind == "survival" else (STUDY[kind] == 0) & (np.arange(70) % 3 == 0)
    predictor = fit(learner(name), training_for(kind, 4, weighted=True, matrix=matrix))
    assert 1 < np.abs(predictor.coefficients[0, 0]).max() < 12
    assert ["prior" in what for what, _ in predictor.notes()] == [True]


@pytest.mark.parametrize("kind", CLASSES)
def test_aliased_and_constant_columns_change_no_prediction(kind):
    matrix = MATRIX.copy()
    matrix[:, 4], matrix[:, 5] = 2 * matrix[:, 0] - matrix[:, 1], 7.0
    plain, aliased = training_for(kind, 4), training_for(kind, 6, matrix=matrix)
    predictor = fit(learner("regression"), aliased)
    assert_allclose(predictions(predictor, aliased), predictions(fit(learner("regression"), plain), plain), atol=1e-7)
    assert ["shared their effect" in what for what, _ in predictor.notes()] == [True]


@pytest.mark.parametrize("kind", CLASSES)
def test_regression_on_more_features_than_samples_stays_finite(kind):
    training = training_for(kind)
    assert np.isfinite(predictions(fit(learner("regression"), training), training)).all()


def test_a_row_that_counts_twice_is_two_tied_events():
    once = training_for("survival", 4)
    rows = np.r_[:60, :10]
    copied = replace(once, matrix=MATRIX[rows], weights=np.ones(70), target=once.target.take(rows))
    counted = replace(once, weights=np.bincount(rows, minlength=70) * 1.0)
    assert_allclose(*(fit(learner("regression"), each).coefficients for each in (copied, counted)), atol=1e-7)


@pytest.mark.parametrize("kind", CLASSES)
def test_degrees_of_freedom_count_the_coefficients_of_a_lasso(kind):
    method, training = learner("lasso"), training_for(kind)
    path = method.path(training)[:30:5]
    predictor = fit(method, training, path)
    counts = (predictor.coefficients != 0).sum(axis=0).reshape(len(path), -1).sum(axis=1)
    assert_allclose(method.degrees_of_freedom(training, predictor, path), counts, atol=1e-3)


@pytest.mark.parametrize("kind", ["continuous", "binary"])
def test_degrees_of_freedom_of_ridge_are_the_trace_of_its_hat_matrix(kind):
    method, training = learner("ridge", **{"lambda": 0.3}), training_for(kind)
    predictor, (features, _, unit) = fit(method, training), standardised(training)
    risk, design = predictions(predictor, training, slice(60))[:, 0], np.column_stack([np.ones(60), features[:60]])
    information = design.T * (risk * (1 - risk) if kind == "binary" else 1) @ design / 60
    trace = np.trace(np.linalg.solve(information + np.diag([0] + [0.3 / unit] * 90), information))
    assert_allclose(method.degrees_of_freedom(training, predictor, method.path(training)), trace - 1, atol=1e-3)


@pytest.mark.parametrize("name", ["lasso", "ridge"])
@pytest.mark.parametrize("unit", [1e-40, 1, 1e40])
def test_a_tiny_penalty_converges_to_a_fit_through_every_point(name, unit):
    training = training_for("continuous", matrix=unit * MATRIX)
    predictor = fit(learner(name, **{"lambda": 1e-5}), training)
    assert_allclose(predictions(predictor, training, slice(60))[:, 0], STUDY["continuous"][:60], atol=0.01)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "ordinal", "survival"])
def test_a_path_converges_where_skewed_features_separate_the_outcome(kind):
    training = training_for(kind, 6, matrix=np.asfortranarray(np.exp(3 * standardised(training_for(kind))[0])))
    training = replace(training, weights=1.0 * (np.arange(70) < 14))
    gradient, _ = gradient_and_slopes(fit(learner("lasso"), training), training, 99)
    assert np.abs(gradient[:6]).max() < 1.5 * learner("lasso").path(training)[99]
