from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from studyplan.methods.context import Context
from studyplan.methods.fitted import FittedStep
from studyplan.methods.options import Count, option
from studyplan.methods.preprocess.impute_simple import TROYANSKAYA, FilledFromOthers, Imputation
from studyplan.methods.training import Note, TrainingSet, moments_of
from studyplan.numerics.arrays import Floats, Ints, Mask, tiles
from studyplan.wording import counted

_MOST_ROUNDS = 100
_SETTLED = 0.005  # the root mean square change of the filled values, in standard deviations


def _standardised(values: Floats, mean: Floats, sd: Floats) -> tuple[Floats, Mask]:
    """In place, with gaps as zeros. Also gives the gaps, as features by rows."""
    values -= mean
    values /= sd
    gaps = np.isnan(values.T)
    values.T[gaps] = 0.0
    return values, gaps


def _expected(known: Floats, gaps: Mask, loadings: Floats) -> Floats:
    """Each gap's expectation given the rest of its row. Loadings are in units of the noise's standard deviation."""
    count = loadings.shape[1]
    parts, precision = list(tiles(len(gaps), max(len(known), count**2))), np.tile(np.eye(count), (len(known), 1, 1))
    for tile in parts:
        products = loadings[tile, :, None] * loadings[tile, None, :]
        precision += np.tensordot(~gaps[tile].T, products, 1)
    scores = np.linalg.solve(precision, (known @ loadings)[..., None])[..., 0]
    return np.concatenate([np.empty(0), *((loadings[tile] @ scores.T)[gaps[tile]] for tile in parts)])


def _loadings(complete: Floats, count: int) -> Floats:
    """The leading principal components, shrunk by the mean variance of the others."""
    wide = complete.shape[1] > len(complete)
    variances, vectors = np.linalg.eigh(complete @ complete.T if wide else complete.T @ complete)
    variances, vectors = variances[::-1][: len(complete) - 1], vectors[:, ::-1][:, :count]
    noise = max(variances[count:].mean(), 1e-9 * variances[0])
    leading = np.maximum(variances[:count], noise)
    directions = complete.T @ vectors / np.sqrt(leading) if wide else vectors
    loadings: Floats = directions * np.sqrt(leading / noise - 1)
    return loadings


@dataclass(frozen=True)
class Components(FilledFromOthers):
    columns: Ints
    """The features that vary in training; the others are filled with their one value."""
    sd: Floats
    loadings: Floats
    rounds: int

    def apply(self, values: Floats, context: Context) -> Floats:
        known, gaps = _standardised(values[:, self.columns], self.fill[self.columns], self.sd)
        expected = _expected(known, gaps, self.loadings)
        del known  # before the next copy is made
        filled, (which, rows) = super().apply(values, context), np.nonzero(gaps)
        filled[rows, self.columns[which]] += expected * self.sd[which]
        return filled

    def notes(self, training: TrainingSet) -> Iterator[Note]:
        yield from super().notes(training)
        what = f"Imputed from {counted(self.loadings.shape[1], 'component')}, after {counted(self.rounds, 'round')}."
        why = "The filled values had settled." if self.rounds < _MOST_ROUNDS else "That is the limit of rounds."
        yield what, why


class ImputeIterative(Imputation):
    """Predicts each gap from the same sample's other features, through the leading principal components.

    Starting from the means, components of the standardised features and filled values are estimated in turn until
    they settle. Weak components are shrunk, so features that share nothing get about their mean. A new sample is
    filled from the stored components.
    """

    citations = (TROYANSKAYA,)

    method: Literal["impute-iterative"]
    components: Count = option(
        5,
        "How many components; fewer if the samples or features allow no more.",
        "A few components hold most of what features share.",
        le=30,
    )

    def sentence(self) -> str:
        return f"Missing values were imputed iteratively from up to {counted(self.components, 'principal component')}."

    def fit(self, training: TrainingSet) -> FittedStep:
        (summary,), rows = moments_of([training]), training.rows
        columns = np.flatnonzero(training.features & (summary.squares[0] > 0))
        mean, sd = summary.mean[0], np.sqrt(summary.variance[0, columns])
        count = min(self.components, len(rows) - 2, len(columns) - 1)
        if count < 1:
            return Components(mean, columns, sd, np.zeros((len(columns), 0)), 0)
        complete, gaps = _standardised(training.values(rows, columns).copy(order="F"), mean[columns], sd)
        rounds, change = 0, np.inf
        while change > _SETTLED and rounds < _MOST_ROUNDS:
            loadings, before = _loadings(complete, count), complete.T[gaps]
            complete.T[gaps] = 0.0
            complete.T[gaps] = expected = _expected(complete, gaps, loadings)
            rounds, change = rounds + 1, np.sqrt(((expected - before) ** 2).sum() / max(len(before), 1))
        return Components(mean, columns, sd, loadings, rounds)
