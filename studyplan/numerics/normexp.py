"""An intensity as normal background plus exponential signal, fitted by maximum likelihood (Silver et al. 2009)."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import erfcx

from studyplan.numerics.arrays import Floats

# Of the log SD of the background and the log mean of the signal, in units of the sample's spread.
_BOUNDS = [(None, None), (-7, 3), (-5, 5)]
_FAR = 9.0
"""So many standard deviations above the background, a value is all signal but for rounding."""


def expected_signal(intensities: Floats) -> Floats:
    """For one sample's values, which have no gaps and are not all equal. It is positive, and keeps their order."""
    low = np.quantile(intensities, 0.05)
    unit = np.abs(intensities - low).mean()
    scaled = (intensities - low) / unit
    start = [0.0, np.log(np.clip(-scaled[scaled <= 0].mean(), 1e-4, 1)), 0.0]
    found = minimize(
        _loss, start, (np.sort(scaled), scaled.mean()), "TNC", jac=True, bounds=_BOUNDS, options={"maxfun": 300}
    )
    mean, (sd, signal) = found.x[0], np.exp(found.x[1:])
    z = (scaled - mean) / sd - sd / signal
    expected: Floats = unit * sd * (z + _hazard(z))
    return expected


def _hazard(z: Floats) -> Floats:
    """The normal density over its distribution function, without underflow."""
    return np.asarray(np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2)))


def _loss(parameters: Floats, rising: Floats, mean: float) -> tuple[float, Floats]:
    """Minus the mean log likelihood, and its gradient."""
    level, (sd, signal) = parameters[0], np.exp(parameters[1:])
    ratio, drift = sd / signal, (mean - level) / signal
    z = (rising[: rising.searchsorted(level + sd * (_FAR + ratio))] - level) / sd - ratio
    hazard = _hazard(z)
    usual = hazard.sum() / len(rising)
    gradient = [
        1 / signal - usual / sd,
        ratio**2 - hazard @ z / len(rising) - 2 * ratio * usual,
        drift - 1 - ratio**2 + ratio * usual,
    ]
    # The logarithm of the normal distribution function, from the hazard.
    logs = -(np.log(hazard).sum() + z @ z / 2 + len(z) * np.log(2 * np.pi) / 2)
    return float(parameters[2] + drift - ratio**2 / 2 - logs / len(rising)), -np.array(gradient)
