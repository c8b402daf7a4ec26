"""Efron and Tibshirani's .632+ rule, which draws an out-of-bag figure towards the apparent one.

The paper takes the figure without information from the fit to all samples. A learner that memorises them is then
wildly sure of itself, any out-of-bag figure beats that, and pure noise gets a positive R². Here it comes from the
out-of-bag predictions, so that a model without information keeps its out-of-bag figure.
"""

import numpy as np

from studyplan.methods.metrics.catalogue import Metric
from studyplan.methods.metrics.scored import Scored
from studyplan.numerics.splitting import Purpose, permutations, stream

_IN_BAG = 0.632
_MOST_PAIRINGS = 50_000


def shift_632(metric: Metric, out_of_bag: Scored, apparent: Scored, seed: int) -> float:
    """What the rule adds to the out-of-bag figure. Calibration has no direction, and gets nothing."""
    held_out, fitted = float(metric.of(out_of_bag)), float(metric.of(apparent))
    if not metric.better or np.isnan(held_out + fitted):
        return 0.0
    optimism = metric.better * (fitted - held_out)
    room = metric.better * (fitted - _without_information(metric, out_of_bag, seed))
    overfitting = 0.0 if optimism <= 0 else optimism / room if room > optimism else 1.0
    return (1 - _IN_BAG / (1 - (1 - _IN_BAG) * overfitting)) * (fitted - held_out)


def _without_information(metric: Metric, scored: Scored, seed: int) -> float:
    """The metric when predictions and outcomes are paired in every way, or for many samples in many ways."""
    if metric.pairs:
        return 0.5
    count = len(scored.observed)
    in_order = scored.of(np.lexsort((scored.score, scored.observed)))
    (order,) = permutations(np.arange(count), 1, stream(seed, Purpose.INTERVALS, 1), within=False)
    shifts = np.arange(0, count, min(1 + count**2 // _MOST_PAIRINGS, count))
    return float(metric.of(in_order.predicting_as((order + shifts[:, None]) % count)).mean())
