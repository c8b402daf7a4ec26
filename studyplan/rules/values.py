"""Rules on the values of the matrix, blind to the outcome."""

from collections.abc import Iterator

import numpy as np

from studyplan.methods.method import Method
from studyplan.methods.options import Scale
from studyplan.plan.model import Plan
from studyplan.plan.source import Place
from studyplan.rules.evidence import BlindMatrix
from studyplan.rules.rule import Example, Flag, Rule

# No logarithm of a measurement comes near 100, since 2 ** 100 is 1e30.
_RANGES: dict[Scale, tuple[float, float]] = {"counts": (0, np.inf), "proportion": (0, 1), "log": (-100, 100)}


class ScaleMismatch(Rule[BlindMatrix]):
    """A method gets values of a scale that it is not made for, or the values contradict the declared `scale`.

    That covers a second logarithm, raw counts in a t-test, a filter on mean or variance after standardising, negative
    counts, proportions outside 0 to 1, and logarithms beyond ±100.
    """

    name = "scale-mismatch"
    quiet = "Estimated counts are fractional; logarithms are negative."
    reads = BlindMatrix
    bad = Example("data: {matrix: {scale: log}}\npreprocess: [log2]\ntest: limma")
    good = Example("data: {matrix: {scale: intensity}}\npreprocess: [log2]\ntest: limma")

    def applies(self, plan: Plan) -> bool:
        return bool(plan.data.matrix or plan.steps())

    def check(self, evidence: BlindMatrix) -> Iterator[Flag]:
        in_plan = list(self._in_plan(evidence.plan))
        yield from in_plan[:1] or self._in_values(evidence)

    def _in_plan(self, plan: Plan) -> Iterator[Flag]:
        scales, steps = plan.scales(), plan.steps()
        methods: list[tuple[Place, Method, Scale]] = [
            (*each, scale) for each, scale in zip(steps, scales, strict=False)
        ]
        methods += [(("test", at), test, scales[-1]) for at, test in enumerate(plan.test)]
        for place, method, scale in methods:
            if scale not in method.scales:
                yield Flag(
                    "error",
                    (*place, "method"),
                    f"`{method.keyword()}` is not made for values on the scale `{scale}`",
                    "Raw counts have a variance that grows with their mean, and depend on each sample's depth."
                    if scale == "counts"
                    else "Its results would not mean what the report says they do.",
                    "give normalised counts, and add `preprocess: [{method: log2, offset: 1}]`"
                    if scale == "counts"
                    else "remove the step, or correct `data.matrix.scale`",
                )
        for at, (place, step) in enumerate(steps):
            if step.needs_spread and any(earlier.erases_spread for _, earlier in steps[:at]):
                message = f"`{step.keyword()}` comes after the features were standardised"
                consequence = "They then all have the same mean and spread, so its choice means nothing."
                yield Flag("error", (*place, "method"), message, consequence, "make `standardize` the last step")

    def _in_values(self, evidence: BlindMatrix) -> Iterator[Flag]:
        scale = evidence.plan.scale
        if scale not in _RANGES:
            return
        (low, high), values = _RANGES[scale], evidence.values
        outside = (values.matrix < low) | (values.matrix > high)
        if count := int(np.count_nonzero(outside)):
            column = int(outside.any(axis=0).argmax())
            row = int(outside[:, column].argmax())
            sample, feature = values.samples[row], values.features[column]
            yield Flag(
                "error",
                ("data", "matrix", "scale"),
                f"the values do not fit the scale `{scale}`",
                f"{count:,} lie outside {low:g} to {high:g}, such as {values.matrix[row, column]:g} for {feature} in "
                f"{sample}. Methods would treat them as what they are not.",
                "correct `scale`, or list a code for no measurement under `data.matrix.missing_values`",
                {"values": count, "sample": sample, "feature": feature},
            )
