from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from studyplan.methods.context import Context
from studyplan.methods.fitted import FittedStep
from studyplan.methods.options import Count, option
from studyplan.methods.preprocess.impute_simple import TROYANSKAYA, FilledFromOthers, Imputation
from studyplan.methods.training import Note, TrainingSet, moments_of
from studyplan.numerics.arrays import Floats, Ints
from studyplan.numerics.neighbours import nearest_features
from studyplan.wording import counted


@dataclass(frozen=True)
class NeighbourFeatures(FilledFromOthers):
    """It holds the training values, and seeks neighbours only for the features that turn out to have gaps."""

    holds_samples = True

    columns: Ints
    """The features that at least half of the training samples show."""
    training_values: Floats
    k: int

    def apply(self, values: Floats, context: Context) -> Floats:
        wanted = np.flatnonzero(np.isnan(values.sum(axis=0)[self.columns]))
        neighbours = self.columns[nearest_features(self.training_values, wanted, self.k)]
        rows, which = np.nonzero(np.isnan(values[:, self.columns[wanted]]))
        filled, borrowed = super().apply(values, context), values[rows[:, None], neighbours[which]]
        counts = np.count_nonzero(~np.isnan(borrowed), axis=1)
        found = counts > 0
        filled[rows[found], self.columns[wanted[which[found]]]] = np.nansum(borrowed[found], axis=1) / counts[found]
        return filled

    def notes(self, training: TrainingSet) -> Iterator[Note]:
        yield from super().notes(training)
        if sparse := int((training.features & ~np.isnan(self.fill)).sum()) - len(self.columns):
            what = f"Filled {counted(sparse, 'feature')} with their own mean, not from neighbours."
            yield what, "They are missing in over half of the samples."


class ImputeKnn(Imputation):
    """Fills a gap with the mean of the same sample's values in the most similar features, as `impute.knn` does.

    Similarity is the mean squared difference over the training samples, so it needs many features on one scale, as
    after `log2`; for few, use `impute-iterative`. A feature's own mean fills in where all its neighbours have gaps too,
    or where it is missing in over half of the samples.
    """

    citations = (TROYANSKAYA,)

    method: Literal["impute-knn"]
    k: Count = option(10, "How many neighbouring features are averaged.", "Results change little from 10 to 20.")

    def sentence(self) -> str:
        return f"Missing values were replaced by the sample's mean in the {counted(self.k, 'nearest feature')}."

    def fit(self, training: TrainingSet) -> FittedStep:
        (summary,), rows = moments_of([training]), training.rows
        columns = np.flatnonzero(training.features & (2 * summary.count[0] >= len(rows)))
        return NeighbourFeatures(summary.mean[0], columns, training.values(rows, columns), self.k)
