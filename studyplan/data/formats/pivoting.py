"""Goes through a long table block by block, and gathers its sheet or its matrix."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from studyplan.data.blocks import read_blocks
from studyplan.data.cells import Notation, tidy
from studyplan.data.formats.pivoted import Labels, Pivoted
from studyplan.data.tables import MOST_CELLS, NO_ROOM, TOO_LARGE, Table
from studyplan.errors import DataError
from studyplan.memory import give_back, require_room
from studyplan.numerics.arrays import Ints
from studyplan.plan.files import LongTable
from studyplan.progress import Progress

Columns = dict[str, pa.Array]


def _blocks(table: Table, names: Sequence[str]) -> Iterator[tuple[Ints, Columns, float]]:
    names = list(dict.fromkeys(names))
    for block, share in read_blocks(table, [table.position(name) for name in names], [], Notation()):
        yield block.lines, dict(zip(names, block.texts, strict=True)), share


def _tidied(cells: pa.Array) -> list[str]:
    return list(map(tidy, cells.to_pylist()))


def of_samples(table: Table, sample: str) -> Table:
    """One row for each sample, with the columns that do not vary within one."""
    names = [sample, *(name for name in table.header if table.header.count(name) == 1)]
    samples, lines, firsts = Labels(), list[int](), dict.fromkeys(names, pa.array([], pa.string()))
    for own_lines, columns, _ in _blocks(table, names):
        codes, new = samples.add(columns[sample])
        lines += own_lines[new].tolist()
        firsts = {name: pa.concat_arrays([cells, columns[name].take(new)]) for name, cells in firsts.items()}
        firsts = {name: cells for name, cells in firsts.items() if _agree(cells.take(codes), columns[name])}
    rows = map(list, zip(*map(_tidied, firsts.values()), strict=True))
    return table.rewritten(list(firsts), list(zip(lines, rows, strict=True)))


def _agree(ours: pa.Array, theirs: pa.Array) -> bool:
    differ = pc.not_equal(ours, theirs)
    pairs = zip(ours.filter(differ), theirs.filter(differ), strict=True)
    return all(tidy(one.as_py()) == tidy(other.as_py()) for one, other in pairs)


class Pivot:
    """`about` are columns to take from each feature's first row, and `tallied` those whose cells are counted."""

    def __init__(
        self, table: Table, long: LongTable, about: Sequence[str], tallied: Sequence[str], progress: Progress
    ) -> None:
        self.table, self.long, self.samples, self.features = table, long, Labels(), Labels()
        self.about: dict[str, list[str]] = {name: [] for name in about}
        self.tally: dict[str, int] = {}
        self._values: list[pa.Array] = []
        self._codes: list[tuple[NDArray[np.integer], ...]] = []
        for _, columns, share in _blocks(table, [long.feature, long.sample, long.value, *about, *tallied]):
            self._add(columns, tallied)
            if len(self._values) == 1:  # the text is held twice for a moment, and each cell has its place and value
                needed = 2 * columns[long.value].nbytes + 12 * len(columns[long.value])
                require_room(needed / share, f"reading {table.name}", NO_ROOM)
            progress(f"Reading {table.name}", round(100 * share), 100)

    def _add(self, columns: Columns, tallied: Sequence[str]) -> None:
        down, new = self.features.add(columns[self.long.feature])
        across, _ = self.samples.add(columns[self.long.sample])
        if len(self.samples) * len(self.features) > MOST_CELLS // 10:
            message = f"a long table may make a matrix of {MOST_CELLS // 10:,} cells at most"
            raise self.table.error(None, message, TOO_LARGE)
        self._codes.append(tuple(codes.astype(np.min_scalar_type(codes.max(initial=0))) for codes in (down, across)))
        self._values.append(columns[self.long.value])
        for name, cells in self.about.items():
            cells += _tidied(columns[name].take(new))
        for each in (each for name in tallied for each in pc.value_counts(columns[name]).to_pylist()):
            self.tally[tidy(each["values"])] = self.tally.get(tidy(each["values"]), 0) + each["counts"]

    def wide(self, leading: dict[str, list[str]], listed: set[str]) -> Table:
        """The features' ids, the `leading` columns, and the samples. It uses up the values that were gathered."""
        first, height = [list(self.features.code_of), *leading.values()], len(self.features)
        texts = pa.array(["", *(cell for column in first for cell in column)], pa.string())
        places = np.zeros((height, len(first) + len(self.samples)), dtype=np.int32)
        places[:, : len(first)] = np.arange(1, len(texts)).reshape(len(first), height).T
        self._place(places[:, len(first) :], len(texts), listed)
        parts, self._values, self._codes = [texts, *self._values], [], []
        give_back()
        fits = sum(part.nbytes for part in parts) < 1 << 31
        cells = pa.concat_arrays(parts if fits else [part.cast(pa.large_string()) for part in parts])
        del parts
        give_back()
        old, header = self.table.grid, [self.long.feature, *leading, *self.samples.code_of]
        grid = Pivoted(old.name, old.sha256, cells, places, separator=old.separator, has_lines=False)
        return Table(grid, header, 0, notes=self.table.decisions)

    def _place(self, places: NDArray[np.int32], start: int, listed: set[str]) -> None:
        ends = start + np.cumsum([len(values) for values in self._values], dtype=np.intp)
        blocks = [(codes, end - len(codes[0]), end) for codes, end in zip(self._codes, ends.tolist(), strict=True)]
        for codes, first, end in blocks:
            places[codes] = np.arange(first, end)
        # Controls that the sheet does not list often share a name across plates.
        counts = np.array([sample in listed for sample in self.samples.code_of], dtype=bool)
        for (down, across), first, end in blocks:
            for row in np.flatnonzero((places[down, across] != np.arange(first, end)) & counts[across])[:1]:
                raise self._repeated(int(down[row]), int(across[row]))

    def _repeated(self, feature: int, sample: int) -> DataError:
        blocks = zip(_blocks(self.table, [self.long.feature]), self._codes, strict=True)
        found = (lines[(down == feature) & (across == sample)] for (lines, _, _), (down, across) in blocks)
        line, again = islice((line for lines in found for line in lines.tolist()), 2)
        named = f"`{list(self.features.code_of)[feature]}` of sample `{list(self.samples.code_of)[sample]}`"
        return self.table.error(line, f"{named} is also on line {again}", "keep one row for each sample and feature")
