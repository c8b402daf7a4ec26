"""95% intervals for cross-validated metrics, from a bootstrap of units over the held-out predictions.

That bootstrap holds the fitted models fixed, and so misses that each unit also trained the models that scored the
others. For a linear learner without signal every pair of units then counts twice, which doubles the variance; with a
strong signal it matters less. The variance is doubled throughout.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from studyplan.methods.metrics.catalogue import Metric
from studyplan.methods.metrics.measures import Scored
from studyplan.numerics.arrays import Floats, Ints

DRAWS = 1000
_INFLATION = 2.0
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Interval:
    """None where the figure does not exist, such as a predictive value when no sample is called positive."""

    estimate: float | None
    low: float | None = None
    high: float | None = None


def _over_repeats(metric: Metric, repeats: Sequence[Scored], weights: Floats) -> Floats:
    """The mean over the repeats in which the metric exists."""
    values = np.array([metric.measure(scored, weights) for scored in repeats])
    with np.errstate(invalid="ignore"):
        mean: Floats = np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)
    return mean


def interval(metric: Metric, repeats: Sequence[Scored], units: Ints, resamples: Floats) -> Interval:
    """`resamples` is draws by samples: the same draw of units serves every repeat."""
    estimate = float(_over_repeats(metric, repeats, np.ones(len(units))))
    if not np.isfinite(estimate):
        return Interval(None)
    draws = _over_repeats(metric, repeats, resamples)
    draws = draws[~np.isnan(draws)]
    if len(draws) < len(resamples) / 2:
        return Interval(estimate)
    if metric.range == "free":
        tails = np.quantile(draws, [0.025, 0.975], method="inverted_cdf")
        low, high = estimate + np.sqrt(_INFLATION) * (tails - estimate)
    elif metric.trials is not None:
        estimate = min(max(estimate, 0.0), 1.0)
        trials = float(np.mean([count for scored in repeats if (count := metric.trials(scored, units))]))
        low, high = _wilson(estimate, _INFLATION * float(draws.var()), trials)
    else:
        loss = estimate if metric.range == "loss" else 1 - estimate
        factor = np.exp(_Z * np.sqrt(_INFLATION * draws.var()) / loss) if loss > 0 else 1.0
        low, high = (loss / factor, loss * factor) if metric.range == "loss" else (1 - loss * factor, 1 - loss / factor)
    return Interval(estimate, *(float(bound) if np.isfinite(bound) else None for bound in (low, high)))


def _wilson(share: float, variance: float, most_trials: float) -> tuple[float, float]:
    """Wilson's interval for as many trials as the variance is worth, so that a perfect score still has a width."""
    binomial = share * (1 - share)
    trials = min(binomial / variance, most_trials) if variance > 1e-20 and binomial > 0 else most_trials
    weight = _Z**2 / trials
    centre, margin = share + weight / 2, np.sqrt(weight * binomial + weight**2 / 4)
    return min(max((centre - margin) / (1 + weight), 0.0), share), max(
        min((centre + margin) / (1 + weight), 1.0), share
    )
