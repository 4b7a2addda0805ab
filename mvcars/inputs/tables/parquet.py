"""Parquet files. One stored text may stand for millions of cells, so it is measured before it is read."""

from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from mvcars.inputs.limits import FREE_BYTES, Limits, check_expansion
from mvcars.inputs.source import Source
from mvcars.inputs.tables.cells import Expected, Table, in_batches
from mvcars.inputs.tables.text import from_strings
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import quoted

BATCH_ROWS = 2**16


def read_parquet(source: Source, expected: Expected, limits: Limits) -> pd.DataFrame | Table:
    """The whole file as pandas would give it, or a long report as a stream."""
    with _opened(source) as file:
        names, declared = file.schema_arrow.names, file.metadata
        if nested := [field.name for field in file.schema_arrow if pa.types.is_nested(field.type)]:
            names = [name for name in names if name not in nested]  # lists are neither ids nor values
        if not expected.is_long(names):
            limits.check_shape(declared.num_rows, declared.num_columns - 1, source.name)
            size = max(_unpacked_size(source, file, names), source.path.stat().st_size)
            limits.check("bytes_unpacked", size, source.name)
            return _to_pandas(file.read(names if nested else None, use_threads=False))
        limits.check("report_rows", declared.num_rows, source.name)

    def stream(columns: list[int]) -> Iterator[Table]:
        wanted = [names[at] for at in columns]
        with _opened(source) as file:
            _unpacked_size(source, file, wanted)
            yield from in_batches(source.name, wanted, file.iter_batches(BATCH_ROWS, columns=wanted))

    return Table(source.name, names, [from_strings([])] * len(names), stream=stream)


def _to_pandas(table: pa.Table) -> pd.DataFrame:
    try:
        return table.to_pandas(use_threads=False)
    except MemoryError:
        raise
    except Exception as error:  # Arrow does not check pandas' notes in the file, and fails on them in any way
        raise pa.ArrowInvalid(f"its description of the columns cannot be read: {quoted(error)}") from None


@contextmanager
def _opened(source: Source, coded: list[str] | None = None) -> Iterator[parquet.ParquetFile]:
    try:
        with parquet.ParquetFile(source.path, read_dictionary=coded, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = f"The Parquet file is damaged or cut short ({str(error).strip()})."
        raise InputError(Fault(cause, "Copy or write it again.", source.name)) from None


def _unpacked_size(source: Source, file: parquet.ParquetFile, names: list[str]) -> int:
    """The bytes that these columns take, if that is in proportion to the file's."""
    declared, packed, wanted = file.metadata, source.path.stat().st_size, set(names)
    groups = map(declared.row_group, range(declared.num_row_groups))
    chunks = [(at, group.column(at)) for group in groups for at in range(group.num_columns)]
    chunks = [(at, chunk) for at, chunk in chunks if chunk.path_in_schema in wanted]
    size = sum(
        max(chunk.total_uncompressed_size, chunk.num_values * max(file.schema.column(at).length, 8))
        for at, chunk in chunks
    )
    check_expansion(size, packed, source.name)
    texts = [chunk for _, chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    # Texts stored as changes to the last cannot be read as codes, and are measured a few at a time.
    deltas = {c.path_in_schema: c for c in texts if any(each.startswith("DELTA") for each in c.encodings)}
    coded = sorted({chunk.path_in_schema for chunk in texts}.difference(deltas))
    longest = max((c.total_uncompressed_size for c in texts if c.path_in_schema in deltas), default=0)
    with _opened(source, coded) as measured:
        for columns, rows in ((coded, 16 * BATCH_ROWS), (list(deltas), FREE_BYTES // (longest + 1) + 1)):
            for batch in measured.iter_batches(rows, columns=columns, use_threads=False) if columns else ():
                size += sum(map(_spelt_out, batch.columns))
                check_expansion(size, packed, source.name)
    return int(size)


def _spelt_out(cells: pa.Array) -> int:
    if not pa.types.is_dictionary(cells.type):
        return int(cells.nbytes)
    return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
