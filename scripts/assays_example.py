"""Writes the made-up data of the example `two-assays`."""

from pathlib import Path

import numpy as np
import pandas as pd

SUBJECTS, GENES, PROTEINS, UNMEASURED = 90, 600, 30, 4
folder, rng = Path(__file__).parent.parent / "plans/examples/two-assays", np.random.default_rng(1)
ids = np.array([f"P{number:02d}" for number in range(1, SUBJECTS + 1)])
subtype = rng.choice([-1, 1], SUBJECTS)
in_genes, in_proteins = rng.normal(size=(2, SUBJECTS))
responds = 0.7 * in_genes + 1.2 * in_proteins + rng.normal(0, 0.5, SUBJECTS) > 0
gel = rng.permutation(SUBJECTS) % 2

genes = rng.normal(size=(GENES, SUBJECTS)) + rng.uniform(6, 11, (GENES, 1))
genes[:20] += rng.choice([-1, 1], (20, 1)) * in_genes
genes[20:80] += rng.choice([-1, 1], (60, 1)) * subtype
proteins = rng.normal(size=(PROTEINS, SUBJECTS)) + rng.normal(0, 0.4, (PROTEINS, 1)) * gel
proteins[:8] += rng.choice([-1, 1], (8, 1)) * in_proteins
proteins[8:16] += rng.choice([-1, 1], (8, 1)) * subtype
intensities = np.exp2(0.5 * proteins + rng.uniform(10, 14, (PROTEINS, 1)))

for name, values, measured in (("rna", genes, SUBJECTS), ("protein", intensities, SUBJECTS - UNMEASURED)):
    features = pd.Index([f"G{number:03d}" for number in range(1, len(values) + 1)], name="gene")
    pd.DataFrame(values[:, :measured], features, ids[:measured]).to_csv(
        folder / f"{name}.csv.gz", float_format="%.2f", compression={"method": "gzip", "mtime": 0}
    )
sheet = {"sample": ids, "response": np.where(responds, "yes", "no"), "gel": np.where(gel, "B", "A")}
pd.DataFrame(sheet).to_csv(folder / "samples.csv", index=False)
