"""Times `check` of a large matrix against reading it.

python benchmarks/checking_speed.py [FEATURES] [SAMPLES]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import studyplan
from studyplan.data.cohort import read_cohort
from studyplan.data.matrix import read_matrix

PLAN = """\
studyplan: 1
study: {title: Checking}
design: {outcome: {column: group, reference: control}}
data: {samples: samples.csv, matrix: {file: matrix.csv, scale: log}}
batches: {columns: [plate]}
test: limma
model: {learner: lasso}
"""


def large_matrix(folder: Path, features: int, samples: int) -> None:
    rng = np.random.default_rng(1)
    columns = {f"s{at}": rng.normal(8, 2, features).round(4) for at in range(samples)}
    pyarrow.csv.write_csv(pa.table({"id": [f"g{at}" for at in range(features)], **columns}), folder / "matrix.csv")
    rows = (f"s{at},{('control', 'case')[at % 2]},{at // 96},{'FM'[at // 2 % 2]}\n" for at in range(samples))
    (folder / "samples.csv").write_text("sample,group,plate,sex\n" + "".join(rows))
    (folder / "plan.yaml").write_text(PLAN)
    plan, marks = studyplan.load_plan(folder / "plan.yaml"), [time.process_time()]
    for work in (lambda: read_matrix(plan, read_cohort(plan)), lambda: studyplan.check(plan)):
        work()
        marks.append(time.process_time())
    read, check = np.diff(marks)
    print(f"{features:,} x {samples:,}: {check:.1f} CPU seconds, {check / read:.1f} times the reading's {read:.1f}")


def main(features: str = "20000", samples: str = "1000") -> None:
    with tempfile.TemporaryDirectory() as folder:
        large_matrix(Path(folder), int(features), int(samples))


if __name__ == "__main__":
    main(*sys.argv[1:])
