"""95% intervals for cross-validated metrics, from a bootstrap of units over the held-out predictions.

That bootstrap holds the fitted models fixed, and so misses that each unit also trained the models that scored the
others. For a linear learner without signal every pair of units then counts twice, which doubles a repeat's variance;
with a strong signal it matters less. More repeats do nothing against that, so a single repeat's variance is added to
that of the mean over repeats.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from studyplan.methods.metrics.catalogue import Metric
from studyplan.methods.metrics.measures import Scored
from studyplan.numerics.arrays import Floats, Ints

DRAWS = 1000
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Interval:
    """None where the figure does not exist, such as a predictive value when no sample is called positive."""

    estimate: float | None
    low: float | None = None
    high: float | None = None


def interval(metric: Metric, repeats: Sequence[Scored], units: Ints, resamples: Floats) -> Interval:
    """`resamples` is draws by samples. A repeat in which the metric does not exist is passed over."""
    scores = [(scored, float(metric.measure(scored, np.ones(len(units))))) for scored in repeats]
    scores = [(scored, score) for scored, score in scores if not np.isnan(score)]
    if not scores or not all(np.isfinite(score) for _, score in scores):
        return Interval(None)
    estimate = float(np.mean([score for _, score in scores]))
    deviations = np.array([metric.measure(scored, resamples) - score for scored, score in scores])
    deviations = deviations[:, ~np.isnan(deviations).any(axis=0)]
    if deviations.shape[1] < len(resamples) / 2:
        return Interval(estimate)
    with np.errstate(invalid="ignore"):  # a calibration slope can be infinite
        of_mean = np.nan_to_num(deviations.mean(axis=0), posinf=np.inf, neginf=-np.inf)
        variance = float(of_mean.var() + deviations.var(axis=1).mean())
    if metric.range == "free":
        tails = (np.quantile(each, [0.025, 0.975], method="inverted_cdf") for each in (of_mean, deviations))
        low, high = estimate + np.array([-1, 1]) * np.hypot(*tails)
    elif metric.trials is not None:
        estimate = min(max(estimate, 0.0), 1.0)
        trials = float(np.mean([count for scored in repeats if (count := metric.trials(scored, units))]))
        low, high = _wilson(estimate, variance, trials)
    else:
        loss = estimate if metric.range == "loss" else 1 - estimate
        factor = np.exp(_Z * np.sqrt(variance) / loss) if loss > 0 else 1.0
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
