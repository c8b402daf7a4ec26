"""Reads the matrix in either orientation, and joins it to the sheet by id."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from studyplan.data.cohort import Cohort, named_columns, open_table
from studyplan.data.numbers import LARGEST, BadCellError, marks, parse_numbers
from studyplan.data.sheet import is_number
from studyplan.data.tables import GAPS, Table
from studyplan.methods.options import Scale
from studyplan.numerics.arrays import Floats
from studyplan.plan.decision import Decision, decided
from studyplan.plan.files import MatrixFile
from studyplan.plan.model import Plan
from studyplan.wording import counted, listed, nearest, offer

_BLOCK_CELLS = 200_000
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Matrix:
    values: Floats
    """The cohort's measured samples, in its order, by features; each feature is contiguous."""
    features: list[str]
    out_of_range: NDArray[np.int8] | None
    """Of the same shape, as in `Context`."""
    annotation: dict[str, list[str]]
    """Each column of the annotation, in the order of the features; empty text where it lacks one."""
    unlisted: list[str]
    """Samples that the sheet does not list."""
    decisions: list[Decision]
    hashes: dict[str, str]
    """The SHA-256 of each file, as the plan names it."""
    scale_hint: Scale | None = None
    """The scale that the file's format implies, if it does."""


def read_matrix(plan: Plan, cohort: Cohort) -> Matrix:
    spec = plan.data.matrix
    if spec is None or spec.file is None:
        raise plan.error(("data", "matrix"), "the plan names no matrix", "add `matrix: {file: FILE}` under `data`")
    return _Reader(plan, spec, cohort, open_table(plan, ("data", "matrix"), spec.file)).read()


class _Reader:
    def __init__(self, plan: Plan, spec: MatrixFile, cohort: Cohort, table: Table) -> None:
        self.plan, self.spec, self.cohort, self.table = plan, spec, cohort, table
        self.header = table.header
        self.prefix = spec.sample_prefix or ""
        self.listed = {self.prefix + sample for sample in cohort.listed}
        self.wanted = [self.prefix + sample for sample in cohort.measured.ids.tolist()]
        self.decisions: list[Decision] = []
        self.sides: NDArray[np.int8] | None = None

    def read(self) -> Matrix:
        id_column = self.cohort.sheet.id_column
        id_at = self.header.index(id_column) if id_column in self.header else 0
        side = self.spec.samples_in or self._orientation(id_at)
        values, features, unlisted = self._samples_in_columns() if side == "columns" else self._samples_in_rows(id_at)
        if not features:
            raise self.table.error(None, "the matrix holds no feature", "check the file and `data.matrix.columns`")
        what = f"Read {counted(len(features), 'feature')} from {self.table.name}, with samples in {side}."
        why = "The plan says so." if self.spec.samples_in else "That is where the sheet's ids stand."
        first = decided("data", "plan" if self.spec.samples_in else "data", what, why)
        hashes, annotation = {self.table.name: self.table.sha256}, {}
        if self.spec.annotation:
            table = open_table(self.plan, ("data", "matrix", "annotation"), self.spec.annotation)
            rows, blank = {cells[0].strip(): cells for _, cells in table.rows()}, [""] * len(table.header)
            annotation = {
                name: [rows.get(feature, blank)[at].strip() for feature in features]
                for at, name in enumerate(table.header)
            }
            hashes[table.name] = table.sha256
        return Matrix(values, features, self.sides, annotation, unlisted, [first, *self.decisions], hashes)

    def _orientation(self, id_at: int) -> str:
        across = len(self.listed.intersection(self.header[1:]))
        # A matrix with samples in rows shows its ids within this many rows, unless the sheet lists only a few of them.
        sought = islice(self.table.rows(), 10 * len(self.listed) + 1000 if across else None)
        down = len(self.listed.intersection(cells[id_at].strip() for _, cells in sought))
        if min(across, down) >= len(self.wanted):
            message = "the sheet's ids stand both in the header and in the first column"
            raise self.table.error(None, message, "say `samples_in: columns` or `samples_in: rows` in `data.matrix`")
        if not across and not down:
            first_column = [cells[id_at].strip() for _, cells in islice(self.table.rows(), 1000)]
            self._match(self.header[1:] if nearest(self.wanted[0], self.header[1:]) else first_column, [])
        return "columns" if across > down else "rows"

    def _match(self, names: list[str], others: list[str]) -> None:
        """Every sample that stays is in the matrix once, and none there is lost unnoticed."""
        sheet, found = self.cohort.sheet, Counter(names)
        if absent := [name for name in self.wanted if name not in found]:
            spare = [name for name in found if name not in self.listed][:2000]
            pairs = [f"`{name}` and `{match}`" for name in absent[:3] if (match := nearest(name, spare))]
            hint = (
                f"; these nearly match: {'; '.join(pairs)}" if pairs else f"; it has {listed(spare, 4)}" * bool(spare)
            )
            message = f"lacks {counted(len(absent), 'sample')} of {sheet.name}: {listed(absent, 5)}{hint}"
            raise self.table.error(None, message, "make the ids agree, or list such samples under `data.exclude`")
        for name in self.wanted:
            if found[name] > 1:
                raise self.table.error(None, f"the sample `{name}` is there twice", "rename or remove one of them")
        if others and self.spec.other_samples == "refuse":
            message = f"holds {counted(len(others), 'sample')} that {sheet.name} does not list: {listed(others, 5)}"
            raise self.table.error(
                None, message, "add them to the sheet, or say `other_samples: ignore` in `data.matrix`"
            )
        if others:
            what = f"Passed over {counted(len(others), 'sample')} that the sheet does not list."
            decision = decided("data", "plan", what, "`data.matrix.other_samples` is `ignore`.")
            self.decisions.append(decision.model_copy(update={"dropped": tuple(others)}))

    def _pass_over(self, columns: list[str], why: str) -> None:
        if named := [name for name in columns if name]:
            self.decisions.append(decided("data", "data", f"Took no values from {listed(named, 20)}.", why))

    def _samples_in_columns(self) -> tuple[Floats, list[str], list[str]]:
        position = {name: at for at, name in enumerate(self.header) if at and name in self.listed}
        shapes, start = {re.sub(r"\d+", "0", name) for name in position}, min(position.values(), default=0)
        top = [cells for _, cells in islice(self.table.rows(), 100)]

        def is_sample(at: int, name: str) -> bool:
            filled = [cell for cells in top if (cell := cells[at].strip()).lower() not in GAPS]
            numeric = bool(filled) and all(map(is_number, filled)) and name.startswith(self.prefix)
            return re.sub(r"\d+", "0", name) in shapes or (numeric and at > start)

        rest = {name: is_sample(at, name) for at, name in enumerate(self.header) if at and name not in position}
        others = [name for name in rest if rest[name]]
        self._match(self.header[1:], others)
        self._pass_over([name for name in rest if not rest[name]], "They are not samples of the sheet.")

        line_of: dict[str, int] = {}

        def feature_rows() -> Iterator[Row]:
            for line, cells in self.table.rows():
                name = cells[0].strip()
                if not name:
                    raise self.table.error(line, "this row has no feature id", "give it one, or remove the row")
                if line_of.setdefault(name, line) != line:
                    message = f"the feature `{name}` is also on line {line_of[name]}"
                    raise self.table.error(line, message, "give each feature its own id")
                yield line, cells

        rows = feature_rows()
        if self.spec.columns:
            every = list(rows)
            rows = (every[at] for at in self._chosen(list(line_of)))
        values, features = self._parse(rows, [position[name] for name in self.wanted], 0)
        self.sides = None if self.sides is None else self.sides.T
        return values.T, features, others

    def _samples_in_rows(self, id_at: int) -> tuple[Floats, list[str], list[str]]:
        described = {self.header[id_at], *named_columns(self.plan)}
        columns = [at for at in self._chosen(self.header) if self.header[at] not in described]
        for at in self._chosen(self.header) if self.spec.columns else ():
            if self.header[at] in described:
                message = f"`{self.header[at]}` describes the samples, so it cannot be a feature"
                raise self.plan.error(("data", "matrix", "columns"), message, "leave it out of `columns`")
        self._pass_over(
            sorted(described.intersection(self.header) - {self.header[id_at]}), "They describe the samples."
        )
        features = [self.header[at] for at in columns]
        for name, count in Counter(features).items():
            if count > 1 or not name:
                message = f"the header names the feature `{name}` twice" if name else "a column has no name"
                raise self.table.error(None, message, "give each feature its own id")

        names, wanted = [], set(self.wanted)

        def sample_rows() -> Iterator[Row]:
            for line, cells in self.table.rows():
                names.append(cells[id_at].strip())
                if names[-1] in wanted:
                    yield line, cells

        values, read = self._parse(sample_rows(), columns, id_at)
        others = [name for name in names if name not in self.listed]
        self._match(names, others)
        row_of = {name: row for row, name in enumerate(read)}
        order = [row_of[name] for name in self.wanted]
        self.sides = None if self.sides is None else self.sides[order]
        return np.asfortranarray(values[order]), features, others

    def _chosen(self, names: list[str]) -> list[int]:
        """The positions of the features that `columns` asks for."""
        columns = self.spec.columns
        if columns is None:
            return list(range(len(names)))
        position = {name: at for at, name in enumerate(names)}
        asked = columns.names or (str(columns.first), str(columns.last))
        for name in asked:
            if name not in position:
                message = f"{self.table.name} has no feature `{name}`"
                raise self.plan.error(("data", "matrix", "columns"), message, offer(name, names))
        found = sorted(position[name] for name in asked)
        return found if columns.names else list(range(found[0], found[1] + 1))

    def _parse(self, rows: Iterator[Row], columns: list[int], id_at: int) -> tuple[Floats, list[str]]:
        """The file's rows by those columns, and the rows' ids."""
        blocks, ids = [np.empty((0, len(columns)))], []
        beyond, sides = self.spec.out_of_range, [np.empty((0, len(columns)), dtype=np.int8)]
        gaps = (*self.spec.missing_values, *((*beyond.below, *beyond.above) if beyond else ()))
        while columns and (block := list(islice(rows, max(1, _BLOCK_CELLS // len(self.header))))):
            pick, cells = itemgetter(*columns, id_at), []
            for _, row in block:
                cells += pick(row)
                ids.append(cells.pop().strip())
            if beyond:
                sides.append(marks(cells, beyond.below, beyond.above).reshape(len(block), len(columns)))
            try:
                blocks.append(parse_numbers(cells, gaps).reshape(len(block), len(columns)))
            except BadCellError as error:
                (line, row), column = block[error.position // len(columns)], columns[error.position % len(columns)]
                message = f"`{row[column]}` in row `{row[id_at]}`, column `{self.header[column]}` is not a number"
                remedy = (
                    "correct the cell, or list that text under `data.matrix.missing_values` if it means not measured"
                )
                raise self.table.error(line, f"{message} within ±{LARGEST:g}", remedy) from None
        self.sides = np.concatenate(sides) if beyond else None
        return np.concatenate(blocks), ids
