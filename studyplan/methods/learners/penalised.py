"""Penalised logistic and linear regression, with `alpha` and `lambda` as glmnet defines them."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from studyplan.methods.context import Context
from studyplan.methods.fitted import Predictor
from studyplan.methods.learners.base import Learner
from studyplan.methods.literature import FRIEDMAN, ZOU
from studyplan.methods.options import Positive, Some, option
from studyplan.methods.training import TrainingSet, sharing_a_matrix
from studyplan.numerics.arrays import Floats, Ints, expit
from studyplan.wording import listed

if TYPE_CHECKING:
    from studyplan.numerics.penalised import Problem


@dataclass(frozen=True)
class LinearPredictor(Predictor):
    coefficients: Floats
    intercepts: Floats
    sd: Floats
    logistic: bool

    def apply(self, values: Floats, context: Context) -> Floats:
        linear: Floats = values @ self.coefficients + self.intercepts
        return expit(linear) if self.logistic else linear

    def weights(self) -> dict[str, Floats]:
        return {"coefficient": self.coefficients[:, 0], "per_sd": self.coefficients[:, 0] * self.sd}


def _problems(run: Sequence[TrainingSet]) -> tuple[Floats, Ints, list["Problem"]]:
    """The shared matrix, cut down to the columns in use where that saves work, and those columns."""
    from studyplan.numerics.penalised import Problem

    used = np.logical_or.reduce([training.features for training in run])
    narrow = used.mean() < 0.5
    columns = np.flatnonzero(used) if narrow else np.arange(len(used))
    problems = [Problem(each.weights, each.outcome.values, np.flatnonzero(each.features[columns])) for each in run]
    return run[0].matrix.T[columns].T if narrow else run[0].matrix, columns, problems


class Penalised(Learner):
    citations: ClassVar[tuple[str, ...]] = (FRIEDMAN,)
    outcomes = frozenset({"binary", "continuous"})
    path_option = "lambda"
    compiled = True

    penalty: Some[Positive] | None = option(
        None,
        "The size of the penalty. By default the inner loop chooses among 100, evenly spaced in the log, from the "
        "smallest that keeps every coefficient of the outer training set zero down to 1/10,000 of that (1/100 for a "
        "lasso or elastic net with more features than samples).",
        alias="lambda",
    )

    @property
    @abstractmethod
    def mix(self) -> float: ...

    @abstractmethod
    def penalty_name(self) -> str: ...

    @property
    def has_choices(self) -> bool:
        return self.penalty is None or len(self.penalty) > 1 or len(self.variants()) > 1

    def sentence(self) -> str:
        size = f"lambda = {listed(self.penalty, 99, 'or')}" if self.penalty else "lambda from a path of 100 values"
        return f"The model was a regression on standardised features with {self.penalty_name()} ({size})."

    def path(self, training: TrainingSet) -> Floats:
        from studyplan.numerics.penalised import penalty_grid

        if self.penalty:
            return np.array(sorted(self.penalty, reverse=True))
        matrix, _, (problem,) = _problems([training])
        return penalty_grid(matrix, problem, self.mix, logistic=training.outcome.classes > 0)

    def fit_each(self, trainings: Sequence[TrainingSet], paths: Sequence[Floats]) -> Iterator[Predictor]:
        from studyplan.numerics.penalised import fit_paths

        remaining = iter(paths)
        for run in sharing_a_matrix(trainings):
            matrix, columns, problems = _problems(run)
            logistic = run[0].outcome.classes > 0
            solved = fit_paths(matrix, problems, list(islice(remaining, len(run))), self.mix, logistic=logistic)
            for training, path in zip(run, solved, strict=True):
                chosen, coefficients, intercepts, sd = (
                    columns[path.columns],
                    path.coefficients,
                    path.intercepts,
                    path.sd,
                )
                # The solver standardises for itself, so a pending rescaling only changes the coefficients' units.
                if training.rescaling is not None:
                    shift, divisor = (part[chosen] for part in training.rescaling)
                    intercepts, sd = intercepts + shift @ coefficients, sd / divisor
                    coefficients = coefficients * divisor[:, None]
                yield LinearPredictor(chosen, coefficients, intercepts, sd, logistic)


class Lasso(Penalised):
    """Logistic or linear regression with a penalty that sets most coefficients to zero."""

    method: Literal["lasso"]

    @property
    def mix(self) -> float:
        return 1.0

    def penalty_name(self) -> str:
        return "the lasso penalty"


class Ridge(Penalised):
    """Logistic or linear regression with a penalty that shrinks all coefficients and drops none."""

    method: Literal["ridge"]

    @property
    def mix(self) -> float:
        return 0.0

    def penalty_name(self) -> str:
        return "the ridge penalty"


class ElasticNet(Penalised):
    """A mix of lasso and ridge, which keeps correlated features together."""

    citations = (ZOU, FRIEDMAN)
    grids = ("alpha",)

    method: Literal["elastic-net"]
    alpha: Some[Annotated[float, Field(ge=0, le=1)]] = option(
        (0.5,), "The lasso's share of the penalty.", "Halfway between ridge and lasso."
    )

    @property
    def mix(self) -> float:
        (only,) = self.alpha
        return only

    def penalty_name(self) -> str:
        return f"the elastic net penalty, alpha = {listed(self.alpha, 99, 'or')}"
