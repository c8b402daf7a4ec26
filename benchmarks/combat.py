"""Parametric ComBat on the bladder example beside R's sva::ComBat, with tissue in the model and one thread.

Run: .venv/bin/python benchmarks/combat.py
Times are the least processor seconds of five runs, for fitting and correcting, without reading.
"""

import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from peers import EXAMPLES, run_r
from threadpoolctl import threadpool_limits

from studyplan.methods.batch.combat import Combat
from studyplan.methods.context import Context
from studyplan.methods.training import Target, TrainingSet
from studyplan.numerics.arrays import Floats, recode


def compare(folder: Path) -> str:
    sheet = pd.read_csv(EXAMPLES / "bladder/samples.csv", index_col=0)
    values = np.asfortranarray(pd.read_csv(EXAMPLES / "bladder/matrix.csv.gz", index_col=0)[sheet.index].T)
    tissue, controls = recode(sheet["tissue"].to_numpy(str)), np.zeros(len(sheet), dtype=bool)
    context = Context(controls, controls, {"batch": sheet["batch"].to_numpy(str)})
    target = Target(tissue.astype(np.float64), int(tissue.max()) + 1)
    everything = TrainingSet(values, np.ones(len(sheet)), np.ones(values.shape[1], dtype=bool), "log", context, target)

    def correct() -> Floats:
        return Combat(method="combat", protect_outcome=True).fit_to_all(everything).onto(everything).matrix

    ours = min(timeit.repeat(correct, timer=time.process_time, number=1, repeat=5))
    values.tofile(folder / "matrix.bin")
    np.savetxt(folder / "design.csv", np.column_stack([sheet["batch"], tissue]), "%d", ",")
    theirs = float(run_r("combat.R", "r-bioc-sva", folder))
    gap = np.abs(correct() - np.fromfile(folder / "corrected.bin").reshape(values.shape)).max()
    return f"| {ours:.3f} | {theirs:.2f} | {theirs / ours:.0f}x | {gap:.1e} |"


if __name__ == "__main__":
    print("| studyplan, s | sva::ComBat, s | ratio | largest difference |")
    print("|---" * 4 + "|")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
        print(compare(Path(scratch)))
