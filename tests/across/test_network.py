import numpy as np
import pandas as pd
from explore_support import found
from support import two_groups

from studyplan.engine.exploratory.networks import compare_groups
from studyplan.methods.tests.base import Comparison


def chain(rng, samples, features=12):
    """Each feature depends on the one before it, and given that, on no earlier one."""
    values = rng.normal(size=(samples, features))
    for at in range(1, features):
        values[:, at] = 0.6 * values[:, at - 1] + 0.8 * values[:, at]
    return values


def test_a_chain_is_recovered():
    linked = found("network", chain(np.random.default_rng(0), 400)).partial > 0.2
    assert np.array_equal(linked, np.abs(np.subtract.outer(range(12), range(12))) == 1)


def test_groups_that_differ_in_level_and_spread_only_are_rarely_told_apart():
    rng, second = np.random.default_rng(0), np.arange(40) % 2
    comparison = Comparison(np.eye(2)[second], np.ones((40, 1)), np.array([[-1.0, 1.0]]), strata=np.arange(40) // 10)
    drawn = (chain(rng, 40, 6) * (1 + 2 * second[:, None]) + 3 * second[:, None] for _ in range(200))
    assert sum(compare_groups(values, comparison, 0.3, 19).p_value <= 0.05 for values in drawn) <= 16


def test_a_link_in_one_group_only_is_found(study):
    sheet, matrix = two_groups(200, 8, 0)
    matrix.iloc[1, 1::2] = 0.9 * matrix.iloc[0, 1::2] + 0.4 * matrix.iloc[1, 1::2] - 2.4
    record = study.files(sheet, matrix).record("explore: [{method: network, permutations: 199}]")
    edges = pd.DataFrame(record.tables["explore_network_edges"]).query("p_adjusted <= 0.05")
    assert edges[["feature", "other"]].to_numpy().tolist() == [["f000", "f001"]]


def test_groups_of_few_subjects_are_not_compared(study):
    sheet, matrix = two_groups(30, 4, 0)
    study.files(sheet.assign(subject=np.arange(30) % 10), matrix)
    record = study.record("design: {subject: subject}\nexplore: [network]")
    assert "p_adjusted" not in record.tables["explore_network_edges"]
    assert any("fewer than 8 independent units" in str(item) for each in record.sections for item in each.items)
