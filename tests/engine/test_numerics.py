"""Properties of the array code, on seeded random inputs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from studyplan.numerics.moments import moments
from studyplan.numerics.penalised import Problem, fit_paths, penalty_grid
from studyplan.numerics.splitting import joined, permutations, stratified_folds
from studyplan.numerics.ttests import most_significant


@pytest.mark.parametrize("logistic", [True, False])
@pytest.mark.parametrize("alpha", [1, 0.3, 0])
@pytest.mark.parametrize(("rows", "features"), [(30, 400), (80, 12)])
def test_a_path_meets_the_conditions_for_an_optimum(rows, features, alpha, logistic):
    rng = np.random.default_rng(rows)
    values = (rng.normal(size=(rows, features)) + 2 * rng.normal(size=(rows, 1))) * 10.0 ** rng.integers(
        -3, 7, features
    )
    values[:, 5], values[:, 6] = 3.0, values[:, 0]
    signal = stats.zscore(values[:, 0]) - stats.zscore(values[:, 1]) + 0.3 * rng.normal(size=rows)
    outcome, weights = (signal > 0) * 1.0 if logistic else 50 + 7 * signal, rng.integers(0, 3, rows) * 1.0
    problem = Problem(weights, outcome, np.arange(features))
    grid = penalty_grid(values, problem, alpha, logistic=logistic)
    whole, single = fit_paths(values, [problem] * 2, [grid, grid[60:61]], alpha, logistic=logistic)

    share = weights / weights.sum()
    sd = np.sqrt(share @ (values - share @ values) ** 2)
    varied = np.arange(features) != 5
    unit = 1.0 if logistic else np.sqrt(share @ (outcome - share @ outcome) ** 2)
    for path, at, penalty, tolerance in [
        *((whole, at, grid[at], 2e-3) for at in (0, 30, 99)),
        (single, 0, grid[60], 1e-6),
    ]:
        linear = values[:, path.columns] @ path.coefficients[:, at] + path.intercepts[at]
        errors = share * (outcome - (1 / (1 + np.exp(-linear)) if logistic else linear))
        gradient = (errors @ (values - share @ values))[varied] / sd[varied]
        beta = (np.bincount(path.columns, path.coefficients[:, at], features) * sd)[varied]
        pull = gradient - penalty * (1 - alpha) * beta / unit
        excess = np.where(beta != 0, np.abs(pull - penalty * alpha * np.sign(beta)), np.abs(pull) - penalty * alpha)
        assert max(excess.max(), abs(errors.sum())) < tolerance * unit


def test_moments_keep_their_digits_beside_a_huge_held_out_value():
    rng = np.random.default_rng(0)
    values = rng.normal(1000, 1e-3, (20, 4))
    values[:, 1], values[3, 2] = 0.1, np.nan
    values[0] = 1e15
    found = moments(values, np.array([np.arange(20) > 0, np.arange(20) < 19], dtype=float))[0]
    assert_allclose(found.mean, np.nanmean(values[1:], axis=0), rtol=1e-14)
    assert_allclose(found.variance[[0, 2, 3]], np.nanvar(values[1:], axis=0, ddof=1)[[0, 2, 3]], rtol=1e-9)
    assert found.variance[1] == 0


@pytest.mark.parametrize("seed", range(10))
def test_the_shortcut_finds_the_smallest_p_values(seed):
    rng = np.random.default_rng(seed)
    statistic, df = 2 * rng.normal(size=500), rng.uniform(2, 30, 500)
    statistic[::50] = np.nan
    p_values = 2 * stats.t.sf(np.abs(statistic), df)
    assert list(most_significant(statistic, df, 25, None)) == list(np.argsort(p_values)[:25])
    assert set(most_significant(statistic, df, None, 0.1)) == set(np.flatnonzero(p_values < 0.1))


@pytest.mark.parametrize("seed", range(30))
def test_each_fold_holds_both_classes_and_whole_units(seed):
    rng = np.random.default_rng(seed)
    units = rng.integers(0, 25, 50)
    outcome = (rng.random(50) < 0.3) * 1.0
    count = min(len(set(units[outcome == label])) for label in (0, 1))
    folds = stratified_folds(outcome, units, count, rng, classes=True)
    assert all(len(set(folds[units == unit])) == 1 for unit in units)
    assert all(set(outcome[folds == fold]) == {0, 1} for fold in range(count))


def test_overlapping_units_join_into_one():
    assert list(joined([np.array([0, 0, 1, 1, 2, 2, 3]), np.array([0, 1, 1, 2, 2, 3, 4])])) == [0, 0, 0, 0, 0, 0, 1]


def test_permutations_move_units_whole_or_stay_within_them():
    units, rng = np.array([2, 0, 2, 1, 0, 1]), np.random.default_rng(0)
    within, between = (permutations(units, 200, rng, within=each) for each in (True, False))
    assert (units[within] == units).all()
    assert len({tuple(each) for each in within}) == 8
    assert (between[:, [0, 1, 3]] == between[:, [2, 4, 5]]).all()
    assert len({tuple(each) for each in between}) == 6


@pytest.mark.parametrize("unit", [1.0, 1e-45])
def test_a_tiny_penalty_converges_to_a_fit_through_every_point(unit):
    rng = np.random.default_rng(0)
    values, outcome = unit * (rng.normal(size=(30, 2000)) + 3 * rng.normal(size=(30, 1))), rng.normal(50, 15, 30)
    (path,) = fit_paths(values, [Problem(np.ones(30), outcome, np.arange(2000))], [np.array([1e-4])], 1, logistic=False)
    assert_allclose(values[:, path.columns] @ path.coefficients[:, 0] + path.intercepts, outcome, atol=0.01)
