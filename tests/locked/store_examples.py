"""Writes the examples of a new model format, once: `python -m tests.locked.store_examples`."""

import shutil
import tempfile
from pathlib import Path

import studyplan
from studyplan.record.model_folder import FORMAT
from tests.locked_support import OUTCOMES, RIDGE, cohort, locked
from tests.support import Study

PLANS = {
    "binary": {
        "batches": {"columns": "plate"},
        "preprocess": ["quantile", "combat", "standardize"],
        "model": {"select": {"method": "welch", "top": 4}, "learner": RIDGE, "clinical": ["age", "sex"]},
    },
    "multiclass": {"model": {"learner": {"method": "random-forest", "trees": 10}}},
    "ordinal": {"preprocess": "median", "model": {"learner": {"method": "knn", "k": 3}}},
    "continuous": {"model": {"reduce": {"method": "pca", "components": 2}, "learner": "regression"}},
    "survival": {"preprocess": ["impute-median", "winsorize"], "model": {"learner": RIDGE}},
}

if __name__ == "__main__":
    target = Path(__file__).parent / f"stored/format-{FORMAT}"
    target.mkdir(parents=True)
    sheet, matrix = cohort(6, 12, seed=5)
    sheet[["sample", "plate", "age", "sex"]].to_csv(target / "samples.csv", index=False)
    matrix.round(3).to_csv(target / "matrix.csv")
    for kind, plan in PLANS.items():
        with tempfile.TemporaryDirectory() as folder:
            study = Study(Path(folder)).files(*cohort(features=12))
            locked(study, {"design": {"outcome": OUTCOMES[kind]}, **plan})
            own = shutil.copytree(study.folder / "model", target / kind)
        studyplan.predict(own, target / "matrix.csv", target / "samples.csv", own / "scores.csv")
