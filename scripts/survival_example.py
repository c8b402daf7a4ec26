"""Writes the made-up data of the example `survival`."""

from pathlib import Path

import numpy as np
import pandas as pd

SUBJECTS, GENES, PROGNOSTIC = 180, 400, 15
folder, rng = Path(__file__).parent.parent / "plans/examples/survival", np.random.default_rng(1)
ids = [f"P{number:03d}" for number in range(1, SUBJECTS + 1)]
age, stage = rng.normal(62, 10, SUBJECTS).round(), rng.choice(3, SUBJECTS, p=[0.4, 0.35, 0.25])
activity = rng.normal(size=SUBJECTS)

expression = rng.normal(size=(GENES, SUBJECTS)) + rng.uniform(6, 11, (GENES, 1))
expression[:PROGNOSTIC] += rng.choice([-0.8, 0.8], (PROGNOSTIC, 1)) * activity
genes = pd.Index([f"G{number:03d}" for number in range(1, GENES + 1)], name="gene")
pd.DataFrame(expression, genes, ids).to_csv(
    folder / "matrix.csv.gz", float_format="%.2f", compression={"method": "gzip", "mtime": 0}
)

hazard = np.exp(0.03 * (age - 62) + 0.6 * stage + 0.9 * activity) / 110
relapse, last_visit = rng.exponential(1 / hazard), rng.uniform(24, 108, SUBJECTS)
sheet = {
    "sample": ids,
    "months": np.ceil(10 * np.minimum(relapse, last_visit)) / 10,
    "relapse": (relapse <= last_visit).astype(int),
    "age": age.astype(int),
    "stage": np.array(["I", "II", "III"])[stage],
}
pd.DataFrame(sheet).to_csv(folder / "samples.csv", index=False)
