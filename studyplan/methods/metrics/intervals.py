"""Estimates with 95% intervals, from a bootstrap of units over the predictions.

That bootstrap holds the fitted models fixed, and so misses that each unit also trained the models that scored the
others. For a linear learner without signal every pair of units then counts twice, which doubles a repeat's variance;
with a strong signal it matters less. More repeats do nothing against that, so a single repeat's variance is added to
that of the mean over repeats.

Throughout, `units` holds a code for each row of the sheet, and a `Scored` says which rows it holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from studyplan.methods.metrics.catalogue import Metric, metrics_for
from studyplan.methods.metrics.measures import moved
from studyplan.methods.metrics.scored import Resamples, Scored
from studyplan.numerics.arrays import Floats, Ints
from studyplan.numerics.splitting import Purpose, bootstrap_weights, permutations, stream

DRAWS = 1000
_Z = NormalDist().inv_cdf(0.975)
_MOST_SHIFTS = 128


@dataclass(frozen=True)
class Interval:
    """None where the figure does not exist, such as a predictive value when no sample is called positive."""

    estimate: float | None
    low: float | None = None
    high: float | None = None


Figures = dict[str, Interval]


def estimate(metric: Metric, repeats: Sequence[Scored]) -> float:
    """The mean over the repeats in which the metric exists; NaN if there are none."""
    values = [value for scored in repeats if np.isfinite(value := float(metric.of(scored)))]
    return float(np.mean(values)) if values else np.nan


def cross_validated(repeats: Sequence[Scored], units: Ints, seed: int) -> Figures:
    """Every metric of held-out predictions, from any scheme."""
    resamples = _resamples(repeats, units, seed)
    return {name: interval(metric, repeats, units, resamples) for name, metric in metrics_for(repeats[0].kind).items()}


def of_fixed_model(scored: Scored, units: Ints, seed: int) -> Figures:
    """Every metric of one model on one cohort."""
    return cross_validated([scored], units, seed)


def paired_gain(repeats: Sequence[Scored], baseline: Sequence[Scored], units: Ints, seed: int) -> Figures:
    """Every metric minus the baseline's, on the same held-out samples."""
    resamples, figures = _resamples(repeats, units, seed), {}
    for name, metric in metrics_for(repeats[0].kind).items():
        value, variance = _spread(
            _draws(metric, repeats, units, resamples) - _draws(metric, baseline, units, resamples), repeats
        )
        figures[name] = _bounded(value, value - _Z * np.sqrt(variance), value + _Z * np.sqrt(variance))
    return figures


def estimate_632(metric: Metric, repeats: Sequence[Scored], apparent: Scored, seed: int) -> float:
    """Efron and Tibshirani's .632+, from out-of-bag predictions. Calibration has no direction, and stays out of bag."""
    held_out, fitted = estimate(metric, repeats), float(metric.of(apparent))
    if not metric.better or np.isnan(fitted):
        return held_out
    chance = _without_information(metric, apparent, seed)
    optimism, room = metric.better * (fitted - held_out), metric.better * (fitted - chance)
    overfitting = min(optimism / room, 1.0) if optimism > 0 and room > 0 else 0.0
    correction = min(optimism, room) * 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting) if overfitting else 0.0
    return 0.368 * fitted + 0.632 * held_out - metric.better * correction


def bootstrap_632(repeats: Sequence[Scored], apparent: Scored, units: Ints, seed: int) -> Figures:
    """Every metric by the .632+ rule, with the variance of its out-of-bag value."""
    resamples = _resamples(repeats, units, seed)
    return {
        name: interval(metric, repeats, units, resamples, estimate_632(metric, repeats, apparent, seed))
        for name, metric in metrics_for(apparent.kind).items()
    }


def _without_information(metric: Metric, apparent: Scored, seed: int) -> float:
    """The metric when predictions and outcomes are paired in every way."""
    if metric.pairs:
        return 0.5
    count = len(apparent.observed)
    (order,) = permutations(np.arange(count), 1, stream(seed, Purpose.INTERVALS, 1), within=False)
    values = metric.of(apparent.predicting_as((order + np.arange(min(count, _MOST_SHIFTS))[:, None]) % count))
    return float(values.mean())


def _resamples(repeats: Sequence[Scored], units: Ints, seed: int) -> Floats:
    """Draws by unit codes. The first holds each unit once; the others are drawn from those that were ever held out."""
    drawn = np.unique(np.concatenate([units[scored.positions] for scored in repeats]))
    counts = np.ones((1 + DRAWS, units.max() + 1))
    counts[1:, drawn] = bootstrap_weights(drawn, DRAWS, stream(seed, Purpose.INTERVALS))
    return counts


def _draws(metric: Metric, repeats: Sequence[Scored], units: Ints, resamples: Floats) -> Floats:
    """For each repeat: the metric, and then its value in each resample."""
    return np.array([metric.measure(each, Resamples(resamples, units[each.positions])) for each in repeats])


def _spread(draws: Floats, repeats: Sequence[Scored]) -> tuple[float, float]:
    """The estimate and its variance. A repeat in which the metric does not exist is passed over."""
    draws = draws[np.isfinite(draws[:, 0])]
    if not len(draws):
        return np.nan, np.nan
    value, deviations = float(draws[:, 0].mean()), np.ma.masked_invalid(draws[:, 1:] - draws[:, :1])
    if deviations.count() < deviations.size / 2:
        return value, np.nan
    refitted = len(repeats) > 1 or np.ptp(repeats[0].folds) > 0
    return value, float(deviations.mean(axis=0).var() + refitted * deviations.var(axis=1).mean())


def interval(
    metric: Metric, repeats: Sequence[Scored], units: Ints, resamples: Floats, centre: float | None = None
) -> Interval:
    value, variance = _spread(_draws(metric, repeats, units, resamples), repeats)
    value = value if centre is None else centre
    if not np.isfinite(value + variance):
        return _bounded(value, np.nan, np.nan)
    if metric.predicts is not None and (stated := repeats[0].prevalence) is not None:
        # A rare disease magnifies each false alarm, so a spotless record must keep its width when it is moved.
        own = interval(metric, [replace(each, prevalence=None) for each in repeats], units, resamples)
        share = np.mean([each.cases.mean() for each in repeats], keepdims=True)
        low, high = moved(np.array([own.low, own.high], dtype=float), share, stated, positive=metric.predicts)
        return _bounded(value, min(low, value), max(high, value))
    if metric.trials is not None:
        value = min(max(value, 0.0), 1.0)
        return _bounded(value, *_wilson(value, variance, _trials(metric, repeats, units)))
    margin = _Z * np.sqrt(variance)
    if metric.range == "free":
        return _bounded(value, value - margin, value + margin)
    loss = value if metric.range == "loss" else 1 - value
    factor = np.exp(margin / loss) if loss > 0 else 1.0
    bounds = (loss / factor, loss * factor) if metric.range == "loss" else (1 - loss * factor, 1 - loss / factor)
    return _bounded(value, *bounds)


def _trials(metric: Metric, repeats: Sequence[Scored], units: Ints) -> float:
    """What a repeat is worth, scaled up where each holds out only some of the samples."""
    counts = [count for each in repeats if metric.trials and (count := metric.trials(each, units[each.positions]))]
    held = [len(np.unique(units[each.positions])) for each in repeats]
    ever = len(np.unique(np.concatenate([units[each.positions] for each in repeats])))
    return float(np.mean(counts) * ever / np.mean(held))


def _bounded(*values: float) -> Interval:
    return Interval(*(float(value) if np.isfinite(value) else None for value in values))


def _wilson(share: float, variance: float, most_trials: float) -> tuple[float, float]:
    """Wilson's interval for as many trials as the variance is worth, so that a perfect score still has a width."""
    binomial = share * (1 - share)
    trials = min(binomial / variance, most_trials) if variance > 1e-20 and binomial > 0 else most_trials
    weight = _Z**2 / trials
    centre, margin = share + weight / 2, np.sqrt(weight * binomial + weight**2 / 4)
    return min(max((centre - margin) / (1 + weight), 0.0), share), max(
        min((centre + margin) / (1 + weight), 1.0), share
    )
