"""The pitfalls that `checker.py` plants in sound studies, one at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from checker_studies import Study

from studyplan.numerics.arrays import Ints

Rng = np.random.Generator
_OUTCOMES = ("group", "amount", "time", "event")


def independent(study: Study) -> bool:
    return study.design in ("plain", "batches", "two batch columns", "blocked")


def plain(study: Study) -> bool:
    return study.design == "plain"


def two_plain_groups(study: Study) -> bool:
    return plain(study) and study.kind == "binary"


def grouped(study: Study) -> bool:
    return independent(study) and "group" in study.columns


def repeated(study: Study) -> bool:
    return study.design in ("paired", "nested")


def intensities(study: Study) -> bool:
    return study.scale == "intensity" and study.design == "batches"


@dataclass(frozen=True)
class Pitfall:
    rule: str
    what: str
    plant: Callable[[Study, float, Rng], Study]
    fits: Callable[[Study], bool] = independent
    strengths: tuple[float, ...] = (1,)
    """One alone for a structural pitfall, which must always be found."""
    run: bool = True
    """Whether the test is run too."""
    least: str = "warning"
    """The level from which it counts as found."""


def _tied(study: Study, strength: float, rng: Rng) -> Ints:
    """Ranks that follow the outcome with about this correlation."""
    known = study.driver if study.kind != "survival" else -np.log(study.columns["time"])
    latent = strength * known / known.std() + np.sqrt(1 - strength**2) * rng.normal(size=len(study))
    return np.argsort(np.argsort(latent))


def uneven_batches(study: Study, strength: float, rng: Rng, **sections: Any) -> Study:
    plates = _tied(study, strength, rng) * 4 // len(study)
    return study.having(study.effect_of(plates, 0.6, rng), plate=plates).planning(**sections)


def drift(study: Study, strength: float, rng: Rng) -> Study:
    order = _tied(study, strength, rng)
    slopes = study.spreads * rng.normal(0, 1.5, study.width)
    return study.having(study.values + order[:, None] / len(study) * slopes, injection=order + 1)


def tied_covariate(study: Study, strength: float, rng: Rng) -> Study:
    return study.having(age=30 + _tied(study, strength, rng)).planning(design={"covariates": ["age"]})


def lost_covariate(study: Study, share: float, rng: Rng) -> Study:
    ages = np.where(rng.permutation(len(study)) < share * len(study), "", study.columns["age"].astype(str))
    return study.having(age=ages).planning(design={"covariates": ["age"]})


def copies(study: Study, likeness: float, rng: Rng) -> Study:
    values, (old, new) = study.values.copy(), rng.choice(len(study), (2, max(len(study) // 10, 1)), replace=False)
    values[new] = values[old] + (1 - likeness) * study.spreads * rng.normal(size=values[old].shape)
    return study.having(values)


def mixed_up(study: Study, share: float, rng: Rng) -> Study:
    """The values of some samples change places in a ring."""
    rows, values = rng.choice(len(study), max(2, round(share * len(study))), replace=False), study.values.copy()
    values[rows] = values[np.roll(rows, 1)]
    return study.having(values)


def failed(study: Study, noise: float, rng: Rng) -> Study:
    values, rows = study.values.copy(), rng.choice(len(study), max(len(study) // 20, 1), replace=False)
    values[rows] += noise * study.spreads * rng.normal(size=values[rows].shape)
    return study.having(values)


def batch_effect(study: Study, size: float, rng: Rng) -> Study:
    plates = rng.permutation(len(study)) % 3
    return study.having(study.effect_of(plates, size, rng), plate=plates).planning(batches={"columns": ["plate"]})


def zeros(study: Study, share: float, rng: Rng) -> Study:
    values = np.where(rng.random(study.values.shape) < share, -np.inf, study.values)
    return study.having(values).planning(preprocess=[{"method": "log2", "offset": 1}])


def imputed(study: Study, share: float, rng: Rng) -> Study:
    values = np.where(rng.random(study.values.shape) < share, np.nan, study.values)
    return study.having(values).planning(preprocess=[*study.plan["preprocess"], "impute-median"])


def gaps_by_outcome(study: Study, extra: float, rng: Rng) -> Study:
    gaps = rng.random(study.values.shape) < 0.03 + extra * (study.driver > 0)[:, None]
    imputing = [*study.plan["preprocess"], "impute-minimum"]
    return study.having(np.where(gaps, np.nan, study.values)).planning(preprocess=imputing)


def _relabelled(study: Study, sources: Ints) -> Study:
    return study.having(None, **{name: study.columns[name][sources] for name in _OUTCOMES if name in study.columns})


def swapped(study: Study, share: float, rng: Rng) -> Study:
    sources, pairs = np.arange(len(study)), max(1, round(share * len(study) / 2))
    ends = [np.flatnonzero(study.driver == end) for end in (study.driver.min(), study.driver.max())]
    low, high = (rng.choice(rows, min(pairs, *map(len, ends)), replace=False) for rows in ends)
    sources[low], sources[high] = high, low
    return _relabelled(study, sources)


def slipped(study: Study, share: float, rng: Rng) -> Study:
    sources, start = np.arange(len(study)), round((1 - share) * len(study))
    sources[start:] = np.roll(sources[start:], rng.choice([-1, 1]))
    return _relabelled(study, sources)


def _with_feature(study: Study, feature: Any) -> Study:
    values = study.values.copy()
    values[:, -4] = np.log2(feature) if study.scale == "intensity" else feature
    return study.having(values)


def stand_in(study: Study, explained: float, rng: Rng) -> Study:
    outcome = study.columns["event"] if study.kind == "survival" else study.columns.get("amount", study.driver)
    noise = np.sqrt(1 / explained - 1) * rng.normal(size=len(study))
    return _with_feature(study, 10 + outcome / outcome.std() + noise)


def pervasive(study: Study, share: float, rng: Rng) -> Study:
    effects = (rng.random(study.width) < share) * rng.choice([-5, 5], study.width) / np.sqrt(len(study))
    return study.having(study.values + study.driver[:, None] * effects * study.spreads)


def hidden_factor(study: Study, size: float, rng: Rng) -> Study:
    """Balanced over the groups, and missing from the plan."""
    return study.having(study.effect_of(np.argsort(np.argsort(study.driver)) % 2, size, rng))


def _planned(**sections: Any) -> Callable[[Study, float, Rng], Study]:
    return lambda study, strength, rng: study.planning(**sections)


def _aliased(**sections: Any) -> Callable[[Study, float, Rng], Study]:
    return lambda study, strength, rng: study.having(lab=np.char.add("at ", study.columns["group"])).planning(
        **sections
    )


def _split_set(study: Study, strength: float, rng: Rng) -> Study:
    plates, row = study.columns["plate"].copy(), rng.integers(len(study))
    plates[row] = 1 + (plates[row] == 1)
    return study.having(plate=plates)


def _row_number(study: Study, strength: float, rng: Rng) -> Study:
    return _with_feature(replace(study, scale="log"), np.arange(len(study)) + 1.0)


def _nested_groups(study: Study) -> bool:
    return study.design == "nested" and study.kind == "binary"


def _apart(study: Study) -> bool:
    return grouped(study) and study.separation >= 8


_PLATES = {"columns": ["plate"]}
_RIDGE = {"learner": "ridge"}
_TIES = (0.3, 0.5, 0.7, 0.9)
_LEAKED = {"matrix": {"file": "matrix.csv", "already": ["filtered-by-outcome"]}}
_SELECTED = {**_RIDGE, "select": {"method": "welch", "top": 10, "fit_on": "all"}}
_structural = partial(Pitfall, run=False, least="error")

PITFALLS = (
    _structural("batch-confounded", "each group in its own batch", _aliased(batches={"columns": ["lab"]}), grouped),
    _structural("covariate-confounded", "an aliased covariate", _aliased(design={"covariates": ["lab"]}), grouped),
    _structural("run-order-confounded", "one group after the other", drift, two_plain_groups),
    _structural("pseudoreplication", "replicates in a t-test", _planned(preprocess=[], test="welch"), _nested_groups),
    _structural(
        "subject-undeclared",
        "no `subject`",
        _planned(design={"subject": None}, preprocess=[]),
        repeated,
        least="warning",
    ),
    _structural(
        "matched-set-split", "one split set", _split_set, lambda study: study.design == "matched", least="warning"
    ),
    _structural("selection-outside-cv", "selection before the split", _planned(model=_SELECTED), two_plain_groups),
    _structural(
        "subject-split-across-folds",
        "folds that ignore subjects",
        _planned(preprocess=[], model=_RIDGE, validation={"group_by": "none"}),
        repeated,
    ),
    _structural("filter-uses-outcome", "a fold-change filter", _planned(filters=["fold-change"]), two_plain_groups),
    _structural("input-already-leaked", "a matrix filtered by outcome", _planned(data=_LEAKED)),
    _structural("duplicate-samples", "exact copies", copies),
    Pitfall("outcome-in-features", "the outcome as a feature", stand_in, least="error"),
    Pitfall(
        "outcome-in-features",
        "a row number as a feature",
        _row_number,
        lambda study: plain(study) and study.scale == "log",
    ),
    Pitfall(
        "batch-imbalanced", "batch follows the outcome (r)", partial(uneven_batches, batches=_PLATES), plain, _TIES
    ),
    Pitfall("batch-undeclared", "the same, not declared (r)", uneven_batches, plain, _TIES),
    Pitfall(
        "batch-ignored",
        "the same, not adjusted for (r)",
        partial(uneven_batches, batches={**_PLATES, "adjust": False}),
        plain,
        _TIES,
    ),
    Pitfall(
        "batch-predicts-outcome",
        "the same, under a model (r)",
        partial(uneven_batches, batches=_PLATES, model=_RIDGE),
        plain,
        _TIES,
        run=False,
    ),
    Pitfall("run-order-confounded", "drift, and order follows the outcome (r)", drift, plain, _TIES),
    Pitfall("covariate-confounded", "a covariate follows the outcome (r)", tied_covariate, plain, _TIES, least="note"),
    Pitfall("many-samples-dropped", "gaps in a covariate (share)", lost_covariate, independent, (0.05, 0.15, 0.3, 0.5)),
    Pitfall("duplicate-samples", "a tenth are copies (1 − added noise)", copies, independent, (0.1, 0.3, 0.5, 0.9)),
    Pitfall("sample-mismatch", "mix-ups, with sex markers (share)", mixed_up, independent, (0.02, 0.1, 0.2, 0.4)),
    Pitfall("sample-mismatch", "mix-ups, with repeated subjects (share)", mixed_up, repeated, (0.02, 0.1, 0.2, 0.4)),
    Pitfall("outlying-sample", "a twentieth are noisy (added noise)", failed, independent, (0.5, 1, 2, 5)),
    Pitfall("batch-effect", "batches differ (SD)", batch_effect, plain, (0, 0.2, 0.4, 0.8), least="note"),
    Pitfall("zeros-as-missing", "zeros for gaps (share)", zeros, intensities, (0.002, 0.02, 0.05, 0.2)),
    Pitfall("heavy-imputation", "imputed gaps (share)", imputed, independent, (0.1, 0.15, 0.3, 0.5)),
    Pitfall("missingness-differs", "more gaps in one group (share)", gaps_by_outcome, grouped, (0.02, 0.04, 0.1, 0.2)),
    Pitfall("labels-suspect", "swaps, any groups (share)", swapped, grouped, (0.02, 0.05, 0.1, 0.2)),
    Pitfall("labels-suspect", "swaps, groups 8 SD apart (share)", swapped, _apart, (0.02, 0.05, 0.1, 0.2)),
    Pitfall("labels-suspect", "the last rows slip by one (share)", slipped, independent, (0.25, 0.5, 0.75, 1)),
    Pitfall("outcome-in-features", "a stand-in (R²)", stand_in, independent, (0.9, 0.97, 0.99, 0.999)),
    Pitfall(
        "pervasive-differences", "many features differ (share)", pervasive, plain, (0.2, 0.4, 0.6, 0.8), least="note"
    ),
    Pitfall("p-values-misbehave", "a hidden factor (SD)", hidden_factor, plain, (0.3, 0.6, 1, 2), least="note"),
)
