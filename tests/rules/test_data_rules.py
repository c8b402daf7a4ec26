"""Pitfalls planted in made-up studies, and their near misses."""

import numpy as np
import pytest
import yaml
from support import two_groups

import studyplan

OUTCOMES = {
    "binary": "{column: group, reference: control}",
    "multiclass": "{column: stage, type: multiclass}",
    "ordinal": "{column: stage, type: ordinal, levels: [a, b, c]}",
    "continuous": "{column: dose, type: continuous}",
    "survival": "{time: dose, event: died}",
}


def varied(seed=0):
    sheet, matrix = two_groups(48, seed=seed)
    rng = np.random.default_rng(seed)
    stage = rng.permutation(list("abc") * 16)
    return sheet.assign(stage=stage, dose=rng.gamma(4, size=48).round(3), died=rng.integers(0, 2, 48)), matrix


def of_run(study, plan):
    return {each.rule: each for each in study.record(plan).results.findings}


def pasted(finding):
    return yaml.safe_load(finding.remedy.split("`")[1])


@pytest.mark.parametrize("kind", OUTCOMES)
def test_a_plate_that_tracks_any_kind_of_outcome(study, kind):
    sheet, matrix = varied()
    plan = f"design: {{outcome: {OUTCOMES[kind]}}}"
    column = {"binary": "group", "multiclass": "stage", "ordinal": "stage"}.get(kind, "dose")
    sheet["Plate No."] = (sheet[column].rank(method="first").astype(int) + 2) // 9
    (finding,) = study.files(sheet, matrix).check(plan).findings
    assert (finding.rule, finding.severity) == ("batch-undeclared", "warning")
    declared = yaml.safe_load(plan) | {"batches": pasted(finding)}
    assert study.fired(declared).keys() in ({"batch-imbalanced"}, {"batch-confounded"})
    sheet["Plate No."] = np.arange(48) // 12
    assert study.files(sheet).fired(plan) == {"batch-undeclared": "note"}


def test_silence_on_batches_shows_without_data(study):
    assert study.fired("batches: null") == {"batch-undeclared": "note"}


def test_columns_that_only_sound_like_units_or_batches(study):
    sheet, matrix = two_groups()
    cycle = np.arange(40) // 2 % 2
    sheet = sheet.assign(patient_sex=cycle, family_history=cycle, biopsy_site=cycle, patient=np.arange(40))
    assert study.files(sheet.assign(replicate=[f"rep{at // 2}" for at in range(40)]), matrix).fired("test: limma") == {}


def test_the_remedy_for_an_undeclared_cage_can_be_pasted(study):
    sheet, matrix = two_groups()
    (finding,) = study.files(sheet.assign(**{"Cage #": np.arange(40) % 10}), matrix).check("test: auto").findings
    assert finding.rule == "subject-undeclared"
    assert "subject-undeclared" not in study.fired({"design": pasted(finding), "test": "auto"})


def test_replicates_are_one_finding_and_none_once_declared(study):
    sheet, matrix = two_groups()
    matrix["s002"] = matrix["s000"] + np.random.default_rng(1).normal(0, 0.1, 60)
    assert study.files(sheet, matrix).fired() == {"duplicate-samples": "warning"}
    sheet["donor"] = sheet["sample"].replace("s002", "s000")
    assert study.files(sheet).fired() == {"subject-undeclared": "warning"}
    assert study.fired("design: {subject: donor}") == {}


def test_only_a_run_says_that_copies_differ_in_their_label(study):
    sheet, matrix = two_groups(shifted=30, shift=3)
    matrix["s001"] = matrix["s000"]
    plan = "test: limma\nwaive: [{rule: duplicate-samples, reason: Known}]"
    assert "different_outcomes" not in study.files(sheet, matrix).check(plan).findings[0].evidence
    (finding,) = study.record(plan).results.findings
    assert finding.evidence["different_outcomes"] == [["s000", "s001"]]


def test_sex_markers_name_the_sample_and_pass_over_a_lost_chromosome(study):
    sheet, matrix = two_groups()
    male = np.arange(40) < 20
    matrix.index = ["Xist", "ENSG00000129824.15", *matrix.index[2:]]
    matrix.iloc[0] += 7 * ~male
    matrix.iloc[1] += 7 * (male & (np.arange(40) != 3))
    sheet["Gender"] = np.where(male ^ (np.arange(40) == 30), "male", "female")
    (finding,) = study.files(sheet, matrix).check().findings
    assert (finding.rule, finding.evidence["samples"]) == ("sample-mismatch", ["s030"])
    assert study.fired({"data": pasted(finding)}) == {}


def test_a_swap_between_pairs_is_one_finding(study):
    sheet, matrix = two_groups(features=200)
    matrix += 2 * np.repeat(np.random.default_rng(1).normal(size=(200, 20)), 2, axis=1)
    sheet["patient"] = np.arange(40) // 2
    assert study.files(sheet, matrix).fired("design: {subject: patient}") == {}
    (finding,) = (
        study.files(None, matrix.rename(columns={"s001": "s003", "s003": "s001"}))
        .check("design: {subject: patient}")
        .findings
    )
    assert (finding.rule, finding.evidence["samples"]) == ("sample-mismatch", ["s000", "s001", "s002", "s003"])


@pytest.mark.parametrize(
    ("shift", "rows", "found"), [(2, [4, 9], True), (2, range(10, 16), True), (0.3, [4, 9], False)]
)
def test_swapped_labels(study, shift, rows, found):
    sheet, matrix = two_groups(60, 200, 40, shift)
    sheet.loc[rows, "group"] = sheet.loc[rows, "group"].map({"case": "control", "control": "case"})
    study.files(sheet, matrix)
    finding = of_run(study, "test: limma").get("labels-suspect")
    assert (finding and finding.evidence["samples"]) == (sheet["sample"][rows].tolist() if found else None)


@pytest.mark.parametrize("kind", ["multiclass", "continuous"])
def test_a_column_that_slipped_by_a_row(study, kind):
    sheet, matrix = varied()
    driver = (sheet["stage"].map(ord) if kind == "multiclass" else sheet["dose"]).to_numpy()
    matrix.iloc[10:30] += 1.5 * (driver - driver.mean()) / driver.std()
    plan = f"design: {{outcome: {OUTCOMES[kind]}}}\ntest: limma"
    assert "labels-suspect" not in of_run(study.files(sheet, matrix), plan)
    slipped = sheet.assign(stage=np.roll(sheet["stage"], 1), dose=np.roll(sheet["dose"], 1))
    assert of_run(study.files(slipped), plan)["labels-suspect"].evidence["shift"] == 1


@pytest.mark.parametrize(
    ("kind", "feature", "level"),
    [
        ("ordinal", lambda sheet, noise: sheet["stage"].map(ord), "error"),
        ("survival", lambda sheet, noise: sheet["died"], "error"),
        ("continuous", lambda sheet, noise: np.log(sheet["dose"]), "error"),
        ("continuous", lambda sheet, noise: sheet["dose"] + noise / 20, "warning"),
        ("binary", lambda sheet, noise: (sheet["group"] == "case") ^ (sheet.index < 2), "warning"),
        ("binary", lambda sheet, noise: sheet.index + 1, "warning"),
        ("binary", lambda sheet, noise: 8 * (sheet["group"] == "case") + noise, None),
    ],
)
def test_features_that_give_the_outcome_away(study, kind, feature, level):
    sheet, matrix = varied()
    matrix.loc["f020"] = np.asarray(feature(sheet, np.random.default_rng(5).normal(size=48)), dtype=float)
    finding = of_run(study.files(sheet, matrix), f"design: {{outcome: {OUTCOMES[kind]}}}").get("outcome-in-features")
    assert (finding and (finding.severity, finding.evidence["features"])) == (level and (level, ["f020"]))


MODEL = "model: {learner: {method: ridge, lambda: 1}}\nvalidation: {folds: 3, repeats: 1}\n"


@pytest.mark.parametrize(
    ("rule", "data"),
    [
        ("input-already-leaked", "{matrix: {file: matrix.csv, already: filtered-by-outcome}}"),
        ("outcome-dependent-exclusion", "{exclude: {rule: labels-suspect, reason: Odd}}"),
        ("outcome-in-features", "{}"),
    ],
)
def test_leaks_that_no_validation_mends(study, rule, data):
    sheet, matrix = two_groups(shifted=30, shift=3)
    matrix[["s004", "s005"]] = matrix[["s005", "s004"]].to_numpy()
    if rule == "outcome-in-features":
        matrix.iloc[0] = np.arange(40.0) % 2
    results = study.files(sheet, matrix).record(f"{MODEL}data: {data}\nwaive: {{rule: {rule}, reason: Shown}}").results
    assert results.validation.unmendable == [rule]
    assert not results.validation.metrics
    assert results.samples == (38 if rule == "outcome-dependent-exclusion" else 40)


def test_excluding_by_rule_is_excluding_by_name(study):
    sheet, matrix = two_groups()
    matrix["s007"] -= 6
    matrix["s010"] = matrix["s002"]
    rules = "[{rule: outlying-sample, reason: Failed}, {rule: duplicate-samples, reason: Twice}]"
    by_rule = study.files(sheet, matrix).record(f"test: limma\ndata: {{exclude: {rules}}}")
    names = "[{sample: s007, reason: Failed}, {sample: s010, reason: Twice}]"
    by_name = study.record(f"test: limma\ndata: {{exclude: {names}}}")
    assert by_rule.results.findings == []
    for table in ("tests", "samples"):
        assert by_rule.tables[table].equals(by_name.tables[table])


@pytest.mark.parametrize("entry", ["{rule: batch-effect, reason: x}", "{rule: a, sample: b, reason: x}", "{reason: x}"])
def test_an_exclusion_that_finds_no_samples_is_refused(study, entry):
    with pytest.raises(studyplan.PlanError, match="remedy"):
        study.check(f"data: {{exclude: [{entry}]}}")


def test_a_planned_batch_of_one_group_splits_matched_sets(study):
    plan = "design: {matched_set: pair}\nbatches: {planned: {a: {control: 30, case: 28}, b: {case: 2}}}"
    assert study.fired(plan) == {"matched-set-split": "warning"}
