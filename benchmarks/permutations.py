"""A permutation test of nested 10 x 10 top-50 selection and ridge, beside glmnet with t statistics by BLAS.

Run: .venv/bin/python benchmarks/permutations.py [PERMUTATIONS]
Times are processor seconds on one thread, scaled to 100 permutations. R runs a tenth as many.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from peers import EXAMPLES, run_r
from threadpoolctl import threadpool_limits

import studyplan
from studyplan.data.cohort import read_cohort
from studyplan.data.samples import Samples
from studyplan.engine.blocks import Workers
from studyplan.engine.crossvalidation import CrossValidation, cross_validation_of
from studyplan.engine.permutation import permutation_test
from studyplan.engine.pipeline import Pipeline
from studyplan.engine.resolve import resolve
from studyplan.engine.review import read_dataset
from studyplan.plan.model import Plan
from studyplan.progress import silent


def loops_of(plan: Plan) -> CrossValidation:
    cohort = read_cohort(plan)
    samples = Samples(resolve(plan, cohort.sheet)[0], cohort.sheet)
    return cross_validation_of(Pipeline(samples, read_dataset(plan, cohort, silent)))


def loops_on_all(permutations: int) -> CrossValidation:
    plan = studyplan.load_plan(EXAMPLES / "all/plan.yaml").model_dump(include={"studyplan", "study", "design", "data"})
    plan["data"] |= {"samples": EXAMPLES / "all/samples.csv", "matrix": EXAMPLES / "all/matrix.csv.gz"}
    plan["model"] = {"select": {"method": "welch", "top": 50}, "learner": "ridge"}
    return loops_of(studyplan.load_plan(plan | {"validation": {"repeats": 1, "permutations": permutations}}))


if __name__ == "__main__":
    permutations, workers = int(sys.argv[1]) if sys.argv[1:] else 100, Workers(1, silent)
    loops, in_r = loops_on_all(permutations), max(permutations // 10, 1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        held_out = loops.run(workers, "")
        started = time.process_time()
        permutation_test(loops, held_out, workers)
        ours = (time.process_time() - started) * 100 / permutations
        Path(folder, "matrix.bin").write_bytes(loops.pipeline.whole.matrix.tobytes(order="F"))
        np.savetxt(Path(folder, "outcome.csv"), loops.samples.target.values)
        theirs = float(run_r("permutations.R", "r-cran-glmnet", folder, in_r)) * 100 / in_r
    print(f"| studyplan, s | R, s | ratio |\n|---|---|---|\n| {ours:.1f} | {theirs:.0f} | {theirs / ours:.1f}x |")
