"""Writes the made-up data of the example `incomplete-cv`."""

from pathlib import Path

import numpy as np
import pandas as pd

folder = Path(__file__).parent.parent / "plans/examples/incomplete-cv"
ids = [f"S{number:02d}" for number in range(1, 61)]
features = pd.Index([f"F{number:04d}" for number in range(1, 2001)], name="feature")
noise = pd.DataFrame(np.random.default_rng(1).normal(8, 1, (len(features), len(ids))), features, ids)
noise.to_csv(folder / "matrix.csv.gz", float_format="%.2f", compression={"method": "gzip", "mtime": 0})
pd.DataFrame({"sample": ids, "group": ["control", "case"] * 30}).to_csv(folder / "samples.csv", index=False)
