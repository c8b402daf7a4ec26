"""Dispersions shrunk towards a trend in the mean (Love, Huber and Anders 2014). Counts are features by samples."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.special import gammaln, ndtr, polygamma

from studyplan.numerics.arrays import Floats, Ints
from studyplan.numerics.count_kernels import LEAST_MEAN, climb
from studyplan.numerics.count_models import CountModel, row_tiles
from studyplan.numerics.dispersion import fit_trend
from studyplan.numerics.local_fit import local_quadratic
from studyplan.numerics.robust import robust_sd

LEAST = 1e-8
MEASURABLE = 100 * LEAST
_LEAST_PRIOR_VARIANCE = 0.25
_LOCAL_SPAN = 0.7
_OUTLIER_SDS = 2
_FEW_DF = 3


def cells_of(basis: Floats) -> Ints:
    """Samples with the same row in the design share a code."""
    products = basis @ basis.T
    distances = np.diag(products) + np.diag(products)[:, None] - 2 * products
    return np.unique((distances < 1e-13).argmax(axis=1), return_inverse=True)[1]


class OwnDispersions:
    """Each feature's estimate from its counts alone, which are not all zero."""

    def __init__(self, counts: Floats, model: CountModel) -> None:
        self.counts, self.model = counts, model
        self.bounds = float(np.log(LEAST)), float(np.log(max(10, counts.shape[1])))
        self.level, self.logs = np.empty((2, len(counts)))
        self.means = np.empty(counts.shape)
        factors, basis = np.exp(model.offsets), model.basis
        only_groups = cells_of(basis).max() + 1 == basis.shape[1]
        for tile in row_tiles(counts):
            part, normalised = counts[tile], counts[tile] / factors
            self.level[tile], linear = normalised.mean(axis=1), normalised @ basis @ basis.T
            start = np.clip(np.log(np.maximum(self._by_moments(normalised, linear), LEAST)), *self.bounds)
            means = linear * factors if only_groups else model.fit(part, np.exp(start), floor=LEAST_MEAN).means
            means = self.means[tile] = np.maximum(means, LEAST_MEAN)
            found = climb(part, means, model.terms, start, self.bounds, start, 0.0)
            before, after = (self._height(part, means, each) for each in (start, found))
            # As in DESeq2, the start stands unless the peak is a millionth higher.
            self.logs[tile] = np.where(after - before < 1e-6 * np.abs(before), start, found)

    def _by_moments(self, normalised: Floats, linear: Floats) -> Floats:
        """The smaller of two guesses: with the design, and without."""
        fitted, level = np.maximum(linear, 1.0), normalised.mean(axis=1)
        df = normalised.shape[1] - len(self.model.terms)
        within = (((normalised - fitted) ** 2 - fitted) / fitted**2).sum(axis=1) / df
        overall = (normalised.var(axis=1, ddof=1) - np.exp(-self.model.offsets).mean() * level) / level**2
        return np.asarray(np.minimum(within, overall))

    def _height(self, counts: Floats, means: Floats, logs: Floats) -> Floats:
        """The adjusted likelihood, less the terms without the dispersion."""
        sizes = np.exp(-logs)[:, None]
        terms = gammaln(counts + sizes) - gammaln(sizes) - counts * np.log(means + sizes)
        terms -= sizes * np.log1p(means / sizes)
        return np.asarray(terms.sum(axis=1) - self.model.penalty(means, np.exp(logs)))


@dataclass(frozen=True)
class DispersionPrior:
    """A normal prior for log dispersions, about a trend."""

    levels: Floats
    logs: Floats
    """Of the features that the trend was fitted to."""
    curve: tuple[float, float] | None
    """The trend is `curve[0] + curve[1] / mean`; a local regression where no such curve fits."""
    spread: float = 0.0
    """The robust standard deviation of the features' own estimates about the trend."""
    variance: float = 0.0

    @classmethod
    def of(cls, own: OwnDispersions) -> "DispersionPrior":
        """Some dispersion is `MEASURABLE`."""
        usable = own.logs > np.log(MEASURABLE)
        levels, logs = own.level[usable], own.logs[usable]
        trend = fit_trend(levels, np.exp(logs))
        curve = (trend.floor, trend.extra) if trend else None
        residuals = logs - cls(levels, logs, curve).centre(levels)
        spread, df = robust_sd(residuals), own.counts.shape[1] - len(own.model.terms)
        variance = spread**2 - float(polygamma(1, df / 2)) if df > _FEW_DF else _matching_variance(residuals, df)
        return cls(levels, logs, curve, spread, max(variance, _LEAST_PRIOR_VARIANCE))

    def centre(self, levels: Floats) -> Floats:
        if self.curve:
            return np.log(self.curve[0] + self.curve[1] / levels)
        return local_quadratic(np.log(self.levels), self.logs, self.levels, _LOCAL_SPAN, np.log(levels))

    def shrink(self, own: OwnDispersions) -> Floats:
        """The posterior modes. An estimate far above the trend is kept, since the prior does not describe it."""
        centre = self.centre(own.level)
        start = np.clip(np.where(own.logs > centre - np.log(10), own.logs, centre), *own.bounds)
        modes = climb(own.counts, own.means, own.model.terms, start, own.bounds, centre, 1 / self.variance)
        return np.exp(np.where(own.logs > centre + _OUTLIER_SDS * self.spread, own.logs, modes))


def _matching_variance(residuals: Floats, df: int) -> float:
    """With few degrees of freedom: the variance of the normal that, added to a log chi-square, is nearest in shape."""
    edges, candidates = np.linspace(-10, 10, 41), np.linspace(0, 8, 200)
    seen = np.histogram(residuals, edges)[0] / len(residuals)
    noise = np.log(stats.chi2.ppf((np.arange(500) + 0.5) / 500, df) / df)
    expected = np.diff([ndtr((edges[:, None] - noise) / np.sqrt(each + 1e-9)).mean(axis=1) for each in candidates])
    seen, expected = (each / each.sum(axis=-1, keepdims=True) for each in (seen, expected))
    small = min(seen[seen > 0].min(), 1e-4)
    divergence = (seen * np.log((seen + small) / (expected + small))).sum(axis=1)
    fine = np.linspace(0, 8, 1000)
    return float(fine[local_quadratic(candidates, divergence, np.ones(200), 0.2, fine).argmin()])
