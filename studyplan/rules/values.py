"""Rules on the values of the matrix, blind to the outcome."""

from collections.abc import Iterator

import numpy as np

from studyplan.methods.method import Method
from studyplan.methods.options import Scale
from studyplan.methods.tests.base import FeatureTest
from studyplan.numerics.arrays import Floats
from studyplan.plan.model import Plan
from studyplan.plan.source import Place
from studyplan.rules.evidence import BlindMatrix
from studyplan.rules.rule import Example, Flag, Rule
from studyplan.wording import listed

# No logarithm of a measurement comes near 100, since 2 ** 100 is 1e30.
_RANGES: dict[Scale, tuple[float, float]] = {"counts": (0, np.inf), "proportion": (0, 1), "log": (-100, 100)}

# Unlogged values of this many features span orders of magnitude, while their logarithms stay in this range.
_MANY_FEATURES = 100
_USUAL_LOG, _LARGEST_LOG = 3, 35
_MOST_NEGATIVE = 0.2
_ENOUGH_TO_JUDGE = 500


def _remedy(plan: Plan, method: Method, scale: Scale) -> str:
    name = f"`{method.keyword()}`"
    if scale == "counts" and "log" in method.scales:
        other = "; or use a test for counts, such as `voom`" if isinstance(method, FeatureTest) else ""
        return f"turn the counts into logarithms before {name}: `preprocess: [tmm, log-cpm]`, or `[vst]`{other}"
    if scale != plan.scale:
        return f"remove {name}, or the step that turns the scale `{plan.scale}` into `{scale}` before it"
    return f"remove {name}, or correct `data.matrix.scale`: it takes {listed(sorted(method.scales), joiner='or')}"


def _look_logged(matrix: Floats, plan: Plan) -> bool:
    if matrix.shape[1] < _MANY_FEATURES or not np.fmax.reduce(matrix, axis=None) <= _LARGEST_LOG:
        return False
    some = matrix[:, :: max(matrix.shape[1] // _ENOUGH_TO_JUDGE, 1)]
    measured = some[np.abs(some) > 0]
    if not measured.size or np.mean(measured % 1 > 0) <= 0.5:
        return False
    # The noise of a spectrum is often negative too, but small beside its peaks.
    centred = np.mean(measured < 0) > _MOST_NEGATIVE and -measured.min() > _MOST_NEGATIVE * measured.max()
    return bool(plan.scale == "counts" or centred or ("log" in plan.scales() and np.median(measured) >= _USUAL_LOG))


class ScaleMismatch(Rule[BlindMatrix]):
    """A method gets values of a scale that it is not made for, or the values contradict the declared `scale`.

    That covers a second logarithm, raw counts in a t-test, a filter on mean or variance after standardising, negative
    counts, proportions outside 0 to 1, and logarithms beyond ±100. It also fires on 100 or more features whose values
    are mostly fractional and never above 35, if they are declared as counts; if they are mostly above 3 and a step
    would log them; or if over a fifth of such intensities are negative, and not just slightly.
    """

    name = "scale-mismatch"
    on_cohorts = True
    quiet = "Estimated counts are fractional; logarithms are negative."
    reads = BlindMatrix
    bad = Example("data: {matrix: {scale: log}}\npreprocess: [log2]\ntest: limma")
    good = Example(
        "data: {matrix: {file: matrix.csv, scale: intensity}}\npreprocess: [log2]\ntest: limma",
        "sample,group\ns1,control\ns2,control\ns3,case\ns4,case\n",
        "feature,s1,s2,s3,s4\na,512,487,601,553\nb,88,91,79,102\n",
    )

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
        if plan.model and plan.model.select:
            methods.append((("model", "select"), plan.model.select, scales[-1]))
        for place, method, scale in methods:
            if scale not in method.scales:
                yield Flag(
                    "error",
                    (*place, "method"),
                    f"`{method.keyword()}` is not made for values on the scale `{scale}`",
                    "Counts have a variance that grows with their mean, and raw ones depend on each sample's depth."
                    if scale == "counts"
                    else "Its results would not mean what the report says they do.",
                    _remedy(plan, method, scale),
                )
        for at, (place, method, _) in enumerate(methods):
            if method.scales == {"counts"} and any(earlier.erases_spread for _, earlier in steps[:at]):
                message = f"`{method.keyword()}` needs counts, but the features were standardised"
                yield Flag(
                    "error", (*place, "method"), message, "They are counts no longer.", "move or remove `standardize`"
                )
        for at, (place, step) in enumerate(steps):
            if step.needs_spread and any(earlier.erases_spread for _, earlier in steps[:at]):
                message = f"`{step.keyword()}` comes after the features were standardised"
                consequence = "They then all have the same mean and spread, so its choice means nothing."
                yield Flag("error", (*place, "method"), message, consequence, "make `standardize` the last step")

    def _in_values(self, evidence: BlindMatrix) -> Iterator[Flag]:
        plan = evidence.plan
        outside = list(self._outside_range(evidence, plan.scale)) if plan.scale in _RANGES else []
        yield from outside
        unlogged = plan.scale in ("counts", "intensity") or (plan.scale == "numeric" and "log" in plan.scales())
        if unlogged and not outside and _look_logged(evidence.values.matrix, plan):
            largest = float(np.nanmax(evidence.values.matrix))
            yield Flag(
                "error",
                ("data", "matrix", "scale"),
                f"the values look like logarithms or shares, but their scale is `{plan.scale}`",
                f"The largest of them is {largest:.3g}. Taken as unlogged values, they give wrong effects.",
                "say `scale: log` or whichever is true, and remove any step that takes logarithms",
                {"largest": largest},
            )

    def _outside_range(self, evidence: BlindMatrix, scale: Scale) -> Iterator[Flag]:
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
