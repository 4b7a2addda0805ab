"""AnnData, as an object or an .h5ad file: samples by features, with a table about each."""

from dataclasses import replace
from typing import Any, Protocol, TypeGuard

import numpy as np
import pandas as pd
import pyarrow as pa

from mvcars.inputs.limits import Limits, check_expansion
from mvcars.inputs.source import Source
from mvcars.inputs.tables.cells import Expected, Table, from_frame, from_text
from mvcars.model.errors import Fault, InputError


class AnnData(Protocol):
    """What is used of `anndata.AnnData`, so that the package itself is not needed."""

    X: Any
    obs: pd.DataFrame
    var: pd.DataFrame
    layers: Any


def is_anndata(given: object) -> TypeGuard[AnnData]:
    return not isinstance(given, pd.DataFrame) and all(
        hasattr(given, part) for part in ("obs", "var", "layers")
    )


def from_anndata(name: str, given: AnnData, expected: Expected, limits: Limits) -> Table:
    about = replace(from_frame(name, given.obs), indexed=True)
    if not expected.matrix:
        return about
    limits.check("samples", len(given.obs), name)
    limits.check_shape(len(given.var), len(given.obs), name)
    matrices = {
        key: matrix for key, matrix in {"X": given.X, **given.layers}.items() if key and matrix is not None
    }
    if not matrices:
        raise InputError(Fault("This AnnData holds no matrix.", "Set its X.", name))
    layers = sorted(matrices, key=lambda layer: layer.casefold() != (expected.layer or "").casefold())
    return _table(from_frame(name, given.var), about, matrices[layers[0]][:], layers)


def read_h5ad(source: Source, expected: Expected, limits: Limits) -> Table:
    from scipy import sparse

    from mvcars.inputs.tables.converters import converted

    name = source.name
    limits.check("bytes_unpacked", source.path.stat().st_size, name)
    with converted("h5ad", source, limits, expected.layer) as (folder, found):
        samples, features = found["shape"]
        limits.check("samples", samples, name)
        limits.check_shape(features, samples, name)
        check_expansion(8 * samples * features, source.path.stat().st_size, name)
        about = from_text(name, found["obs"])
        if not expected.matrix:
            return about
        with np.load(folder / "matrix.npz") as arrays:
            matrix = arrays["data"]
            if found["kind"] != "dense":
                layout = sparse.csc_array if found["kind"] == "csc_matrix" else sparse.csr_array
                try:
                    matrix = layout((matrix, arrays["indices"], arrays["indptr"]), (samples, features))
                    matrix.check_format()
                except (ValueError, TypeError) as error:
                    cause = f"The h5ad file is damaged ({error})."
                    raise InputError(Fault(cause, "Write it again.", name)) from None
    return _table(from_text(name, found["var"]), about, matrix, found["layers"])


def _table(features: Table, about: Table, matrix: Any, layers: list[str]) -> Table:
    values = np.ascontiguousarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, np.float64)
    if not values.size:
        raise InputError(Fault("The table is empty.", "Give it samples and features.", features.name))
    return Table(
        features.name,
        [*features.header, *about.text(0).to_pylist()],
        [*features.columns, *map(pa.array, values)],
        indexed=True,
        format="AnnData",
        about=about,
        first_sample=len(features.header),
        layers=tuple(layers),
    )
