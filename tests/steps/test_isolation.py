"""Chains of steps through the whole engine, with controls, replicates and shared work."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import two_groups

ROWS = np.arange(40)
PLAN = {
    "design": {"subject": "donor"},
    "batches": {"columns": ["day"], "run_order": "order"},
    "model": {"learner": {"method": "ridge", "lambda": 1}},
    "validation": {"fold_column": "fold"},
}
CHAINS = [
    ("log", ["qc-drift", "quantile", "impute-knn", "average-replicates", {"method": "variance", "top": 30}, "median"]),
    ("log", ["standardize", {"method": "combat", "protect_outcome": True}, "average-replicates", "sva"]),
    ("counts", ["tmm", "average-replicates", {"method": "mean", "top": 30}, "log-cpm", "center"]),
]


@pytest.mark.parametrize(("scale", "steps"), CHAINS, ids=["drift", "protected", "counts"])
def test_a_prediction_ignores_its_fold_mates_the_order_of_samples_and_the_workers(study, scale, steps):
    sheet, matrix = two_groups(features=40)
    sheet = sheet.assign(donor=ROWS // 4 * 2 + ROWS % 2, day=ROWS // 4 % 2, fold=ROWS // 8, order=ROWS * 7 % 40)
    sheet["kind"] = np.where(ROWS < 32, "sample", "pool")
    rng = np.random.default_rng(1)
    matrix = (2**matrix).round() if scale == "counts" else matrix.mask(rng.random(matrix.shape) < 0.03)
    data = {"matrix": {"file": "matrix.csv", "scale": scale}, "controls": {"column": "kind", "qc": "pool"}}

    def first_donor(sheet, matrix, jobs):
        record = study.files(sheet, matrix).record({**PLAN, "data": data, "preprocess": steps}, jobs)
        return record.tables["predictions"].query("sample in ('s000', 's002')")["predicted"].item()

    expected = first_donor(sheet, matrix, 1)
    mates = [1, 3, 4, 5, 6, 7]
    sheet.loc[mates, "group"] = sheet.loc[mates, "group"].map({"case": "control", "control": "case"})
    matrix.iloc[:, mates] = 2 * matrix.iloc[::-1, mates].to_numpy()
    assert_allclose(first_donor(sheet[::-1], matrix, 2), expected, atol=1e-6)
