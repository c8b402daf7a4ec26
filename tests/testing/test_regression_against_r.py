"""Logistic, Cox and mixed models and interactions, against the values of reference/regression.R."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import REFERENCE

FOLDER = REFERENCE / "regression"
EXPECTED = pd.read_csv(FOLDER / "expected.csv")
SURVIVAL, ARM = {"time": "time", "event": "event"}, {"column": "arm", "reference": "control"}
BY_STRAIN = "case vs control by KO vs WT"
CASES = {
    "logistic": ({}, {"method": "logistic"}, ["plate"], "case vs control"),
    "logistic-interaction": ({}, {"method": "logistic", "interaction": "strain"}, [], BY_STRAIN),
    "logistic-clusters": ({"outcome": ARM, "subject": "patient"}, {"method": "logistic"}, [], "case vs control"),
    "conditional": ({"matched_set": "set"}, {"method": "logistic"}, [], "case vs control"),
    "cox": ({"outcome": SURVIVAL}, {"method": "cox"}, ["plate"], "survival"),
    "cox-strata": ({"outcome": SURVIVAL, "matched_set": "set"}, {"method": "cox"}, [], "survival"),
    "cox-interaction": ({"outcome": SURVIVAL}, {"method": "cox", "interaction": "strain"}, [], "survival by KO vs WT"),
    "linear-interaction": ({}, {"method": "linear", "interaction": "strain"}, [], BY_STRAIN),
    "mixed": ({"outcome": ARM, "subject": "patient"}, {"method": "mixed"}, ["plate"], "case vs control"),
}


@pytest.mark.parametrize("case", CASES)
def test_effects_errors_and_p_values_agree(study, case):
    design, test, batches, contrast = CASES[case]
    study.files((FOLDER / "samples.csv").read_text(), (FOLDER / "matrix.csv").read_text())
    plan = {"design": {"covariates": ["age"], **design}, "batches": {"columns": batches}, "test": test}
    found = study.record(plan).tables["tests"].set_index("contrast").loc[contrast].reset_index()
    expected = EXPECTED.query("case == @case").reset_index()
    assert_allclose(found[["effect", "se"]], expected[["effect", "se"]], rtol=1e-5, atol=1e-7)
    # Where the units' variance is estimated as zero, lmerTest takes the samples' degrees of freedom and we do not.
    regular = expected["singular"] == 0
    assert_allclose(found["p_value"][regular], expected["p_value"][regular], rtol=1e-5)
    assert (found["p_value"][~regular] > expected["p_value"][~regular]).all()
