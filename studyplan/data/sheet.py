"""The sample sheet: columns of text, one row a sample."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from studyplan.data.tables import GAPS, Table
from studyplan.errors import DataError
from studyplan.numerics.arrays import Floats, Ints, Mask, recode
from studyplan.wording import listed

Texts = NDArray[np.str_]
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def natural(label: str) -> list[tuple[int, str]]:
    """A sort key that puts `batch 2` before `batch 10`."""
    parts = re.split(r"([0-9]{1,18})", label.casefold())
    return [*((int(part), "") if at % 2 else (0, part) for at, part in enumerate(parts)), (-1, label)]


@dataclass(frozen=True)
class Sheet:
    name: str
    id_column: str
    columns: dict[str, Texts]
    lines: Ints
    labels: frozenset[tuple[str, str]] = frozenset()
    """Columns and cells such as `NA` that the plan names as a level, and which therefore are no gaps."""
    planned: bool = False
    """It was made up from the plan's counts, and holds only the outcome and the batches."""

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def ids(self) -> Texts:
        return self.columns[self.id_column]

    def take(self, rows: Mask | Ints) -> "Sheet":
        return replace(
            self, columns={name: cells[rows] for name, cells in self.columns.items()}, lines=self.lines[rows]
        )

    def error(self, row: int | np.intp, message: str, remedy: str) -> DataError:
        return DataError(f"{self.name}:{self.lines[row]}: sample `{self.ids[row]}` {message}\n   remedy: {remedy}")

    def gaps(self, column: str) -> Mask:
        cells = self.columns[column]
        named = [label for name, label in self.labels if name == column]
        return np.isin(np.strings.lower(cells), list(GAPS)) & ~np.isin(cells, named)

    def levels(self, column: str) -> list[str]:
        return sorted(set(self.columns[column][~self.gaps(column)].tolist()), key=natural)

    def codes(self, column: str, levels: Sequence[str] | None = None) -> Ints:
        """Each cell's position among the levels; -1 for a gap."""
        position = {level: at for at, level in enumerate(self.levels(column) if levels is None else levels)}
        return np.array([position.get(cell, -1) for cell in self.columns[column].tolist()], dtype=np.intp)

    def numbers(self, column: str, remedy: str) -> Floats:
        cells, gaps = self.columns[column], self.gaps(column)
        for row in np.flatnonzero(~gaps):
            if not is_number(cells[row]):
                raise self.error(row, f"has `{cells[row]}` among the numbers of `{column}`", remedy)
        return np.where(gaps, "nan", cells).astype(np.float64)

    def order(self, column: str) -> Floats:
        """Each sample's position in a run; NaN for a gap."""
        return self.numbers(column, "give each sample its position in the run")

    def combinations(self, columns: Sequence[str]) -> Ints:
        """One code for each set of rows that agree in all these columns."""
        cells = np.column_stack([recode(self.columns[column]) for column in columns])
        return np.unique(cells, axis=0, return_inverse=True)[1]

    def meets(self, conditions: dict[str, tuple[str, ...]]) -> Mask:
        met = np.ones(len(self), dtype=bool)
        for column, values in conditions.items():
            met &= np.isin(self.columns[column], values)
        return met


def sheet_from(table: Table, id_column: str, used: set[str]) -> Sheet:
    """Only the columns that the plan uses are kept: the rest may be as untidy as they like."""
    header = table.header
    kept = {name: header.index(name) for name in header if name in used or name == id_column}
    for name in kept:
        if header.count(name) > 1:
            raise table.error(None, f"the header has two columns named `{name}`", "rename one of them")
    rows = [(line, [cells[at].strip() for at in kept.values()]) for line, cells in table.rows()]
    if not rows:
        raise table.error(None, "the sheet has a header but no samples", "add one row for each sample")
    columns = {name: np.array([cells[at] for _, cells in rows], dtype=np.str_) for at, name in enumerate(kept)}
    first_line: dict[str, int] = {}
    for (line, _), sample in zip(rows, columns[id_column].tolist(), strict=True):
        if not sample:
            raise table.error(line, f"this row has no id in `{id_column}`", "give it one, or remove the row")
        if first_line.setdefault(sample, line) != line:
            message = f"the id `{sample}` is also on line {first_line[sample]}"
            remedy = (
                f"give each sample its own id, or name the id column ({listed(header, 6, 'or')}) in `data.samples.id`"
            )
            raise table.error(line, message, remedy)
    return Sheet(table.name, id_column, columns, np.array([line for line, _ in rows], dtype=np.intp))
