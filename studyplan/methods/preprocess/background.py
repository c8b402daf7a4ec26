from dataclasses import dataclass
from typing import Literal

import numpy as np

from studyplan.methods.context import Context
from studyplan.methods.fitted import FittedStep
from studyplan.methods.method import Step
from studyplan.methods.preprocess.across import AcrossFeatures
from studyplan.methods.preprocess.per_sample import require_sizes
from studyplan.methods.training import TrainingSet
from studyplan.numerics.arrays import Floats, Ints
from studyplan.numerics.ranks import within_rows

SILVER = (
    "Silver JD, Ritchie ME, Smyth GK (2009). Microarray background correction: maximum likelihood estimation for the "
    "normal-exponential convolution. Biostatistics 10:352–363."
)


def _spreads(values: Floats, columns: Ints) -> Floats:
    own = values[:, columns]
    spreads: Floats = np.fmax.reduce(own, axis=1, initial=-np.inf) - np.fmin.reduce(own, axis=1, initial=np.inf)
    return spreads


def _signals(block: Floats) -> Floats:
    from studyplan.numerics.normexp import expected_signal

    for sample in block:
        present = ~np.isnan(sample)
        sample[present] = expected_signal(sample[present]) if len(np.unique(sample[present])) > 1 else np.nan
    return block


@dataclass(frozen=True)
class WithoutBackground(AcrossFeatures):
    """A control or a new sample whose values are all equal becomes all gaps."""

    def apply(self, values: Floats, context: Context) -> Floats:
        return within_rows(values, self.columns, _signals)


class Background(Step):
    """Replaces each raw intensity by its expected signal, in a model of normal background and exponential signal.

    The model (normexp) is fitted to each sample alone. The results are positive, so `log2` can follow. It is made for
    arrays on which many features show only background; to judge features against blank samples, use the filter `blank`.
    """

    citations = (SILVER,)
    scales = frozenset({"intensity", "numeric"})
    scale_out = "intensity"
    learns = False

    method: Literal["background"]

    def sentence(self) -> str:
        return "Each sample's background was removed by the normal-exponential model, fitted by maximum likelihood."

    def fit(self, training: TrainingSet) -> FittedStep:
        complaint = "`background` needs values that differ within a sample; list this one under `data.exclude`"
        require_sizes(training, training.remembered(_spreads), complaint)
        return WithoutBackground(training.columns)
