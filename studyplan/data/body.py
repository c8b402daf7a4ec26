"""Reads chosen columns of a whole table, block by block, into one array."""

import os
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from studyplan.data.cells import GAPS, POINT, Notation, tidy
from studyplan.data.formats.delimited import Chunk, Delimited
from studyplan.data.formats.frames import Frame
from studyplan.data.headings import SUMS
from studyplan.data.numbers import Numbers, coded, parse_numbers
from studyplan.data.tables import MOST_CELLS, NO_ROOM, TOO_LARGE, Row, Table, footer
from studyplan.memory import require_room
from studyplan.numerics.arrays import Floats, Ints
from studyplan.progress import Progress, silent

_BLOCK_CELLS = 500_000
_MOST_THREADS = 8
_MOST_ARROW_COLUMNS = 20_000
"""Arrow pays a fixed price for each column of each chunk, so wider rows are cut into one list of cells."""
_QUOTED = re.compile(r'"[^"]*"')
_NULLS = sorted({"".join(letters) for gap in GAPS for letters in product(*zip(gap, gap.upper(), strict=True))})


@dataclass(frozen=True)
class Body:
    lines: Ints
    texts: list[list[str]]
    """One list for each column of text."""
    numbers: Numbers

    def take(self, rows: Ints) -> "Body":
        if np.array_equal(rows, np.arange(len(self.lines))):
            return self
        texts = [[column[row] for row in rows.tolist()] for column in self.texts]
        return Body(self.lines[rows], texts, self.numbers.take(rows))

    def is_empty(self, row: int) -> bool:
        return bool(np.isnan(self.numbers.values[row]).all())

    def is_total(self, row: int) -> bool:
        values = self.numbers.values
        named = row > 1 and self.texts[0][row].lower().rstrip(":") in SUMS
        return named and np.allclose(np.nansum(values[:row], axis=0), values[row], rtol=1e-3)

    def footer(self) -> range:
        sides = self.numbers.sides

        def is_blank(row: int) -> bool:
            return self.is_empty(row) and row not in self.numbers.faults and (sides is None or not sides[row].any())

        return footer(self.texts[0], is_blank)


def read_body(
    table: Table, texts: list[int], numbers: list[int], notation: Notation, progress: Progress = silent
) -> Body:
    """`texts` and `numbers` are positions in the header. The first of `texts` names the rows."""
    values, faults = np.empty((0, len(numbers))), dict[int, tuple[int, str]]()
    columns: list[list[str]] = [[] for _ in texts]
    lines, sides, filled = [np.empty(0, dtype=np.intp)], [], 0
    for block, share in _Reader(table, texts, numbers, notation).blocks():
        end = filled + len(block.lines)
        if end * len(table.header) > MOST_CELLS * share:  # judged by the part read, so as to refuse at once
            raise table.error(None, f"a table may have {MOST_CELLS:,} cells at most", TOO_LARGE)
        if end > len(values):  # growing in place keeps a single copy in memory
            require_room(8 * len(numbers) * (end / share - filled), f"reading {table.name}", NO_ROOM)
            if filled:
                values.resize((max(end, len(values) * 9 // 8), len(numbers)), refcheck=False)
            else:  # room that stays unused costs nothing, whereas growing writes zeros
                values = np.empty((max(end, int(1.05 * end / share)), len(numbers)))
        values[filled:end] = block.numbers.values
        faults |= {filled + row: fault for row, fault in block.numbers.faults.items()}
        for column, part in zip(columns, block.texts, strict=True):
            column += map(tidy, part)
        lines.append(block.lines)
        sides += [] if block.numbers.sides is None else [block.numbers.sides]
        filled = end
        progress(f"Reading {table.name}", round(100 * share), 100)
    values.resize((filled, len(numbers)), refcheck=False)
    return Body(np.concatenate(lines), columns, Numbers(values, np.concatenate(sides) if sides else None, faults))


@dataclass(frozen=True)
class _Reader:
    table: Table
    texts: list[int]
    numbers: list[int]
    notation: Notation

    def blocks(self) -> Iterator[tuple[Body, float]]:
        """Each with the share of the file that has been read."""
        grid, height = self.table.grid, max(1, _BLOCK_CELLS // len(self.table.header))
        if isinstance(grid, Delimited):
            yield from self._of_chunks(grid)
        elif isinstance(grid, Frame) and grid.holds_numbers(self.numbers):
            for lines, texts, values in grid.blocks(self.table.start, self.texts, self.numbers):
                yield Body(lines, texts, coded(values, self.notation)), 1
        else:
            rows = self.table.rows()
            while some := list(islice(rows, height)):
                yield self._of_rows(some), 1

    def _of_chunks(self, grid: Delimited) -> Iterator[tuple[Body, float]]:
        def parse(chunk: Chunk) -> tuple[Body, float]:
            return self._by_arrow(chunk) or self._of_rows(list(self.table.rows(grid.split(chunk)))), chunk.share

        threads = min(os.cpu_count() or 1, _MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            waiting: deque[Future[tuple[Body, float]]] = deque()
            for chunk in grid.chunks(self.table.start):
                waiting.append(pool.submit(parse, chunk))
                if len(waiting) > threads:
                    yield waiting.popleft().result()
            yield from (each.result() for each in waiting)

    def _of_rows(self, rows: list[Row]) -> Body:
        pick, cells = itemgetter(*self.numbers, 0), []
        for _, row in rows if self.numbers else ():
            cells += pick(row)[:-1]  # the extra cell makes `pick` give a tuple even for one column
        numbers = parse_numbers(cells, (len(rows), len(self.numbers)), self.notation)
        lines = np.array([line for line, _ in rows], dtype=np.intp)
        return Body(lines, [[row[at] for _, row in rows] for at in self.texts], numbers)

    def _by_arrow(self, chunk: Chunk) -> Body | None:
        """None unless each line is a full row of plain numbers and gaps. `_of_rows` reads those alike, and the rest."""
        try:
            found = self._as_cells(chunk) if len(self.table.header) > _MOST_ARROW_COLUMNS else self._as_columns(chunk)
        except pa.ArrowInvalid:
            return None
        if found is None:
            return None
        texts, values = found
        # Empty rows, remarks, a repeated header and quotes after a space all need a closer look.
        if self.table.header[self.texts[0]] in texts[0]:
            return None
        if len(values) != chunk.lines or any(name[:1] in " \t#!`" for name in texts[0]):
            return None
        if any(cell[:1] == " " for column in texts[1:] for cell in column):
            return None
        numbers = coded(values, self.notation)
        return None if numbers.faults else Body(chunk.line + np.arange(chunk.lines), texts, numbers)

    @cached_property
    def _positions(self) -> Ints:
        return np.array(self.numbers, dtype=np.intp)

    def _as_cells(self, chunk: Chunk) -> tuple[list[list[str]], Floats] | None:
        rows = pc.split_pattern(pa.array(chunk.text.split("\n")[:-1]), self.table.grid.separator)
        width = len(self.table.header)
        if self.notation.spelling != POINT or set(pc.list_value_length(rows).to_pylist()) != {width}:
            return None
        cells, starts = rows.flatten(), np.arange(len(rows))[:, None] * width
        texts = [cells.take(starts[:, 0] + at).to_pylist() for at in self.texts]
        quoted = sum(_QUOTED.fullmatch(cell) is not None for column in texts for cell in column)
        if chunk.text.count('"') != 2 * quoted:
            return None
        numbers = cells.take((starts + self._positions).ravel())
        numbers = pc.if_else(pc.is_in(numbers, pa.array([*_NULLS, *self.notation.missing])), None, numbers)
        values = np.array(pc.cast(numbers, pa.float64()), dtype=np.float64).reshape(len(rows), len(self.numbers))
        return [[cell.strip('"') for cell in column] for column in texts], values

    def _as_columns(self, chunk: Chunk) -> tuple[list[list[str]], Floats]:
        width, notation = len(self.table.header), self.notation
        types = {str(at): pa.string() for at in self.texts} | {str(at): pa.float64() for at in self.numbers}
        content = chunk.text.encode()
        parsed = csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=len(content)),
            csv.ParseOptions(delimiter=self.table.grid.separator, newlines_in_values=True),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=[*_NULLS, *notation.missing],
                decimal_point=notation.spelling.decimal,
            ),
        )
        values: Floats = np.empty((len(parsed), len(self.numbers)))
        if values.size:
            batch = parsed.select(list(map(str, self.numbers))).combine_chunks().to_batches()[0]
            values[:] = batch.to_tensor(null_to_nan=True, row_major=True).to_numpy()
        return [parsed[str(at)].to_pylist() for at in self.texts], values
