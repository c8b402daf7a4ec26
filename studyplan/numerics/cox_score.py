"""What a Cox model without features says of each sample, and the score test of adding one feature to it."""

import numpy as np

from studyplan.numerics.arrays import Floats, Mask
from studyplan.numerics.components import centred
from studyplan.numerics.nelson_aalen import expected_events

_ROUNDING = 1e-10


def log_rank_scores(times: Floats, events: Mask) -> Floats:
    """Each event, less the Nelson-Aalen hazard up to that sample's time."""
    return events - expected_events(times, events, np.ones(len(times)))


def cox_scores(values: Floats, times: Floats, events: Mask) -> Floats:
    """Each column's normal score, with Breslow's method for ties, over the rows in which it has a value.

    Rows come latest first, so that those at risk at any time are the first so many.
    """
    present = ~np.isnan(values.T)
    present = present[:1] if present.all() else present
    features = centred(values).T
    ends = np.unique(np.searchsorted(-times, -times[events], side="right")) - 1
    deaths = np.diff(np.cumsum(present & events, axis=1)[:, ends], axis=1, prepend=0)
    at_risk = np.maximum(np.cumsum(present, axis=1)[:, ends], 1)
    means = np.cumsum(features, axis=1)[:, ends] / at_risk
    jumps = np.zeros(present.shape)
    jumps[:, ends] = deaths / at_risk
    hazard = np.cumsum(jumps[:, ::-1], axis=1)[:, ::-1]
    raw = np.vecdot(features * features, hazard)
    variance = raw - np.vecdot(means * means, deaths.astype(np.float64))
    return np.asarray(
        np.vecdot(features, events - hazard) / np.sqrt(np.where(variance > _ROUNDING * raw, variance, np.nan))
    )
