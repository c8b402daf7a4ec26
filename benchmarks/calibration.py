"""Realised error rates and power of the tests, at a level of 5%.

Run: .venv/bin/python benchmarks/calibration.py [TEST ...]
Each cell is FDR / FWER / power in per cent: Benjamini-Hochberg's false discovery rate, Holm's family-wise error, and
the share of changed features that Benjamini-Hochberg finds. A star marks a cell in which an error rate lies more than
two Monte Carlo standard errors above 5%. A test is left out where the rules would refuse it, or could never reach 5%.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from peers import EXAMPLES
from threadpoolctl import threadpool_limits

from studyplan.methods.multiplicity.stepwise import BenjaminiHochberg, Holm
from studyplan.methods.options import OutcomeType, Scale
from studyplan.methods.registry import methods_in
from studyplan.methods.tests.base import Comparison, FeatureTest
from studyplan.numerics.arrays import Floats, Ints, Mask, indicators

RUNS, FEATURES, CHANGED, MODULE, CAGE = 200, 400, 40, 20, 4
Study = tuple[Floats, Comparison, Mask]


@dataclass(frozen=True)
class Design:
    name: str
    size: int
    """Samples, pairs or cages in each group."""
    unit: str = ""
    scale: Scale = "log"
    outcome: OutcomeType = "binary"
    real: bool = False


def correlated(rows: int, rng: np.random.Generator) -> Floats:
    """Features correlate at 0.5 in modules."""
    shared = np.repeat(rng.normal(size=(rows, FEATURES // MODULE)), MODULE, axis=1)
    return (shared + rng.normal(size=(rows, FEATURES))) / np.sqrt(2)


@cache
def leukaemia() -> Floats:
    return pd.read_csv(EXAMPLES / "all/matrix.csv.gz", index_col=0).to_numpy().T


def simulate(design: Design, rng: np.random.Generator) -> Study:
    rows = 2 * design.size * (CAGE if design.unit == "cages" else 1)
    case = (np.arange(rows) >= rows // 2).astype(np.intp)
    comparison = Comparison(indicators(case), np.ones((rows, 1)), np.array([[-1.0, 1.0]]), scale=design.scale)
    changed = rng.permutation(FEATURES) < (0 if design.real else CHANGED)
    if design.real:
        matrix = leukaemia()
        return matrix[np.ix_(*map(rng.choice, matrix.shape, (rows, FEATURES), (False, False)))], comparison, changed
    noise = correlated(rows, rng)
    if design.unit:
        units: Ints = np.arange(rows) // CAGE if design.unit == "cages" else np.arange(rows) % design.size
        alike = rng.uniform(0, 0.8, FEATURES)
        noise = np.sqrt(1 - alike) * noise + np.sqrt(alike) * correlated(units.max() + 1, rng)[units]
        comparison = replace(comparison, **{"clusters" if design.unit == "cages" else "blocks": units})
    # The shift shrinks with the size, so that power stays informative.
    signal = case[:, None] * changed * rng.choice([-1, 1], FEATURES) * 3.5 * np.sqrt(2 / design.size)
    values = (noise + signal) * np.sqrt(6 / rng.chisquare(6, FEATURES))
    if design.scale == "counts":
        depths = rng.lognormal(0, 0.3, (rows, 1))
        values = rng.poisson(depths * np.exp(rng.normal(5, 1.3, FEATURES) + 0.25 * np.clip(values, -20, 20))) * 1.0
    if design.outcome == "survival":
        times, censoring = rng.exponential(1 / (1 + 15 * case)), rng.exponential(2, rows)
        timed = {"times": np.minimum(times, censoring), "events": times < censoring}
        comparison = replace(comparison, terms=case[:, None] - 0.5, contrasts=np.ones((1, 1)), grouped=False, **timed)
    return values, comparison, changed


def fits(test: FeatureTest, design: Design) -> bool:
    units = {"": not test.needs_pairs, "pairs": test.compares_within, "cages": test.respects_clusters}
    other_null = test.categorical or test.finds_equivalence or test.baseline is not None
    return units[design.unit] and design.scale in test.scales and design.outcome in test.outcomes and not other_null


def as_given_to(test: FeatureTest, comparison: Comparison) -> Comparison:
    if comparison.blocks is not None and test.adjusts and not test.conditions:
        comparison = replace(comparison, nuisance=indicators(comparison.blocks))
    if test.uses_order:
        return replace(comparison, terms=comparison.terms[:, 1:] - 0.5, contrasts=np.ones((1, 1)), grouped=False)
    return comparison


def cell(test: FeatureTest, design: Design) -> str:
    if not fits(test, design):
        return ""
    by_rate, by_family, results = BenjaminiHochberg(method="bh"), Holm(method="holm"), []
    for run in range(RUNS):
        values, comparison, changed = simulate(design, np.random.default_rng([run, design.size]))
        comparison = replace(as_given_to(test, comparison), seed=run)
        if test.smallest_p(comparison) > 0.05:
            return ""
        p_values = test.estimate(values, comparison).p_value[0]
        hits, sure = by_rate.adjust(p_values) <= 0.05, by_family.adjust(p_values) <= 0.05
        results.append([(hits & ~changed).sum() / max(hits.sum(), 1), (sure & ~changed).any(), (hits & changed).sum()])
    means, errors = np.mean(results, axis=0), np.std(results, axis=0, ddof=1) / np.sqrt(RUNS)
    star = "*" * bool((means[:2] - 2 * errors[:2] > 0.05).any())
    power = "" if design.real else f" / {100 * means[2] / CHANGED:.0f}"
    return f"{100 * means[0]:.1f} / {100 * means[1]:.1f}{power}{star}"


def designs(**kind: object) -> list[Design]:
    sizes = (("", 3), ("", 10), ("", 100), ("pairs", 3), ("pairs", 30), ("cages", 3), ("cages", 15))
    return [replace(Design(f"{size} {unit or 'a group'}", size, unit), **kind) for unit, size in sizes]


TABLES = {
    "Normal values": designs(),
    "Counts": designs(scale="counts"),
    "Survival": [Design(f"{2 * size} samples", size, outcome="survival") for size in (3, 15, 100)],
    "The `all` example, with random labels": [Design(f"{size} a group", size, real=True) for size in (3, 10, 60)],
}


def table(columns: list[Design], wanted: Callable[[str], bool]) -> str:
    lines = [["test", *(each.name for each in columns)], ["---"] * (len(columns) + 1)]
    for name, method in methods_in("tests").items():
        test = method(method=name)
        if wanted(name) and any(cells := [cell(test, design) for design in columns]):
            lines.append([f"`{name}`", *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    with threadpool_limits(1):
        for title, columns in TABLES.items():
            print(f"{title}:\n\n{table(columns, lambda name: name in (sys.argv[1:] or [name]))}\n", flush=True)
