"""AnnData, in memory or as `.h5ad`: `obs` is the sheet, `X` or a layer the matrix, and `var` the annotation."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from studyplan.data.formats.base import MatrixSource, Request, SheetSource, read_as
from studyplan.data.formats.frames import frame_grid
from studyplan.data.tables import MOST_CELLS, NO_ROOM, TOO_LARGE
from studyplan.memory import require_room


def _load(request: Request, *, with_values: bool) -> Any:
    anndata = request.extra("anndata", "anndata")
    path = request.path
    try:
        if request.plan.source.roots is not None:
            _require_self_contained(path)
        data = anndata.read_h5ad(path, backed="r")
        data.file.close()
        fits = data.n_obs * data.n_vars <= MOST_CELLS
        return anndata.read_h5ad(request.path) if with_values and fits else data
    except Exception as error:  # the library has no error type of its own for a damaged file
        raise request.unreadable(error) from None


def _require_self_contained(path: Path) -> None:
    """HDF5 can keep a part of its content in any other file."""
    import h5py

    with h5py.File(path, "r") as file:
        links: dict[str, Any] = {}
        file.visititems_links(links.__setitem__)
        for name, link in links.items():
            if not isinstance(link, h5py.HardLink) or (
                isinstance(item := file[name], h5py.Dataset) and (item.external or item.is_virtual)
            ):
                raise ValueError(f"its part `{name}` is a link, or lies in another file")


def sheet(request: Request, held: Any = None) -> SheetSource:
    data = _load(request, with_values=False) if held is None else held
    table = frame_grid(request, data.obs, request.sha256() if held is None else None).table()
    return SheetSource(table, notes=read_as(table, "AnnData", "Took the sample sheet from `obs`."))


def matrix(request: Request, held: Any = None) -> MatrixSource:
    data = _load(request, with_values=True) if held is None else held
    if data.n_obs * data.n_vars > MOST_CELLS:
        raise request.unreadable(f"a table may have {MOST_CELLS:,} cells at most", TOO_LARGE)
    layers = [*["X"] * (data.X is not None), *filter(None, data.layers)]
    if not layers:
        raise request.unreadable("it holds no values")
    layer = request.choose("values", layers, default="X")
    require_room(8 * data.n_obs * data.n_vars, f"reading {request.file}", NO_ROOM)
    values = data.X if layer == "X" else data.layers[layer]
    values = values[:].toarray() if hasattr(values, "format") else np.asarray(values)
    stored = request.sha256() if held is None else None
    frame = pd.DataFrame(values.T, data.var_names.rename("feature"), data.obs_names, copy=False)
    table, annotation = frame_grid(request, frame, stored).table(), frame_grid(request, data.var, stored).table()
    sha256 = stored or hashlib.sha256((table.grid.sha256 + annotation.grid.sha256).encode()).hexdigest()
    notes = read_as(table, "AnnData", f"Took the values from `{layer}`, and the annotation from `var`.")
    return MatrixSource(table, notes, samples_in="columns", annotation=annotation, hashes={table.name: sha256})
