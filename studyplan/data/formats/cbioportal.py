"""cBioPortal's clinical files, and its matrices with two id columns."""

from studyplan.data.formats.base import MatrixSource, Request, SheetSource, read_as
from studyplan.data.tables import Grid, Table

_NO_VALUE = {"[not available]", "[not applicable]", "[not evaluated]", "[unknown]", "[pending]", "[discrepancy]"}


def sheet(grid: Grid) -> SheetSource | None:
    first = next((cells for _, cells in grid.head if not cells[0].startswith("#")), [])
    if "PATIENT_ID" not in first or first == grid.head[0][1]:
        return None
    table = grid.table(lambda cells: cells == first)
    rows = [(line, ["" if cell.lower() in _NO_VALUE else cell for cell in cells]) for line, cells in table.rows()]
    notes = read_as(table, "a clinical file from cBioPortal", "`[Not Available]` and the like are gaps.")
    id_column = "SAMPLE_ID" if table.has("SAMPLE_ID") else "PATIENT_ID"
    return SheetSource(table.rewritten(table.header, rows), id_column, notes)


def matrix(table: Table, request: Request) -> MatrixSource | None:
    if set(table.header[:2]) != {"Hugo_Symbol", "Entrez_Gene_Id"}:
        return None
    notes = read_as(table, "a matrix from cBioPortal", "Its first two columns identify the genes.")
    return MatrixSource(table, notes, samples_in="columns", about=frozenset(table.header[:2]))
