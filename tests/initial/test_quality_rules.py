"""The rules on quality find planted faults, and leave sound studies alone."""

import numpy as np
import pytest
from initial.simulation import RULES, alarms
from support import two_groups

import studyplan
from studyplan.rules.checker import judge
from studyplan.rules.evidence import RunEvidence

BATCHES = "batches: {columns: [batch], run_order: order}\n"
COUNTS = "data: {matrix: {file: matrix.csv, scale: counts}}\n"
FIRST_BATCH, CASES = np.arange(40) % 8 < 4, np.arange(40) % 2 == 1


@pytest.fixture
def data():
    sheet, matrix = two_groups(features=200)
    return sheet.assign(batch=np.where(FIRST_BATCH, "a", "b"), order=np.arange(40)), matrix


def as_counts(matrix, depth):
    return (2**matrix * depth).round()


def on_quality(findings):
    return {each.rule: each for each in findings if each.rule in RULES}


def test_sound_studies_rarely_raise_an_alarm(study):
    assert sum(map(bool, alarms(study, 150, sizes=(6, 8, 12, 20, 40), widths=(25, 100, 500)))) <= 4


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda values: values - 3, "below the others"),
        (lambda values: 8 + 3 * (values - 8), "usual distance"),
        (lambda values: values.where(np.arange(200) % 2 == 0), "lacks 50%"),
        (lambda values: values * np.nan, "has no values"),
    ],
)
def test_a_failed_sample_is_flagged_and_kept(study, data, fault, reason):
    sheet, matrix = data
    record = study.files(sheet, matrix.assign(s007=fault(matrix["s007"]))).record(BATCHES)
    findings = on_quality(record.results.findings)
    assert list(findings) == ["outlying-sample"]
    assert findings["outlying-sample"].evidence["samples"] == ["s007"]
    assert reason in record.tables["initial-samples"].set_index("sample")["outlying"]["s007"]
    assert record.results.samples == 40


def test_a_shallow_library_is_flagged(study, data):
    sheet, matrix = data
    review = study.files(sheet, as_counts(matrix, np.where(np.arange(40) == 2, 0.1, 1))).check(COUNTS)
    finding = on_quality(review.findings)["outlying-sample"]
    assert finding.evidence["samples"] == ["s002"]
    assert "of the usual library size" in finding.consequence


def test_a_small_distinct_group_has_not_failed(study, data):
    sheet, matrix = data
    matrix.iloc[:, :3] += np.random.default_rng(1).normal(0, 4, (200, 1))
    assert "outlying-sample" not in study.files(sheet, matrix).fired()


def test_an_excluded_sample_is_not_reported(study, data):
    sheet, matrix = data
    study.files(sheet, matrix.assign(s007=matrix["s007"] - 5))
    assert "outlying-sample" not in study.fired("data: {exclude: [{sample: s007, reason: Failed}]}")


def test_too_few_features_are_not_assessable(study):
    review = study.files(*two_groups(features=5)).check()
    assert "outlying-sample" in [each.rule for each in review.not_checked]


@pytest.mark.parametrize(("trend", "named"), [(FIRST_BATCH, "batch"), (np.arange(40) / 20, "run order within batch")])
def test_components_that_follow_batch_or_order_get_a_note(study, data, trend, named):
    sheet, matrix = data
    matrix += np.outer(np.random.default_rng(1).normal(size=200), trend)
    findings = on_quality(study.files(sheet, matrix).check(BATCHES).findings)
    assert list(findings) == ["batch-effect"]
    assert named in findings["batch-effect"].evidence["variance"]


def test_batches_that_lack_different_features_are_found(study, data):
    sheet, matrix = data
    matrix.iloc[:20, FIRST_BATCH] = matrix.iloc[20:40, ~FIRST_BATCH] = np.nan
    finding = on_quality(study.files(sheet, matrix).check(BATCHES).findings)["missingness-differs"]
    assert finding.message == "which features are missing depends on batch"


def test_depth_that_follows_batch_is_found(study, data):
    sheet, matrix = data
    findings = on_quality(study.files(sheet, as_counts(matrix, 1 + 9 * FIRST_BATCH)).check(COUNTS + BATCHES).findings)
    assert [each.message for each in findings.values()] == ["library size depends on batch"]


def test_only_a_run_relates_gaps_to_the_outcome(study, data):
    sheet, matrix = data
    matrix.iloc[:30, CASES] = np.nan
    review = study.files(sheet, matrix).check(BATCHES)
    assert "missingness-differs" not in on_quality(review.findings)
    assert "missingness-differs" in [each.rule for each in review.not_checked]
    record = study.record(BATCHES)
    assert "0% (control) to 15% (case)" in on_quality(record.results.findings)["missingness-differs"].consequence
    assert [each.state for each in record.states if each.rule == "missingness-differs"] == ["failed"]


def test_gaps_of_a_batch_are_not_also_put_down_to_the_outcome(study, data):
    sheet, matrix = data
    uneven = CASES ^ (np.arange(40) < 6)
    matrix.iloc[:30, uneven] = np.nan
    findings = study.files(sheet.assign(batch=uneven), matrix).record(BATCHES).results.findings
    messages = [each.message for each in findings if each.rule == "missingness-differs"]
    assert messages == ["the share of missing values depends on batch"]


def test_its_waiver_is_unused_only_once_the_run_has_looked(study, data):
    plan = "waive: [{rule: missingness-differs, reason: Expected}]"
    assert "unused-waiver" not in study.files(*data).fired(plan)
    assert [each.rule for each in study.record(plan).results.findings].count("unused-waiver") == 1


def test_a_check_refuses_evidence_on_results(study):
    plan = studyplan.load_plan(study.plan())
    with pytest.raises(TypeError, match="must not see"):
        judge(plan, [RunEvidence(plan, None, None)])


def test_subjects_that_keep_their_place_in_every_batch_are_no_drift(study):
    sheet, matrix = two_groups(samples=80, features=200, shifted=0)
    subject = np.arange(80) % 10
    matrix += np.random.default_rng(2).normal(0, 2, (200, 10))[:, subject]
    study.files(sheet.assign(who=subject, batch=np.arange(80) // 10, order=np.arange(80)), matrix)
    assert "batch-effect" in study.fired(BATCHES)
    assert "batch-effect" not in study.fired(BATCHES + "design: {subject: who}")
