from typing import Literal

import numpy as np

from studyplan.methods.fitted import FittedStep, KeptFeatures
from studyplan.methods.literature import BOURGON
from studyplan.methods.method import Step
from studyplan.methods.options import Count, Positive, option
from studyplan.methods.training import TrainingSet
from studyplan.wording import counted


class LowCounts(Step):
    """Keeps features with enough reads in enough samples, of whatever group. Under `filters` it runs first.

    Set `min_samples` to the size of the smallest group, so that a feature expressed in that group alone stays.
    """

    citations = (BOURGON,)
    scales = frozenset({"counts"})
    judges_raw_values = True

    method: Literal["low-counts"]
    min_count: Positive = option(10.0, "The reads that a sample must have.", "Fewer than 10 reads say little.")
    min_samples: Count = option(2, "How many samples must have them.", "The smallest group that can be tested has 2.")

    def sentence(self) -> str:
        samples = counted(self.min_samples, "sample")
        return f"Features were kept if they had at least {self.min_count:g} reads in at least {samples}."

    def fit(self, training: TrainingSet) -> FittedStep:
        enough = (training.scaled_matrix() >= self.min_count)[training.rows]
        return KeptFeatures(np.count_nonzero(enough, axis=0) >= self.min_samples)
