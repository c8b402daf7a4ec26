"""Penalised regression beside R's cv.glmnet: same data, folds and penalties, one thread.

Run: .venv/bin/python benchmarks/nested.py [lasso] [elastic-net] [ridge] [cox]
The first three are nested 10 x 10 logistic fits on the `all` example. The last tunes a Cox lasso by 10 folds on a
simulated 300 x 5,000 study. Times are processor seconds without reading or compiling; studyplan's are those of its
whole loop. The gap is the largest between the two programs in a held-out risk, or in a fitted log hazard.
"""

import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from peers import EXAMPLES, run_r
from threadpoolctl import threadpool_limits

import studyplan
from studyplan.data.cohort import read_cohort
from studyplan.data.samples import Samples
from studyplan.engine.blocks import Workers
from studyplan.engine.crossvalidation import CrossValidation, cross_validation_of
from studyplan.engine.pipeline import Pipeline
from studyplan.engine.resolve import resolve
from studyplan.engine.review import read_dataset
from studyplan.engine.tuning import Outer
from studyplan.numerics.arrays import Floats
from studyplan.progress import silent

ALPHAS = {"lasso": 1.0, "elastic-net": 0.5, "ridge": 0.0, "cox": 1.0}
LEUKAEMIA = {
    "design": {"outcome": {"column": "mol_biol", "reference": "NEG"}},
    "data": {
        "samples": EXAMPLES / "all/samples.csv",
        "matrix": EXAMPLES / "all/matrix.csv.gz",
        "include": {"lineage": "B", "mol_biol": ["NEG", "BCR/ABL"]},
    },
}


def survival_study(folder: Path) -> dict[str, Any]:
    """Ten of the correlated features matter; about a third of the subjects are censored, and some times are tied."""
    rng = np.random.default_rng(1)
    values = rng.normal(size=(300, 5000)) + rng.normal(size=(300, 10)) @ rng.normal(0, 0.2, (10, 5000))
    death, end = rng.exponential(np.exp(-0.35 * values[:, :10].sum(axis=1))), rng.exponential(2.5, 300)
    ids = pd.Index([f"s{at}" for at in range(300)], name="sample")
    sheet = {"time": np.ceil(365 * np.minimum(death, end)), "event": (death < end) * 1}
    pd.DataFrame(sheet, ids).to_csv(folder / "samples.csv")
    pd.DataFrame(values.round(3), ids).add_prefix("f").to_csv(folder / "matrix.csv")
    return {
        "design": {"outcome": {"type": "survival", "time": "time", "event": "event"}},
        "data": {"samples": folder / "samples.csv", "matrix": folder / "matrix.csv"},
    }


def loops_of(sections: dict[str, Any]) -> CrossValidation:
    plan = studyplan.load_plan({"studyplan": 1, "study": {"title": "Benchmark"}, **sections})
    cohort = read_cohort(plan)
    samples = Samples(resolve(plan, cohort.sheet)[0], cohort.sheet)
    return cross_validation_of(Pipeline(samples, read_dataset(plan, cohort, silent)))


def ours(name: str, folder: Path) -> tuple[CrossValidation, float, Floats]:
    model = {"learner": {"method": "elastic-net", "alpha": ALPHAS[name]}}
    study = survival_study(folder) if name == "cox" else LEUKAEMIA
    loops = loops_of({**study, "model": model, "validation": {"folds": 10, "repeats": 1}})
    (paths,) = loops.trainer.paths([loops.everything.task(0)])
    list(loops.trainer.along_paths([loops.everything.task(0)], [[paths[0][:2]]]))  # compiles
    started = time.process_time()
    scored = loops.final.apparent if name == "cox" else loops.run(Workers(1, silent), "").repeats[0]
    return loops, time.process_time() - started, scored.predicted


def glmnet(loops: CrossValidation, outers: Sequence[Outer], alpha: float, folder: Path) -> tuple[float, Floats]:
    target = loops.samples.model_target
    (folder / "matrix.bin").write_bytes(loops.pipeline.whole.matrix.tobytes(order="F"))
    outcome = [target.values] if target.events is None else [target.values, target.events]
    np.savetxt(folder / "outcome.csv", np.column_stack(outcome), delimiter=",")
    np.savetxt(folder / "inner.csv", [loops.tuner.inner_folds(outer) + 1 for outer in outers], "%d", ",")
    grids = [only for (only,) in loops.trainer.paths([outer.task(0) for outer in outers])]
    np.savetxt(folder / "grids.csv", grids, delimiter=",")
    return float(run_r("nested.R", "r-cran-glmnet", folder, alpha)), np.loadtxt(folder / "predicted.txt")


def compare(name: str, folder: Path) -> str:
    loops, seconds, predicted = ours(name, folder)
    theirs, in_r = glmnet(loops, [loops.everything] if name == "cox" else loops.outers, ALPHAS[name], folder)
    gap = np.abs(predicted - in_r + (in_r.mean() if name == "cox" else 0)).max()
    return f"| {name} | {seconds:.2f} | {theirs:.1f} | {theirs / seconds:.0f}x | {gap:.4f} |"


if __name__ == "__main__":
    print("| fit | studyplan, s | cv.glmnet, s | ratio | gap |\n|---|---|---|---|---|")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or ALPHAS:
            print(compare(chosen, Path(scratch)), flush=True)
