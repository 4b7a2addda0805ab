"""An AnnData file's matrix as a NumPy file, with its tables of samples (obs) and features (var) as text.

The layout is that of AnnData's "On-disk format", from version 0.7 on.
"""

from pathlib import Path
from typing import Any

import h5py
import numpy as np


def convert(path: str, folder: str, choice: str | None) -> dict[str, Any]:
    with h5py.File(path, "r", locking=False) as file:
        if "obs" not in file or "var" not in file:
            raise ValueError("it is HDF5, but holds no AnnData: loom and 10x files are not read")
        places = {"X": "X"} if "X" in file else {}
        places |= {name: f"layers/{name}" for name in (_at(file, "layers") if "layers" in file else ())}
        if not places:
            raise ValueError("it holds no matrix")
        layers = sorted(places, key=lambda name: name.casefold() != (choice or "").casefold())
        matrix = _at(file, places[layers[0]])
        if isinstance(matrix, h5py.Dataset):
            arrays, shape, kind = {"data": matrix[()]}, matrix.shape, "dense"
        else:
            arrays = {part: _at(matrix, part)[()] for part in ("data", "indices", "indptr")}
            shape, kind = matrix.attrs["shape"].tolist(), _text(matrix.attrs["encoding-type"])
        if arrays["data"].dtype.kind not in "fiub" or len(shape) != 2:
            raise ValueError("its matrix is no table of numbers")
        np.savez(Path(folder, "matrix.npz"), **arrays)
        obs, var = _table(_at(file, "obs"), shape[0]), _table(_at(file, "var"), shape[1])
        return {"layers": layers, "kind": kind, "shape": shape, "obs": obs, "var": var}


def _at(group: h5py.Group, place: str) -> Any:
    """A member, unless it points into another file, which could be any on the server."""
    for name in place.split("/"):
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            raise ValueError(f"{place} is missing, or is a link")
        group = group[name]
    if isinstance(group, h5py.Dataset) and (group.is_virtual or group.external):
        raise ValueError(f"{place} is stored in another file")
    return group


def _table(group: h5py.Group, rows: int) -> dict[str, list[str]]:
    """The columns as text, with the index first."""
    names = [_text(name) for name in (group.attrs["_index"], *group.attrs["column-order"])]
    columns = {name: _column(group, name) for name in names}
    if any(len(cells) != rows for cells in columns.values()):
        raise ValueError(f"{group.name} does not fit the matrix")
    return columns


def _column(group: h5py.Group, name: str) -> list[str]:
    column = _at(group, name)
    if isinstance(column, h5py.Group) and "mask" in column:
        masked = zip(_column(column, "values"), _at(column, "mask")[()], strict=True)
        return ["" if hidden else cell for cell, hidden in masked]
    if isinstance(column, h5py.Group):
        codes, categories = _at(column, "codes"), _column(column, "categories")
    elif "categories" in column.attrs:  # version 0.7
        codes, categories = column, _column(_at(group, "__categories"), name)
    else:
        return list(map(_text, column[()].tolist()))
    return [categories[code] if code >= 0 else "" for code in codes[()].tolist()]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if np.isnan(cell) else repr(cell).removesuffix(".0")
    return cell.decode() if isinstance(cell, bytes) else str(cell)
