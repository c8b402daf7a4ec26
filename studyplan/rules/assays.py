"""Rules on a study of several assays."""

from collections.abc import Iterator
from dataclasses import dataclass

from studyplan.plan.model import Plan
from studyplan.rules.evidence import Evidence, NotAssessableError
from studyplan.rules.rule import Example, Flag, Rule
from studyplan.wording import counted, listed

_PLAN = "data: {matrix: null, assays: {rna: matrix.csv, protein: protein.csv}}"
_SHEET = "sample,group\n" + "".join(f"s{at},{'case' if at % 2 else 'control'}\n" for at in range(8))


def _matrix(samples: int) -> str:
    rows = [["feature", *(f"s{at}" for at in range(samples))]]
    rows += [[f"f{row}", *(str((at + 2) ** (row + 2) % 11) for at in range(samples))] for row in range(2)]
    return "".join(",".join(row) + "\n" for row in rows)


@dataclass(frozen=True)
class Coverage(Evidence):
    absent: dict[str, list[str]]
    """For each assay that was read, the study's samples that it did not measure."""
    lacking: str
    """Why not all were read."""


class AssayIncomplete(Rule[Coverage]):
    """An assay lacks some of the study's samples.

    Its tests and its exploration use the samples that it has, and a model fills the others with the means of each
    training set. If the reason for the lack has to do with the outcome, both can mislead.
    """

    name = "assay-incomplete"
    quiet = "Every assay has every sample, but for those that the plan excludes."
    reads = Coverage
    bad, good = (Example(_PLAN, _SHEET, _matrix(8), {"protein.csv": _matrix(samples)}) for samples in (6, 8))

    def applies(self, plan: Plan) -> bool:
        return plan.data.assays is not None

    def check(self, evidence: Coverage) -> Iterator[Flag]:
        for name, absent in evidence.absent.items():
            if absent:
                yield Flag(
                    "warning",
                    ("data", "assays", name),
                    f"the assay {name} lacks {counted(len(absent), 'sample')}: {listed(absent, 20)}",
                    "Its tests leave them out"
                    + ", and the model fills its features with training means" * bool(evidence.plan.model)
                    + ". That can mislead if the lack has to do with the outcome.",
                    "if it has them under other names, add `sample_names`; otherwise waive this with the reason, or "
                    "list them under `data.exclude`",
                    {"assays": [name], "samples": absent},
                )
        if evidence.lacking:
            raise NotAssessableError(evidence.lacking)
