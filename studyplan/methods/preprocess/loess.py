from dataclasses import dataclass
from typing import Literal

import numpy as np

from studyplan.methods.context import Context
from studyplan.methods.fitted import FittedStep
from studyplan.methods.method import Step
from studyplan.methods.options import Count, Share, option
from studyplan.methods.preprocess.across import AcrossFeatures
from studyplan.methods.training import TrainingSet
from studyplan.numerics.arrays import Floats
from studyplan.numerics.moments import moments
from studyplan.numerics.ranks import within_rows
from studyplan.wording import counted

BALLMAN = (
    "Ballman KV, Grill DE, Oberg AL, Therneau TM (2004). Faster cyclic loess: normalizing RNA arrays via linear "
    "models. Bioinformatics 20:2778–2786."
)


def _straightened(values: Floats, reference: Floats, span: float) -> Floats:
    """Each row less the smooth of its differences from the reference. A feature that has no reference stays."""
    from studyplan.numerics.lowess import lowess

    order = np.argsort(reference, kind="stable")[: np.count_nonzero(~np.isnan(reference))]
    result = np.array(values, order="C")
    for sample in result:
        present = order[~np.isnan(sample[order])]
        sample[present] -= lowess(reference[present], sample[present] - reference[present], span)
    return result


@dataclass(frozen=True)
class LoessReferences(AcrossFeatures):
    references: Floats
    """The training mean of each feature at the start of each round."""
    span: float

    def apply(self, values: Floats, context: Context) -> Floats:
        return within_rows(values, self.columns, self._through_rounds)

    def _through_rounds(self, block: Floats) -> Floats:
        for reference in self.references:
            block = _straightened(block, reference, self.span)
        return block


class Loess(Step):
    """Removes from each sample a bias that depends on intensity: the smooth of its MA plot against the mean sample.

    This is limma's fast cyclic loess. It needs log values and many features. A new sample is compared with the stored
    means.
    """

    citations = (BALLMAN,)
    scales = frozenset({"log", "numeric"})
    rewrites = True

    method: Literal["loess"]
    span: Share = option(0.7, "The share of features that each local line sees.", "A wide span follows trends only.")
    rounds: Count = option(3, "How often the mean sample is worked out anew.", "Later rounds change little.", le=20)

    def sentence(self) -> str:
        return f"Samples were normalised by fast cyclic loess (span {self.span:g}, {counted(self.rounds, 'round')})."

    def fit(self, training: TrainingSet) -> FittedStep:
        values = training.values(training.rows, training.columns)
        references: list[Floats] = []
        for _ in range(self.rounds):
            values = _straightened(values, references[-1], self.span) if references else values
            references.append(moments(values, np.ones((1, len(values)))).mean[0])
        return LoessReferences(training.columns, np.stack(references), self.span)
