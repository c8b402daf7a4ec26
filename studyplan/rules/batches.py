"""Rules on batches. They judge by estimability and lost precision, never by a test of association."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from studyplan.methods.literature import LEEK
from studyplan.numerics.linear import span
from studyplan.plan.model import Plan
from studyplan.rules.balance import Balance
from studyplan.rules.evidence import Analysis, SheetEvidence
from studyplan.rules.rule import Example, Flag, Rule
from studyplan.wording import listed, percent

_PLACE = ("batches", "columns")
_REMEASURE = "measure samples of each group together in the same batches"


def _layout(first: int, second: int, rest: str = "test: limma") -> Example:
    days = f"monday: {{control: {first}, case: {second}}}, tuesday: {{control: {second}, case: {first}}}"
    return Example(f"batches:\n  columns: [day]\n  planned: {{{days}}}\n{rest}")


def _evidence(evidence: SheetEvidence, analysis: Analysis, balance: Balance) -> dict[str, Any]:
    """With the cross-table of the batch column that costs most."""
    layout, contrast = analysis.layout, balance.contrast
    units = layout.unit_blocks(layout.fixed_units[contrast.label])
    column = max(layout.batches, key=lambda name: layout.variance(contrast, units, [layout.batches[name]]))
    return {
        "contrast": contrast.label,
        "efficiency": round(balance.efficiency, 4),
        "table": evidence.samples.by_outcome(column, layout.members).model_dump(),
    }


class _BatchRule(Rule[SheetEvidence]):
    reads = SheetEvidence
    citations = (LEEK,)

    def applies(self, plan: Plan) -> bool:
        return bool(plan.batch_columns and plan.design.outcome)

    def worst(self, evidence: SheetEvidence) -> list[tuple[Analysis, Balance]]:
        evidence.require(*evidence.plan.batch_columns)
        found = [(analysis, balance) for analysis in evidence.analyses for balance in analysis.balances]
        return sorted(found, key=lambda each: each[1].efficiency)


class BatchConfounded(_BatchRule):
    """A contrast cannot be estimated apart from batch.

    When no batch links two groups, directly or through other groups, every difference between them may be technical.
    No correction can tell the two apart.
    """

    name = "batch-confounded"
    quiet = "Some batches hold one group only, but others link the groups."
    bad, good = _layout(40, 0), _layout(21, 19)
    unmendable = True

    def check(self, evidence: SheetEvidence) -> Iterator[Flag]:
        lost = [each for each in self.worst(evidence) if each[1].confounded]
        if lost:
            plan, labels = evidence.plan, list(dict.fromkeys(balance.contrast.label for _, balance in lost))
            cause = "The batches do not link these groups" if plan.outcome.grouped else "The batches determine it"
            yield Flag(
                "error",
                _PLACE,
                f"{plan.outcome.columns[0]}{f' ({listed(labels, 3)})' * plan.outcome.grouped} cannot be told apart "
                f"from {listed(plan.batch_columns)}",
                f"{cause}, so any difference may be technical. No correction can undo this.",
                _REMEASURE,
                {**_evidence(evidence, *lost[0]), "contrasts": labels},
            )


class BatchImbalanced(_BatchRule):
    """Adjusting for batch costs much more precision than a random allocation would.

    Efficiency is the variance of the contrast without batches over its variance with them. The rule fires when at
    most 1% of 999 random allocations do as badly, and the efficiency is below 90% of their median.
    """

    name = "batch-imbalanced"
    quiet = "The imbalance is of chance size, or costs little."
    bad, good = _layout(34, 6), _layout(23, 17)

    def check(self, evidence: SheetEvidence) -> Iterator[Flag]:
        for analysis, balance in [each for each in self.worst(evidence) if each[1].imbalanced][:1]:
            samples, layout = evidence.samples, analysis.layout
            subjects = samples.subjects(layout.rows[layout.compared(balance.contrast)])
            lost = subjects * (1 - balance.efficiency)
            yield Flag(
                "warning",
                _PLACE,
                f"{balance.contrast.label} is spread unevenly over {listed(evidence.plan.batch_columns)}",
                f"Adjusting for batch keeps {percent(round(balance.efficiency, 2))} of the information, where a random "
                f"allocation would keep {percent(round(balance.typical, 2))}. That costs about {lost:.0f} of "
                f"{subjects} subjects' worth, and the result leans on the few batches that mix the groups.",
                f"{_REMEASURE}; if the data exist, adjust for batch and waive this with the reason",
                {
                    **_evidence(evidence, analysis, balance),
                    "random_efficiency": round(balance.typical, 4),
                    "subjects_lost": round(lost, 1),
                },
            )


class BatchIgnored(_BatchRule):
    """A test does not adjust for the declared batches.

    It is an error if `batch-imbalanced` holds, since batch effects then pass for findings. It is a note if the layout
    is of chance size and keeps 70% of a random one's efficiency, since they then mainly add noise. Otherwise, and
    while the layout is unknown, it is a warning.
    """

    name = "batch-ignored"
    quiet = "There is one batch, or `batch-confounded` already covers the contrast."
    bad, good = _layout(34, 6, "test: welch"), _layout(34, 6)

    def applies(self, plan: Plan) -> bool:
        return bool(plan.batch_columns and plan.test)

    def check(self, evidence: SheetEvidence) -> Iterator[Flag]:
        plan = evidence.plan
        for at, test in enumerate(plan.test):
            if test.adjusts and plan.batches and plan.batches.adjust:
                continue
            place = ("batches", "adjust") if test.adjusts else ("test", at, "method")
            message = f"`{test.keyword()}` does not adjust for {listed(plan.batch_columns)}"
            remedy = "remove `adjust: false`" if test.adjusts else "use `test: limma` or `test: linear`, which adjust"
            if not evidence.has(*plan.batch_columns):
                consequence = "Unless the groups are balanced over the batches, batch effects will pass for findings."
                yield Flag("warning", place, message, consequence, remedy)
            for analysis in evidence.analyses if evidence.has(*plan.batch_columns) else ():
                if analysis.test is test:
                    yield from self._judge(evidence, analysis, Flag("warning", place, message, "", remedy))

    def _judge(self, evidence: SheetEvidence, analysis: Analysis, flag: Flag) -> Iterator[Flag]:
        layout = analysis.layout
        units = [block for keys in layout.fixed_units.values() for block in layout.unit_blocks(keys)]
        absorbed = units if analysis.test and analysis.test.adjusts else []
        if span(layout.nuisance(absorbed, layout.batches.values())).shape == span(layout.nuisance(absorbed)).shape:
            return
        judged = sorted(
            (each for each in analysis.balances if not each.confounded),
            key=lambda each: (not each.imbalanced, each.balanced),
        )
        for balance in judged[:1]:
            flag = replace(flag, evidence=_evidence(evidence, analysis, balance))
            if balance.imbalanced:
                consequence = (
                    "The groups are spread unevenly over the batches, so batch effects will pass for findings."
                )
                yield replace(flag, severity="error", consequence=consequence)
            elif balance.balanced:
                consequence = (
                    "The groups are mixed as well as chance would mix them, so batch effects mainly cost power."
                )
                yield replace(flag, severity="note", consequence=consequence)
            else:
                yield replace(flag, consequence="The groups are not evenly mixed, so batch effects may bias the test.")
