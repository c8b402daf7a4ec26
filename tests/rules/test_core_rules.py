"""Cases on which the rules fire, and near misses on which they must not."""

import numpy as np
import pandas as pd
import pytest

import studyplan

DAYS = "batches: {columns: [day]}\n"
THREE = "design: {outcome: {column: group, type: multiclass, reference: control}}\n"
PATIENT = "design: {subject: patient}\n"
MODEL = "model: {learner: ridge}\n"


def sheet_of(groups, **columns):
    """One letter a sample: c for control, x for case, o for other."""
    names = [{"c": "control", "x": "case", "o": "other"}[letter] for letter in groups]
    return pd.DataFrame(
        {"sample": [f"s{i}" for i in range(len(names))], "group": names, **{k: list(v) for k, v in columns.items()}}
    )


def among(fired, *rules):
    return {rule: level for rule, level in fired.items() if rule in rules}


BATCH_RULES = ("batch-confounded", "batch-imbalanced", "batch-ignored")
UNIT_RULES = ("pseudoreplication", "pairing-ignored", "subject-split-across-folds", "no-replication")


@pytest.mark.parametrize(
    ("sheet", "plan", "wanted"),
    [
        (sheet_of("ccccxxxx", day="11223344"), DAYS + "test: welch", {"batch-confounded": "error"}),
        (sheet_of("ccccxxxx", day="11223344"), DAYS + MODEL, {"batch-confounded": "error"}),
        (sheet_of("ccccxxxx", day="11222233"), DAYS + "test: limma", {}),
        (sheet_of("ccooooxx", day="11112222"), THREE + DAYS + "test: limma", {}),
        (sheet_of("ccooxxxx", day="11112222"), THREE + DAYS + "test: limma", {"batch-confounded": "error"}),
        (
            sheet_of("ccooxxxx", day="11112222"),
            THREE + DAYS + "test: {method: limma, contrasts: [[other, control]]}",
            {},
        ),
        (
            sheet_of("cx" * 4, day="12121212", patient="aabbccdd"),
            PATIENT + DAYS + "test: limma",
            {"batch-confounded": "error"},
        ),
        (sheet_of("cx" * 4, day="11223344", patient="aabbccdd"), PATIENT + DAYS + "test: limma", {}),
        (sheet_of("cx" * 4, day="1" * 8), DAYS + "test: welch", {}),
        (sheet_of("cx" * 4, day="11112222"), DAYS + "test: welch", {"batch-ignored": "note"}),
        (sheet_of("c" * 6 + "x" * 6, day="111112122222"), DAYS + "test: welch", {"batch-ignored": "warning"}),
        (
            sheet_of("c" * 20 + "x" * 20, day="1" * 18 + "2" * 20 + "11"),
            "batches: {columns: [day], adjust: false}\ntest: limma",
            {"batch-ignored": "error", "batch-imbalanced": "warning"},
        ),
        (
            sheet_of("ccccxxxxx", day="111122221"),
            DAYS + "test: limma\ndata: {exclude: [{sample: s8, reason: Failed}]}",
            {"batch-confounded": "error"},
        ),
        (
            sheet_of("cxcx" * 2, day="1223" * 2, chip="AABB" * 2),
            "batches: {columns: [day, chip]}\ntest: limma",
            {"batch-confounded": "error"},
        ),
        (
            sheet_of("c" * 8, day="11223344", dose="11225599"),
            "design: {outcome: {column: dose, type: continuous}}\n" + DAYS + "test: limma",
            {"batch-confounded": "error"},
        ),
    ],
)
def test_batches(study, sheet, plan, wanted):
    assert among(study.files(sheet).fired(plan), *BATCH_RULES) == wanted


def test_the_lost_precision_is_the_closed_form(study):
    layout = "{mon: {control: 32, case: 8}, tue: {control: 8, case: 32}}"
    (finding,) = study.check(f"batches: {{columns: [day], planned: {layout}}}\ntest: limma").findings
    # With two batches, efficiency is 1 - phi^2, and phi is 0.6 here.
    assert finding.evidence["efficiency"] == pytest.approx(0.64)
    assert finding.evidence["subjects_lost"] == pytest.approx(80 * 0.36)
    assert finding.evidence["table"]["rows"] == [["mon", "32", "8"], ["tue", "8", "32"]]


def test_random_allocations_to_small_chips_rarely_raise_an_alarm(study):
    rng = np.random.default_rng(0)
    alarms = [
        among(study.files(sheet_of("cx" * 48, day=rng.permutation(96) // 8)).fired(DAYS + "test: limma"), *BATCH_RULES)
        for _ in range(40)
    ]
    assert sum(map(bool, alarms)) <= 1


@pytest.mark.parametrize(
    ("sheet", "plan", "wanted"),
    [
        (sheet_of("ccccxxxx", patient="aabbccdd"), PATIENT + "test: welch", {"pseudoreplication": "error"}),
        (sheet_of("ccccxxxx", patient="abcdefgh"), PATIENT + "test: welch", {}),
        (sheet_of("cx" * 4, patient="aabbccdd"), PATIENT + "test: welch", {"pairing-ignored": "warning"}),
        (sheet_of("cx" * 4, patient="aaaabbbb"), PATIENT + "test: welch", {"pseudoreplication": "error"}),
        (sheet_of("ccccxxxx", cage="aabbccdd"), "design: {cluster: cage}\ntest: welch", {"pseudoreplication": "error"}),
        (sheet_of("cx" * 4, cage="aaaabbbb"), "design: {cluster: cage}\ntest: limma", {}),
        (
            sheet_of("c" * 8 + "x" * 8, patient="aabbccddeeffgghh", cage="1111222233334444"),
            "design: {subject: patient, cluster: cage}\npreprocess: [average-replicates]\ntest: welch",
            {"pseudoreplication": "error"},
        ),
        (
            sheet_of("cccxxx", patient="aaabbb"),
            PATIENT + "preprocess: [average-replicates]\ntest: limma",
            {"no-replication": "error"},
        ),
        (sheet_of("ccxx" * 3, patient="aaaabbbbcccc"), PATIENT + "test: linear", {"pseudoreplication": "error"}),
        (
            sheet_of("ccxx" * 3, patient="aaaabbbbcccc", hour="AB" * 6),
            "design: {subject: patient, covariates: [hour]}\ntest: limma",
            {},
        ),
        (
            sheet_of("ccxxoooo", patient="abcdeeff"),
            THREE.replace("}}", "}, subject: patient}") + "test: {method: linear, contrasts: [[case, control]]}",
            {"pseudoreplication": "error"},
        ),
        (
            sheet_of("ccccxxxx", litter="abcdabcd", cage="11223344"),
            "design: {matched_set: litter, cluster: cage}\ntest: linear",
            {"pseudoreplication": "error"},
        ),
        (None, PATIENT + "test: welch", {"pseudoreplication": "error"}),
        (None, "design: {matched_set: pair}\ntest: student", {"pairing-ignored": "warning"}),
        (sheet_of("cx" * 6, patient="abcdefghijkl"), PATIENT + MODEL + "validation: {group_by: none}", {}),
        (
            sheet_of("cx" * 6, patient="aabbccddeeff", fold="111122223333"),
            PATIENT + MODEL + "validation: {fold_column: fold}",
            {},
        ),
        (
            sheet_of("cx" * 6, patient="aabbccddeeff", fold="111222223333"),
            PATIENT + MODEL + "validation: {fold_column: fold}",
            {"subject-split-across-folds": "error"},
        ),
        (
            sheet_of("cx" * 6, patient="abcdefghijkl", cage="112233445566"),
            "design: {subject: patient, cluster: cage}\n" + MODEL + "validation: {group_by: patient}",
            {"subject-split-across-folds": "error"},
        ),
    ],
)
def test_units(study, sheet, plan, wanted):
    assert among(study.files(sheet).fired(plan), *UNIT_RULES) == wanted


@pytest.mark.parametrize(
    ("plan", "wanted"),
    [
        ("design: {planned: {features: 1}}\ntest: welch\nmultiplicity: none", {}),
        ("filters: [fold-change]\n" + MODEL, {}),
        ("filters: [{method: fold-change, fit_on: all}]\n" + MODEL, {"selection-outside-cv": "error"}),
        ("filters: [{method: variance, fit_on: all}]\n" + MODEL, {"preprocessing-outside-cv": "note"}),
        ("filters: [{method: mean, fit_on: all}]\ntest: welch", {}),
        ("preprocess: [{method: impute-mean, fit_on: all}]\n" + MODEL, {"preprocessing-outside-cv": "warning"}),
        ("model: {select: {method: welch, fit_on: all}}\nvalidation: none", {"no-validation": "error"}),
        (
            "model: {select: {method: welch, top: [5, 9]}, learner: {method: ridge, lambda: 1}, tuning: {fit_on: all}}",
            {"tuning-not-nested": "error"},
        ),
        ("preprocess: [standardize, variance]", {"scale-mismatch": "error"}),
        ("design: {covariates: [age]}\ntest: {method: welch, adjust_for: []}", {}),
    ],
)
def test_the_plan_alone(study, plan, wanted):
    assert study.fired("batches: {columns: []}\n" + plan) == wanted


def test_the_expected_false_positives_count_the_filtered_features(study):
    plan = (
        "design: {planned: {features: 20000}}\nfilters: [mean]\ntest: welch\nmultiplicity: {method: none, level: 0.01}"
    )
    assert study.check(plan).findings[0].evidence == {"features": 10_000, "expected_false_positives": 100}


def test_a_rule_that_lacks_its_evidence_has_not_passed(study):
    states = {each.rule: each.state for each in study.check(DAYS + "test: limma").states}
    assert states["batch-confounded"] == "not assessable"
    assert states["multiplicity-missing"] == "passed"
    assert states["no-validation"] == "not applicable"


def test_a_waiver_keeps_the_finding_and_lets_the_plan_pass(study):
    plan = "test: welch\nmultiplicity: none\n"
    assert not study.check(plan).ok
    review = study.check(plan + "waive: [{rule: multiplicity-missing, reason: A screen}]")
    assert review.ok
    assert [(each.waived, each.waiver) for each in review.findings] == [(True, "A screen")]
    with pytest.raises(studyplan.PlanError, match="did you mean `multiplicity-missing`"):
        study.check(plan + "waive: [{rule: multiplicity, reason: A screen}]")
