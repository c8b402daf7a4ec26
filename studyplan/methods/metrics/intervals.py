"""Estimates with 95% intervals, from a bootstrap of units over the predictions.

Throughout, `units` holds a code for each row of the sheet, and a `Scored` says which rows it holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from studyplan.methods.metrics.catalogue import Metric, metrics_for
from studyplan.methods.metrics.measures import moved
from studyplan.methods.metrics.refitting import for_metric, widening
from studyplan.methods.metrics.scored import Resamples, Scored
from studyplan.numerics.arrays import Floats, Ints
from studyplan.numerics.splitting import Purpose, bootstrap_weights, permutations, stream

DRAWS = 1000
SENTENCE = (
    f"The 95% intervals come from {DRAWS:,} bootstrap samples of the {{units:,}} independent units. Where models were "
    "refitted, they were widened as far as the predictions varied with the training set."
)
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
    bootstrap = Bootstrap(repeats, units, seed)
    return {name: bootstrap.interval(metric) for name, metric in metrics_for(repeats[0].kind).items()}


def of_fixed_model(scored: Scored, units: Ints, seed: int) -> Figures:
    """Every metric of one model on one cohort."""
    return cross_validated([replace(scored, folds=np.zeros_like(scored.folds))], units, seed)


def paired_gain(repeats: Sequence[Scored], baseline: Sequence[Scored], units: Ints, seed: int) -> Figures:
    """Every metric minus the baseline's, on the same held-out samples."""
    bootstrap, factor, figures = Bootstrap(repeats, units, seed), widening(repeats, units, baseline), {}
    for name, metric in metrics_for(repeats[0].kind).items():
        value, variance = _spread(bootstrap.draws(metric, repeats) - bootstrap.draws(metric, baseline))
        figures[name] = _symmetric(value, factor * variance)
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
    bootstrap = Bootstrap(repeats, units, seed)
    return {
        name: bootstrap.interval(metric, estimate_632(metric, repeats, apparent, seed))
        for name, metric in metrics_for(apparent.kind).items()
    }


def _without_information(metric: Metric, apparent: Scored, seed: int) -> float:
    """The metric when predictions and outcomes are paired in every way, or for many samples in many ways."""
    if metric.pairs:
        return 0.5
    count = len(apparent.observed)
    in_order = apparent.of(np.lexsort((apparent.score, apparent.observed)))
    (order,) = permutations(np.arange(count), 1, stream(seed, Purpose.INTERVALS, 1), within=False)
    values = metric.of(in_order.predicting_as((order + np.arange(min(count, _MOST_SHIFTS))[:, None]) % count))
    return float(values.mean())


class Bootstrap:
    """Draws from the units that were ever held out."""

    def __init__(self, repeats: Sequence[Scored], units: Ints, seed: int) -> None:
        self.repeats, self.units, self.widening = repeats, units, widening(repeats, units)
        self.drawn = np.unique(np.concatenate([units[scored.positions] for scored in repeats]))
        self.counts = np.ones((1 + DRAWS, units.max() + 1))
        self.counts[1:, self.drawn] = bootstrap_weights(self.drawn, DRAWS, stream(seed, Purpose.INTERVALS))

    def draws(self, metric: Metric, repeats: Sequence[Scored]) -> Floats:
        """For each repeat: the metric, and then its value in each resample."""
        return np.array([metric.measure(each, Resamples(self.counts, self.units[each.positions])) for each in repeats])

    def interval(self, metric: Metric, centre: float | None = None) -> Interval:
        if metric.predicts is None or (stated := self.repeats[0].prevalence) is None:
            return self._interval(metric, self.repeats, centre)
        # A rare disease magnifies each false alarm, so a spotless record must keep its width when it is moved.
        own = self._interval(metric, [replace(each, prevalence=None) for each in self.repeats], None)
        share = np.mean([each.cases.mean() for each in self.repeats], keepdims=True)
        low, high = moved(np.array([own.low, own.high], dtype=float), share, stated, positive=metric.predicts)
        value = estimate(metric, self.repeats) if centre is None else centre
        return _bounded(value, np.minimum(low, value), np.maximum(high, value))

    def _interval(self, metric: Metric, repeats: Sequence[Scored], centre: float | None) -> Interval:
        value, variance = _spread(self.draws(metric, repeats))
        value = value if centre is None else centre
        variance *= for_metric(self.widening, metric, repeats[0].kind)
        if metric.range == "free" or not np.isfinite(value + variance):
            return _symmetric(value, variance)
        if metric.trials is not None:
            value = min(max(value, 0.0), 1.0)
            trials = [count for each in repeats if (count := metric.trials(each, self.units[each.positions]))]
            held_out = np.mean([len(np.unique(self.units[each.positions])) for each in repeats]) / len(self.drawn)
            return _bounded(value, *_wilson(value, variance, float(np.mean(trials) / held_out)))
        loss = value if metric.range == "loss" else 1 - value
        factor = np.exp(_Z * np.sqrt(variance) / loss) if loss > 0 else 1.0
        bounds = (loss / factor, loss * factor) if metric.range == "loss" else (1 - loss * factor, 1 - loss / factor)
        return _bounded(value, *bounds)


def _spread(draws: Floats) -> tuple[float, float]:
    """The estimate and its variance. A repeat or a resample in which the metric does not exist is passed over."""
    draws = draws[np.isfinite(draws[:, 0])]
    if not len(draws):
        return np.nan, np.nan
    deviations = np.ma.masked_invalid(draws[:, 1:] - draws[:, :1])
    variance = deviations.mean(axis=0).var() if 2 * deviations.count() >= deviations.size else np.nan
    return float(draws[:, 0].mean()), float(variance)


def _symmetric(value: float, variance: float) -> Interval:
    return _bounded(value, value - _Z * np.sqrt(variance), value + _Z * np.sqrt(variance))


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
