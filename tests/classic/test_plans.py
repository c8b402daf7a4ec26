"""The classical tests through a plan: what they give, and what is refused."""

import numpy as np
import pytest
from support import two_groups

from studyplan.errors import PlanError

THREE = "design: {outcome: {column: dose, type: multiclass, reference: none}}\n"


@pytest.fixture
def study(study):
    sheet, matrix = two_groups(36, shift=3)
    rows = np.arange(36)
    return study.files(sheet.assign(dose=["none", "low", "high"] * 12, pair=rows // 2, age=rows * 7 % 31), matrix)


@pytest.mark.parametrize(
    ("test", "contrasts"),
    [("anova", 1), ("{method: anova, comparisons: dunnett}", 2), ("{method: anova, comparisons: tukey}", 3)],
)
def test_anova_gives_the_rows_that_were_asked_for(study, test, contrasts):
    table = study.record(f"{THREE}test: {test}").tables["tests"]
    assert (table["contrast"].nunique(), len(table)) == (contrasts, 60 * contrasts)


@pytest.mark.parametrize("test", ["paired-t", "signed-rank", "permutation", "sam", "anova"])
def test_westfall_young_finds_the_shifted_features_of_pairs(study, test):
    correction = "{method: westfall-young, permutations: 999, level: 0.01}"
    table = study.record(f"design: {{subject: pair}}\ntest: {test}\nmultiplicity: {correction}").tables["tests"]
    assert table["significant"].tolist() == [True] * 5 + [False] * 55


def test_one_family_of_two_contrasts_doubles_westfall_youngs_values(study):
    plan = THREE + "test: wilcoxon\nmultiplicity: {method: westfall-young, permutations: 199, family: %s}"
    alone, together = (study.record(plan % family).tables["tests"]["p_adjusted"] for family in ("contrast", "all"))
    assert alone.min() < 1
    assert together.equals(np.minimum(2 * alone, 1))


@pytest.mark.parametrize(
    "plan",
    [
        "test: limma\nmultiplicity: westfall-young",
        "test: {method: welch, min_effect: 1}\nmultiplicity: westfall-young",
        "test: {method: anova, adjust_for: [age]}\nmultiplicity: westfall-young",
        "test: {method: anova, comparisons: tukey}\nmultiplicity: westfall-young",
        "test: paired-t",
        "test: equivalence",
    ],
)
def test_what_cannot_be_honoured_is_refused_by_check(study, plan):
    assert study.fired(plan)["test-mismatch"] == "error"


@pytest.mark.parametrize(
    "test",
    ["{method: anova, comparisons: dunnett, contrasts: all}", "{method: one-sample-t, contrasts: [[case, control]]}"],
)
def test_contrasts_that_a_test_cannot_make_are_refused(study, test):
    with pytest.raises(PlanError, match="contrasts"):
        study.check(f"test: {test}")


@pytest.mark.parametrize(
    ("plan", "unreachable"),
    [
        ("test: {method: permutation, permutations: 999}\nmultiplicity: holm", True),
        ("test: permutation\nmultiplicity: holm", False),
        ("test: sam\nmultiplicity: holm", False),
        ("test: welch\nmultiplicity: {method: westfall-young, permutations: 10}", True),
    ],
)
def test_too_few_permutations_are_flagged(study, plan, unreachable):
    assert ("significance-unreachable" in study.fired(plan)) == unreachable


@pytest.mark.parametrize("option", ["margin", "min_effect"])
def test_equivalence_finds_the_features_that_do_not_differ(study, option):
    table = study.record(f"test: {{method: equivalence, {option}: 2}}").tables["tests"]
    assert table["significant"].tolist() == [False] * 5 + [True] * 55
