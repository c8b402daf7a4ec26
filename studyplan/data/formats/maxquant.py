"""MaxQuant's proteinGroups.txt, also after R has put dots in its column names."""

import re
from dataclasses import replace

from studyplan.data.formats.base import MatrixSource, Request, read_as
from studyplan.data.questions import OpenQuestionError
from studyplan.data.tables import Table

_FLAGS = {
    "Reverse": "They are decoys from the reversed database.",
    "Decoy": "They are decoys.",
    "Potential contaminant": "They are known contaminants.",
    "Contaminant": "They are known contaminants.",
    "Only identified by site": "They were identified only by a modified peptide.",
}
_BLOCK = re.compile(r"(LFQ.intensity|Reporter.intensity(?:.corrected)?|Intensity|iBAQ)[ .](?!peptides$|count.)")


def matrix(table: Table, request: Request) -> MatrixSource | None:
    written = {name.replace(".", " "): name for name in table.header}
    flags = {written[flag]: why for flag, why in _FLAGS.items() if flag in written}
    if not {"Protein IDs", "Majority protein IDs"} <= written.keys() or not flags:
        return None
    blocks = {match[0] for name in table.header if (match := _BLOCK.match(name))}
    likeliest = sorted(blocks, key=lambda block: ("LRIi".index(block[0]), -len(block)))
    prefix = request.matrix.sample_prefix
    if prefix is None and len(blocks) > 1:
        message = f"{table.name} has several kinds of intensity for each sample"
        raise OpenQuestionError(message, request.place, [{"sample_prefix": block} for block in likeliest])
    prefix = next(iter(blocks), "") if prefix is None else prefix
    intensities = _BLOCK.match(prefix) is not None
    took = f"Took the columns that start with `{prefix}`{', in which 0 means not measured' * intensities}."
    return MatrixSource(
        replace(table, ragged=True),
        read_as(table, "MaxQuant's protein groups", took),
        "intensity" if intensities else None,
        "columns",
        written["Protein IDs"],
        frozenset(name for plain, name in written.items() if plain == "iBAQ peptides"),
        prefix,
        ("0",) * intensities,
        flags,
    )
