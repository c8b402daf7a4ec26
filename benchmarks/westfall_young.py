"""Westfall-Young adjustment of Welch's t beside R's multtest: same data, 1,000 permutations, one thread.

Run: .venv/bin/python benchmarks/westfall_young.py
Times are processor seconds without reading. studyplan's include the test itself. The two draw different permutations,
so their adjusted p-values differ by chance: the standard error of a difference is up to 0.022.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from peers import EXAMPLES, run_r
from threadpoolctl import threadpool_limits

from studyplan.methods.multiplicity.westfall_young import WestfallYoung
from studyplan.methods.tests.base import Comparison
from studyplan.methods.tests.two_sample import Welch
from studyplan.numerics.arrays import Floats, Ints, indicators

PERMUTATIONS = 1000


def leukaemia() -> tuple[Floats, Ints]:
    """B against T lineage."""
    sheet = pd.read_csv(EXAMPLES / "all/samples.csv", index_col=0, dtype=str)
    matrix = pd.read_csv(EXAMPLES / "all/matrix.csv.gz", index_col=0)[sheet.index]
    return matrix.to_numpy(np.float64).T, np.asarray(sheet["lineage"] == "T", dtype=np.intp)


def simulated(samples: int, features: int) -> tuple[Floats, Ints]:
    rng, groups = np.random.default_rng(1), np.arange(samples) % 2
    values = rng.normal(size=(samples, features)) + rng.normal(size=(samples, 1)) / 2
    values[:, :100] += groups[:, None] * 8 / np.sqrt(samples)
    return values, groups


def compare(values: Floats, groups: Ints, folder: Path) -> str:
    test, correction = Welch(method="welch"), WestfallYoung(method="westfall-young", permutations=PERMUTATIONS)
    comparison = Comparison(indicators(groups), np.ones((len(groups), 1)), np.array([[-1.0, 1.0]]))
    test.estimate(values[:, :1], comparison)  # loads scipy
    started = time.process_time()
    (adjusted,) = correction.evidence(test, values, comparison, test.estimate(values, comparison).p_value)
    ours = time.process_time() - started

    (folder / "matrix.bin").write_bytes(values.tobytes(order="C"))
    np.savetxt(folder / "groups.txt", groups, "%d")
    theirs = float(run_r("westfall_young.R", "r-bioc-multtest", folder, PERMUTATIONS))
    in_r = np.loadtxt(folder / "adjusted.txt")
    hits = " | ".join(str(np.count_nonzero(each <= 0.05)) for each in (adjusted, in_r))
    speed = f"{ours:.2f} | {theirs:.1f} | {theirs / ours:.0f}x"
    return f"| {len(values)} x {values.shape[1]:,} | {speed} | {hits} | {np.abs(adjusted - in_r).max():.3f} |"


if __name__ == "__main__":
    print("| data | studyplan, s | multtest, s | ratio | significant | in R | largest difference |")
    print("|---" * 7 + "|")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        for study in (leukaemia(), simulated(20, 50_000), simulated(600, 2000)):
            print(compare(*study, Path(scratch)), flush=True)
