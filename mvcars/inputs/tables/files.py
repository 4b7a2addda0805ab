"""Any input as a table, and its fingerprint. A file's first bytes tell its format, not its name."""

import filecmp
import hashlib
import json
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from xxhash import xxh3_128_digest

from mvcars.inputs.limits import Limits
from mvcars.inputs.source import Source
from mvcars.inputs.tables.annotated import AnnData, from_anndata, is_anndata, read_h5ad
from mvcars.inputs.tables.cells import Expected, Table, from_frame
from mvcars.inputs.tables.text import as_text, utf8_bytes
from mvcars.model.errors import Fault, InputError

Input: TypeAlias = Source | pd.DataFrame | pd.Series | Mapping[Any, Any] | AnnData

_HDF5 = b"\x89HDF"
_ZIP = b"PK\x03\x04"
_PARQUET = b"PAR1"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def open_table(given: Input, role: str, expected: Expected, limits: Limits) -> Table:
    """Messages call a file by its name, and anything else by its role."""
    if isinstance(given, Source):
        return _read_file(given, expected, limits)
    if is_anndata(given):
        return from_anndata(role, given, expected, limits)
    if isinstance(given, Mapping) and not expected.matrix:
        given = pd.Series(dict(given), dtype=object)
    if isinstance(given, pd.Series) and not expected.matrix:
        given = given.to_frame("" if given.name is None else given.name)
    if not isinstance(given, pd.DataFrame):
        raise InputError(Fault(f"This is a {type(given).__name__}.", "Give a pandas DataFrame.", role))
    return _read_frame(role, given, expected, limits)


def is_same(one: Input, other: Input) -> bool:
    """Whether two inputs are one object, or files with the same bytes."""
    if isinstance(one, Source) and isinstance(other, Source):
        return one.path == other.path or filecmp.cmp(one.path, other.path, shallow=False)
    return one is other


def is_workbook(given: Input) -> bool:
    return isinstance(given, Source) and _magic(given) == _ZIP


def _magic(source: Source) -> bytes:
    with source.path.open("rb") as file:
        return file.read(4)


def fingerprint(given: Input, table: Table) -> str:
    """The SHA-256 of a file's bytes, or of a DataFrame's headings and its columns' XXH3 checksums.

    SHA-256 over the values themselves would take as long as all the rest of reading.
    """
    if isinstance(given, Source):
        with given.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    digest = hashlib.sha256(json.dumps([table.header, table.height]).encode())
    arrays: list[np.ndarray] = []
    for cells in table.columns:
        if pa.types.is_floating(cells.type):
            arrays.append(np.asarray(cells, np.float64))
        else:
            characters, bounds = utf8_bytes(as_text(cells, trim=False))
            arrays += [bounds, characters]
    for array in arrays if table.block is None else (*arrays, table.block.T):
        digest.update(xxh3_128_digest(np.ascontiguousarray(array).data))
    return digest.hexdigest()


def _read_frame(name: str, frame: pd.DataFrame, expected: Expected, limits: Limits) -> Table:
    if expected.is_long([str(label) for label in (frame.index.name, *frame.columns.tolist())]):
        limits.check("report_rows", len(frame), name)
    else:
        limits.check_shape(*frame.shape, name)
    if not len(frame) or (expected.matrix and frame.empty):
        raise InputError(Fault("The table is empty.", "Give it rows and columns.", name))
    return from_frame(name, frame, values_only=expected.matrix)


def _read_file(source: Source, expected: Expected, limits: Limits) -> Table:
    # Each reader is loaded when it is needed, so that `analyze` on DataFrames waits for none.
    magic = _magic(source)
    if magic == _PARQUET:
        from mvcars.inputs.tables.parquet import read_parquet

        found = read_parquet(source, expected, limits)
        return found if isinstance(found, Table) else _read_frame(source.name, found, expected, limits)
    if magic == _ZIP:
        from mvcars.inputs.tables.workbook import read_workbook

        return read_workbook(source, expected, limits)
    if magic == _HDF5:
        return read_h5ad(source, expected, limits)
    if magic == _OLD_OFFICE:
        cause = "This is a workbook in the old xls format, or one with a password."
        raise InputError(Fault(cause, "Save it as xlsx with no password, or as CSV.", source.name))
    from mvcars.inputs.tables.separated import read_delimited

    return read_delimited(source, expected, limits)
