"""Long tables, with one row for each sample and feature: Olink's exports, or any whose columns the plan names."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from studyplan.data.cells import Notation
from studyplan.data.files import MATRIX
from studyplan.data.formats.base import MatrixSource, Request, SheetSource, read_as
from studyplan.data.tables import MOST_CELLS, TOO_LARGE, Table
from studyplan.numerics.arrays import Ints
from studyplan.plan.decision import Decision, decided
from studyplan.plan.files import LongTable
from studyplan.wording import counted, offer

if TYPE_CHECKING:
    from studyplan.data.body import Body

_OLINK = LongTable(sample="SampleID", feature="OlinkID", value="NPX")
_OLINK_CONTROLS = ("ext_ctrl", "inc_ctrl", "amp_ctrl")
_OLINK_ABOUT = ("Assay", "UniProt", "Panel")
_OLINK_QC = ("QC_Warning", "SampleQC")


def _columns(table: Table, request: Request) -> LongTable | None:
    stated = request.matrix.long if request.matrix.file == request.file else None
    for key, name in stated or ():
        if not table.has(name):
            message = f"{table.name} has no column `{name}`"
            raise request.plan.error((*MATRIX, "long", key), message, offer(name, table.header))
    return stated or (_OLINK if table.has(_OLINK.sample, _OLINK.feature, _OLINK.value) else None)


def _read(table: Table, names: list[str]) -> tuple["Body", dict[str, list[str]]]:
    from studyplan.data.body import read_body

    names = list(dict.fromkeys(names))
    body = read_body(table, [table.position(name) for name in names], [], Notation())
    return body, dict(zip(names, body.texts, strict=True))


def _codes(cells: list[str]) -> tuple[list[str], Ints, Ints]:
    """The distinct cells in order, each cell's code, and the row where each first stands."""
    code_of: dict[str, int] = {}
    codes = np.array([code_of.setdefault(cell, len(code_of)) for cell in cells], dtype=np.intp)
    return list(code_of), codes, np.unique(codes, return_index=True)[1]


def sheet(table: Table, request: Request) -> SheetSource | None:
    if (long := _columns(table, request)) is None:
        return None
    body, columns = _read(table, [long.sample, *(name for name in table.header if table.header.count(name) == 1)])
    _, codes, first = _codes(columns[long.sample])
    own = {name: cells for name, cells in columns.items() if cells == [cells[row] for row in first[codes].tolist()]}
    rows = [(int(body.lines[row]), [cells[row] for cells in own.values()]) for row in first]
    took = "The sheet has one row for each sample, and the columns that do not vary within a sample."
    return SheetSource(table.rewritten(list(own), rows), notes=read_as(table, "a long table", took))


def matrix(table: Table, request: Request, listed: set[str]) -> MatrixSource | None:
    if (long := _columns(table, request)) is None:
        return None
    olink = long is _OLINK
    extras = [name for name in (*_OLINK_ABOUT, *_OLINK_QC, "AssayType") if olink and table.has(name)]
    body, columns = _read(table, [long.feature, long.sample, long.value, *extras])
    (samples, across, _), (features, down, first) = _codes(columns[long.sample]), _codes(columns[long.feature])
    if len(samples) * len(features) > MOST_CELLS // 10:
        raise table.error(None, f"a long table may make a matrix of {MOST_CELLS // 10:,} cells at most", TOO_LARGE)
    cell = down * len(samples) + across
    # Controls that the sheet does not list often share a name across plates.
    repeated = (np.bincount(cell)[cell] > 1) & np.isin(samples, list(listed))[across]
    for row in np.flatnonzero(repeated)[:1]:
        again = body.lines[np.flatnonzero(cell == cell[row])[1]]
        message = f"`{features[down[row]]}` of sample `{samples[across[row]]}` is also on line {again}"
        raise table.error(int(body.lines[row]), message, "keep one row for each sample and feature")
    cells = np.full((len(features), len(samples)), "", dtype=object)
    cells[down, across] = np.array(columns[long.value], dtype=object)
    about = [name for name in extras if name in _OLINK_ABOUT]
    kinds = columns.get("AssayType", [""] * len(cell))
    rows = [
        (at + 1, [features[at], "+" * (kinds[row] in _OLINK_CONTROLS), *(columns[n][row] for n in about), *cells[at]])
        for at, row in enumerate(first.tolist())
    ]
    took = f"`{long.sample}` names the samples, `{long.feature}` the features, and `{long.value}` holds the values."
    notes = read_as(table, "an export from Olink" if olink else "a long table", took)
    wide = table.rewritten([long.feature, "control assay", *about, *samples], rows, has_lines=False)
    flags = {"control assay": "They are Olink's internal controls."}
    source = MatrixSource(wide, notes, None, "columns", about=frozenset(about), flags=flags)
    return replace(source, scale="log", notes=notes + _warnings(columns)) if olink else source


def _warnings(columns: dict[str, list[str]]) -> list[Decision]:
    warned = sum(cell.lower().startswith(("warn", "fail")) for name in _OLINK_QC for cell in columns.get(name, ()))
    what = f"Kept {counted(warned, 'value')} with a QC warning, and all values below the limit of detection."
    return [decided("data", "default", what, "Olink's flags drop nothing; list failed samples under `data.exclude`.")]
