"""The rule on waivers themselves."""

from collections.abc import Iterator
from dataclasses import dataclass

from studyplan.plan.model import Plan
from studyplan.rules.evidence import Evidence
from studyplan.rules.rule import Example, Flag, Rule


@dataclass(frozen=True)
class Verdicts(Evidence):
    silent: frozenset[str]
    """The other rules that passed or did not apply."""


class UnusedWaiver(Rule[Verdicts]):
    """A waiver matches no finding.

    It would hide a later finding of that rule behind a reason that was written for something else.
    """

    name = "unused-waiver"
    quiet = "The waived rule could not be checked yet."
    reads = Verdicts
    bad = Example("test: welch\nwaive: [{rule: multiplicity-missing, reason: A screen}]")
    good = Example("test: welch\nmultiplicity: none\nwaive: [{rule: multiplicity-missing, reason: A screen}]")

    def applies(self, plan: Plan) -> bool:
        return bool(plan.waive)

    def check(self, evidence: Verdicts) -> Iterator[Flag]:
        for at, waiver in enumerate(evidence.plan.waive):
            if waiver.rule in evidence.silent:
                message = f"the waiver of `{waiver.rule}` matches no finding"
                yield Flag(
                    "note", ("waive", at, "rule"), message, "It would hide a later finding.", "remove the waiver"
                )
