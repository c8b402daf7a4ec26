"""Near misses of the rules on values and their preparation."""

import numpy as np
import pytest
from support import two_groups


def on_scale(scale, **sections):
    return {"data": {"matrix": {"file": "matrix.csv", "scale": scale}}, **sections}


@pytest.mark.parametrize(
    ("scale", "change", "fires"),
    [
        ("intensity", lambda logs: (2**logs).where(logs > 6.5, 0), True),
        ("log", lambda logs: logs.where(logs > 6.5, 0), True),
        ("intensity", lambda logs: 2**logs, False),
        ("counts", lambda logs: (2**logs).where(logs > 6.5, 0), False),
        ("intensity", lambda logs: (2 ** (logs - 7)).round(), False),
        ("log", lambda logs: np.log2((2 ** (logs - 7)).round() + 1), False),
    ],
)
def test_zeros_as_missing(study, scale, change, fires):
    sheet, logs = two_groups()
    assert ("zeros-as-missing" in study.files(sheet, change(logs)).fired(on_scale(scale))) == fires


@pytest.mark.parametrize(
    ("scale", "change", "steps", "fires"),
    [
        ("intensity", lambda logs: logs, ["log2"], True),
        ("counts", lambda logs: logs, ["tmm", "log-cpm"], True),
        ("intensity", lambda logs: 2**logs, ["median", "log2"], False),
        ("intensity", lambda logs: 2 ** (logs - 8), ["log2"], False),
        ("counts", lambda logs: 2**logs, ["low-counts", "median-of-ratios", "vst"], False),
        ("counts", lambda logs: logs.round(), ["tmm", "log-cpm"], False),
        ("counts", lambda logs: 2**logs, ["tmm"], True),
        ("counts", lambda logs: 2**logs, ["log-cpm", "tmm"], True),
        ("counts", lambda logs: 2**logs, ["total", "log-cpm"], True),
        ("counts", lambda logs: 2**logs, ["standardize", "log-cpm"], True),
        ("counts", lambda logs: 2**logs, ["log-cpm", "standardize"], False),
        ("proportion", lambda logs: logs / 20, ["logit", "quantile"], False),
    ],
)
def test_scale_mismatch(study, scale, change, steps, fires):
    sheet, logs = two_groups(samples=8, features=600)
    fired = study.files(sheet, change(logs)).fired(on_scale(scale, preprocess=steps, test="welch"))
    assert ("scale-mismatch" in fired) == fires


@pytest.mark.parametrize(
    ("sections", "fires"),
    [
        ("model: {learner: ridge}", True),
        ("preprocess: [impute-knn, missing]", True),
        ("preprocess: [missing, impute-knn]", False),
        ("test: limma", False),
    ],
)
def test_heavy_imputation_counts_what_would_be_filled(study, sections, fires):
    sheet, matrix = two_groups()
    matrix.iloc[:30, :24] = np.nan
    assert ("heavy-imputation" in study.files(sheet, matrix).fired(sections)) == fires


@pytest.mark.parametrize(("at", "severity"), [("median", "warning"), (2.5, "warning"), ("best", "error")])
def test_only_a_best_cutpoint_is_an_error(study, at, severity):
    assert study.fired({"preprocess": [{"method": "dichotomize", "at": at}]})["dichotomised"] == severity


@pytest.mark.parametrize(("kind", "fires"), [("iqr", True), ("mean", False)])
def test_only_a_filter_on_spread_harms_moderation(study, kind, fires):
    assert ("variance-filter-before-moderation" in study.fired(f"filters: [{kind}]\ntest: limma")) == fires
