"""The expected values are R's; see reference/classic.R."""

import numpy as np
import pandas as pd
import pytest
from classic_support import continuous, grouped, made, westfall_young
from numpy.testing import assert_allclose
from support import REFERENCE

from studyplan.methods.multiplicity.null_share import null_share

STUDY, TESTS, MAXT, ADJUSTED = (
    pd.read_csv(REFERENCE / f"classic/{name}.csv.gz") for name in ("study", "tests", "maxt", "adjusted")
)
VALUES = STUDY.filter(like="X").to_numpy()
GROUP, SUBJECT = STUDY["group"].to_numpy(), STUDY["subject"].to_numpy()
CONTROL = [(1, 0), (2, 0)]
CASES = {
    "one-sample-t": (made("one-sample-t", mean=0.3), [(1, None)]),
    "wilcoxon": (made("wilcoxon"), [(2, 0)]),
    "kruskal": (made("kruskal"), CONTROL),
    "anova": (made("anova"), CONTROL),
    "dunnett": (made("anova", comparisons="dunnett"), CONTROL),
    "tukey": (made("anova", comparisons="tukey"), [*CONTROL, (2, 1)]),
    "equivalence": (made("equivalence", margin=0.8), [(1, 0)]),
}


def compared_with_r(case, size):
    """Ours and R's, each with a row for every feature and contrast."""
    name, _, variant = case.partition(" ")
    test, pairs = CASES.get(name) or (made(name), CONTROL if variant == "3" else [(1, 0)])
    values = VALUES
    if test.categorical:
        values = np.where(np.isnan(VALUES), np.nan, 1.0 * (VALUES > 0.3) + (variant == "3") * (VALUES > 1))
    comparison = grouped(GROUP, pairs, STUDY["age"] if variant == "age" else None, blocks=SUBJECT)
    if test.uses_order:
        comparison = continuous(STUDY["dose"].to_numpy())
    found = test.estimate(values[:size], comparison.take(np.arange(size)))
    theirs = TESTS[(TESTS["case"] == case) & (TESTS["size"] == size)].reset_index(drop=True)
    columns = ["effect", "low", "high", "statistic", "p_value"]
    return pd.DataFrame({column: getattr(found, column).T.ravel() for column in columns}), theirs


# R finds these by a coarse search or by simulation, and we interpolate the limits of eta squared.
ROUGH = {"anova": 1e-4, "dunnett": 0.006, "fisher": 0.01, "signed-rank": 0.002, "wilcoxon": 0.001, "tukey": 1e-6}


@pytest.mark.parametrize(("case", "size"), TESTS[["case", "size"]].drop_duplicates().to_numpy().tolist())
def test_a_test_agrees_with_r(case, size):
    ours, theirs = compared_with_r(case, size)
    name = case.split()[0]
    assert_allclose(ours["p_value"], theirs["p_value"], rtol=1e-7, atol={"dunnett": 0.006}.get(name, 1e-6))
    if name not in ("dunnett", "tukey", "spearman"):
        assert_allclose(ours["p_value"], theirs["p_value"], rtol=1e-7)
    if name in ("wilcoxon", "signed-rank"):
        # With ties R searches a step function, whose root is not unique.
        theirs = theirs[theirs["feature"] <= 20]
    for column in ("effect", "low", "high", "statistic"):
        known = theirs[column].dropna()
        known = known[np.isfinite(known)] if column == "effect" else known
        assert_allclose(ours[column][known.index], known, atol=ROUGH.get(name, 1e-7), err_msg=column)


@pytest.mark.parametrize("name", MAXT["case"].unique())
def test_westfall_young_over_all_permutations_agrees_with_multtest(name):
    pairs = np.flatnonzero((SUBJECT < 6) & (GROUP < 2))
    if name in ("anova", "kruskal"):
        rows, comparison = np.arange(9), grouped(GROUP, CONTROL)
    elif name == "paired-t":
        rows, comparison = pairs, grouped(GROUP, blocks=SUBJECT)
    else:
        rows, comparison = np.delete(pairs, 1), grouped(GROUP)
    values, comparison, theirs = VALUES[rows, :10], comparison.take(rows), MAXT[MAXT["case"] == name]
    assert_allclose(westfall_young(made(name), values, comparison)[0], theirs["adjp"])
    if name in ("welch", "paired-t"):
        assert_allclose(made("permutation").estimate(values, comparison).p_value[0], theirs["rawp"])


@pytest.mark.parametrize(("name", "within"), [("by", 1e-8), ("hochberg", 1e-8), ("qvalue", 1e-4), ("local-fdr", 0.005)])
def test_a_correction_agrees_with_r(name, within):
    assert_allclose(made(name).adjust(ADJUSTED["p_value"].to_numpy()), ADJUSTED[name], rtol=within)


def test_the_share_of_true_nulls_agrees_with_qvalue():
    assert null_share(ADJUSTED["p_value"].to_numpy()) == pytest.approx(ADJUSTED["null_share"][0], rel=1e-4)
