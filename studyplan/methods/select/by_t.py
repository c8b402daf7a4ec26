"""Selection by the p-value of a t-test of each feature."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import model_validator

from studyplan.methods.fitted import FittedStep, KeptFeatures
from studyplan.methods.options import Count, Probability, Some, one_of_two, option
from studyplan.methods.select.base import Selector
from studyplan.methods.training import TrainingSet, moments_of
from studyplan.numerics.arrays import Floats
from studyplan.numerics.linear import fit_features
from studyplan.wording import listed


class ByT(Selector):
    grids = ("top", "p_below")
    test: ClassVar[str]

    top: Some[Count] | None = option(
        None,
        "How many features to keep; `[10, 30, 100]` unless `p_below` is given.",
        "With neither `top` nor `p_below`, the inner loop chooses among a small, a middling and a large panel.",
    )
    p_below: Some[Probability] | None = option(None, "Keeps the features with an unadjusted p-value below this.")

    @model_validator(mode="before")
    @classmethod
    def _one_size(cls, given: Any) -> Any:
        return one_of_two(given, "top", "p_below", [10, 30, 100])

    @abstractmethod
    def estimates(self, trainings: Sequence[TrainingSet]) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Each training set's effects, standard errors and degrees of freedom."""

    def sentence(self) -> str:
        if self.top:
            return f"The {listed(self.top, 99, 'or')} features with the smallest p-values in {self.test} were selected."
        return f"Features with a p-value below {listed(self.p_below or (), 99, 'or')} in {self.test} were selected."

    def fit_variants(self, trainings: Sequence[TrainingSet]) -> list[list[FittedStep]]:
        from studyplan.numerics.ttests import most_significant

        fits: list[list[FittedStep]] = []
        for training, (effect, se, df) in zip(trainings, self.estimates(trainings), strict=True):
            # A feature that separates the groups without any spread ranks first, not last.
            with np.errstate(divide="ignore", invalid="ignore"):
                statistic = np.where(training.features, effect / se, np.nan)
            df = np.where(se == 0, 1.0, df)
            if self.top:
                ranked = most_significant(statistic, df, max(self.top), None)
                chosen = [ranked[:top] for top in sorted(self.top)]
            else:
                chosen = [most_significant(statistic, df, None, bar) for bar in sorted(self.p_below or ())]
            fits.append([KeptFeatures.at(positions, len(statistic)) for positions in chosen])
        return fits


class ByTwoSampleT(ByT):
    outcomes = frozenset({"binary"})
    pooled: ClassVar[bool]

    def estimates(self, trainings: Sequence[TrainingSet]) -> Iterator[tuple[Floats, Floats, Floats]]:
        from studyplan.numerics.ttests import two_sample

        return (two_sample(each[1], each[0], pooled=self.pooled) for each in moments_of(trainings, by_class=True))


class ByWelch(ByTwoSampleT):
    """Selects the features with the smallest p-values in Welch's t-test."""

    test = "Welch's t-test"
    pooled = False

    method: Literal["welch"]


class ByStudent(ByTwoSampleT):
    """Selects the features with the smallest p-values in Student's t-test."""

    test = "Student's t-test"
    pooled = True

    method: Literal["student"]


class BySlope(ByT):
    """Selects the features with the smallest p-values in a regression on the outcome alone."""

    outcomes = frozenset({"binary", "continuous"})
    test = "a t-test of their slope on the outcome"

    method: Literal["linear"]

    def estimates(self, trainings: Sequence[TrainingSet]) -> Iterator[tuple[Floats, Floats, Floats]]:
        for training in trainings:
            rows = np.repeat(np.arange(len(training.weights)), training.weights.astype(np.intp))
            outcome = training.outcome.values[rows, None]
            fit = fit_features(
                training.matrix[rows], outcome - outcome.mean(), np.ones((len(rows), 1)), np.ones((1, 1))
            )
            yield fit.effect[0], np.sqrt(fit.unscaled[0] * fit.variance), fit.df
