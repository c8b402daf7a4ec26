"""Labels that differ only in letter case or spaces."""

import pytest
from support import two_groups

import studyplan

SPELT = ["control", "Case", "control", "case ", "control", "CASE", "Control", "Case"] * 5


def test_a_binary_outcome_is_read_with_one_spelling_and_says_so(study):
    sheet, matrix = two_groups()
    tidy = study.files(sheet, matrix).record("test: welch").tables["tests"]
    record = study.files(sheet.assign(group=SPELT)).record("test: welch")
    (finding,) = record.results.findings
    assert (finding.rule, finding.severity) == ("label-variants", "warning")
    assert "`CASE` is read as `Case`" in finding.consequence
    assert any("`Control` as `control`" in each.what for each in record.decisions)
    assert record.tables["tests"]["p_value"].equals(tidy["p_value"])


@pytest.mark.parametrize(
    ("cells", "design"),
    [
        ("F M m M", "{covariates: [x], categorical: {x: [F, M]}}"),
        ("dead Dead alive Alive", "{outcome: {time: months, event: x, event_value: dead}}"),
        ("low High high mid", "{outcome: {column: x, type: ordinal, levels: [low, mid, high]}}"),
    ],
)
def test_other_columns_whose_levels_the_plan_fixes(study, cells, design):
    study.files(two_groups()[0].assign(x=cells.split() * 10, months=range(40)))
    (finding,) = study.check(f"design: {design}").findings
    assert "taken for one" in finding.consequence
    assert "count as different" not in finding.consequence


@pytest.mark.parametrize("outcome", ["{column: x}", "{column: x, levels: [AA, Aa, aa]}"])
def test_genotypes_stay_apart(study, outcome):
    study.files(two_groups(30)[0].assign(x=["AA", "Aa", "aa"] * 10))
    assert set(study.check(f"design: {{outcome: {outcome}}}").plan.outcome.levels) == {"AA", "Aa", "aa"}
    with pytest.raises(studyplan.DataError, match="binary"):
        study.check("design: {outcome: {column: x, type: binary}}")


def test_a_spelling_that_include_leaves_out(study):
    sheet = two_groups()[0]
    sheet.loc[1, "group"] = "Case"
    include = "include: {group: [control, case]}"
    (finding,) = study.files(sheet).check(f"data: {{{include}}}").findings
    assert "leaves out the samples with: `Case`" in finding.consequence
    assert study.fired(f"data: {{{include}, exclude: [{{sample: s001, reason: Failed}}]}}") == {}
