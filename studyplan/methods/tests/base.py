"""What every per-feature test takes and gives."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, WithJsonSchema

from studyplan.methods.method import Method
from studyplan.methods.options import GROUPED, Conditions, Label, Labels, option, refuse
from studyplan.numerics.arrays import Floats

STATUSES = {
    "ok": "tested",
    "too-few-values": "too few values to estimate a variance",
    "constant": "no variation to judge the effect by",
    "not-estimable": "the samples with values cannot separate this contrast from the other terms",
}


@dataclass(frozen=True)
class Comparison:
    """Rows are samples. `terms` has one 0/1 column for each level of the outcome, or the outcome itself."""

    terms: Floats
    nuisance: Floats
    """The intercept and whatever is adjusted for."""
    contrasts: Floats
    """Contrasts by terms."""


@dataclass(frozen=True)
class Estimates:
    """Arrays of contrasts by features. `status` counts through `STATUSES`; `notes` are (what, why) for the log."""

    n: Floats
    effect: Floats
    se: Floats
    low: Floats
    high: Floats
    statistic: Floats
    p_value: Floats
    status: NDArray[np.int8]
    notes: tuple[tuple[str, str], ...] = ()


def t_estimates(n: Floats, effect: Floats, se: Floats, df: Floats, *notes: tuple[str, str]) -> Estimates:
    from studyplan.numerics.ttests import critical, ratio, two_sided_p

    n, effect, se, df = np.broadcast_arrays(n, effect, se, df)
    faults = {"not-estimable": np.isnan(effect), "too-few-values": np.isnan(se), "constant": se == 0}
    status = np.select(list(faults.values()), [list(STATUSES).index(name) for name in faults]).astype(np.int8)
    se = np.where(status == 0, se, np.nan)
    statistic, margin = ratio(effect, se), critical(df) * se
    return Estimates(
        n, effect, se, effect - margin, effect + margin, statistic, two_sided_p(statistic, df), status, notes
    )


def _pairs(given: Any) -> Any:
    if given == "all":
        return given
    if not (isinstance(given, list | tuple) and given):
        raise refuse("contrasts are pairs of levels", "write `[[level, against]]` or `all`")
    for position, pair in enumerate(given):
        if not (isinstance(pair, list | tuple) and len(pair) == 2 and all(isinstance(each, str) for each in pair)):
            raise refuse("a contrast is a pair of levels", "write `contrasts: [[level, against]]`", position)
        if pair[0] == pair[1] or {*pair} in [{*earlier} for earlier in given[:position]]:
            raise refuse("this contrast repeats a level or another contrast", "remove it", position)
    return given


_PAIR = {"type": "array", "items": {"type": ["string", "number", "boolean"]}, "minItems": 2, "maxItems": 2}
Contrasts = Annotated[
    tuple[tuple[Label, Label], ...] | Literal["all"],
    BeforeValidator(_pairs),
    WithJsonSchema({"anyOf": [{"const": "all"}, {"type": "array", "items": _PAIR, "minItems": 1}]}),
]


class FeatureTest(Method):
    outcomes = GROUPED | {"continuous"}
    scales = frozenset({"intensity", "log", "proportion", "numeric"})
    adjusts: ClassVar[bool] = True
    """It takes covariates, batches and units as fixed effects."""

    name: Label = option("main", "Tells the tests of one plan apart.")
    contrasts: Contrasts | None = option(
        None, "Pairs `[level, against]`, or `all`; by default each level against the reference."
    )
    adjust_for: Labels | None = option(None, "Replaces `design.covariates` for this test; batches and units stay.")
    include: Conditions | None = option(None, "Tests only the samples with these values, as in `data.include`.")

    @abstractmethod
    def estimate(self, values: Floats, comparison: Comparison) -> Estimates:
        """`values` is samples by features, and may have gaps."""
