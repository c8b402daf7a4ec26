"""Joint and individual variation in blocks of features on the same rows (Lock et al. 2013). Blocks are centred."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from studyplan.numerics.arrays import Floats
from studyplan.numerics.factors import parallel_analysis

_QUANTILE = 0.95
_LEAST_CORRELATION = 0.5
"""Factors that correlate less are two, however many samples show it."""
_MOST_ROUNDS = 1000
_TOLERANCE = 1e-10
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Decomposition:
    scores: Floats
    """Rows by joint factors, largest first. Each is signed so that its most extreme score is positive."""
    joint: Floats
    individual: Floats
    """Each is a share of each block's sum of squares."""
    converged: bool


def own_rank(block: Floats, draws: int, rng: np.random.Generator) -> int:
    """How many components stand out from those of the block with each feature shuffled alone."""
    observed, by_chance = parallel_analysis(block / np.linalg.norm(block), draws, rng)
    return int(np.cumprod(observed > by_chance + _ROUNDING * observed[0]).sum())


def joint_rank(bases: Sequence[Floats], draws: int, rng: np.random.Generator) -> int:
    """How many directions the blocks' own components share, beyond what they do with each block's rows shuffled.

    Each is taken out before the next is tested: beside a shared one, a chance likeness would pass for a second.
    """

    def overlap(some: Sequence[Floats]) -> float:
        return float(np.linalg.norm(np.hstack(some), 2) ** 2)

    rank = 0
    while sum(each.shape[1] > 0 for each in bases) > 1:
        by_chance = np.quantile([overlap([rng.permutation(each) for each in bases]) for _ in range(draws)], _QUANTILE)
        if overlap(bases) <= max(by_chance + _ROUNDING, 1 + _LEAST_CORRELATION):
            break
        shared, rank = leading(np.hstack(bases), 1), rank + 1
        bases = [individual_basis(each, shared) for each in bases]
    return rank


def individual_basis(basis: Floats, joint: Floats) -> Floats:
    """A block's components, without the directions that the joint basis holds in good part."""
    turn, cosines, _ = np.linalg.svd(basis.T @ joint)
    return np.asarray(basis @ turn[:, np.count_nonzero(cosines > _LEAST_CORRELATION) :])


def leading(values: Floats, rank: int) -> Floats:
    """An orthonormal basis of the first components' scores."""
    return np.linalg.svd(values, full_matrices=False)[0][:, :rank] if rank else values[:, :0]


def decompose(blocks: Sequence[Floats], start: Floats, individual: Sequence[int]) -> Decomposition:
    """Least squares by turns, from the orthonormal joint basis `start`. Individual parts are orthogonal to the joint.

    Each block counts alike, whatever its size. The scores of all its components may stand for its features.
    """
    blocks = [each / np.linalg.norm(each) for each in blocks]
    basis, error, converged = start, np.inf, False
    for _ in range(_MOST_ROUNDS):
        rests = [_without(each, basis) for each in blocks]
        own = [rest - _without(rest, leading(rest, rank)) for rest, rank in zip(rests, individual, strict=True)]
        before, error = error, sum(((rest - part) ** 2).sum() for rest, part in zip(rests, own, strict=True))
        if converged := bool(before - error < _TOLERANCE):
            break
        basis = leading(np.hstack([each - part for each, part in zip(blocks, own, strict=True)]), basis.shape[1])
    turn, sizes, _ = np.linalg.svd(basis.T @ np.hstack(blocks), full_matrices=False)
    scores = basis @ turn * sizes
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(scores.shape[1])])
    joint = np.array([((basis.T @ each) ** 2).sum() for each in blocks])
    return Decomposition(scores, joint, np.array([(part**2).sum() for part in own]), converged)


def _without(values: Floats, basis: Floats) -> Floats:
    return values - basis @ (basis.T @ values)
