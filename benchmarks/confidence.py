"""Whether learners are as confident as they should be, on simulated studies with known risks.

Run: .venv/bin/python benchmarks/confidence.py [STUDIES [binary|survival LEARNER ...]]
A study has 100 subjects and 500 features, of which 20 share a signal; `select` keeps 20. The final model scores new
subjects. With the signal, a cell is the slope of the true log odds or log hazard on the predicted: 1 is right, and less
is too confident. On noise it is the standard deviation of the predicted: 0 is right. Cells are medians over studies.
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.special import logit
from studies import loops_of

import studyplan
from studyplan.methods.context import Context
from studyplan.numerics.arrays import Floats, expit

SUBJECTS, NEW, FEATURES, RELATED = 100, 500, 500, 20
LEARNERS = {
    "binary": ["{method: dlda, confidence: 1}", "dlda", "svm", "cart", "gradient-boosting", "random-forest"],
    "survival": ["knn", "cart", "gradient-boosting", "random-forest"],
}


def subjects(count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    signal, values = rng.normal(size=count), rng.normal(size=(count, FEATURES))
    values[:, :RELATED] += 0.7 * signal[:, None]
    return values, signal


def one_study(folder: Path, kind: str, model: dict[str, object], effect: float, seed: int) -> float:
    rng, ids = np.random.default_rng(seed), [f"s{number}" for number in range(SUBJECTS)]
    (values, signal), (new, truth) = subjects(SUBJECTS, rng), subjects(NEW, rng)
    time, censoring = rng.exponential(np.exp(-effect * signal)), rng.exponential(2, SUBJECTS)
    case = rng.random(SUBJECTS) < expit(effect * signal)
    sheet = {"sample": ids, "case": 1 * case, "time": np.minimum(time, censoring), "event": 1 * (time < censoring)}
    pd.DataFrame(sheet).to_csv(folder / "samples.csv", index=False)
    matrix = pd.DataFrame(values.T, [f"f{j}" for j in range(FEATURES)], ids)
    matrix.to_csv(folder / "matrix.csv", index_label="feature", float_format="%.3f")
    plan = {
        "studyplan": 1,
        "study": {"title": "Known risks"},
        "design": {"outcome": "case" if kind == "binary" else {"type": kind, "time": "time", "event": "event"}},
        "data": {"samples": folder / "samples.csv", "matrix": folder / "matrix.csv"},
        "model": model,
    }
    final = loops_of(studyplan.load_plan(plan)).final.model
    scores = final.predict(new[:, final.columns], Context.plain(NEW))
    scores = logit(scores) if kind == "binary" else scores
    if not effect:
        return float(scores.std())
    return float(np.polyfit(scores, effect * truth, 1)[0]) if np.ptp(scores) else np.inf


def row(folder: Path, kind: str, learner: str, studies: int) -> str:
    cells = []
    for effect, select in product(
        (1.2, 0.0), (None, {"method": "welch" if kind == "binary" else "cox", "top": RELATED})
    ):
        model = {"select": select, "learner": yaml.safe_load(learner)}
        cells.append(np.median([one_study(folder, kind, model, effect, seed) for seed in range(studies)]))
    return f"| {kind} | `{learner}` | {' | '.join(f'{cell:.2f}' for cell in cells)} |"


if __name__ == "__main__":
    print("| outcome | learner | slope | after `select` | spread on noise | after `select` |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for outcome, names in ({sys.argv[2]: sys.argv[3:]} if sys.argv[3:] else LEARNERS).items():
            for name in names:
                print(row(Path(scratch), outcome, name, int(sys.argv[1]) if sys.argv[1:] else 5), flush=True)
