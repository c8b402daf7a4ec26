"""Finds the sheet's samples in the matrix: on which side, under which names, and whether any is lost."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from studyplan.data.cells import tidy
from studyplan.data.cohort import read_sheet
from studyplan.data.files import MATRIX, SHEET
from studyplan.data.matching import Names, containing
from studyplan.data.questions import OpenQuestionError
from studyplan.data.tables import Table
from studyplan.errors import AbsentSamplesError, DataError
from studyplan.plan.decision import Decision, decided
from studyplan.plan.model import Plan
from studyplan.wording import counted, listed, nearest

_MOST_COMPARED = 20_000


@dataclass(frozen=True)
class Join:
    plan: Plan
    names: Names
    table: Table
    sheet_name: str

    def side(self, id_at: int) -> Literal["columns", "rows"]:
        header, wanted = self.table.header, set(self.names.wanted)
        across = wanted & self.names.found_among(header)
        if across == wanted and not self.names.found_among(cells[id_at] for cells in self.table.top):
            return "columns"
        # A matrix with samples in rows shows its ids within this many rows, unless the sheet lists only a few of them.
        column, down = [], set()
        for _, cells in islice(self.table.rows(), 10 * len(self.names.ids) + _MOST_COMPARED * (not across)):
            column.append(tidy(cells[id_at]))
            down |= wanted & {self.names.sample(column[-1])}
            if down and not across:
                return "rows"
        if across == down == wanted:
            message = f"{self.table.name}: the sheet's ids stand both in the header and in the first column"
            raise OpenQuestionError(message, MATRIX, [{"samples_in": "columns"}, {"samples_in": "rows"}])
        if not across and not down:
            raise self._lacking(self.names.wanted, header, column)
        return "columns" if len(across) > len(down) else "rows"

    def positions(self, names: list[str]) -> list[int]:
        """Where each wanted sample is among `names`."""
        samples = list(map(self.names.sample, names))
        counts, position = Counter(samples), {sample: at for at, sample in enumerate(samples)}
        if absent := [sample for sample in self.names.wanted if sample not in counts]:
            raise self._lacking(absent, names)
        for sample in self.names.wanted:
            if counts[sample] > 1:
                both = dict.fromkeys(f"`{name}`" for name, each in zip(names, samples, strict=True) if each == sample)
                message = f"the sample `{sample}` is there {counts[sample]} times, as {listed(both, 3)}"
                raise self.table.error(None, message, "rename or remove all but one")
        return [position[sample] for sample in self.names.wanted]

    def pass_over(self, others: list[str]) -> list[Decision]:
        """`others` are samples that the sheet does not list."""
        if not others:
            return []
        count = counted(len(others), "sample")
        if self.names.spec.other_samples == "refuse":
            message = f"{self.table.name}: holds {count} that {self.sheet_name} does not list: {listed(others, 5)}"
            raise OpenQuestionError(message, MATRIX, [{"other_samples": "ignore"}], "add them to the sheet, or ")
        what = f"Passed over {count} that the sheet does not list."
        decision = decided("data", "plan", what, "`data.matrix.other_samples` is `ignore`.")
        return [decision.model_copy(update={"dropped": tuple(others)})]

    def renamings(self, names: list[str]) -> list[Decision]:
        """`names` are those of the wanted samples in the matrix."""
        pairs = {sample: name for sample, name in zip(self.names.wanted, names, strict=True) if sample != name}
        what = f"Matched {counted(len(pairs), 'sample')} under another name: {_shown(pairs)}."
        spec = self.names.spec
        if spec.sample_names or spec.sample_prefix or spec.sample_suffix or spec.match_ids:
            return [decided("data", "plan", what, "`data.matrix` says how the names differ.")] * bool(pairs)
        return [decided("data", "data", what, "A file's path matches the id that is its stem.")] * bool(pairs)

    def _lacking(self, absent: list[str], *sides: list[str]) -> DataError:
        sides = tuple(names[:_MOST_COMPARED] for names in sides)
        message = f"{self.table.name}: lacks {counted(len(absent), 'sample')} of {self.sheet_name}: {listed(absent, 5)}"
        for column, cells in read_sheet(self.plan, "traits").columns.items():
            ids = cells.tolist()
            other = Names(self.names.spec, ids, ids)
            if len(set(ids)) == len(ids) and any(len(other.found_among(names)) == len(ids) for names in sides):
                return OpenQuestionError(f"{message}\n   its names are those in `{column}`", SHEET, [{"id": column}])
        for names in sides:
            if near := self.names.near_misses(names):
                message += f"\n   these nearly match: {_shown(near[0][1])}"
                return OpenQuestionError(message, MATRIX, [answer for answer, _ in near], "if they are the same, ")
        spare = [name for names in sides for name in names[:2000] if name and self.names.sample(name) is None]
        pairs = containing(absent, spare) or {each: match for each in absent[:3] if (match := nearest(each, spare))}
        message += (
            f"\n   these nearly match: {_shown(pairs)}" if pairs else f"; it has {listed(spare, 5)}" * bool(spare)
        )
        remedy = "list such samples under `data.exclude`, or add `sample_names: {ID: NAME}` to `data.matrix`"
        if any(name for name, count in Counter(sides[-1]).items() if count > 1):
            remedy += "; for one row a value, add `long: {sample: COLUMN, feature: COLUMN, value: COLUMN}`"
        return AbsentSamplesError(f"{message}\n   remedy: {remedy}", absent)


def _shown(pairs: dict[str, str]) -> str:
    return listed((f"`{sample}` as `{name}`" for sample, name in pairs.items()), 5)
