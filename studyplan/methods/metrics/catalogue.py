"""Every metric: what it is called, which outcomes it serves, and what its interval needs to know."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, WithJsonSchema

from studyplan.methods.metrics import measures
from studyplan.methods.metrics.measures import Scored
from studyplan.methods.options import OutcomeType, refuse
from studyplan.numerics.arrays import Floats, Ints, Mask
from studyplan.wording import offer


@dataclass(frozen=True)
class Metric:
    title: str
    outcome: OutcomeType
    measure: Callable[[Scored, Floats], Floats]
    range: Literal["share", "loss", "one-minus-loss", "free"]
    tuning_sign: Literal[-1, 0, 1] = 0
    """1 if more is better, -1 if less is, and 0 if tuning could win it with a useless model."""
    trials: Callable[[Scored, Ints], float] | None = None
    """For a share: the most independent trials that the units can be worth."""


def _balanced_trials(scored: Scored, units: Ints) -> float:
    cases, controls = len(np.unique(units[scored.cases])), len(np.unique(units[~scored.cases]))
    return 4 * cases * controls / (cases + controls)


def _ranked_trials(scored: Scored, units: Ints) -> float:
    rows = np.logical_or.reduce(measures.rankable_folds(scored.observed, scored.folds) or [np.ones_like(scored.cases)])
    return _balanced_trials(scored.of(rows), units[rows])


def _share_correct(title: str, among: Callable[[Scored], Mask], tuning_sign: Literal[0, 1] = 0) -> Metric:
    return Metric(
        title,
        "binary",
        lambda scored, weights: measures.average(scored.correct, weights * among(scored)),
        "share",
        tuning_sign,
        lambda scored, units: len(np.unique(units[among(scored)])),
    )


METRICS = {
    "auc": Metric("AUC", "binary", measures.auc, "share", 1, _ranked_trials),
    "brier": Metric("Brier score", "binary", measures.squared_error, "loss", -1),
    "log_loss": Metric("Log loss", "binary", measures.log_loss, "loss", -1),
    "accuracy": _share_correct("Accuracy", lambda scored: np.ones_like(scored.cases), 1),
    "balanced_accuracy": Metric(
        "Balanced accuracy", "binary", measures.balanced_accuracy, "share", 1, _balanced_trials
    ),
    "sensitivity": _share_correct("Sensitivity", lambda scored: scored.cases),
    "specificity": _share_correct("Specificity", lambda scored: ~scored.cases),
    "ppv": _share_correct("Positive predictive value", lambda scored: scored.called),
    "npv": _share_correct("Negative predictive value", lambda scored: ~scored.called),
    "calibration_slope": Metric("Calibration slope", "binary", measures.calibration_slope, "free"),
    "calibration_intercept": Metric("Calibration intercept", "binary", measures.calibration_intercept, "free"),
    "r2": Metric("R²", "continuous", measures.r2, "one-minus-loss", 1),
    "mse": Metric("Mean squared error", "continuous", measures.squared_error, "loss", -1),
    "mae": Metric("Mean absolute error", "continuous", measures.absolute_error, "loss", -1),
}


def _one_of(names: list[str], purpose: str) -> tuple[AfterValidator, WithJsonSchema]:
    def known(name: str) -> str:
        if name not in names:
            raise refuse(f"there is no metric `{name}`{purpose}", offer(name, names))
        return name

    return AfterValidator(known), WithJsonSchema({"enum": [*names]})


MetricName = Annotated[str, *_one_of(list(METRICS), "")]
TuningMetricName = Annotated[
    str, *_one_of([name for name, metric in METRICS.items() if metric.tuning_sign], " to tune by")
]
