"""A random forest of 500 trees beside R's ranger: same data, same features tried, trees grown to purity, one thread.

Run: .venv/bin/python benchmarks/forest.py
Times are processor seconds, the best of three, without reading or compiling. Both include importances and out-of-bag
predictions, whose mean squared error (for two classes, the Brier score) is shown.
"""

import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
from peers import run_r
from threadpoolctl import threadpool_limits

from studyplan.methods.context import Context
from studyplan.methods.learners.forest import RandomForest
from studyplan.methods.training import Target, TrainingSet
from studyplan.numerics.arrays import Floats


def compare(samples: int, features: int, classes: int, folder: Path) -> str:
    rng = np.random.default_rng(1)
    signal, values = rng.normal(size=samples), np.asfortranarray(rng.normal(size=(samples, features)))
    values[:, :100] += signal[:, None]
    noisy = signal + 0.5 * rng.normal(size=samples)
    target, context = Target(np.where(noisy > 0, 1.0, 0.0) if classes else noisy, classes), Context.plain(samples)
    training = TrainingSet(values, np.ones(samples), np.ones(features, dtype=bool), "log", context, target)
    forest = RandomForest(method="random-forest", min_leaf=(1,))

    def out_of_bag() -> Floats:
        (predictor,) = forest.fit_each([training], [forest.path(training)])
        predictor.weights()
        return predictor.training_scores(values[:, predictor.columns], context)[:, 0]

    error = np.mean((out_of_bag() - target.values) ** 2)
    ours = min(timeit.repeat(out_of_bag, timer=time.process_time, number=1, repeat=3))
    (folder / "matrix.bin").write_bytes(values.tobytes(order="F"))
    np.savetxt(folder / "outcome.csv", target.values)
    theirs, their_error = map(float, run_r("forest.R", "r-cran-ranger", folder, target.kind).split())
    cells = f"{ours:.2f} | {theirs:.2f} | {theirs / ours:.1f}x | {error:.3f} | {their_error:.3f}"
    return f"| {samples:,} x {features:,}, {target.kind} | {cells} |"


if __name__ == "__main__":
    print("| samples x features | studyplan, s | ranger, s | ratio | error | ranger's error |\n" + "|---" * 6 + "|")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        for case in ((79, 12_625, 2), (300, 20_000, 2), (79, 12_625, 0), (2000, 200, 2)):
            print(compare(*case, Path(scratch)), flush=True)
