"""Empirical Bayes moderation of residual variances (Smyth 2004, section 6.2)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, polygamma

from studyplan.numerics.arrays import Floats


@dataclass(frozen=True)
class Prior:
    """A scaled inverse chi-square prior. No degrees of freedom means no information; infinitely many, one variance."""

    variance: float
    df: float


def estimate_prior(variances: Floats, df: Floats) -> Prior:
    """Match the mean and the variance of the log variances."""
    known = df > 0
    variances, df = variances[known], df[known]
    if len(variances) < 2:
        return Prior(0.0, 0.0)
    # A variance of zero has no logarithm.
    variances = np.maximum(variances, 1e-5 * (float(np.median(variances)) or 1.0))
    halves, which = np.unique(df / 2, return_inverse=True)
    logs = np.log(variances) - (digamma(halves) - np.log(halves))[which]
    excess = float(logs.var(ddof=1) - polygamma(1, halves)[which].mean())
    if excess <= 0:
        return Prior(float(variances.mean()), np.inf)
    half = _inverse_trigamma(excess)
    return Prior(float(np.exp(logs.mean() + digamma(half) - np.log(half))), 2 * half)


def moderate(variances: Floats, df: Floats, prior: Prior) -> tuple[Floats, Floats]:
    """Posterior variances and their degrees of freedom, which cannot pass those of all features pooled."""
    total = np.minimum(df + prior.df, df.sum())
    if np.isinf(prior.df):
        return np.full_like(variances, prior.variance), total
    pooled = np.where(df > 0, df * variances, 0.0) + prior.df * prior.variance
    return np.divide(pooled, df + prior.df, out=np.full_like(pooled, np.nan), where=total > 0), total


def _inverse_trigamma(target: float) -> float:
    """Newton's method on the reciprocal, which is convex and so converges from this start."""
    if target < 1e-6:
        return 1 / target
    root = 0.5 + 1 / target
    for _ in range(100):
        value = float(polygamma(1, root))
        step = value * (1 - value / target) / float(polygamma(2, root))
        root += step
        if -step < 1e-10 * root:
            break
    return root
