"""Rules on the labels of the sample sheet."""

from collections import defaultdict
from collections.abc import Iterator

from studyplan.data.cohort import named_columns
from studyplan.plan.model import Plan
from studyplan.rules.evidence import NotAssessableError, SheetEvidence
from studyplan.rules.rule import Example, Flag, Rule
from studyplan.wording import listed

_PLAN = "design: {subject: patient}"
_SHEET = "sample,group,patient\ns1,control,P1\ns2,case,{}\ns3,control,P2\ns4,case,P2\n"


class LabelVariants(Rule[SheetEvidence]):
    """Labels in a column that the plan uses differ only in letter case or spaces.

    They count as different groups, batches or subjects. One subject under two spellings can then fall on both sides
    of a split.
    """

    name = "label-variants"
    on_cohorts = True
    quiet = "The labels differ only in spaces at their ends, which reading removes."
    reads = SheetEvidence
    bad, good = Example(_PLAN, _SHEET.format("p1")), Example(_PLAN, _SHEET.format("P1 "))

    def applies(self, plan: Plan) -> bool:
        return bool(named_columns(plan))

    def check(self, evidence: SheetEvidence) -> Iterator[Flag]:
        sheet = evidence.measured
        if sheet is None:
            raise NotAssessableError(evidence.lacking)
        for column, place in named_columns(evidence.plan).items():
            spellings = defaultdict(list)
            for label in sheet.levels(column):
                spellings["".join(label.casefold().split())].append(label)
            if variants := [labels for labels in spellings.values() if len(labels) > 1]:
                shown = listed((" / ".join(f"`{label}`" for label in labels) for labels in variants), 4)
                yield Flag(
                    "warning",
                    place,
                    f"{column} has labels that differ only in letter case or spaces",
                    f"These count as different: {shown}.",
                    f"spell each label one way in {sheet.name}, or waive this if they do differ",
                    {"column": column, "variants": variants},
                )
