"""A nested 10 x 10 logistic lasso and elastic net beside R's cv.glmnet: same data, folds and penalties, one thread.

Run: .venv/bin/python benchmarks/nested.py
Times are processor seconds without reading or compiling. studyplan's are those of its whole validation loop.
The error is the largest gap in a held-out risk from glmnet run to convergence.
"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from peers import EXAMPLES, run_r
from threadpoolctl import threadpool_limits

import studyplan
from studyplan.data.cohort import read_cohort
from studyplan.data.samples import Samples
from studyplan.engine.modelling import cross_validation_of
from studyplan.engine.pipeline import Pipeline
from studyplan.engine.resolve import resolve
from studyplan.engine.review import read_dataset
from studyplan.methods.metrics.measures import auc
from studyplan.numerics.arrays import Floats
from studyplan.progress import silent


def compare(alpha: float, folder: Path) -> str:
    plan = studyplan.load_plan(
        {
            "studyplan": 1,
            "study": {"title": "Benchmark"},
            "design": {"outcome": {"column": "mol_biol", "reference": "NEG"}},
            "data": {
                "samples": EXAMPLES / "all/samples.csv",
                "matrix": EXAMPLES / "all/matrix.csv.gz",
                "include": {"lineage": "B", "mol_biol": ["NEG", "BCR/ABL"]},
            },
            "model": {"learner": {"method": "elastic-net", "alpha": alpha}},
            "validation": {"folds": 10, "repeats": 1},
        }
    )
    cohort = read_cohort(plan)
    dataset = read_dataset(plan, cohort, silent)
    loops = cross_validation_of(Pipeline(Samples(resolve(plan, cohort.sheet)[0], cohort.sheet), dataset))
    loops.final()  # compiles
    started = time.process_time()
    held_out = loops.run(1, lambda folds: None)
    ours = time.process_time() - started

    (scored,) = held_out.repeats
    (folder / "matrix.bin").write_bytes(dataset.matrix.values.tobytes(order="F"))
    np.savetxt(folder / "outcome.csv", scored.observed)
    np.savetxt(folder / "inner.csv", [loops.inner_folds(split) + 1 for split in loops.splits], "%d", ",")
    grids = [only for (only,) in loops.trainer.paths([split.weights for split in loops.splits])]
    np.savetxt(folder / "grids.csv", grids, delimiter=",")

    def glmnet(threshold: float) -> tuple[float, Floats]:
        seconds = float(run_r("nested.R", "r-cran-glmnet", folder, alpha, threshold))
        return seconds, np.loadtxt(folder / "predicted.txt")

    (theirs, by_default), (_, exact) = glmnet(1e-7), glmnet(1e-12)
    both = (scored, replace(scored, predicted=by_default))
    aucs = (f"{auc(each, np.ones(len(exact))):.4f}" for each in both)
    errors = (f"{np.abs(each.predicted - exact).max():.4f}" for each in both)
    return f"| {alpha:g} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.0f}x | {' | '.join([*aucs, *errors])} |"


if __name__ == "__main__":
    print("| alpha | studyplan, s | cv.glmnet, s | ratio | AUC | R's AUC | error | R's error |")
    print("|---" * 8 + "|")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        for alpha in (1.0, 0.5):
            print(compare(alpha, Path(scratch)), flush=True)
