"""Componentwise boosting (Bühlmann and Hothorn 2007) for many training sets over one shared matrix."""

from collections.abc import Iterator, Sequence

import numpy as np

from studyplan.numerics.arrays import Floats, Ints
from studyplan.numerics.cholesky import factorise, substitute
from studyplan.numerics.families import Likelihood, Singles, dot, expand, kernel, move_safely, predict, project
from studyplan.numerics.problems import Path, Prepared, derivatives
from studyplan.numerics.screening import Screen, Source, above, gather, load, to_scores

_NEAR_THE_TOP = 0.9999  # single precision cannot tell these scores from the largest


class _Booster:
    def __init__(self, problem: Prepared, source: Source, counts: Floats, rate: float) -> None:
        self.problem, self.counts, self.done = problem, counts.astype(np.intp), 0
        most = self.counts.max() if len(problem.columns) else 0
        self.chosen, self.moves = np.zeros(most, dtype=np.intp), np.zeros(most)
        self.free = np.tile(problem.start, (most + 1, 1))
        linear = np.empty_like(problem.cells.likelihood[1])
        predict(problem.free_features, problem.free_blocks, problem.start, linear)
        # One more term than the free ones, for the feature whose turn it is.
        terms = np.pad(problem.free_features, ((0, 1), (0, 0))), np.append(problem.free_blocks, 0), problem.priors
        self.fixed = problem.cells.likelihood, source, *terms, rate, problem.cells.variance, linear

    @property
    def finished(self) -> bool:
        return self.done == len(self.moves)

    def advance(self, products: Singles, pull: Singles) -> None:
        at, self.done = self.done, self.done + 1
        self.chosen[at], self.moves[at] = _step(*self.fixed, products, pull, self.free[at], self.free[at + 1])

    def path(self) -> Path:
        moved = np.flatnonzero(self.moves)
        block, column = np.divmod(self.chosen[moved], len(self.problem.mean))
        columns, position = np.unique(column, return_inverse=True)
        gains = np.zeros((len(columns), len(self.counts), self.problem.cells.blocks))
        np.add.at(gains, (position, np.searchsorted(self.counts, moved + 1), block), self.moves[moved])
        return self.problem.path(columns, gains.cumsum(axis=1), self.free[np.minimum(self.counts, self.done)])


def boosted_paths(
    matrix: Floats, problems: Sequence[Prepared], counts: Sequence[Floats], rate: float
) -> Iterator[Path]:
    """Each problem's model after each of its rising numbers of steps."""
    screen = Screen(matrix, problems)
    boosters = [_Booster(problems[which], screen.source(which), own, rate) for which, own in enumerate(counts)]
    screen.rounds(boosters)
    return (booster.path() for booster in boosters)


@kernel
def _step(
    likelihood: Likelihood,
    source: Source,
    features: Floats,
    blocks: Ints,
    priors: Floats,
    rate: float,
    least_curvature: float,
    linear: Floats,
    scores: Singles,
    known: Singles,
    free: Floats,
    next_free: Floats,
) -> tuple[int, float]:
    """Move the coefficient with the steepest gradient by `rate` of its Newton step, and let the free ones follow.

    The curvature's floor keeps steps from growing as the fit nears perfection. Returns the coefficient's number, block
    times width plus column, and its move.
    """
    lead, width = len(priors), scores.shape[1]
    pull, curved, share = np.empty_like(linear), np.empty_like(linear), np.empty_like(linear)
    expand(likelihood, linear, pull, curved, share)
    to_scores(scores, source[2])
    flat, found = scores.reshape(-1), np.empty(scores.size + 1, dtype=np.intp)
    best, steepest = flat.argmax(), 0.0
    for number in found[: above(flat, _NEAR_THE_TOP * flat[best], found)]:
        load(source, number % width, features[lead])
        slope = abs(dot(features[lead], pull[number // width])) / source[7][number % width]
        if slope > steepest * (1 + 1e-9):
            best, steepest = number, slope
    load(source, best % width, features[lead])
    blocks[lead] = best // width

    information, step = derivatives(likelihood, features, blocks, linear, pull), np.empty(lead + 1)
    project(features, blocks, pull, step)
    step[lead] *= rate / max(information[lead, lead], least_curvature)
    factor = information[:lead, :lead].copy()
    for a in range(lead):
        step[a] -= priors[a] * free[a] + information[a, lead] * step[lead]
        factor[a, a] += priors[a]
    factorise(factor)
    substitute(factor, step[:lead], step[:lead])

    taken, _ = move_safely(likelihood, features, blocks, step, linear)
    for a in range(lead):
        next_free[a] = free[a] + taken * step[a]
    expand(likelihood, linear, pull, curved, share)
    for k in range(len(pull)):
        gather(pull[k], source[3], source[4], known[k])
    return int(best), taken * step[lead]
