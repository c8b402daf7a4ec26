"""The group lasso, against the conditions for its optimum."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from model_support import loops_of
from numpy.testing import assert_allclose
from penalised_support import (
    CLASSES,
    FACTORS,
    MATRIX,
    fit,
    gradient_and_slopes,
    learner,
    predictions,
    training_for,
)
from support import two_groups

from studyplan import PlanError


def in_groups(training, codes, features):
    return replace(training, feature_groups={"pathway": np.array([codes, features])})


@pytest.mark.parametrize("kind", CLASSES)
def test_the_group_lasso_meets_the_conditions_for_an_optimum(kind):
    """Two features are free, and the last ten have no group."""
    codes = np.sqrt(np.arange(80)).astype(int)
    training = in_groups(training_for(kind, weighted=True), codes, np.arange(80))
    groups = [np.flatnonzero((codes == code) & (FACTORS[:80] > 0)) for code in range(1, 9)] + [
        [j] for j in range(80, 90)
    ]
    method = learner("group-lasso", by="pathway")
    grid = method.path(training)
    whole, single = fit(method, training), fit(method, training, grid[25:26])
    assert np.count_nonzero(gradient_and_slopes(whole, training, 0)[1].any(axis=1)) == 2
    assert np.count_nonzero(gradient_and_slopes(whole, training, 1)[1].any(axis=1)) > 2
    for predictor, at, penalty, tolerance in [(whole, 49, grid[49], 3e-3), (single, 0, grid[25], 3e-6)]:
        gradient, slopes = gradient_and_slopes(predictor, training, at)
        assert np.abs(gradient[:2]).max() < tolerance
        for own in groups:
            bound = penalty * np.sqrt(len(own)) * FACTORS[own].mean() / FACTORS.mean()
            if length := np.linalg.norm(slopes[own]):
                assert_allclose(gradient[own], bound * slopes[own] / length, atol=tolerance)
            else:
                assert np.linalg.norm(gradient[own]) < bound + tolerance


def test_a_feature_in_two_groups_is_like_two_copies_in_one_each():
    method, codes = learner("group-lasso", by="pathway", **{"lambda": 0.02}), [0, 0, 0, 1, 1, 1]
    copied = MATRIX.copy()
    copied[:, 5] = copied[:, 2]
    shared = in_groups(training_for("binary", 5), codes, [0, 1, 2, 2, 3, 4])
    apart = in_groups(training_for("binary", 6, matrix=copied), codes, [0, 1, 2, 5, 3, 4])
    assert_allclose(*(predictions(fit(method, each), each) for each in (shared, apart)), atol=1e-5)


def grouped_plan(study, by):
    sheet, matrix = two_groups(features=12, shifted=1, shift=3)
    cells = ["a", "a;b", "a /// c", "b", "b", "c", "c", "d", "d", "", "NA", "NA"]
    pd.DataFrame({"pathway": cells}, matrix.index).to_csv(study.files(sheet, matrix).folder / "features.csv")
    return {
        "data": {"matrix": {"file": "matrix.csv", "scale": "log", "annotation": "features.csv"}},
        "model": {"learner": {"method": "group-lasso", "by": by, "lambda": 0.2}},
        "validation": {"folds": 3, "repeats": 1},
    }


def test_a_plan_keeps_the_whole_group_of_a_marker(study):
    model = loops_of(study, grouped_plan(study, "pathway")).final.model
    assert model.columns.tolist() == [0, 1, 2]


def test_a_column_that_the_annotation_lacks_is_an_error(study):
    with pytest.raises(PlanError, match="no column `pathways`"):
        study.record(grouped_plan(study, "pathways"))
