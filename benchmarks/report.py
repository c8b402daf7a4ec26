"""Times the rendering of a report in a fresh process, for a small study and a large one.

python benchmarks/report.py [FEATURES...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import studyplan
from studyplan.record.csv_tables import write_csv

SAMPLES = 24
PLAN = """
studyplan: 1
study: {title: Rendering}
design: {outcome: {column: group, type: binary, reference: a}}
data: {samples: samples.csv, matrix: {file: matrix.csv, scale: log}}
batches: {columns: []}
filters: [{method: mean, keep: 0.8}]
test: limma
"""
RENDER = """
import pathlib, sys, time
from studyplan.record.storage import load
record, start = load(pathlib.Path(sys.argv[1])), time.process_time()
from studyplan.reporting.render import render
render(record, pathlib.Path(sys.argv[1]))
print(time.process_time() - start)
"""


def write_study(folder: Path, features: int) -> None:
    ids, groups = [f"s{at}" for at in range(SAMPLES)], np.resize(["a", "b"], SAMPLES)
    values = np.random.default_rng(1).normal(800, 100, (features, SAMPLES))
    values[: features // 20, groups == "b"] += 200
    pd.DataFrame({"sample": ids, "group": groups}).to_csv(folder / "samples.csv", index=False)
    matrix = pd.DataFrame(values.round() / 100, columns=ids)
    matrix.insert(0, "feature", [f"f{at}" for at in range(features)])
    write_csv(matrix, folder / "matrix.csv")
    (folder / "plan.yaml").write_text(PLAN)


for features in map(int, sys.argv[1:] or (100, 500_000)):
    with tempfile.TemporaryDirectory() as scratch:
        write_study(Path(scratch), features)
        folder = studyplan.run(Path(scratch, "plan.yaml")).folder
        seconds = float(subprocess.check_output([sys.executable, "-c", RENDER, folder]))
        pdf, page = ((folder / name).stat().st_size / 1e6 for name in ("report.pdf", "report.html"))
        print(f"{features:,} features: {seconds:.1f} processor seconds; PDF {pdf:.2f} MB, page {page:.2f} MB")
