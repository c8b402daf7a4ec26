"""What every per-feature test and every multiplicity correction promises."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from studyplan.methods.registry import methods_in
from studyplan.methods.tests.base import Comparison


def each_of(family):
    methods = methods_in(family)
    return pytest.mark.parametrize("method", [methods[name](method=name) for name in methods], ids=list(methods))


RNG = np.random.default_rng(4)
TERMS = np.eye(2)[np.arange(16) % 2]
VALUES = RNG.normal(size=(16, 300)) * RNG.uniform(0.5, 2, 300)
VALUES[RNG.random(VALUES.shape) < 0.05] = np.nan


def estimate(method, values=VALUES, terms=TERMS, contrast=(-1.0, 1.0)):
    return method.estimate(values, Comparison(terms, np.ones((len(terms), 1)), np.array([contrast])))


@each_of("tests")
def test_swapping_the_groups_flips_the_effect_only(method):
    one, other = estimate(method), estimate(method, contrast=(1.0, -1.0))
    assert_allclose(one.effect, -other.effect)
    assert_allclose(one.low, -other.high)
    assert_allclose(one.p_value, other.p_value)


@each_of("tests")
def test_the_order_of_samples_and_features_does_not_matter(method):
    rows, columns = np.random.default_rng(1).permutation(16), np.random.default_rng(2).permutation(300)
    assert_allclose(
        estimate(method, VALUES[rows][:, columns], TERMS[rows]).p_value, estimate(method).p_value[:, columns]
    )


@each_of("tests")
def test_a_feature_has_a_p_value_or_a_status_that_says_why_not(method):
    values = VALUES.copy()
    values[:, 0], values[:, 1], values[::2, 2], values[2:, 3] = 0.1, np.nan, np.nan, np.nan
    found = estimate(method, values)
    assert ((found.status == 0) == np.isfinite(found.p_value)).all()
    assert found.status[0, 1:3].all()
    assert not found.status[0, 4:].any()
    assert not found.p_value[0, 0] < 0.999


@each_of("tests")
def test_noise_gives_uniform_p_values(method):
    p_values = estimate(method, np.random.default_rng(5).normal(size=(16, 20_000))).p_value
    assert_allclose([(p_values < level).mean() for level in (0.05, 0.5)], [0.05, 0.5], atol=0.012)


@each_of("multiplicity")
def test_a_correction_keeps_the_order_and_passes_over_gaps(method):
    p_values = np.random.default_rng(6).random(200) ** 4
    adjusted = method.adjust(p_values)
    assert (adjusted >= p_values).all()
    assert (adjusted <= 1).all()
    assert (np.diff(adjusted[np.argsort(p_values)]) >= 0).all()
    assert_allclose(method.adjust(np.append(np.nan, p_values)), np.append(np.nan, adjusted))
