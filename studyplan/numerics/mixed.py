"""A linear model with one random intercept for each cluster, fitted to all features at once by REML.

With Z the clusters' indicators and R the least-squares residual projector, all that matters is diagonal in the
eigenvectors of Z'RZ. So one decomposition serves every feature with the same gaps, and each trial of the variance
ratio costs one pass over the clusters. Arrays have features first.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from studyplan.numerics.arrays import Floats, Ints, indicators, recode, tiles
from studyplan.numerics.linear import fit_features, span

_NULL = 1e-9
_LOG_RATIOS = np.arange(-12.0, 21.0, 2.0)
_BISECTIONS = 30


@dataclass(frozen=True)
class MixedFit:
    """`effect`, `variance` and `df` are contrasts by features."""

    count: Floats
    effect: Floats
    variance: Floats
    df: Floats
    ratio: Floats
    """Of the variance between clusters to that within them."""


@dataclass(frozen=True)
class _Profile:
    """The restricted likelihood as a function of the variance ratio."""

    eigenvalues: Floats
    between: Floats
    """The squared residual along each eigenvector."""
    within: Floats
    """What is left of the residual sum of squares."""
    df: Floats

    def squares(self, growth: Floats) -> Floats:
        return np.asarray(self.within + (self.between / growth).sum(axis=1))

    def growth(self, ratio: Floats) -> Floats:
        return 1 + ratio[:, None] * self.eigenvalues

    def deviance(self, ratio: Floats) -> Floats:
        growth = self.growth(ratio)
        return np.asarray(np.log(growth).sum(axis=1) + self.df * np.log(self.squares(growth)))

    def best_ratio(self) -> Floats:
        """The best point of a grid, since there may be two peaks, and then bisection on the derivative."""
        ones = np.ones(len(self.df))
        middle = _LOG_RATIOS[np.argmin([self.deviance(np.exp(each) * ones) for each in _LOG_RATIOS], axis=0)]
        for reach in 0.5 ** np.arange(_BISECTIONS):
            growth = self.growth(np.exp(middle))
            share = self.eigenvalues / growth
            gain = self.df * (self.between * share / growth).sum(axis=1) / self.squares(growth)
            middle = middle + np.where(gain > share.sum(axis=1), reach, -reach)
        return np.where(self.deviance(np.exp(middle)) < self.deviance(0 * ones), np.exp(middle), 0.0)

    def satterthwaite(self, ratio: Floats, by_residual: Floats, by_cluster: Floats) -> Floats:
        """Degrees of freedom of a variance with these derivatives in the residual and the cluster variance.

        They come from the observed information. At a ratio of zero that means nothing, and the expected one is used:
        a contrast between clusters then keeps the clusters' degrees of freedom, and does not gain the samples'.
        """
        growth, real = self.growth(ratio), self.eigenvalues > 0
        scale, inside = self.squares(growth) / self.df, ratio > 0
        observed = np.where(inside[:, None], self.between / (scale[:, None] * growth), 1.0)
        curvature = real * (observed - 0.5) / growth**2
        left = self.df - real.sum(axis=1)
        residual = curvature.sum(axis=1) + np.where(inside, self.within / scale, left) - left / 2
        crossed, cluster = ((curvature * self.eigenvalues**power).sum(axis=1) for power in (1, 2))
        spread = by_residual**2 * cluster - 2 * by_residual * by_cluster * crossed + by_cluster**2 * residual
        df = 2 * (by_residual + ratio * by_cluster) ** 2 * (residual * cluster - crossed**2) / spread
        # With one row a cluster the two variances cannot be told apart, and need not be.
        alike = residual * cluster - crossed**2 <= _NULL * residual * cluster
        return np.where(alike, self.df, np.minimum(df, self.df))


def fit_mixed(values: Floats, terms: Floats, nuisance: Floats, contrasts: Floats, clusters: Ints) -> MixedFit:
    plain = fit_features(values, terms, nuisance, contrasts)
    design, members = np.hstack([terms, nuisance]), indicators(recode(clusters))
    basis, width = span(design), values.shape[1]
    # The least-squares weights of a contrast are its estimates from the basis' own columns.
    wanted = np.nan_to_num(fit_features(basis, terms, nuisance, contrasts).effect)
    effect, variance, df = (np.empty((len(contrasts), width)) for _ in range(3))
    ratio = np.empty(width)
    gappy = plain.count < len(values)
    for columns, cells in ((np.flatnonzero(~gappy), len(values)), (np.flatnonzero(gappy), members.size + basis.size)):
        for tile in tiles(len(columns), cells):
            some = columns[tile]
            profile, sums, loads = _rotate(values[:, some].T, basis, members, wanted, plain.df[some])
            with np.errstate(divide="ignore", invalid="ignore"):
                ratio[some] = best = profile.best_ratio()
                growth = profile.growth(best)
                effect[:, some] = plain.effect[:, some] - best * (loads * sums / growth).sum(axis=-1)
                unscaled = plain.unscaled[:, some] + best * (loads**2 / growth).sum(axis=-1)
                by_cluster = (loads**2 / growth**2).sum(axis=-1)
                variance[:, some] = unscaled * profile.squares(growth) / profile.df
                df[:, some] = profile.satterthwaite(best, unscaled - best * by_cluster, by_cluster)
            # The clusters count in the contrast, but the fixed terms leave nothing to show how much they differ.
            variance[:, some] += np.where((by_cluster > _NULL) & ~profile.eigenvalues.any(axis=1), np.nan, 0.0)
    variance = np.where(plain.variance > 0, variance, plain.variance)
    return MixedFit(plain.count, effect, variance, df, ratio)


def _rotate(
    features: Floats, basis: Floats, members: Floats, wanted: Floats, df: Floats
) -> tuple[_Profile, Floats, Floats]:
    """With the clusters' sums of the residuals and of each contrast's weights, along the eigenvectors."""
    present = ~np.isnan(features)
    patterns = present[:1] if present.all() else present
    masked = basis.T * patterns[:, None, :]
    inverse, sums_of_basis = np.linalg.pinv(masked @ basis, _NULL, hermitian=True), masked @ members
    sizes = (patterns @ members)[:, None, :] * np.eye(members.shape[1])
    eigenvalues, vectors = np.linalg.eigh(sizes - sums_of_basis.mT @ inverse @ sums_of_basis)
    eigenvalues = np.broadcast_to(np.where(eigenvalues > 1e-7, eigenvalues, 0.0), (len(features), len(members.T)))

    def times(rows: Floats, matrices: NDArray[np.floating]) -> Floats:
        return rows @ matrices[0] if len(matrices) == 1 else (rows[:, None, :] @ matrices)[:, 0]

    shifted = np.where(present, features - np.fmax.reduce(features, axis=1, keepdims=True), 0.0)
    residuals = (shifted - times(shifted @ basis, inverse) @ basis.T) * present
    sums = times(residuals @ members, vectors) * (eigenvalues > 0)
    between = np.divide(sums**2, eigenvalues, out=np.zeros(sums.shape), where=eigenvalues > 0)
    within = np.maximum((residuals**2).sum(axis=1) - between.sum(axis=1), 0.0)
    loads = (wanted @ inverse @ sums_of_basis @ vectors).swapaxes(0, 1)
    return _Profile(eigenvalues, between, within, df), sums, loads
