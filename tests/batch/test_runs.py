"""Corrections within whole runs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import two_groups

from studyplan.errors import DataError, PlanError
from studyplan.record.exhibits import CaptionedTable

BATCHES = {"batches": {"columns": ["day"]}}
MODEL = {"model": {"learner": {"method": "ridge", "lambda": 1}}, "validation": {"folds": 4, "repeats": 1}}


def with_days(days, **options):
    sheet, matrix = two_groups(len(days), **options)
    effects = np.random.default_rng(1).normal(0, 2, (len(matrix), max(days) + 1))
    return sheet.assign(day=days, order=np.arange(len(days))), matrix + effects[:, days]


def shares_in(record, method):
    (section,) = [each for each in record.sections if each.title == f"Before and after {method}"]
    (table,) = [each.table for each in section.items if isinstance(each, CaptionedTable)]
    return table.rows


def log(record):
    return " ".join(each.what for each in record.decisions)


@pytest.mark.parametrize("method", ["center", "combat"])
def test_protecting_the_outcome_before_the_split_leaks_only_as_written(study, method):
    rows = np.arange(64)
    study.files(*with_days(np.where(rows < 56, rows % 2, 1 - rows % 2), features=500, shifted=0))
    step = {"method": method, "protect_outcome": True, "fit_on": "all"}
    waive = [{"rule": "correction-uses-outcome", "reason": "As submitted"}]
    validation = study.record({**BATCHES, **MODEL, "preprocess": [step], "waive": waive}).results.validation
    assert validation.as_written["auc"].estimate > 0.99
    assert validation.metrics["auc"].estimate < validation.as_written["auc"].estimate - 0.05


def test_a_batch_that_a_fold_never_saw_is_logged(study):
    sheet, matrix = with_days(np.arange(40) // 10)
    plan = {**BATCHES, **MODEL, "preprocess": ["combat"], "validation": {"fold_column": "day"}}
    assert "4 of 4 folds, `combat` left the samples of some batch uncorrected" in log(
        study.files(sheet, matrix).record(plan)
    )
    assert "uncorrected" not in log(study.record({**plan, **MODEL}))


def test_a_test_that_adjusts_is_unmoved_by_centring(study):
    study.files(*with_days(np.arange(40) // 7))
    plain = study.record({**BATCHES, "test": "linear"})
    centred = study.record({**BATCHES, "test": "linear", "preprocess": ["center"]})
    assert_allclose(centred.tables["tests"]["p_value"], plain.tables["tests"]["p_value"])


def test_the_report_shows_the_batch_effect_going(study):
    study.files(*with_days(np.arange(40) // 10))
    record = study.record({"batches": {"columns": ["day"], "run_order": "order"}, "preprocess": ["combat"]})
    name, before, after = shares_in(record, "combat")[0]
    assert name == "day"
    assert float(before[:-1]) > 50 > 1 > float(after[:-1])
    assert len(record.chart_data["correction-1-components-points"]) == 4 * 40
    assert len(record.chart_data["correction-1-run-points"]) == 2 * 40


def test_batches_that_do_not_differ_explain_nothing_beyond_chance(study):
    sheet, matrix = two_groups(24, features=400, shifted=0)
    rows = np.arange(24)
    study.files(sheet.assign(day=rows // 8, donor=rows // 4 * 2 + rows % 2), matrix)
    for steps in (["center"], ["average-replicates", "center"]):
        record = study.record({**BATCHES, "design": {"subject": "donor"}, "preprocess": steps})
        assert float(shares_in(record, "center")[0][1][:-1]) < 2.5


def test_replicates_from_several_batches_are_corrected_before_they_are_averaged(study):
    sheet, matrix = with_days(np.arange(40) // 10)
    study.files(sheet.assign(donor=np.arange(40) % 20), matrix)
    plan = {**BATCHES, "design": {"subject": "donor"}, "test": "limma"}
    with pytest.raises(PlanError, match="move this step above"):
        study.check({**plan, "preprocess": ["average-replicates", "combat"]})
    record = study.record({**plan, "preprocess": ["sva", "combat", "average-replicates"]})
    assert record.tables["tests"]["p_value"].notna().all()


def test_a_value_that_a_correction_made_is_not_blamed_on_the_file(study):
    sheet, matrix = with_days(np.arange(40) // 10)
    plan = {**BATCHES, "data": {"matrix": {"file": "matrix.csv", "scale": "intensity"}}}
    with pytest.raises(DataError, match="put this step before the correction"):
        study.files(sheet, 2**matrix).record({**plan, "preprocess": ["center", "log2"]})
