"""R's `.rds` files: a matrix, a data frame, or a list of them such as tximport's or a DGEList."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from studyplan.data.files import MATRIX, SHEET
from studyplan.data.formats.base import Request
from studyplan.data.formats.delimited import CHUNK, refuse_overgrown, unpacking
from studyplan.data.formats.frames import Frame, frame_grid
from studyplan.data.tables import NO_ROOM
from studyplan.memory import require_room
from studyplan.plan.decision import decided

_COPIES = 3
"""That the library makes of the content as it parses."""
_REMEDY = "save a matrix with row and column names, or a data frame, with `saveRDS`"


def open_rds(request: Request) -> Frame:
    rdata = request.extra("rdata", "r")
    content = bytearray()
    with unpacking(request) as (stored, stream):
        while part := stream.read(CHUNK):
            content += part
            refuse_overgrown(request, len(content), stored.tell())
    require_room(_COPIES * len(content), f"reading {request.file}", NO_ROOM)
    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "Date": _dates("D"), "POSIXct": _dates("s")}
    try:
        with warnings.catch_warnings(action="ignore"):  # it warns of each class that it leaves as a plain list
            parsed = rdata.parser.parse_data(content, extension=".rds")
            del content
            found = rdata.conversion.convert(parsed, classes)
    except Exception as error:  # the library has no error type of its own for a damaged file
        raise request.unreadable(str(error) or type(error).__name__, _REMEDY) from None
    parts = found if isinstance(found, dict) else {"": found}
    frames = {str(name): frame for name, part in parts.items() if (frame := _frame(part)) is not None}
    if not frames:
        raise request.unreadable("it holds no table with names", _REMEDY)
    if not isinstance(found, dict):
        return frame_grid(request, frames[""], request.sha256())
    usual = {MATRIX: "counts", SHEET: "samples"}.get(request.place)
    name = request.choose("values" if request.place == MATRIX else "sheet", list(frames), usual)
    grid = frame_grid(request, frames[name], request.sha256())
    grid.notes.append(decided("data", "data", f"Read `{name}` of {grid.name}.", "The file holds a list of tables."))
    return grid


def _frame(part: Any) -> pd.DataFrame | None:
    if isinstance(part, pd.DataFrame):
        return part
    if getattr(part, "ndim", 0) == 2 and len(getattr(part, "coords", ())) == 2:
        return pd.DataFrame(part.to_numpy(), *(part.coords[side].to_numpy() for side in part.dims))
    return None


def _dates(unit: Any) -> Any:
    return lambda values, _: pd.to_datetime(np.ma.filled(np.ma.asarray(values, float), np.nan), unit=unit).array
