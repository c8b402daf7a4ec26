"""One file for each sample, as HTSeq, STAR and salmon write them. A `*` in the path stands for the sample's id."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from studyplan.data.cells import Notation, is_number, tidy
from studyplan.data.formats.base import MatrixSource, Request, read_as
from studyplan.data.formats.delimited import open_delimited
from studyplan.data.tables import NO_ROOM, Grid, Table
from studyplan.memory import require_room
from studyplan.methods.options import Scale
from studyplan.numerics.arrays import Floats
from studyplan.progress import Progress
from studyplan.wording import counted, listed

if TYPE_CHECKING:
    import pyarrow as pa

SUMMARY_ROWS = frozenset(
    {
        *("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"),
        *("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"),
        *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
    }
)
"""Where HTSeq, with and without underscores by version, and STAR count the reads that belong to no gene."""

_STRANDS = ["unstranded", "forward", "reverse"]
_COUNTS = ("NumReads", "est_counts", "expected_count")
"""Of salmon, kallisto and RSEM."""


@dataclass(frozen=True)
class _Column:
    table: Table
    name: str
    kind: str
    scale: Scale | None


def recognises(grid: Grid) -> bool:
    first = grid.head[0][1]
    return first[0] == "N_unmapped" or any(name in first for name in _COUNTS) or _is_htseq(grid)


def _is_htseq(grid: Grid) -> bool:
    return all(len(cells) == 2 and is_number(cells[1]) for _, cells in grid.head) and grid.separator == "\t"


def _column(grid: Grid, request: Request) -> _Column:
    first = grid.head[0][1]
    if first[0] == "N_unmapped" and len(first) == 4:
        return _Column(Table(grid, ["gene", *_STRANDS], 0), request.choose("values", _STRANDS), "STAR", "counts")
    if _is_htseq(grid):
        return _Column(Table(grid, ["gene", "count"], 0), "count", "HTSeq", "counts")
    table = grid.table()
    if table.has("Geneid", "Length"):
        return _Column(table, table.header[-1], "featureCounts", "counts")
    numeric = [name for at, name in enumerate(table.header) if at and any(is_number(row[at]) for row in table.top)]
    if not numeric:
        raise table.error(None, "no column holds numbers", "give each file a column of ids and one of values")
    name = request.choose("values", numeric, next((name for name in _COUNTS if name in numeric), None))
    return _Column(table, name, "a table", "counts" if name in _COUNTS else None)


def matrix(request: Request, samples: dict[str, str], progress: Progress) -> MatrixSource:
    """`samples` gives each file's sample."""
    import pandas as pd

    from studyplan.data.formats.frames import Frame

    spec = request.matrix
    for key in ("out_of_range", "decimal", "long", "id"):
        if getattr(spec, key):
            raise request.plan.error((*request.place, key), f"`{key}` needs a single table", "remove it")
    ids, values, hashes = [], np.empty((0, 0)), {}
    for at, file in enumerate(samples):
        progress("Reading the samples' files", at, len(samples))
        own = replace(request, file=file)
        column = _column(open_delimited(own), own)
        table = column.table
        written, numbers = _read(column, Notation(missing=spec.missing_values))
        if not at:
            require_room(16 * len(numbers) * len(samples), f"reading {request.file}", NO_ROOM)
            first, ids = written, list(map(tidy, written.to_pylist()))
            values = np.empty((len(ids), len(samples)), order="F")
        if not written.equals(first):
            numbers = numbers[_aligned(table, list(map(tidy, written.to_pylist())), ids, next(iter(samples)))]
        values[:, at] = numbers
        hashes[file] = table.grid.sha256
    frame = pd.DataFrame(values, columns=list(samples.values()), copy=False)
    frame.insert(0, "", ids, allow_duplicates=True)
    joined = Frame(request.file, "", frame, has_lines=False).table()
    kind = f"{counted(len(samples), 'file')} of one sample each ({column.kind})"
    notes = read_as(joined, kind, f"Took the column `{column.name}`, and joined the files by feature.")
    return MatrixSource(joined, notes, column.scale, "columns", hashes=hashes)


def _read(column: _Column, notation: Notation) -> "tuple[pa.ChunkedArray, Floats]":
    """The ids as they are written, and the values."""
    import pyarrow as pa

    from studyplan.data.blocks import read_blocks

    table, ids, values = column.table, [], [np.empty(0)]
    for block, _ in read_blocks(table, [0], [table.position(column.name)], notation):
        for row, (_, text) in block.numbers.faults.items():
            remedy = "correct the cell, or list that text under `data.matrix.missing_values`"
            raise table.error(int(block.lines[row]), f"`{text}` is not a number", remedy)
        ids.append(block.texts[0])
        values.append(block.numbers.values[:, 0])
    return pa.chunked_array(ids, pa.string()), np.concatenate(values)


def _aligned(table: Table, found: list[str], ids: list[str], first_file: str) -> list[int] | slice:
    if found == ids:
        return slice(None)
    row_of = {name: row for row, name in enumerate(found)}
    if (odd := sorted(row_of.keys() ^ set(ids))) or not len(row_of) == len(found) == len(ids):
        message = f"its features differ from those of {first_file}: {listed(odd, 4) or 'some are repeated'}"
        raise table.error(None, message, "count all samples against the same annotation")
    return [row_of[name] for name in ids]
