"""That validation cannot leak, and that a leaky plan gets both figures."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import two_groups

from studyplan import BlockedError, DataError, PlanError

NESTED = """
filters: [{method: variance, keep: 0.8}, missing]
preprocess: [standardize]
model:
  select: {method: welch, top: [5, 20]}
  learner: [lasso, {method: elastic-net, alpha: [0, 0.5], lambda: [1, 0.1]}]
  tuning: {folds: 3}
"""
RIDGE = "model: {learner: {method: ridge, lambda: 1}}\n"


def waive(*rules):
    return f"waive: [{', '.join(f'{{rule: {rule}, reason: A test}}' for rule in rules)}]\n"


def replicated():
    """Four samples of each of 24 patients, who can be recognised although their group cannot."""
    rng = np.random.default_rng(3)
    patient = np.repeat(np.arange(24), 4)
    sheet, matrix = two_groups(96, 150, shifted=0)
    matrix += 1.5 * rng.normal(size=(150, 24))[:, patient]
    return sheet.assign(patient=patient, group=np.where(patient % 2, "case", "control"), fold=np.arange(96) % 4), matrix


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_a_prediction_depends_on_no_other_held_out_sample_and_on_no_held_out_label(study, gaps):
    sheet, matrix = two_groups()
    matrix = matrix.mask(np.random.default_rng(1).random(matrix.shape) < gaps)
    sheet["fold"] = np.arange(40) // 10
    plan = NESTED + "validation: {fold_column: fold}"
    before = study.files(sheet, matrix).record(plan).tables["predictions"]["predicted"]
    sheet.loc[:9, "group"] = sheet["group"][:10].to_numpy()[::-1]
    matrix.iloc[:, 5:10] = np.random.default_rng(2).normal(9, 5, (60, 5))
    after = study.files(sheet, matrix).record(plan).tables["predictions"]["predicted"]
    assert_allclose(after[:5], before[:5], atol=1e-6)
    assert not np.allclose(after[10:], before[10:], atol=1e-3)


def test_neither_workers_nor_the_order_of_the_sheet_change_a_result(study):
    sheet, matrix = two_groups()
    plan = NESTED + "validation: {folds: 6, repeats: 2}"
    one, two = (study.files(sheet, matrix).record(plan, jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.tables["predictions"], two.tables["predictions"], check_exact=True)
    assert one.results == two.results
    shuffled = study.files(sheet.sample(frac=1, random_state=1)).record(plan).tables["predictions"]
    pd.testing.assert_frame_equal(
        shuffled.sort_values(["repeat", "sample"], ignore_index=True), one.tables["predictions"], atol=1e-5
    )


def test_the_seed_and_the_repeat_change_the_folds(study):
    study.files(*two_groups())
    plans = (f"study: {{seed: {seed}}}\n{RIDGE}validation: {{repeats: 2}}" for seed in (1, 2))
    folds = [
        tuple(each) for plan in plans for _, each in study.record(plan).tables["predictions"].groupby("repeat")["fold"]
    ]
    assert len(set(folds)) == 4


def test_folds_are_stratified_and_keep_subjects_whole(study):
    sheet, matrix = replicated()
    table = (
        study.files(sheet, matrix)
        .record(f"design: {{subject: patient}}\n{RIDGE}validation: {{folds: 4}}")
        .tables["predictions"]
    )
    table = table.merge(sheet[["sample", "patient"]])
    assert (table.groupby(["repeat", "patient"])["fold"].nunique() == 1).all()
    assert (table.groupby(["repeat", "fold", "observed"]).size() == 12).all()


@pytest.mark.parametrize("validation", ["{group_by: none, folds: 4}", "{fold_column: fold}"])
def test_split_subjects_score_well_only_as_written(study, validation):
    plan = f"design: {{subject: patient}}\n{RIDGE}validation: {validation}\n"
    with pytest.raises(BlockedError, match="subject-split-across-folds"):
        study.files(*replicated()).record(plan)
    found = study.record(plan + waive("subject-split-across-folds")).results.validation
    assert found.as_written["auc"].estimate > 0.95
    assert found.metrics["auc"].estimate < 0.7


def test_intervals_count_subjects_not_samples(study):
    sheet, matrix = two_groups(shift=0.8)
    sheet["patient"] = sheet["sample"]
    copies = [
        (
            sheet.assign(sample=sheet["sample"] + tag),
            matrix.add_suffix(tag) + at * 1e-3 * (-1) ** np.arange(60)[:, None],
        )
        for at, tag in enumerate("abc")
    ]
    plan = f"design: {{subject: patient}}\n{RIDGE}" + waive()
    once = study.files(sheet, matrix).record(plan).results.validation.metrics["brier"]
    study.files(pd.concat(each for each, _ in copies), pd.concat((each for _, each in copies), axis=1))
    thrice = study.record(plan).results.validation.metrics["brier"]
    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high), abs=1e-3)


def test_averaged_replicates_count_once(study):
    sheet, matrix = replicated()
    plan = f"design: {{subject: patient}}\ntest: welch\n{RIDGE}"
    averaged = study.files(sheet, matrix).record(plan + "preprocess: [average-replicates]")
    by_hand = matrix.T.groupby(sheet["patient"].to_numpy()).mean().set_axis(sheet["sample"][::4]).T
    direct = study.files(sheet[::4], by_hand).record(plan)
    assert_allclose(averaged.tables["tests"]["p_value"], direct.tables["tests"]["p_value"])
    assert_allclose(averaged.tables["predictions"]["predicted"], direct.tables["predictions"]["predicted"], atol=1e-7)
    assert (averaged.results.samples, averaged.results.subjects, averaged.results.tests["main"].samples) == (96, 24, 24)


def test_no_validation_still_reports_a_cross_validated_figure(study):
    study.files(*two_groups(features=300, shifted=0))
    found = study.record(RIDGE + "validation: none\n" + waive("no-validation")).results.validation
    assert found.as_written["auc"].estimate == 1
    assert found.metrics["auc"].low < 0.5 < found.metrics["auc"].high < 1


def test_confounded_batches_leave_no_validated_figure(study):
    sheet, matrix = two_groups()
    study.files(sheet.assign(day=sheet["group"]), matrix)
    record = study.record(f"batches: {{columns: [day]}}\ntest: limma\n{RIDGE}" + waive("batch-confounded"))
    assert "metrics" not in record.results.as_json()["validation"]
    assert record.results.validation.as_written["auc"].estimate > 0.8
    assert set(record.tables["tests"]["status"]) == {"not-estimable"}


def test_an_empty_selection_predicts_the_training_mean_and_is_logged(study):
    study.files(*two_groups(shifted=0))
    record = study.record("model: {select: {method: welch, p_below: 1.0e-9}, learner: lasso}\nvalidation: {repeats: 1}")
    assert_allclose(record.tables["predictions"]["predicted"], 0.5)
    assert record.results.validation.metrics["auc"].estimate == 0.5
    assert any("10 of 10 folds have a model without features" in each.what for each in record.decisions)


def test_the_inner_loop_prefers_the_learner_that_works(study):
    study.files(*two_groups(shift=2.5))
    record = study.record("model: {learner: [{method: ridge, lambda: 1000}, {method: lasso, lambda: 0.05}]}")
    assert set(record.tables["folds"]["learner"]) == {"lasso"}
    assert record.tables["model"]["feature"][0] < "f005"


def test_a_perfect_score_still_has_an_interval(study):
    auc = study.files(*two_groups(20, shift=6)).record(RIDGE).results.validation.metrics["auc"]
    # Wilson's lower bound for 20 successes in 20 trials.
    assert (auc.estimate, auc.low, auc.high) == pytest.approx((1, 20 / (20 + 1.959964**2), 1))


@pytest.mark.parametrize(
    ("sections", "says"),
    [
        ("design: {outcome: {column: x, type: continuous}}\nmodel: {select: welch}", "does not serve a continuous"),
        ("design: {outcome: {column: x, type: continuous}}\nmodel: {threshold: 0.3}", "only a binary outcome"),
        ("model: {learner: lasso}\nvalidation: {metric: mse}", "does not serve a binary"),
        ("model: {learner: lasso}\nvalidation: {fold_column: group, folds: 5}", "has 2 different values"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(study, sections, says):
    sheet, matrix = two_groups()
    with pytest.raises(PlanError, match=says):
        study.files(sheet.assign(x=np.arange(40)), matrix).record(sections)


def test_a_tests_subset_is_not_averaged_with_the_samples_that_it_leaves_out(study):
    sheet, matrix = replicated()
    study.files(sheet.assign(tissue=["liver", "kidney"] * 48), matrix)
    plan = "design: {subject: patient}\ntest: {method: welch, include: {tissue: liver}}\n"
    table = study.record(plan + "preprocess: [average-replicates]").tables["tests"]
    liver = matrix.iloc[:, ::2].T.groupby(sheet["group"][::2].to_numpy()).mean()
    assert_allclose(table["effect"], liver.loc["case"] - liver.loc["control"])
    with pytest.raises(PlanError, match="add `tissue` to `by`"):
        study.record(plan + "preprocess: [{method: average-replicates, by: patient}]")


def test_one_fold_with_both_classes_does_not_stand_for_all(study):
    sheet, matrix = two_groups(shift=0.7)
    study.files(sheet.assign(patient=np.maximum(np.arange(40), 1)), matrix)
    record = study.record(f"design: {{subject: patient}}\n{RIDGE}validation: {{fold_column: patient}}")
    risks = [each.to_numpy() for _, each in record.tables["predictions"].groupby("observed")["predicted"]]
    assert record.results.validation.pooled_auc
    assert record.results.validation.metrics["auc"].estimate == pytest.approx((risks[0][:, None] > risks[1]).mean())


def test_too_few_units_are_refused_whatever_is_waived(study):
    sheet, matrix = two_groups()
    study.files(sheet.assign(cage=sheet["group"]), matrix)
    plan = f"design: {{cluster: cage}}\n{RIDGE}validation: {{group_by: none}}\n" + waive("subject-split-across-folds")
    with pytest.raises(PlanError, match="too few independent units of one class"):
        study.record(plan)


def test_a_sample_without_values_is_not_scored(study):
    sheet, matrix = two_groups()
    with pytest.raises(DataError, match="`s003` has no value"):
        study.files(sheet, matrix.assign(s003=np.nan)).record(RIDGE)
