"""How often the 95% intervals of cross-validated metrics hold the truth, in simulated studies.

Run: .venv/bin/python benchmarks/intervals.py [STUDIES]
The truth is how the model that was fitted to the whole study scores on 5,000 new samples.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import studyplan
from studyplan.engine.execute import execute
from studyplan.numerics.arrays import Floats
from studyplan.progress import silent

FEATURES, SHIFTED, NEW = 200, 10, 5000


def simulate(samples: int, shift: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    case = np.resize(np.array([0.0, 1.0]), samples)
    values = rng.normal(size=(samples, FEATURES))
    values[:, :SHIFTED] += shift * case[:, None]
    return values, case


def one_study(folder: Path, samples: int, shift: float, seed: int) -> list[float]:
    """The estimate, its bounds and the truth."""
    rng = np.random.default_rng([samples, seed])
    (values, case), ids = simulate(samples, shift, rng), [f"s{number}" for number in range(samples)]
    pd.DataFrame({"sample": ids, "group": case.astype(int)}).to_csv(folder / "samples.csv", index=False)
    pd.DataFrame(values.T, [f"f{j}" for j in range(FEATURES)], ids).to_csv(folder / "matrix.csv", index_label="feature")
    plan = {
        "studyplan": 1,
        "study": {"title": "Coverage", "seed": seed},
        "design": {"outcome": "group"},
        "data": {"samples": folder / "samples.csv", "matrix": folder / "matrix.csv"},
        "model": {"select": {"method": "welch", "top": 20}, "learner": {"method": "ridge", "lambda": 0.3}},
    }
    record = execute(studyplan.load_plan(plan), 1, silent)
    model, (new, new_case) = record.tables["model"], simulate(NEW, shift, rng)
    scores = new[:, [int(name[1:]) for name in model["feature"]]] @ model["coefficient"].to_numpy()
    auc = record.results.as_json()["validation"]["metrics"]["auc"]
    return [auc["estimate"], auc["low"], auc["high"], roc_auc_score(new_case, scores)]


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 200
    print("| subjects | true AUC | mean estimate | coverage | mean width |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for samples in (50, 200):
            for shift in (0.0, 0.5, 1.0):
                found = [one_study(Path(scratch), samples, shift, seed) for seed in range(studies)]
                estimate, low, high, truth = np.array(found).T
                covered, width = np.mean((low <= truth) & (truth <= high)), np.mean(high - low)
                print(
                    f"| {samples} | {truth.mean():.2f} | {estimate.mean():.2f} | {covered:.1%} | {width:.2f} |",
                    flush=True,
                )
