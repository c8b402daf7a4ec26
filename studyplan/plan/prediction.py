"""The `model` section."""

from typing import Annotated, Literal

from studyplan.methods.learners.base import Learner
from studyplan.methods.method import FitOn
from studyplan.methods.metrics.catalogue import TuningMetricName
from studyplan.methods.options import Options, Probability, Some, option
from studyplan.methods.registry import AnyOf
from studyplan.methods.schemes.kfold import Folds
from studyplan.methods.select.base import Selector


class Tuning(Options):
    """How the inner loop chooses among settings and learners."""

    folds: Folds | None = option(None, "By default 10, or as many as the smaller class of a training set has units.")
    metric: TuningMetricName | None = option(None, "By default `log_loss`, or `mse` for a continuous outcome.")
    rule: Literal["best", "one-se"] = option(
        "best",
        "`one-se` takes the simplest setting within one standard error of the best: the earliest learner, then the "
        "fewest features, then the largest penalty.",
        "The setting with the best inner score is taken; of equals, the simplest.",
    )
    fit_on: FitOn = option(
        "training",
        "`all` describes an analysis that chose its settings on the folds that it reports.",
        "Choosing on the reported folds makes validation optimistic.",
    )


class Model(Options):
    """A model that predicts the outcome from the features."""

    select: Annotated[Selector, AnyOf("select")] | None = option(None, "Chooses features by the outcome.")
    learner: Some[Annotated[Learner, AnyOf("learners")]] = option(
        "elastic-net",
        "One learner, or several to compare in the inner loop.",
        "The elastic net copes with many correlated features, and gives a readable model.",
    )
    tuning: Tuning = option({}, "The inner loop.")
    threshold: Probability | None = option(None, "The risk from which a sample is called positive; by default 0.5.")

    @property
    def has_choices(self) -> bool:
        several = len(self.learner) > 1 or (self.select is not None and len(self.select.variants()) > 1)
        return several or self.learner[0].has_choices
