"""Selectors that skip most of their test's work choose what the whole test would."""

import numpy as np
import pytest
from selection_support import chosen, method_of, signal_study, training_of

from studyplan.methods.select import by_test
from studyplan.methods.tests.base import Comparison
from studyplan.numerics.arrays import by_feature, indicators
from studyplan.numerics.wald_bound import wald_bounds


def awkward(kind, rows, features):
    """Skewed features, an outlier in some, gaps in others, a constant, and one that splits the classes."""
    values, target = signal_study(kind, rows, features)
    rng = np.random.default_rng(1)
    values[:, :60] += rng.uniform(-1, 1, 60) * target.values[:, None]
    values[:, ::5] = np.exp(values[:, ::5])
    values[0, 1::7] += 30
    values[:, ::3][rng.random(values[:, ::3].shape) < 0.2] = np.nan
    values[:, 10], values[:, 11] = 0.1, target.values + rng.normal(0, 0.01, rows)
    return values, target


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
@pytest.mark.parametrize("size", [{"top": [3, 20]}, {"p_below": [0.001, 0.05]}])
@pytest.mark.parametrize(("name", "options"), [("logistic", {}), ("limma", {}), ("limma", {"trend": True})])
def test_a_shortcut_selects_as_the_whole_test(name, options, size, kind):
    weights, features = np.random.default_rng(2).poisson(1.5, 90).astype(float), np.arange(300) % 13 > 0
    training = training_of(*awkward(kind, 90, 300), weights=weights, features=features)
    selector = method_of("select", name, **size, **options)
    whole = selector.kept(training, by_test.tested(selector.own_test(), training))
    assert chosen(selector, training) == [np.flatnonzero(fit.kept).tolist() for fit in whole]


@pytest.mark.parametrize("rows", [12, 600])
def test_no_wald_statistic_passes_its_bound(rows):
    values, target = awkward("binary", rows, 200)
    comparison = Comparison(indicators(target.values.astype(int)), np.ones((rows, 1)), np.array([[-1.0, 1.0]]))
    sizes = np.abs(method_of("tests", "logistic").estimate(values, comparison).statistic[0])
    bounds = wald_bounds(by_feature(values), np.arange(200), np.ones(rows), target.values)
    assert not (sizes > bounds).any()
    assert bounds[11] == np.inf
    assert rows < 100 or np.nanmedian(bounds / sizes) < 1.2
