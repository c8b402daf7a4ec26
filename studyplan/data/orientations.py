"""Which columns and rows of a table are samples, features, or neither; once for each way that it can lie."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from studyplan.data.body import Body, read_body
from studyplan.data.cells import POINT, AmbiguousNumberError, Notation, is_gap, is_number, spelling_of
from studyplan.data.cohort import Cohort, named_columns
from studyplan.data.files import MATRIX
from studyplan.data.formats.base import MatrixSource
from studyplan.data.formats.metaboanalyst import LABELS
from studyplan.data.formats.per_sample import SUMMARY_ROWS
from studyplan.data.headings import in_other_case, is_summary, is_trait
from studyplan.data.joining import Join
from studyplan.data.numbers import LARGEST
from studyplan.data.questions import Answer, OpenQuestionError, which_decimal
from studyplan.data.tables import passed_over_notes
from studyplan.numerics.arrays import Floats, Mask, tiles
from studyplan.plan.decision import Decider, Decision, decided, dropped
from studyplan.plan.files import OutOfRange
from studyplan.progress import Progress
from studyplan.wording import counted, listed, offer

_MOST_TRAITS_IN_A_ROW = 10


@dataclass(frozen=True)
class Measured:
    values: Floats
    sides: NDArray[np.int8] | None
    features: list[str]
    written_ids: list[str]
    """The same, before repeated ones were numbered."""
    unlisted: list[str]
    annotation: dict[str, list[str]] = field(default_factory=dict)


class _Orientation:
    def __init__(self, join: Join, source: MatrixSource, cohort: Cohort, progress: Progress) -> None:
        self.join, self.source, self.cohort, self.progress = join, source, cohort, progress
        self.plan, self.spec, self.table, self.header = join.plan, join.names.spec, join.table, join.table.header
        self.beyond = self.spec.out_of_range or OutOfRange()
        self.decisions: list[Decision] = []

    @cached_property
    def _codes(self) -> set[str]:
        return {code.lower() for code in (*self.spec.missing_values, *self.beyond.below, *self.beyond.above)}

    def _filled(self, at: int) -> list[str]:
        return [cell for cells in self.table.top if not is_gap(cell := cells[at]) and cell.lower() not in self._codes]

    def _holds_text(self, at: int) -> bool:
        return bool(cells := self._filled(at)) and not any(map(is_number, cells))

    def _body(self, texts: list[int], numbers: list[int]) -> Body:
        cells = (row[at] for row in self.table.top for at in numbers)
        try:
            spelling = spelling_of(cells, self.spec.decimal, self.table.grid.separator)
        except AmbiguousNumberError as error:
            raise which_decimal(self.table.name, str(error), MATRIX) from None
        if spelling != POINT and not self.spec.decimal:
            what = f"Read the numbers of {self.table.name} with `{spelling.decimal}` as the decimal mark."
            self.decisions.append(decided("data", "data", what, "Its first rows are written so."))
        ranged = (*self.beyond.below, *self.beyond.above)
        missing = (*self.spec.missing_values, *(code for code in self.source.missing if code not in ranged))
        notation = Notation(spelling, missing, self.beyond.below, self.beyond.above)
        return read_body(self.table, texts, numbers, notation, self.progress)

    def _refuse_faults(self, body: Body, numbers: list[int]) -> None:
        for row, (column, text) in sorted(body.numbers.faults.items())[:1]:
            cell = f"`{text[:60]}` in row `{body.texts[0][row]}`, column `{self.header[numbers[column]]}`"
            problem = "is not a number"
            remedy = (
                "correct the cell, or list its text in `data.matrix`: under `missing_values` if it means not measured, "
                "or under `out_of_range: {below: [...], above: [...]}` if it means beyond the assay's range"
            )
            if POINT.fits(text) and abs(POINT.number(text)) > LARGEST:
                problem = f"lies outside ±{LARGEST:g}"
            elif is_number(text):
                problem = "is not spelt like the numbers above it"
                remedy = "spell all numbers alike, or add `decimal: point` or `decimal: comma` to `data.matrix`"
            elif not row and body.is_empty(row):
                remedy = f"if this row is a second header, remove it; else {remedy}"
            raise self.table.error(int(body.lines[row]), f"{cell} {problem}", remedy)

    def _pass_over(self, columns: Sequence[str], why: str, by: Decider = "data") -> None:
        if named := [name for name in columns if name]:
            self.decisions.append(decided("data", by, f"Took no values from {listed(named, 20)}.", why))

    def _named_among(self, headings: list[str]) -> dict[str, str]:
        """The sheet's columns that the plan names, by their headings here. In another file, `KRAS` is not `kras`."""
        names = [self.cohort.sheet.id_column, *named_columns(self.plan)]
        own_file = self.cohort.sheet.name == self.table.name
        return {name: name for name in names if name} | (in_other_case(headings, names) if own_file else {})

    def _chosen(self, names: list[str], dropped_ids: Sequence[str] = ()) -> list[int]:
        """The positions of the features that `columns` asks for. It may also except what has left already."""
        columns = self.spec.columns
        if columns is None:
            return list(range(len(names)))
        if columns.without is None:
            asked, known = columns.names or (str(columns.first), str(columns.last)), set(names)
        else:
            asked, known = columns.without, {*names, *dropped_ids}
        for name in asked:
            if name not in known:
                message = f"{self.table.name} has no feature `{name}`"
                raise self.plan.error((*MATRIX, "columns"), message, offer(name, names[:20_000]))
        wanted = set(asked)
        if columns.without is not None:
            self._pass_over(asked, "`data.matrix.columns` leaves them out.", "plan")
            return [at for at, name in enumerate(names) if name not in wanted]
        found = [at for at, name in enumerate(names) if name in wanted]
        return found if columns.names else list(range(found[0], found[-1] + 1))

    def _unique(self, ids: list[str], where: Callable[[int], str]) -> list[str]:
        """`where` tells the user the place of the id at a position."""
        distinct = set(ids)
        if "" in distinct:
            remedy = "give it one, remove it, or name another column of ids in `data.matrix.id`"
            raise self.table.error(None, f"the feature {where(ids.index(''))} has no id", remedy)
        if len(distinct) == len(ids):
            return ids
        seen, unique = Counter[str](), []
        for at, name in enumerate(ids):
            seen[name] += 1
            if seen[name] > 1 and self.spec.repeated_ids is None:
                message = f"{self.table.name}: the feature `{name}` is both {where(ids.index(name))} and {where(at)}"
                advice = "give each feature its own id, or to keep them all, "
                raise OpenQuestionError(message, MATRIX, [{"repeated_ids": "number"}], advice)
            while seen[name] > 1 and f"{name} ({seen[name]})" in distinct:
                seen[name] += 1
            unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
        what = f"Numbered {counted(len(ids) - len(distinct), 'feature')} whose id had been used before."
        self.decisions.append(decided("data", "plan", what, "`data.matrix.repeated_ids` is `number`."))
        return unique


class SamplesInColumns(_Orientation):
    def read(self) -> Measured:
        header, flags = self.header, list(self.source.flags)
        id_at = self._id_at()
        described = {*self.source.about, *flags}
        names = ["" if at == id_at or name in described else name for at, name in enumerate(header)]
        numbers = self.join.positions(names)
        rest = [at for at, name in enumerate(names) if name and self.join.names.sample(name) is None]
        unlisted = self._unlisted(rest, numbers)
        self.decisions += self.join.renamings([header[at] for at in numbers])
        self.decisions += self.join.pass_over([header[at] for at in unlisted])
        rest = sorted(set(rest) - set(unlisted))
        self._pass_over([header[at] for at in rest], "They are not samples of the sheet.")
        # Of a table with hundreds of other columns, only those before the samples and those of text describe features.
        few = len(rest) <= 20
        about = [at for at in rest if few or (at < min(numbers) and self._holds_text(at))]
        about += [at for at, name in enumerate(header) if name in self.source.about and at != id_at]

        body = self._body([id_at, *about, *map(self.table.position, flags)], numbers)
        if self.source.features not in (None, len(body.lines)):
            message = f"the file announces {self.source.features:,} features, but holds {len(body.lines):,}"
            raise self.table.error(None, message, "check that it is complete, or correct its second line")
        rows = np.flatnonzero(self._feature_rows(body, dict(zip(flags, body.texts[1 + len(about) :], strict=True))))
        if self.spec.columns:
            rows = rows[self._chosen([body.texts[0][row] for row in rows], body.texts[0])]
        body = body.take(rows)
        self._refuse_faults(body, numbers)
        word = "on line" if self.table.grid.has_lines else "in row"
        features = self._unique(body.texts[0], lambda row: f"{word} {body.lines[row]}")
        annotation = {header[at]: cells for at, cells in zip(about, body.texts[1:], strict=False)}
        sides = None if body.numbers.sides is None else body.numbers.sides.T
        others = [header[at] for at in unlisted]
        return Measured(body.numbers.values.T, sides, features, body.texts[0], others, annotation)

    def _id_at(self) -> int:
        if name := self.spec.id or self.source.id_column:
            return self.table.position(name)
        first, header = self.table.first_column, self.header
        others = [at for at in range(first, len(header)) if self.join.names.sample(header[at]) is None]
        counting = [[str(row + start) for row in range(len(self.table.top))] for start in (0, 1)]
        numbered = not header[first] and self._filled(first) in counting
        if first in others and not numbered:
            return first
        for at in others:
            if self._holds_text(at) or (numbered and at == self.table.id_at != first):
                what = f"Took the features' ids from `{header[at]}`."
                self.decisions.append(decided("data", "data", what, "It is the first column that can name them."))
                return at
        if not numbered:
            remedy = "start each row with the feature's id, and give that column a name"
            raise self.table.error(self.table.start, f"the first column is the sample `{header[first]}`", remedy)
        return first

    def _unlisted(self, rest: list[int], numbers: list[int]) -> list[int]:
        """Columns that are named like the samples, or that hold numbers and stand among or after them."""
        shapes = {re.sub(r"\d+", "0", self.header[at]) for at in numbers}
        prefix, suffix, start = self.spec.sample_prefix or "", self.spec.sample_suffix or "", min(numbers)

        def is_sample(at: int, name: str) -> bool:
            numeric = bool(cells := self._filled(at)) and all(map(is_number, cells))
            placed = at > start or bool(prefix or suffix)
            return re.sub(r"\d+", "0", name) in shapes or (
                numeric and placed and name.startswith(prefix) and name.endswith(suffix)
            )

        return [at for at in rest if not is_summary(self.header[at]) and is_sample(at, self.header[at])]

    def _feature_rows(self, body: Body, flags: dict[str, list[str]]) -> Mask:
        ids = np.array(body.texts[0], dtype=object)
        reasons: list[tuple[str, str, Sequence[int] | NDArray[np.intp]]] = [
            (f"flagged as `{flag}`", self.source.flags[flag], np.flatnonzero(np.array(cells, dtype=object) == "+"))
            for flag, cells in flags.items()
        ]
        summaries = [row for row, name in enumerate(body.texts[0]) if name in SUMMARY_ROWS]
        notes = body.footer()
        reasons += [
            ("of notes", "They stand below the table, and hold no values.", notes),
            ("of summary counts", "They count the reads that belong to no gene.", summaries),
            ("about the samples", "They are no measurements.", self._about_samples(body)),
            ("of totals", "It is the sum of the rows above.", [notes.start - 1] * body.is_total(notes.start - 1)),
        ]
        kept = np.ones(len(ids), dtype=bool)
        for kind, why, rows in reasons:
            if leaving := [row for row in rows if kept[row]]:
                decision = decided("data", "data", f"Dropped {counted(len(leaving), 'row')} {kind}.", why)
                self.decisions.append(dropped(decision, "features", int(kept.sum()), ids[leaving].tolist()))
                kept[leaving] = False
        return kept

    def _about_samples(self, body: Body) -> list[int]:
        """A row that is a column of the sheet, or the row of classes below the header."""
        sheet, values, found = self.cohort.measured, body.numbers.values, []
        own_file, named = sheet.name == self.table.name, self._named_among(body.texts[0])
        leading = True
        for row, name in enumerate(body.texts[0]):
            if leading or name in named:
                text = row in body.numbers.faults and body.is_empty(row)
                leading = leading and (name.lower() in LABELS or (own_file and (text or name in named)))
                # A gene may share its name with a column, as when the outcome is its mutation.
                copied = name in named and np.array_equal(
                    values[row], [POINT.number(cell) for cell in sheet.columns[named[name]].tolist()], equal_nan=True
                )
                found += [row] * (leading or copied)
        return found


class SamplesInRows(_Orientation):
    @cached_property
    def id_at(self) -> int:
        name = self.spec.id or self.cohort.sheet.id_column
        name = next(iter(in_other_case(self.header, [name])), name)
        return self.header.index(name) if name and name in self.header else self.table.id_at

    def read(self) -> Measured:
        columns = self._feature_columns()
        written = [self.header[at] for at in columns]
        body = self._body([self.id_at], columns)
        names = body.texts[0]
        if 0 in body.numbers.faults and body.is_empty(0) and self.join.names.sample(names[0]) is None:
            raise self.table.error(int(body.lines[0]), "this row is a second header", "keep one row of names")
        features = self._unique(written, lambda at: f"in column {columns[at] + 1}")
        rows = np.array(self.join.positions(names), dtype=np.intp)
        end, last = body.footer().start, int(rows.max())
        unlisted = [row for row, name in enumerate(names) if self.join.names.sample(name) is None]
        below = [row for row in unlisted if row > last and (row >= end or is_summary(names[row]))]
        others = [names[row] or f"line {body.lines[row]}" for row in unlisted if row not in below]
        self.decisions += passed_over_notes(self.table, [names[row] for row in below])
        self.decisions += [*self.join.renamings([names[row] for row in rows]), *self.join.pass_over(others)]
        if body.numbers.faults:
            self._refuse_faults(body.take(np.sort(rows)), columns)
        values = np.empty((len(rows), len(columns)), order="F")
        for tile in tiles(len(columns), len(rows)):
            values[:, tile] = body.numbers.values[rows, tile]
        sides = None if body.numbers.sides is None else body.numbers.sides[rows]
        return Measured(values, sides, features, written, others)

    def _feature_columns(self) -> list[int]:
        header = self.header
        described = {header[self.id_at], *self._named_among(header)}
        chosen = [at for at in self._chosen(header) if header[at] or (at > self.id_at and self._filled(at))]
        for at in chosen if self.spec.columns and self.spec.columns.without is None else ():
            if header[at] in described:
                message = f"`{header[at]}` describes the samples, so it cannot be a feature"
                raise self.plan.error((*MATRIX, "columns"), message, "leave it out of `columns`")
        self._pass_over(sorted(described.intersection(header) - {header[self.id_at]}), "They describe the samples.")
        columns = [at for at in chosen if at != self.id_at and (not header[at] or header[at] not in described)]
        if not self.spec.columns and (texts := [at for at in columns if self._holds_text(at)]):
            self._ask_for_columns(columns, texts)
        return columns

    def _ask_for_columns(self, columns: list[int], texts: list[int]) -> None:
        """Where some columns hold text, others may hold numbers that are no features either, such as age."""
        numeric = np.array([at for at in sorted(set(columns) - set(texts)) if not is_trait(self.header[at])], np.intp)
        runs = sorted(np.split(numeric, np.flatnonzero(np.diff(numeric) > 1) + 1), key=len)
        if len(run := runs[-1]) and len(self.table.top) > 2:
            names = listed((f"`{self.header[at]}`" for at in texts), 5)
            message = (
                f"{self.table.name}: it also holds text ({names}), so the plan must say which columns are features"
            )
            advice = "list text that stands for a value under `missing_values` or `out_of_range`, or else "
            answers: list[Answer] = [{"columns": {"from": self.header[run[0]], "to": self.header[run[-1]]}}]
            if len(runs) > 1 and len(runs[-2]) > _MOST_TRAITS_IN_A_ROW:
                others = sorted(set(columns) - set(numeric.tolist()))
                answers.insert(0, {"columns": {"except": list(dict.fromkeys(self.header[at] for at in others))}})
            raise OpenQuestionError(message, MATRIX, answers, advice)
