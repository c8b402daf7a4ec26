from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from studyplan.methods.context import Context
from studyplan.methods.fitted import FittedStep, Unchanged
from studyplan.methods.preprocess.across import AcrossFeatures
from studyplan.methods.preprocess.per_sample import Normalisation
from studyplan.methods.training import TrainingSet
from studyplan.numerics.arrays import Floats, Ints, tiles
from studyplan.numerics.ranks import average_ranks, quantile_functions, within_rows

BOLSTAD = (
    "Bolstad BM, Irizarry RA, Åstrand M, Speed TP (2003). A comparison of normalization methods for high density "
    "oligonucleotide array data based on variance and bias. Bioinformatics 19:185–193."
)
_EXACT_IN_SINGLE = 2**23
"""Ranks are whole or half numbers, so up to here they lose nothing in half the memory."""


def _ranks(values: Floats, columns: Ints) -> tuple[Floats, Floats]:
    """Where each value stands in its sample, from 0, and a divisor for each sample that brings that to at most 1."""
    ranks = within_rows(values, columns, average_ranks, np.float32 if len(columns) < _EXACT_IN_SINGLE else np.float64)
    last = np.count_nonzero(~np.isnan(ranks), axis=1) - 1.0
    ranks[last == 0] += 0.5
    return ranks, np.maximum(last, 1)


@dataclass(frozen=True)
class ReferenceQuantiles(AcrossFeatures):
    reference: Floats

    def apply(self, values: Floats, context: Context) -> Floats:
        return self._at(*_ranks(values, self.columns))

    def onto(self, training: TrainingSet) -> TrainingSet:
        # No other set shares the new matrix, so to remember anything of it would only keep it alive.
        return replace(training.with_matrix(self._at(*training.remembered(_ranks))), memory=None)

    def _at(self, ranks: Floats, last: Floats) -> Floats:
        # On an even grid this is ten times faster than the search in `np.interp`.
        result, slope = np.empty_like(ranks, np.float64), np.diff(self.reference, append=self.reference[-1])
        stretch = (len(self.reference) - 1) / last
        for tile in tiles(*ranks.shape[::-1]):
            exact = ranks[:, tile].T * stretch
            below = np.fmax(exact, 0).astype(np.intp)
            result[:, tile] = (self.reference[below] + (exact - below) * slope[below]).T
        return result


class Quantile(Normalisation):
    """Gives every sample the same distribution: the mean of the training samples' sorted values.

    Tied values get one common value. A sample with gaps is spread over the whole distribution, which assumes that its
    gaps fall at random. It suits many features of which most do not change. A new sample is mapped to the stored
    distribution.
    """

    citations = (BOLSTAD,)
    rewrites = True

    method: Literal["quantile"]

    def sentence(self) -> str:
        return "Samples were quantile-normalised to their mean distribution."

    def fit(self, training: TrainingSet) -> FittedStep:
        ordered = training.remembered(quantile_functions)
        weights = training.weights * ~np.isnan(ordered[:, :1]).all(axis=1)
        if not weights.any():
            return Unchanged()
        reference = np.zeros(ordered.shape[1])
        for row in np.flatnonzero(weights):
            reference += weights[row] * ordered[row]
        return ReferenceQuantiles(training.columns, reference / weights.sum())
