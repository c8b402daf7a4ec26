"""Negative binomial regression of many features. Counts are features by samples here, without gaps."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from studyplan.numerics.arrays import Floats, Mask, tiles
from studyplan.numerics.count_kernels import improve, precision

TIGHT = 1e-10
"""A fit ends when the next step would lower the deviance by less."""


def row_tiles(counts: Floats) -> Iterator[slice]:
    """Runs of features whose several working arrays fit in the cache together."""
    return tiles(len(counts), 8 * counts.shape[1])


@dataclass(frozen=True)
class CountFit:
    counts: Floats
    dispersions: Floats
    logs: Floats
    """Of the means, with the offsets."""
    means: Floats
    converged: Mask

    def deviance(self) -> Floats:
        """Poisson's where all dispersions are zero."""
        counts, means = self.counts, self.means
        own = np.vecdot(counts, np.log(np.where(counts > 0, counts, 1.0)) - self.logs)
        if not self.dispersions.any():
            return np.asarray(2 * (own - (counts - means).sum(axis=1)))
        sizes = 1 / self.dispersions[:, None]
        return np.asarray(2 * (own - np.vecdot(counts + sizes, np.log((counts + sizes) / (means + sizes)))))


class CountModel:
    """Log means that are `offsets` plus a combination of the orthonormal columns of `basis`."""

    def __init__(self, basis: Floats, offsets: Floats) -> None:
        self.basis, self.offsets = basis, offsets
        self.terms = np.ascontiguousarray(basis.T)

    def fit(
        self,
        counts: Floats,
        dispersions: Floats | float,
        start: Floats | None = None,
        *,
        floor: float = 0.0,
        tolerance: float = TIGHT,
    ) -> CountFit:
        """`start` is any guess at the log means. A mean below `floor` counts as `floor`."""
        logs = self.coefficients(np.log(counts + 0.5) if start is None else start) @ self.terms + self.offsets
        means, each = np.exp(logs), np.full(len(counts), dispersions)
        converged = improve(np.ascontiguousarray(counts), self.terms, each, logs, means, floor, tolerance)
        return CountFit(counts, each, logs, means, converged)

    def coefficients(self, logs: Floats) -> Floats:
        return (logs - self.offsets) @ self.basis

    def variances(self, means: Floats, dispersions: Floats, combinations: Floats) -> Floats:
        """Features by combinations of the coefficients, from the expected information."""
        return precision(means, self.terms, dispersions, np.ascontiguousarray(combinations.T))[0]

    def penalty(self, means: Floats, dispersions: Floats) -> Floats:
        """Cox and Reid's: half the log determinant of the information."""
        return precision(means, self.terms, dispersions, np.empty((len(self.terms), 0)))[1]
