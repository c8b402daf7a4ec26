"""The numbers behind each figure."""

import numpy as np
import pandas as pd

from studyplan.methods.metrics.measures import rankable_folds
from studyplan.numerics.arrays import Floats, recode

_HISTOGRAM_BINS = 20
_MOST_POINTS = 25_000
_CELLS = 250
_ROC_POINTS = 401


def p_histogram(rows: pd.DataFrame) -> pd.DataFrame:
    counts, edges = np.histogram(rows["p_value"].dropna(), _HISTOGRAM_BINS, (0, 1))
    return pd.DataFrame({"from": edges[:-1], "to": edges[1:], "features": counts})


def effects(rows: pd.DataFrame, *, counts: bool) -> pd.DataFrame:
    """The points of a volcano and an MA plot, without those that another would hide in both."""
    tested = rows[rows["p_value"].notna()]
    points = tested[["feature", "effect", "significant"]].assign(
        minus_log10_p=-np.log10(tested["p_value"].clip(lower=1e-300)),
        mean=np.log2(tested["mean"] + 0.5) if counts else tested["mean"],
    )
    if len(points) <= _MOST_POINTS:
        return points
    places = points[["effect", "minus_log10_p", "mean"]]
    cells = ((places - places.min()) / (places.max() - places.min()) * _CELLS).round()
    cells["significant"] = points["significant"]
    hidden = [cells.duplicated(["effect", other, "significant"]) for other in ("minus_log10_p", "mean")]
    return points[~(hidden[0] & hidden[1])]


def roc(predictions: pd.DataFrame, positive: str) -> pd.DataFrame:
    """The folds' curves averaged vertically, so that the area under it is the reported AUC."""
    cases, scores = np.where(predictions["observed"] == positive, 1.0, 0.0), predictions["predicted"].to_numpy()
    folds = recode(predictions.groupby(["repeat", "fold"]).ngroup().to_numpy())
    repeats = [(predictions["repeat"] == repeat).to_numpy() for repeat in predictions["repeat"].unique()]
    grid = np.linspace(0, 1, _ROC_POINTS)
    curves = [_one_roc(cases[rows], scores[rows], grid) for rows in rankable_folds(cases, folds) or repeats]
    return pd.DataFrame({"false_positive_rate": [0.0, *grid], "sensitivity": [0.0, *np.mean(curves, axis=0)]})


def _one_roc(cases: Floats, scores: Floats, grid: Floats) -> Floats:
    ranks = recode(-scores)
    hits, false_alarms = (np.cumsum([0, *np.bincount(ranks, side)]) / side.sum() for side in (cases, 1 - cases))
    # Ties make slopes; a vertical step is read just to its right.
    return np.asarray(np.interp(grid + 1e-9, false_alarms + 1e-12 * np.arange(len(hits)) / len(hits), hits))


def calibration(predictions: pd.DataFrame, positive: str) -> pd.DataFrame:
    """Equal-sized groups of predicted risk, pooled over repeats: about 15 samples each, and 3 to 10 groups."""
    groups = int(np.clip(predictions["sample"].nunique() // 15, 3, 10))
    edges = np.quantile(predictions["predicted"], np.arange(1, groups) / groups)
    grouped = predictions.assign(observed=predictions["observed"] == positive).groupby(
        np.searchsorted(edges, predictions["predicted"])
    )
    table = grouped[["predicted", "observed"]].mean()
    return table.assign(samples=grouped.size() / predictions["repeat"].nunique()).reset_index(drop=True)


def agreement(predictions: pd.DataFrame) -> pd.DataFrame:
    return predictions.groupby("sample", sort=False)[["observed", "predicted"]].mean().reset_index()
