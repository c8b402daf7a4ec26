"""Wald tests of counts, and the counts that dominate a fit (Love, Huber and Anders 2014). Features by samples."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.special import fdtri
from scipy.stats import trim_mean

from studyplan.numerics.arrays import Floats, Ints, Mask
from studyplan.numerics.count_kernels import LEAST_MEAN
from studyplan.numerics.count_models import CountModel, row_tiles
from studyplan.numerics.shrunk_dispersions import DispersionPrior, OwnDispersions, cells_of

FEWEST_TO_JUDGE, FEWEST_TO_REPLACE = 3, 7
_LEAST_ROBUST_DISPERSION = 0.04
_REPLACEMENT_TRIM = 0.2
# The largest cell that it serves, the share trimmed from each end, and what makes up for the trimming.
_TRIMS = ((3, 1 / 3, 2.04), (23, 1 / 4, 1.86), (np.inf, 1 / 8, 1.51))


@dataclass(frozen=True)
class WaldFit:
    """Features come first in each array. Effects are in log2."""

    effect: Floats
    se: Floats
    dispersions: Floats
    converged: Mask

    def overwrite(self, features: Ints, other: "WaldFit") -> None:
        for each in fields(self):
            getattr(self, each.name)[features] = getattr(other, each.name)


def wald_fit(own: OwnDispersions, prior: DispersionPrior, contrasts: Floats) -> tuple[WaldFit, Floats]:
    """The fit, and each count's Cook's distance."""
    model, counts, dispersions = own.model, own.counts, prior.shrink(own)
    effect, se = np.empty((2, len(counts), len(contrasts)))
    converged, distances, cells = np.empty(len(counts), dtype=bool), np.empty(counts.shape), cells_of(model.basis)
    for tile in row_tiles(counts):
        fit = model.fit(counts[tile], dispersions[tile], np.log(own.means[tile]), floor=LEAST_MEAN)
        floored = np.maximum(fit.means, LEAST_MEAN)
        variances = model.variances(floored, fit.dispersions, np.vstack([contrasts, model.basis]))
        effect[tile], converged[tile] = model.coefficients(fit.logs) @ contrasts.T, fit.converged
        se[tile] = np.sqrt(variances[:, : len(contrasts)])
        leverage = variances[:, len(contrasts) :] * floored / (1 + fit.dispersions[:, None] * floored)
        robust = _robust_dispersions(fit.counts / np.exp(model.offsets), cells)[:, None]
        pearson = (fit.counts - fit.means) ** 2 / np.maximum(fit.means * (1 + robust * fit.means), 1e-100)
        distances[tile] = pearson / len(model.terms) * leverage / np.maximum(1 - leverage, 1e-12) ** 2
    return WaldFit(effect / np.log(2), se / np.log(2), dispersions, converged), distances


def _robust_dispersions(normalised: Floats, cells: Ints) -> Floats:
    """From the largest trimmed variance in any cell, so that an outlier cannot hide behind its own variance."""

    def trimmed_variance(part: Floats, size: float) -> Floats:
        trim, scale = next(rest for largest, *rest in _TRIMS if size <= largest)
        return np.asarray(
            scale * trim_mean((part - np.reshape(trim_mean(part, trim, axis=1), (-1, 1))) ** 2, trim, axis=1)
        )

    sizes, level = np.bincount(cells), normalised.mean(axis=1)
    variances = [
        trimmed_variance(normalised[:, cells == cell], sizes[cell]) for cell in np.flatnonzero(sizes >= FEWEST_TO_JUDGE)
    ]
    largest = np.max(variances, axis=0) if variances else trimmed_variance(normalised, np.inf)
    return np.asarray(np.maximum((largest - level) / level**2, _LEAST_ROBUST_DISPERSION))


class Outliers:
    """Counts whose Cook's distance passes the 99th percentile of F."""

    def __init__(self, counts: Floats, model: CountModel, distances: Floats) -> None:
        self.counts, self.factors, self.distances = counts, np.exp(model.offsets), distances
        terms, cells = len(model.terms), cells_of(model.basis)
        self.replicates = np.bincount(cells)[cells]
        self.two_groups = terms == 2 and cells.max() == 1
        self.beyond = distances > fdtri(terms, len(cells) - terms, 0.99)

    def replaced(self) -> tuple[Ints, Floats]:
        """The features with an outlier among many replicates, and their counts with a trimmed mean in its place."""
        cells = self.beyond & (self.replicates >= FEWEST_TO_REPLACE)
        features = np.flatnonzero(cells.any(axis=1))
        usual = trim_mean(self.counts[features] / self.factors, _REPLACEMENT_TRIM, axis=1)
        return features, np.where(cells[features], np.floor(np.outer(usual, self.factors)), self.counts[features])

    def flagged(self, *, replacing: bool) -> Mask:
        """Between two plain groups, a count that three others exceed is let pass."""
        judged = (self.replicates >= FEWEST_TO_JUDGE) & ~(replacing & (self.replicates >= FEWEST_TO_REPLACE))
        flagged = np.asarray((self.beyond & judged).any(axis=1))
        if self.two_groups:
            counts = self.counts[flagged]
            worst = np.take_along_axis(counts, self.distances[flagged].argmax(axis=1)[:, None], axis=1)
            flagged[flagged] = (counts > worst).sum(axis=1) < 3
        return flagged
