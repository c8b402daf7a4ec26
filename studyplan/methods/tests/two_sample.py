"""t-tests of two groups. Each contrast uses the samples of its own two groups only."""

from typing import ClassVar, Literal

from studyplan.methods.literature import WELCH
from studyplan.methods.options import GROUPED
from studyplan.methods.tests.base import Comparison, Estimates, FeatureTest, t_estimates
from studyplan.numerics.arrays import Floats
from studyplan.numerics.moments import moments


class TwoSampleTest(FeatureTest):
    outcomes = GROUPED
    adjusts = False
    pooled: ClassVar[bool]

    def estimate(self, values: Floats, comparison: Comparison) -> Estimates:
        from studyplan.numerics.ttests import two_sample

        groups = moments(values, comparison.terms.T)
        level, against = groups[comparison.contrasts.argmax(axis=1)], groups[comparison.contrasts.argmin(axis=1)]
        return t_estimates(level.count + against.count, *two_sample(level, against, pooled=self.pooled))


class Welch(TwoSampleTest):
    """Compares two groups without assuming equal variances. It cannot adjust for anything."""

    citations = (WELCH,)
    pooled = False

    method: Literal["welch"]

    def sentence(self) -> str:
        return "Each feature was tested with Welch's two-sided t-test."


class Student(TwoSampleTest):
    """Compares two groups that share one variance. It cannot adjust for anything."""

    pooled = True

    method: Literal["student"]

    def sentence(self) -> str:
        return "Each feature was tested with Student's two-sided t-test, with a pooled variance."
