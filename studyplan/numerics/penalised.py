"""Elastic-net paths for many training sets over one shared matrix.

The objective is glmnet's: the mean loss, plus lambda * (alpha * |b| + (1 - alpha) * b^2 / 2) on features standardised
with n below the line. As there, a continuous outcome is standardised first, which divides the ridge part by its SD.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from studyplan.errors import MethodError
from studyplan.numerics.arrays import Floats, Ints, tiles
from studyplan.numerics.descent import Singles, follow_ridge, follow_sparse
from studyplan.numerics.moments import Moments, moments

# Shares of the null variance. A path is followed closely enough to choose a penalty on; one penalty is solved exactly.
_PATH_TOLERANCE = 3e-9
_EXACT_TOLERANCE = 1e-15
_LONGEST_STEP = 0.12  # in log lambda
_STEPS_PER_PRODUCT = 4
_RIDGE_ALPHA = 1e-3  # ridge never zeroes a coefficient, so its path starts where this mix would


@dataclass(frozen=True)
class Problem:
    """One training set: how often each row of the matrix counts, the outcome, and the columns that may enter."""

    weights: Floats
    outcome: Floats
    columns: Ints


@dataclass(frozen=True)
class Path:
    """Solutions in the matrix's own units. `coefficients` is `columns` by penalties; `sd` standardised them."""

    columns: Ints
    coefficients: Floats
    intercepts: Floats
    sd: Floats


class _Prepared:
    """A problem cut down to its rows, with its outcome and features ready to be standardised."""

    def __init__(self, problem: Problem, summary: Moments, logistic: bool) -> None:
        self.rows = np.flatnonzero(problem.weights)
        total = problem.weights.sum()
        self.weights = problem.weights[self.rows] / total
        outcome = problem.outcome[self.rows]
        average = float(self.weights @ outcome)
        if logistic and outcome.min() == outcome.max():
            raise MethodError("a training set holds one class only; use fewer folds")
        spread = float(np.sqrt(self.weights @ (outcome - average) ** 2)) or 1.0
        self.offset, self.unit = (0.0, 1.0) if logistic else (average, spread)
        self.outcome = (outcome - self.offset) / self.unit
        self.null_intercept = float(np.log(average / (1 - average))) if logistic else 0.0
        self.null_variance = (spread / self.unit) ** 2
        self.errors = self.outcome - self.weights @ self.outcome
        self.mean = summary.mean
        self.columns = problem.columns[summary.squares[problem.columns] > 0]
        self.inverse_sd = np.zeros(len(self.mean))
        self.inverse_sd[self.columns] = np.sqrt(total / summary.squares[self.columns])

    def standardised(self, matrix: Floats, columns: Ints) -> Floats:
        """Features by training rows."""
        values: Floats = matrix.T[columns].take(self.rows, axis=1)
        values -= self.mean[columns, None]
        values *= self.inverse_sd[columns, None]
        return values

    def largest_gradient(self, matrix: Floats) -> float:
        pull = self.weights * self.errors
        parts = (self.columns[tile] for tile in tiles(len(self.columns), len(matrix)))
        return max((float(np.abs(self.standardised(matrix, part) @ pull).max()) for part in parts), default=0.0)

    def steps(self, penalties: Floats, alpha: float, start: float) -> tuple[Floats, Ints]:
        """The kernel's rows, from `start` down through the penalties in short steps, and where the penalties are."""
        logs = np.log(np.concatenate([[max(start, penalties[0] / self.unit)], penalties / self.unit]))
        parts = np.maximum(np.ceil(-np.diff(logs) / _LONGEST_STEP), 1).astype(np.intp)
        asked = np.cumsum(parts)
        ladder = np.interp(np.arange(asked[-1] + 1), np.concatenate([[0], asked]), logs)
        moves = np.diff(ladder)
        stretch = np.divide(moves[1:], moves[:-1], out=np.zeros(len(moves) - 1), where=moves[:-1] < 0)
        sizes = np.exp(ladder[1:])
        # A gradient is known to the tolerance's root, which must stay well below the penalty however small that is.
        tolerance = np.clip((0.1 * sizes) ** 2, _EXACT_TOLERANCE, _PATH_TOLERANCE)
        if len(penalties) == 1:
            tolerance[-1] = _EXACT_TOLERANCE
        columns = [alpha * sizes, (1 - alpha) * sizes, np.minimum([0, *stretch], 2), tolerance * self.null_variance]
        return np.column_stack(columns), asked - 1

    def path(self, columns: Ints, standardised: Floats, intercepts: Floats) -> Path:
        coefficients = standardised * (self.unit * self.inverse_sd[columns, None])
        intercepts = self.offset + self.unit * intercepts - self.mean[columns] @ coefficients
        return Path(columns, coefficients, intercepts, 1 / self.inverse_sd[columns])


def penalty_grid(matrix: Floats, problem: Problem, alpha: float, *, logistic: bool, length: int = 100) -> Floats:
    """Penalties evenly spaced in the log, down from the smallest that keeps every coefficient zero."""
    (prepared,) = _prepare(matrix, [problem], logistic)
    # A hair above, so that rounding lets no feature in at the first penalty.
    largest = (1 + 1e-9) * (prepared.largest_gradient(matrix) or 1.0) * prepared.unit / max(alpha, _RIDGE_ALPHA)
    depth = 1e-2 if alpha > 0 and len(prepared.columns) > len(prepared.rows) else 1e-4
    return np.geomspace(largest, largest * depth, length)


def fit_paths(
    matrix: Floats, problems: Sequence[Problem], penalties: Sequence[Floats], alpha: float, *, logistic: bool
) -> Iterator[Path]:
    """Each problem's solutions at its own penalties, which fall. The matrix has no gaps in the problems' columns."""
    prepared = _prepare(matrix, problems, logistic)
    if alpha == 0:
        return (_ridge_path(matrix, *each, logistic) for each in zip(prepared, penalties, strict=True))
    return _sparse_paths(matrix, prepared, penalties, alpha, logistic)


def _prepare(matrix: Floats, problems: Sequence[Problem], logistic: bool) -> list[_Prepared]:
    summary = moments(matrix, np.stack([problem.weights for problem in problems]))
    return [_Prepared(problem, summary[which], logistic) for which, problem in enumerate(problems)]


def _require(converged: bool) -> None:
    if not converged:
        raise MethodError("the penalised fit did not converge; give a larger `lambda`")


def _ridge_path(matrix: Floats, problem: _Prepared, penalties: Floats, logistic: bool) -> Path:
    """Ridge does not care for rotation, so it is solved on principal components: few, and nearly uncoupled."""
    features, root = problem.standardised(matrix, problem.columns), np.sqrt(problem.weights)
    features *= root
    wide = len(features) > len(root)
    variances, vectors = np.linalg.eigh(features.T @ features if wide else features @ features.T)
    real = variances > 1e-12 * variances.max(initial=0.0)
    lengths, vectors = np.sqrt(variances[real]), vectors[:, real]
    scores = ((vectors * lengths).T if wide else vectors.T @ features) / root
    steps, asked = problem.steps(penalties, 0.0, float(variances.max(initial=0.0)))
    beta = np.concatenate([[problem.null_intercept], np.zeros(len(scores))])
    design = np.ascontiguousarray(np.vstack([np.ones(len(root)), scores]))
    solutions, converged = follow_ridge(design, problem.outcome, problem.weights, logistic, steps, beta)
    _require(converged)
    rotated = solutions[asked, 1:].T
    coefficients = features @ ((vectors / lengths) @ rotated) if wide else vectors @ rotated
    return problem.path(problem.columns, coefficients, solutions[asked, 0])


class _Walk:
    """One problem on its way down the path."""

    def __init__(self, problem: _Prepared, penalties: Floats, alpha: float, largest_gradient: float) -> None:
        self.problem = problem
        self.steps, self.asked = problem.steps(penalties, alpha, largest_gradient / alpha)
        self.done = 0
        self.last_l1 = largest_gradient
        self.working = np.zeros(1, dtype=np.intp)
        self.state = np.full((2, 1), problem.null_intercept)
        self.pieces: list[tuple[Ints, Floats]] = []

    def advance(self, matrix: Floats, centred: Singles, to_sd: Singles, scores: Singles, logistic: bool) -> None:
        problem, steps = self.problem, self.steps[self.done : self.done + _STEPS_PER_PRODUCT]
        self.working, self.state, solutions, converged = follow_sparse(
            *(matrix, centred, to_sd, problem.rows, problem.outcome, problem.weights, problem.mean, problem.inverse_sd),
            *(scores, logistic, steps, self.last_l1, self.working, self.state, problem.errors),
        )
        _require(converged)
        self.pieces.append((self.working[1:].copy(), solutions))
        self.done += len(steps)
        self.last_l1 = steps[-1, 0]

    def path(self) -> Path:
        columns, position = np.unique(np.concatenate([working for working, _ in self.pieces]), return_inverse=True)
        coefficients = np.zeros((len(columns), self.done))
        bounds = pairwise(np.cumsum([0, *(len(working) for working, _ in self.pieces)]))
        for number, ((start, end), (_, solutions)) in enumerate(zip(bounds, self.pieces, strict=True)):
            first = number * _STEPS_PER_PRODUCT
            coefficients[position[start:end], first : first + len(solutions)] = solutions[:, 1:].T
        coefficients = coefficients[:, self.asked]
        entered = coefficients.any(axis=1)
        intercepts = np.concatenate([solutions[:, 0] for _, solutions in self.pieces])[self.asked]
        return self.problem.path(columns[entered], coefficients[entered], intercepts)


def _sparse_paths(
    matrix: Floats, problems: list[_Prepared], penalties: Sequence[Floats], alpha: float, logistic: bool
) -> Iterator[Path]:
    """All problems advance together, so that one matrix product gives every gradient of every fit.

    Gradients only nominate features, for which single precision is enough; the working sets are in double.
    """
    by_feature = np.ascontiguousarray(matrix.T)
    centred = np.empty(by_feature.shape, dtype=np.float32)
    # Each feature is brought near unit size first, so that single precision can hold it whatever its units.
    gain = np.maximum.reduce([problem.inverse_sd for problem in problems])
    for tile in tiles(*by_feature.shape):
        centred[tile] = np.nan_to_num((by_feature[tile] - problems[0].mean[tile, None]) * gain[tile, None]).clip(
            -1e30, 1e30
        )
    gain[gain == 0] = 1.0
    inverse_sd = np.array([problem.inverse_sd / gain for problem in problems], dtype=np.float32)
    left_out = [np.flatnonzero(row == 0) for row in inverse_sd]

    def scores_of(chosen: Sequence[int]) -> Iterator[Singles]:
        pulls = np.zeros((len(chosen), len(matrix)), dtype=np.float32)
        for pull, problem in zip(pulls, (problems[which] for which in chosen), strict=True):
            pull[problem.rows] = problem.weights * (problem.errors - problem.weights @ problem.errors)
        for scores, which in zip(pulls @ centred.T, chosen, strict=True):
            np.abs(scores, out=scores)
            scores *= inverse_sd[which]
            scores[left_out[which]] = -1.0
            yield scores

    walks = [
        _Walk(problem, wanted, alpha, float(scores.max(initial=0.0)))
        for problem, wanted, scores in zip(problems, penalties, scores_of(range(len(problems))), strict=True)
    ]
    while moving := [which for which, walk in enumerate(walks) if walk.done < len(walk.steps)]:
        for which, scores in zip(moving, scores_of(moving), strict=True):
            walks[which].advance(by_feature, centred, inverse_sd[which], scores, logistic)
    return (walk.path() for walk in walks)
