"""Cells of text to numbers, strictly: anything that is neither a number nor a known gap is refused."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from studyplan.data.sheet import is_number
from studyplan.data.tables import GAPS
from studyplan.numerics.arrays import Floats

LARGEST = 1e18


class BadCellError(ValueError):
    def __init__(self, position: int) -> None:
        self.position = position


def parse_numbers(cells: list[str], missing: Sequence[str]) -> Floats:
    """`missing` lists further gaps. A number there matches however it is spelt: `0` also matches `0.00`."""
    texts = pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
    gaps = pc.is_in(pc.ascii_lower(texts), pa.array([*GAPS, *(each.lower() for each in missing)]))
    texts = pc.if_else(gaps, None, texts)
    try:
        values: Floats = pc.cast(texts, pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        found = (at for at, text in enumerate(texts.to_pylist()) if text is not None and not _castable(text))
        raise BadCellError(next(found)) from None
    values[np.isin(values, [float(each) for each in missing if is_number(each)])] = np.nan
    for position in np.flatnonzero(np.abs(values) > LARGEST)[:1]:
        raise BadCellError(int(position))
    return values


def marks(cells: list[str], below: Sequence[str], above: Sequence[str]) -> NDArray[np.int8]:
    """-1 for a cell that is one of `below`, 1 for one of `above`, and otherwise 0."""
    sides = {text.lower(): side for side, texts in ((-1, below), (1, above)) for text in texts}
    return np.array([sides.get(cell.strip().lower(), 0) for cell in cells], dtype=np.int8)


def _castable(text: str) -> bool:
    try:
        return is_number(text) or pa.scalar(text).cast(pa.float64()) is not None
    except pa.ArrowInvalid:
        return False
