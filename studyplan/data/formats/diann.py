"""DIA-NN's matrices of protein groups, precursors or genes. The runs are named by their files' paths."""

from studyplan.data.formats.base import MatrixSource, Request, read_as
from studyplan.data.tables import Table

_ABOUT = frozenset(
    {
        *("Protein.Group", "Protein.Ids", "Protein.Names", "Genes", "First.Protein.Description"),
        *("N.Sequences", "N.Proteotypic.Sequences"),
        *("Proteotypic", "Stripped.Sequence", "Modified.Sequence", "Precursor.Charge", "Precursor.Id"),
    }
)


def matrix(table: Table, request: Request) -> MatrixSource | None:
    first = table.header[0]
    if first != "Protein.Group" and not (first == "Genes" and "genes_matrix" in request.file.replace("gg_", "genes_")):
        return None
    id_column = "Precursor.Id" if table.has("Precursor.Id") else first
    notes = read_as(table, "a matrix from DIA-NN", f"`{id_column}` names the features, and 0 means not measured.")
    return MatrixSource(table, notes, "intensity", "columns", id_column, _ABOUT, missing=("0",))
