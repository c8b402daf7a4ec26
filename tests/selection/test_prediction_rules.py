"""The rules on prediction beyond their examples: other outcomes and schemes, and where they stay quiet."""

import numpy as np
import pytest
from support import two_groups

RIDGE = "model: {learner: ridge}\n"
OWN_LIST = "model: {select: {method: list, file: list.txt, source: this-study}}\n"
EXTERNAL = "external: {samples: other.csv, matrix: {file: other_matrix.csv, scale: log}}"


def planned(controls=40, cases=40, more=""):
    return f"design: {{{more}planned: {{subjects: {{control: {controls}, case: {cases}}}, features: 500}}}}\n"


def survival(events):
    return f"design: {{outcome: {{type: survival, time: t, event: e}}, planned: {{events: {events}, features: 8}}}}\n"


CASES = [
    ("selection-outside-cv", "error", OWN_LIST),
    ("selection-outside-cv", "error", "model: {select: {method: list, file: list.txt}}"),
    ("selection-outside-cv", "error", OWN_LIST + f"validation: {{{EXTERNAL}}}"),
    ("selection-outside-cv", "error", OWN_LIST + "validation: {scheme: none}"),
    ("selection-outside-cv", None, OWN_LIST + f"validation: {{scheme: none, {EXTERNAL}}}"),
    ("selection-outside-cv", None, OWN_LIST.replace("this-study", "independent, fit_on: all")),
    ("selection-outside-cv", None, "model: {reduce: {method: pca, fit_on: all}}"),
    ("preprocessing-outside-cv", "note", "model: {reduce: {method: pca, fit_on: all}}"),
    ("preprocessing-outside-cv", "warning", RIDGE + "data: {matrix: {already: batch-corrected}}"),
    ("no-validation", None, RIDGE + f"validation: {{scheme: none, {EXTERNAL}}}"),
    ("balancing-outside-cv", None, "model: {balance: {method: downsample, fit_on: all}}"),
    ("tuning-not-nested", "error", "model: {learner: regression, threshold: youden, tuning: {fit_on: all}}"),
    ("folds-infeasible", "error", survival(6) + RIDGE + "validation: {folds: 10}"),
    ("folds-infeasible", "error", planned(30, 2) + RIDGE + "validation: {scheme: loo}"),
    ("folds-infeasible", None, planned(30, 10) + RIDGE + "validation: {scheme: bootstrap}"),
    ("holdout-too-small", "warning", survival(60) + RIDGE + "validation: {scheme: holdout}"),
    ("holdout-too-small", None, planned(300, 300) + RIDGE + "validation: {scheme: holdout}"),
    ("too-few-events", "error", planned() + "model: {learner: [ridge, regression]}"),
    ("too-few-events", "error", planned() + "model: {select: welch, learner: regression}"),
    ("too-few-events", "warning", survival(30) + "model: {learner: regression}"),
    ("too-few-events", None, survival(80) + "model: {learner: regression}"),
    ("too-few-events", None, planned() + "model: {reduce: pls, learner: regression}"),
    ("too-few-events", None, planned(10, 5) + RIDGE),
    ("metric-misleading", "warning", planned() + RIDGE + "validation: {scheme: loo}"),
    ("metric-misleading", None, planned() + RIDGE + "validation: {scheme: loo, metric: brier}"),
    ("metric-misleading", "warning", planned(80, 20) + "model: {tuning: {metric: accuracy}}"),
    ("metric-misleading", None, planned(60, 40) + RIDGE + "validation: {metric: accuracy}"),
    ("metric-misleading", "warning", planned(80, 20) + "model: {balance: smote}\nvalidation: {metric: brier}"),
    ("metric-misleading", None, planned(80, 20) + "model: {balance: smote}"),
    ("sampling-ignored", None, planned(more="type: case-control, ") + RIDGE),
    ("sampling-ignored", None, planned(more="type: cohort, ") + RIDGE + "validation: {metric: brier}"),
    ("no-clinical-baseline", None, "design: {covariates: [age]}\nmodel: {clinical: []}"),
]


@pytest.mark.parametrize(("rule", "severity", "sections"), CASES)
def test_from_the_plan_alone(study, rule, severity, sections):
    review = study.check(sections)
    assert {each.rule: each.severity for each in review.findings}.get(rule) == severity
    assert rule not in [each.rule for each in review.not_checked]


def test_a_list_counts_its_features_as_variables(study):
    (study.folder / "list.txt").write_text("\n".join("abcdefgh"), encoding="utf-8")
    model = "model: {select: {method: list, file: list.txt, source: independent}, learner: regression}"
    assert study.fired(planned() + model)["too-few-events"] == "warning"
    assert "too-few-events" not in study.fired(planned(80, 80) + model)


def test_a_subject_is_split_only_if_it_is_on_both_sides(study):
    sheet, _ = two_groups()
    sheet["patient"], sheet["part"] = np.arange(40) // 2, ["a", "b"] * 15 + ["test"] * 10
    plan = RIDGE + "design: {subject: patient}\nvalidation: {scheme: holdout, fold_column: part, held_out: %s}"
    assert "subject-split-across-folds" not in study.files(sheet).fired(plan % "test")
    assert "subject-split-across-folds" in study.fired(plan % "a")


def test_random_batches_rarely_predict_the_outcome_and_whole_ones_held_out_never(study):
    sheet, _ = two_groups()
    plan, rng, alarms = RIDGE + "batches: {columns: [plate]}\n", np.random.default_rng(0), 0
    for at in range(20):
        sheet["plate"] = rng.permutation(40) % (2 + at % 7)
        alarms += "batch-predicts-outcome" in study.files(sheet).fired(plan)
    assert alarms <= 1
    sheet["plate"] = (np.arange(40) + (np.arange(40) < 4)) % 8
    assert "batch-predicts-outcome" in study.files(sheet).fired(plan)
    assert "batch-predicts-outcome" not in study.fired(plan + "validation: {group_by: plate, folds: 4}")
