"""CSV files that are safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

_FORMULA = r"^[=+\-@\t\r]"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    names = _defused(pa.chunked_array([table.column_names], pa.string())).to_pylist()
    csv.write_csv(pa.table([_defused(column) for column in table.columns], names=names), path)


def _defused(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(texts.type):
        texts = texts.cast(texts.type.value_type)
    if not (pa.types.is_string(texts.type) or pa.types.is_large_string(texts.type)):
        return texts
    distinct = pc.unique(texts)
    risky = distinct.filter(
        pc.and_not(pc.match_substring_regex(distinct, _FORMULA), pc.match_substring_regex(distinct, _NUMBER))
    )
    if not len(risky):
        return texts
    return pc.if_else(pc.is_in(texts, risky), pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
