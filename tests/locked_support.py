"""Studies with every kind of outcome, their locked models, and further cohorts."""

import warnings

import numpy as np
import pandas as pd

import studyplan
from studyplan.record.model_folder import save_model
from tests.support import two_groups

RIDGE = {"method": "ridge", "lambda": 0.5}
QUICK = {"folds": 3, "repeats": 1}
OUTCOMES = {
    "binary": {"column": "group", "type": "binary", "reference": "control"},
    "multiclass": {"column": "stage", "type": "multiclass"},
    "ordinal": {"column": "stage", "type": "ordinal", "levels": ["low", "mid", "high"]},
    "continuous": {"column": "amount", "type": "continuous"},
    "survival": {"type": "survival", "time": "time", "event": "event", "horizon": 5},
}


def cohort(samples=36, features=40, seed=0):
    """Every outcome follows the first five features."""
    sheet, matrix = two_groups(samples, features, seed=seed)
    rng, signal = np.random.default_rng([seed, 1]), matrix.iloc[:5].mean().to_numpy() - 8.75
    return sheet.assign(
        stage=pd.qcut(signal, 3, ["low", "mid", "high"]).astype(str),
        amount=signal + rng.normal(0, 0.3, samples),
        time=np.round(rng.exponential(8 * np.exp(-1.5 * signal)), 3) + 0.01,
        event=(rng.random(samples) < 0.8).astype(int),
        age=rng.integers(30, 80, samples),
        sex=rng.choice(["f", "m"], samples),
        plate=np.array(["a", "b", "c"])[np.arange(samples) // 2 % 3],
    ), matrix


def write(study, name, sheet, matrix):
    """The section that names this cohort's files."""
    sheet.to_csv(study.folder / f"{name}.csv", index=False)
    matrix.to_csv(study.folder / f"{name}-matrix.csv")
    return {"samples": f"{name}.csv", "matrix": f"{name}-matrix.csv"}


def locked(study, sections):
    """The record of a run, whose model is then in the study's folder."""
    record = study.record({"model": {"learner": RIDGE}, "validation": QUICK, **sections})
    save_model(record.model, study.folder)
    return record


def scores(study, matrix, samples=None, **options):
    """The table, and the warnings as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = studyplan.predict(study.folder, matrix, samples, **options)
    return table.set_index("sample"), " ".join(str(each.message) for each in caught)
