"""Times the reading of a large CSV matrix against R's `fread`, and measures the peak memory. For Linux.

python benchmarks/reading.py [FEATURES] [SAMPLES] [columns|rows]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

PLAN = "{studyplan: 1, study: {title: Reading}, data: {samples: samples.csv, matrix: matrix.csv}}"
PROGRAMS = {
    "studyplan": [
        sys.executable,
        "-c",
        "import studyplan; from studyplan.data import cohort, matrix; plan = studyplan.load_plan('plan.yaml'); "
        "matrix.read_matrix(plan, cohort.read_cohort(plan))",
    ],
    "fread": ["Rscript", "-e", "x <- as.matrix(data.table::fread('matrix.csv', showProgress = FALSE), rownames = 1)"],
}


def write_study(folder: Path, features: int, samples: int, side: str) -> None:
    ids, names = [f"s{at}" for at in range(samples)], [f"cg{at:08d}" for at in range(features)]
    header, rows = (ids, names) if side == "columns" else (names, ids)
    # Formatting every row afresh would take longer than the benchmark, and parsing costs the same.
    values = np.random.default_rng(1).normal(8, 2, (min(len(rows), 2_000_000 // len(header) + 1), len(header)))
    lines = [",".join(f"{value:.5f}" for value in row) for row in values.tolist()]
    with (folder / "matrix.csv").open("w") as file:
        file.write(",".join(["id", *header]) + "\n")
        file.writelines(f"{name},{lines[at % len(lines)]}\n" for at, name in enumerate(rows))
    (folder / "samples.csv").write_text("sample,group\n" + "".join(f"{each},a\n" for each in ids))
    (folder / "plan.yaml").write_text(PLAN)


def main(features: str = "450000", samples: str = "200", side: str = "columns") -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_study(Path(folder), int(features), int(samples), side)
        print(f"{features} x {samples}, samples in {side}: {int(features) * int(samples) * 8 / 1e6:.0f} MB as float64")
        for name, command in list(PROGRAMS.items())[: 2 if side == "columns" else 1]:  # R takes minutes on wide files
            start = time.perf_counter()
            _, status, used = os.wait4(subprocess.Popen(command, cwd=folder).pid, 0)
            if status:
                sys.exit(f"{name} failed")
            wall, cpu = time.perf_counter() - start, used.ru_utime + used.ru_stime
            print(f"{name:10} {cpu:5.1f} s CPU {wall:5.1f} s wall {used.ru_maxrss * 1024 / 1e6:6.0f} MB peak")


if __name__ == "__main__":
    main(*sys.argv[1:])
