"""The one module that splits, resamples and permutes samples. A unit always moves whole.

Units are integer codes, one for each row.
"""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from studyplan.numerics.arrays import Floats, Ints, Mask, recode

_CONTINUOUS_STRATA = 4


class Purpose(IntEnum):
    """Keeps random streams apart. The numbers are part of what a seed means: never change one."""

    OUTER_FOLDS = 1
    INNER_FOLDS = 2
    INTERVALS = 3
    ALLOCATIONS = 4
    EXPLORATION = 5
    SURROGATES = 6
    RELABELLINGS = 7
    COVARIATES = 12


def stream(seed: int, purpose: Purpose, *place: int) -> np.random.Generator:
    """A generator that depends on what it is for and where, never on which worker asks or when."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, *place)))


def joined(groupings: Sequence[Ints]) -> Ints:
    """The smallest groups that split none of the given ones."""
    codes = recode(groupings[0])
    while True:
        before = codes
        for grouping in groupings:
            least = np.full(grouping.max(initial=0) + 1, len(codes))
            np.minimum.at(least, grouping, codes)
            codes = least[grouping]
        if np.array_equal(codes, before):
            return recode(codes)


def divided(units: Ints, labels: Ints) -> Mask:
    """For each unit code, whether its rows carry more than one label."""
    pairs = np.unique(np.column_stack([units, labels]), axis=0)
    return np.bincount(pairs[:, 0]) > 1


def units_in_smaller_class(outcome: Floats, units: Ints) -> int:
    return min(len(np.unique(units[outcome == label])) for label in (0, 1))


def most_folds(outcome: Floats, units: Ints, *, classes: bool) -> int:
    """How many stratified folds can each hold both classes, or for a continuous outcome one unit."""
    return units_in_smaller_class(outcome, units) if classes else len(np.unique(units))


def stratified_folds(outcome: Floats, units: Ints, folds: int, rng: np.random.Generator, *, classes: bool) -> Ints:
    """Each row's fold. Units are shuffled within strata of the outcome and dealt round."""
    units = recode(units)
    means = np.bincount(units, outcome) / np.bincount(units)
    if classes:
        # Units with both classes are dealt between the pure ones, so each class is dealt without a break.
        strata = np.ceil(means) + np.floor(means)
    else:
        strata = np.searchsorted(np.quantile(means, np.arange(1, _CONTINUOUS_STRATA) / _CONTINUOUS_STRATA), means)
    order = np.lexsort((rng.random(len(means)), strata))
    fold_of = np.empty(len(means), dtype=np.intp)
    fold_of[order] = np.arange(len(means)) % folds
    return fold_of[units]


def bootstrap_weights(units: Ints, draws: int, rng: np.random.Generator) -> Floats:
    """Draws by rows: how often each row's unit is in a sample of units taken with replacement."""
    units = recode(units)
    count = units.max() + 1
    return rng.multinomial(count, np.full(count, 1 / count), draws)[:, units].astype(np.float64)


def permutations(units: Ints, draws: int, rng: np.random.Generator, *, within: bool) -> Ints:
    """Draws by rows: the row whose outcome each row takes, from its own unit or else with its whole unit."""
    _, first_rows, units = np.unique(units, return_index=True, return_inverse=True)
    if within:
        sources = np.empty((draws, len(units)), dtype=np.intp)
        sources[:, np.argsort(units, kind="stable")] = np.argsort(units + rng.random((draws, len(units))), axis=1)
        return sources
    return rng.permuted(np.tile(first_rows, (draws, 1)), axis=1)[:, units]


def one_of_each(units: Ints, rng: np.random.Generator, most: int | None = None) -> Ints:
    """Independent rows, rising: a random one from each unit, or from `most` random units."""
    shuffled = rng.permutation(len(units))
    return np.sort(rng.permutation(shuffled[np.unique(units[shuffled], return_index=True)[1]])[:most])


def rotated(scores: Floats, rng: np.random.Generator) -> Floats:
    """Random rows with exactly the covariance of these principal component scores, and no other structure.

    If the scores come from one normal distribution, whatever its covariance, they are as likely as the result.
    """
    noise = rng.standard_normal(scores.shape)
    return np.asarray(np.linalg.qr(noise - noise.mean(axis=0)).Q * np.linalg.norm(scores, axis=0))


def every_relabelling(labels: Ints, pools: Ints) -> Ints:
    """Each other way to deal the labels within their pools, by rows: the row whose label each row takes."""
    sources = np.arange(len(labels))[None]
    for row, pool in enumerate(pools):
        # The row keeps its label, or swaps with the first later row of its pool that holds another.
        later = row + np.flatnonzero(pools[row:] == pool)
        held = labels[sources[:, later]]
        grown = [sources]
        for label in np.unique(held):
            found = held == label
            wanted = found.any(axis=1) & ~found[:, 0]
            swapped, partners = sources[wanted], later[found[wanted].argmax(axis=1)]
            each = np.arange(len(swapped))
            swapped[each, row], swapped[each, partners] = swapped[each, partners], swapped[each, row]
            grown.append(swapped)
        sources = np.vstack(grown)
    return sources[1:]
