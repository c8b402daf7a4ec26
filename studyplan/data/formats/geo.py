"""GEO's series matrix: lines about the samples, which make the sheet, and then the table of values."""

from collections import Counter

from studyplan.data.formats.base import MatrixSource, SheetSource, read_as
from studyplan.data.tables import Grid, Row, Table

_KIND = "a GEO series matrix"
_BEGIN, _SAMPLE = "!series_matrix_table_begin", "!Sample_"


def recognises(grid: Grid) -> bool:
    return grid.head[0][1][0].startswith(("!Series_", _SAMPLE, _BEGIN))


def _parts(grid: Grid) -> tuple[list[Row], Table]:
    above, records = list[Row](), grid.records()
    for line, cells in records:
        if cells[0] == _BEGIN and (header := next(records, None)):
            return above, Table(grid, header[1], header[0])
        above += [(line, cells)] * cells[0].startswith(_SAMPLE)
    raise grid.error(None, f"the series matrix has no table after `{_BEGIN}`", "download it again")


def matrix(grid: Grid) -> MatrixSource:
    table = _parts(grid)[1]
    if not table.top:
        remedy = "take the values from the series' supplementary files; this one still serves as the sample sheet"
        raise table.error(table.start, "the series matrix holds no values, as is usual for sequencing", remedy)
    notes = read_as(table, _KIND, "Took the values from its table, in which `null` is a gap.")
    return MatrixSource(table, notes, samples_in="columns", missing=("null",))


def sheet(grid: Grid) -> SheetSource:
    above, table = _parts(grid)
    ids = table.header[1:]
    columns, seen = {"geo_accession": ids}, Counter[str]()
    for line, (field, *cells) in above:
        name = field.removeprefix(_SAMPLE)
        if len(cells) != len(ids):
            raise grid.error(line, f"this line has {len(cells)} samples, the table {len(ids)}", "download it again")
        keyed = name.startswith("characteristics") and any(":" in cell for cell in cells)
        if not keyed and name != "geo_accession":
            seen[name] += 1
            columns[name if seen[name] == 1 else f"{name}_{seen[name]}"] = cells
        # A sample that lacks a characteristic has its later ones a line higher, so each cell goes by its own key.
        for at, cell in enumerate(cells if keyed else ()):
            key, colon, value = (part.strip() for part in cell.partition(":"))
            if colon:
                key = key if name.endswith("ch1") else f"{key}_{name.rpartition('_')[2]}"
                column = columns.setdefault(
                    f"{key}_ch1" if key in seen or key == "geo_accession" else key, [""] * len(ids)
                )
                column[at] = f"{column[at]}; {value}" if column[at] else value
    turned = table.sideways([[name, *cells] for name, cells in columns.items()])
    took = "Each line about the samples, and each key of their characteristics, is a column of the sheet."
    return SheetSource(turned, notes=read_as(table, _KIND, took))
