from typing import Literal

from studyplan.methods.method import Method
from studyplan.methods.options import Scale
from studyplan.methods.registry import methods_in
from studyplan.methods.tests.base import Comparison, Estimates, FeatureTest
from studyplan.numerics.arrays import Floats


class Auto(FeatureTest):
    """Chooses from the outcome, the scale and the design, never from the values; the log says what and why.

    Survival gets `cox`. Counts get `voom`, with the counts of a unit that repeats an observation summed. Other
    values get `mixed` if there is such a unit, and otherwise `limma`.
    """

    outcomes, scales = Method.outcomes, Method.scales
    models_clusters = takes_min_effect = True

    method: Literal["auto"]

    def sentence(self) -> str:
        return "The test will be chosen from the outcome, the scale and the design."

    def choose(self, scale: Scale, *, survival: bool, clustered: bool) -> tuple[FeatureTest, str]:
        """The test, with these options, and why."""
        options: dict[str, str] = {}
        if survival:
            name, why = "cox", "The outcome is a survival time."
        elif scale == "counts":
            name, why = "voom", "The values are counts, whose variance follows their mean."
            if clustered:
                options = {"units": "sum"}
                why += " A unit repeats an observation; summing its counts holds the error rate."
        elif clustered:
            name, why = "mixed", "A unit repeats an observation, and how alike its samples are differs by feature."
        else:
            name, why = "limma", "The values are continuous, and no unit repeats an observation."
        chosen = methods_in("tests")[name].model_validate({**dict(self), **options, "method": name})
        assert isinstance(chosen, FeatureTest)
        return chosen, why

    def estimate(self, values: Floats, comparison: Comparison) -> Estimates:
        survival, clustered = comparison.times is not None, comparison.clusters is not None
        return self.choose(comparison.scale, survival=survival, clustered=clustered)[0].estimate(values, comparison)
