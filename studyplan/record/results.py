"""The keys of `results.json`."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from studyplan.methods.metrics.intervals import Interval
from studyplan.rules.finding import Finding


class Summary(BaseModel):
    model_config = ConfigDict(frozen=True)


class ContrastSummary(Summary):
    contrast: str
    levels: list[str]
    """The level and what it is set against; empty for a continuous outcome."""
    adjusted_for: list[str]
    samples: int
    features_tested: int
    higher: int
    """Significant features with a positive effect."""
    lower: int
    untested: dict[str, int]
    """Features by status."""


class TestingSummary(Summary):
    method: str
    samples: int
    features_tested: int
    significant: int
    contrasts: list[ContrastSummary]


class ValidationSummary(Summary):
    metric: str
    """The primary one."""
    samples: int
    units: int
    metrics: dict[str, Interval] | None = None
    """Always from complete validation; absent where a finding cannot be mended."""
    as_written: dict[str, Interval] | None = None
    """Present only when the plan leaks."""
    apparent: dict[str, Interval]
    pooled_auc: bool
    """Too few folds hold both classes for the AUC to be averaged over them."""
    mended: list[str]
    """What `metrics` does differently from the plan."""
    unmendable: list[str]
    final_setting: dict[str, str | float]
    final_features: int


class Results(Summary):
    samples: int
    subjects: int
    features: int
    findings: list[Finding]
    tests: dict[str, TestingSummary]
    validation: ValidationSummary | None = None

    def as_json(self) -> dict[str, Any]:
        """A section that does not exist is left out; a figure that does not exist is null."""
        values = self.model_dump(mode="json")
        for section in (values["validation"] or {}, values):
            for key in [key for key, value in section.items() if value is None]:
                del section[key]
        return values
