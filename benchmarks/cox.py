"""A Cox model for each feature, beside a loop over R's coxph.fit: same data, one thread.

Run: .venv/bin/python benchmarks/cox.py
Times are processor seconds, the best of five, without reading or compiling. The gap is the largest in a z statistic.
"""

import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
from peers import run_r
from threadpoolctl import threadpool_limits

from studyplan.methods.tests.base import Comparison
from studyplan.methods.tests.risk import Cox


def compare(features: int, samples: int, folder: Path) -> str:
    rng = np.random.default_rng(1)
    values = np.asfortranarray(rng.normal(size=(samples, features)))
    times, events = np.ceil(rng.exponential(100 * np.exp(values[:, 0] / 2))), rng.random(samples) < 0.6
    ones = np.ones((samples, 1))
    comparison = Comparison(0 * ones, ones, np.ones((1, 1)), grouped=False, times=times, events=events)
    test = Cox(method="cox")
    found = test.estimate(values, comparison)
    ours = min(timeit.repeat(lambda: test.estimate(values, comparison), timer=time.process_time, number=1))

    (folder / "matrix.bin").write_bytes(values.tobytes(order="F"))
    np.savetxt(folder / "outcome.csv", np.column_stack([times, events]), delimiter=",")
    theirs = float(run_r("cox.R", "r-cran-survival", folder))
    gap = np.abs(found.statistic[0] - np.loadtxt(folder / "z.txt")).max()
    return f"| {features:,} x {samples:,} | {ours:.3f} | {theirs:.2f} | {theirs / ours:.1f}x | {gap:.0e} |"


if __name__ == "__main__":
    print("| features x samples | studyplan, s | coxph.fit, s | ratio | gap |\n" + "|---" * 5 + "|")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        for size in ((2000, 200), (5000, 30), (500, 2000)):
            print(compare(*size, Path(scratch)), flush=True)
