"""Cases at the edge of each rule, on either side."""

import numpy as np
import pytest
from support import two_groups

AT = np.arange(40)
SURVIVAL = "outcome: {time: months, event: died}"


def planned(each):
    return f"planned: {{subjects: {{control: {each}, case: {each}}}}}"


@pytest.mark.parametrize(
    ("scale", "steps", "change", "fires"),
    [
        ("counts", "[]", lambda logs: logs, True),
        ("counts", "[]", lambda logs: logs / 20, True),
        ("counts", "[]", lambda logs: 2**logs, False),
        ("intensity", "[log2]", lambda logs: logs, True),
        ("intensity", "[]", lambda logs: logs - 8, True),
        ("intensity", "[]", lambda logs: (logs - 8) / 10 + 20 * (logs > 10), False),
        ("intensity", "[log2]", lambda logs: logs - 8, True),
        ("intensity", "[log2]", lambda logs: 2 ** (logs - 10), False),
        ("numeric", "[]", lambda logs: logs - 8, False),
    ],
)
def test_values_that_contradict_their_scale(study, scale, steps, change, fires):
    sheet, logs = two_groups(12, 120)
    plan = f"data: {{matrix: {{file: matrix.csv, scale: {scale}}}}}\npreprocess: {steps}"
    assert ("scale-mismatch" in study.files(sheet, change(logs)).fired(plan)) == fires


@pytest.mark.parametrize(
    ("column", "values", "fires"),
    [
        ("os_months", 3 + AT, True),
        ("psa", 1.1**AT, True),
        ("psa", AT + 30.5 * (AT >= 20), False),
        ("psa", np.roll(1.1**AT, 1), False),
        ("accession", 7000 + AT, False),
        ("injection_order", AT / 2, False),
    ],
)
def test_an_outcome_that_is_an_amount_cut_in_two(study, column, values, fires):
    sheet = two_groups()[0].assign(group=np.where(AT < 20, "control", "case"), **{column: values})
    assert study.files(sheet).fired("test: limma").get("dichotomised") == ("warning" if fires else None)


def test_a_covariate_cut_in_two(study):
    study.files(two_groups()[0].assign(age=40 + AT, old=np.where(AT < 24, "no", "yes")))
    assert study.fired("design: {covariates: [old]}\ntest: limma") == {"dichotomised": "warning"}
    assert study.fired("design: {covariates: [age]}\ntest: limma") == {}


@pytest.mark.parametrize(
    ("values", "plan", "expected"),
    [
        (AT + 1, f"design: {{{SURVIVAL}, covariates: [x]}}\ntest: cox", {"covariate-confounded": "error"}),
        (AT % 3 > 0, f"design: {{{SURVIVAL}, covariates: [x]}}\ntest: cox", {"covariate-confounded": "error"}),
        (AT % 2, "model: {learner: ridge, clinical: [x]}", {"covariate-confounded": "error"}),
        (AT // 10, "model: {learner: ridge, clinical: [x]}", {"covariate-coded-as-number": "warning"}),
        (AT // 2 % 2, "model: {learner: ridge, clinical: [x]}", {}),
        ((AT % 2) ^ (AT < 6), "design: {covariates: [x]}\ntest: limma", {"covariate-confounded": "note"}),
        ((AT % 2) ^ (AT < 12), "design: {covariates: [x]}\ntest: limma", {}),
    ],
)
def test_covariates_and_clinical_columns(study, values, plan, expected):
    sheet = two_groups()[0].assign(x=values.astype(int), months=AT + 1, died=(AT % 3 > 0).astype(int))
    assert study.files(sheet).fired(plan) == expected


@pytest.mark.parametrize(("gaps", "fires"), [(range(0, 18, 2), True), (range(9), False)])
def test_gaps_that_are_few_but_all_in_one_group(study, gaps, fires):
    sheet = two_groups(100)[0].assign(age=np.where(np.isin(range(100), gaps), np.nan, np.arange(100) * 7 % 23 + 30))
    assert ("many-samples-dropped" in study.files(sheet).fired("design: {covariates: [age]}\ntest: limma")) == fires


def test_gaps_in_a_batch_column_cost_samples_too(study):
    study.files(two_groups()[0].assign(plate=np.where(AT < 8, np.nan, AT // 24)))
    assert study.fired("batches: {columns: [plate]}\ntest: limma") == {"many-samples-dropped": "warning"}


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        ("design: {cluster: cage}\ntest: welch", {"pseudoreplication": "error"}),
        ("design: {cluster: cage}\ntest: mixed", {}),
        ("design: {cluster: cage}\npreprocess: [{method: average-replicates, by: [cage, group]}]\ntest: welch", {}),
        (f"design: {{matched_set: pair, {planned(5)}}}\ntest: signed-rank", {"significance-unreachable": "error"}),
        (f"design: {{subject: patient, {planned(6)}}}\ntest: signed-rank", {}),
        (f"design: {{{planned(1)}}}\ntest: wilcoxon", {"no-replication": "error"}),
    ],
)
def test_the_plan_alone(study, plan, expected):
    assert study.fired(plan) == expected


def test_one_event_is_no_replication(study):
    study.files(two_groups()[0].assign(months=AT + 1, died=(AT == 7).astype(int)))
    assert study.fired(f"design: {{{SURVIVAL}}}\ntest: cox") == {"no-replication": "error"}


@pytest.mark.parametrize(("column", "fires"), [("extraction_day", True), ("Flow Cell", True), ("day", False)])
def test_names_of_batch_columns(study, column, fires):
    assert ("batch-undeclared" in study.files(two_groups()[0].assign(**{column: AT // 10})).fired()) == fires


def test_dates_within_confounded_batches_are_no_second_finding(study):
    study.files(two_groups()[0].assign(plate=AT % 2, scan_date=AT % 4))
    assert study.fired("batches: {columns: [plate]}\ntest: limma") == {"batch-confounded": "error"}


def test_two_empty_libraries_are_failed_samples_and_no_copies(study):
    sheet, logs = two_groups()
    study.files(sheet, (2**logs).round().assign(s003=0, s008=0))
    (finding,) = study.check("data: {matrix: {file: matrix.csv, scale: counts}}").findings
    assert (finding.rule, finding.evidence["samples"]) == ("outlying-sample", ["s003", "s008"])


@pytest.mark.parametrize(("hidden", "fires"), [(1.2, True), (0, False)])
def test_a_steady_rise_of_few_p_values(study, hidden, fires):
    sheet, matrix = two_groups(24, 300, 20)
    matrix += hidden * np.outer(np.random.default_rng(3).normal(size=300), (-1) ** (np.arange(24) // 2))
    findings = study.files(sheet, matrix).record("test: student").results.findings
    assert ("p-values-misbehave" in [each.rule for each in findings]) == fires


@pytest.mark.parametrize(("stem", "fires"), [("sample", False), ("line", True)])
def test_numbers_that_start_again_in_each_group_pair_nothing(study, stem, fires):
    study.files(two_groups(6)[0].assign(x=[f"{stem}{at // 2}" for at in range(6)]))
    assert ("subject-undeclared" in study.fired()) == fires


@pytest.mark.parametrize(("noise", "fires"), [(0.85, True), (1.4, False)])
def test_a_copy_with_much_noise_of_its_own(study, noise, fires):
    sheet, matrix = two_groups(features=600)
    matrix["s002"] = matrix["s000"] + np.random.default_rng(1).normal(0, noise, 600)
    assert ("duplicate-samples" in study.files(sheet, matrix).fired()) == fires
