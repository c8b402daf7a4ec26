"""Westfall-Young adjustment of Welch's t beside R's multtest. A row of `speed.py`.

The two draw different permutations, so the standard error of a difference in adjusted p-values is up to 0.022.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from peers import EXAMPLES, Row, run_r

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


def compare(folder: Path) -> Row:
    values, groups = leukaemia()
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
    accuracy = f"{np.count_nonzero(adjusted <= 0.05)} significant, in R {np.count_nonzero(in_r <= 0.05)} by other draws"
    work = f"Westfall-Young, {PERMUTATIONS:,} permutations, {len(values)} x {values.shape[1]:,}"
    return Row(work, ours, "`multtest::mt.maxT`", theirs, 40, accuracy)
