"""A table about the features, joined to them by id."""

from studyplan.data.body import read_body
from studyplan.data.cells import Notation, is_gap
from studyplan.data.tables import Table
from studyplan.plan.decision import Decision, decided
from studyplan.wording import counted, listed


def read_annotation(table: Table, features: list[str]) -> tuple[dict[str, list[str]], Decision]:
    """Each named column in the order of the features. The ids are in the column that holds the most of them."""
    columns = list(range(table.first_column, len(table.header)))
    body, known = read_body(table, columns, [], Notation()), set(features)
    matches = [len(known.intersection(cells)) for cells in body.texts]
    key = matches.index(max(matches))
    ids, row_of = body.texts[key], dict[str, int]()
    if not matches[key]:
        message = f"none of its ids ({listed(ids, 3)}) is a feature of the matrix ({listed(features, 3)})"
        raise table.error(None, message, "give the annotation a column with the matrix's own ids")
    for row, name in enumerate(ids):
        if name in known and row_of.setdefault(name, row) != row:
            message = f"the feature `{name}` is also on line {body.lines[row_of[name]]}"
            raise table.error(int(body.lines[row]), message, "give each feature one row")
    rows = [row_of.get(feature, -1) for feature in features]
    annotation = {}
    for at, cells in zip(columns, body.texts, strict=True):
        if name := table.header[at]:
            table.position(name)
            annotation[name] = [cells[row] if row >= 0 else "" for row in rows]
    what = f"Annotated {matches[key]:,} of {counted(len(features), 'feature')} from {table.name}."
    why = f"Its column `{table.header[columns[key]] or columns[key] + 1}` holds their ids."
    return annotation, decided("data", "data", what, why)


def without_gaps(annotation: dict[str, list[str]], features: list[str]) -> dict[str, list[str]]:
    """`NA` and the like become empty text, except in a column that repeats the ids."""
    return {
        name: cells if cells == features else ["" if is_gap(cell) else cell for cell in cells]
        for name, cells in annotation.items()
    }
