from dataclasses import dataclass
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


def _positions(values: Floats, columns: Ints) -> Floats:
    """Where each value stands in its sample, from 0 to 1."""

    def shares(block: Floats) -> Floats:
        last = np.count_nonzero(~np.isnan(block), axis=1)[:, None] - 1
        return np.where(last > 0, average_ranks(block) / np.maximum(last, 1), block * 0 + 0.5)

    return within_rows(values, columns, shares)


@dataclass(frozen=True)
class ReferenceQuantiles(AcrossFeatures):
    reference: Floats

    def apply(self, values: Floats, context: Context) -> Floats:
        return self._at(_positions(values, self.columns))

    def onto(self, training: TrainingSet) -> TrainingSet:
        return training.with_matrix(self._at(training.remembered(_positions)))

    def _at(self, positions: Floats) -> Floats:
        # On an even grid this is ten times faster than the search in `np.interp`.
        result, slope = np.empty_like(positions), np.diff(self.reference, append=self.reference[-1])
        for tile in tiles(*positions.shape[::-1]):
            exact = positions[:, tile].T * (len(self.reference) - 1)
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
