"""Prints what `background` gave in 0.2.0, for tests/locked/test_format.py. Run it with that release installed."""

import numpy as np

from studyplan.methods.context import Context
from studyplan.methods.preprocess.background import WithoutBackground

rng = np.random.default_rng(3)
values = rng.normal(100, 10, (1, 500)) + rng.exponential(200, (1, 500))
print(np.sort(WithoutBackground(np.arange(500)).apply(values, Context.plain(1))[0])[[0, 10, 250]].tolist())
