import numpy as np
import pytest
from scipy.stats import ttest_ind

from studyplan.methods.tests.base import Comparison
from studyplan.methods.tests.permutation import Permutation
from studyplan.numerics.arrays import indicators
from studyplan.numerics.pacing import reported


@pytest.mark.parametrize("cases", [100, 150])
def test_every_draw_counts_once_and_is_reported_when_blocks_are_cut_anew(cases):
    values, labels, heard = np.random.default_rng(0).normal(size=(300, 2)), np.arange(300) < cases, []
    comparison = Comparison(indicators(labels.astype(int)), np.ones((300, 1)), np.array([[-1.0, 1.0]]))
    with reported(lambda _, *step: heard.append(step), "Testing"):
        found = Permutation(method="permutation", permutations=2100).estimate(values, comparison)
    drawn = np.vstack([labels, *(labels[sources] for sources in comparison.permutations(2100))])
    ordered = values[np.argsort(~drawn, axis=1)]
    sizes = np.abs(ttest_ind(ordered[:, :cases], ordered[:, cases:], axis=1, equal_var=False).statistic)
    assert found.p_value[0] == pytest.approx((sizes >= sizes[0]).mean(axis=0))
    assert heard == [(0, 3), (1, 3), (2, 3)]
