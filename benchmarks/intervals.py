"""How often the 95% intervals of cross-validated metrics hold the truth, in simulated studies.

Run: .venv/bin/python benchmarks/intervals.py [STUDIES] [repeated|once|bootstrap]
The truth is how the model that was fitted to the whole study scores on new samples. The learner is written here in a
few lines, so that thousands of studies take minutes; folds, metrics and intervals are studyplan's.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from studyplan.methods.metrics.catalogue import METRICS
from studyplan.methods.metrics.intervals import Bootstrap, estimate_632
from studyplan.methods.metrics.scored import Scored
from studyplan.methods.options import OutcomeType
from studyplan.numerics.arrays import Floats, Ints, Mask, expit
from studyplan.numerics.follow_up import product_limit
from studyplan.numerics.splitting import bootstrap_weights, stratified_folds

FEATURES, INFORMATIVE, SELECTED, PENALTY, FOLDS, NEW = 200, 10, 20, 1.0, 10, 10_000
MEASURED: dict[OutcomeType, tuple[str, ...]] = {
    "binary": ("auc", "brier", "accuracy"),
    "continuous": ("r2",),
    "survival": ("c_index",),
}
REPEATS, BAGS = {"repeated": 5, "once": 1, "bootstrap": 0}, 50
SIGNALS = {"none": 0.0, "weak": 0.5, "strong": 1.0}


@dataclass(frozen=True)
class Cohort:
    values: Floats
    outcome: Scored
    """Its predictions are yet to be filled in."""


def simulate(kind: OutcomeType, size: int, signal: float, rng: np.random.Generator) -> Cohort:
    """The first features follow a hidden score, which is or drives the outcome."""
    hidden = np.resize([-0.5, 0.5], size) if kind == "binary" else rng.normal(0, 0.6, size)
    values = rng.normal(size=(size, FEATURES))
    values[:, :INFORMATIVE] += signal * hidden[:, None]
    observed, events = hidden + 0.5, None
    if kind == "survival":
        time, censoring = rng.exponential(np.exp(-2.5 * hidden)), rng.exponential(3, size)
        observed, events = np.minimum(time, censoring), time <= censoring
    return Cohort(values, Scored(observed, observed, np.zeros(size, dtype=np.intp), kind=kind, events=events))


@cache
def future_samples(kind: OutcomeType, signal: float) -> Cohort:
    """Pairs are counted within blocks, or the truth would cost more than the study."""
    new = simulate(kind, NEW, signal, np.random.default_rng(0))
    return replace(new, outcome=replace(new.outcome, folds=np.arange(NEW) // 100))


def train(cohort: Cohort, rows: Mask | Ints) -> Callable[[Floats], Floats]:
    """Ridge on the features that covary most with the outcome; for survival, with its log-rank scores."""
    values, outcome = cohort.values[rows], cohort.outcome.of(rows)
    y = outcome.observed
    if outcome.kind == "survival":
        y = np.log(product_limit(y, outcome.had_event).before(y)) + outcome.had_event
    covariances = (y - y.mean()) @ values
    top = np.argsort(-np.abs(covariances))[:SELECTED]
    centre = values[:, top].mean(axis=0)
    x = values[:, top] - centre
    beta = np.linalg.solve(x.T @ x + PENALTY * len(y) * np.eye(SELECTED), covariances[top])
    if outcome.kind == "binary":
        return lambda new: expit(8 * (new[:, top] - centre) @ beta)
    return lambda new: y.mean() + (new[:, top] - centre) @ beta


def validate(cohort: Cohort, rng: np.random.Generator) -> Scored:
    outcome = cohort.outcome
    strata = outcome.observed if outcome.events is None else outcome.events.astype(np.float64)
    folds = stratified_folds(strata, outcome.positions, FOLDS, rng, classes=outcome.kind != "continuous")
    predicted = np.empty(len(folds))
    for fold in range(FOLDS):
        predicted[folds == fold] = train(cohort, folds != fold)(cohort.values[folds == fold])
    return replace(outcome, predicted=predicted, folds=folds)


def out_of_bag(cohort: Cohort, rng: np.random.Generator) -> Scored:
    every = cohort.outcome.positions
    draws = bootstrap_weights(every, BAGS, rng).astype(np.intp)
    predicted = [train(cohort, np.repeat(every, counts))(cohort.values[counts == 0]) for counts in draws]
    folds, rows = np.nonzero(draws == 0)
    return replace(cohort.outcome.of(rows), predicted=np.concatenate(predicted), folds=folds)


def one_study(new: Cohort, size: int, signal: float, scheme: str, seed: int) -> list[list[float | None]]:
    """For each metric: the estimate, its bounds and the truth."""
    rng = np.random.default_rng([size, seed])
    cohort = simulate(new.outcome.kind, size, signal, rng)
    held_out = [validate(cohort, rng) for _ in range(REPEATS[scheme])] or [out_of_bag(cohort, rng)]
    final = train(cohort, np.arange(size))
    future, apparent = (replace(each.outcome, predicted=final(each.values)) for each in (new, cohort))
    bootstrap, metrics = Bootstrap(held_out, np.arange(size), seed), [METRICS[name] for name in MEASURED[future.kind]]
    centres = [None if REPEATS[scheme] else estimate_632(metric, held_out, apparent, seed) for metric in metrics]
    found = map(bootstrap.interval, metrics, centres)
    return [[at.estimate, at.low, at.high, float(metric.of(future))] for at, metric in zip(found, metrics, strict=True)]


def summary(studies: Floats) -> str:
    """The truth, the coverage, and how many times wider the intervals are than those scaled to cover 90%."""
    estimate, low, high, truth = studies.T
    reach = np.abs(truth - estimate) / np.maximum(np.where(truth > estimate, high - estimate, estimate - low), 1e-12)
    cells = f"{truth.mean():.2f}", f"{np.mean(reach <= 1):.1%}", f"{np.mean(high - low):.3f}"
    return " | ".join([*cells, f"{1 / np.quantile(reach, 0.9):.2f}"])


if __name__ == "__main__":
    studies, scheme = int(sys.argv[1]) if sys.argv[1:] else 300, sys.argv[2] if sys.argv[2:] else "repeated"
    print("| metric | subjects | signal | truth | coverage | mean width | over the need |\n" + "|---" * 7 + "|")
    for kind, size, (strength, signal) in product(MEASURED, (50, 500), SIGNALS.items()):
        new = future_samples(kind, signal)
        found = np.array([one_study(new, size, signal, scheme, seed) for seed in range(studies)], dtype=float)
        for at, name in enumerate(MEASURED[kind]):
            print(f"| `{name}` | {size} | {strength} | {summary(found[:, at])} |", flush=True)
