"""A frame as an Arrow table or as records, from which every format is written."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Cells worked on at a time: a few megabytes, whatever the table's length.
BATCH_CELLS = 200_000
# Each column of a batch has a fixed cost, which this many rows repay however wide the table is.
BATCH_ROWS = 200


def to_arrow(frame: pd.DataFrame) -> pa.Table:
    """The frame with its index as the first column, and nulls for NaN."""
    columns = [pa.array(frame.index.astype("str")), *(pa.array(column) for _, column in frame.items())]
    names = [str(name) for name in frame.columns]
    ids = str(frame.index.name) if frame.index.name in ("set", "sample") else "feature"
    while ids in names:  # a sample may have this name too
        ids += "_id"
    return pa.Table.from_arrays(columns, [ids, *names])


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """One mapping for each row, with None for what is missing or infinite, which JSON cannot hold."""
    rows: list[dict[str, Any]] = to_arrow(frame.replace([np.inf, -np.inf], np.nan)).to_pylist()
    return rows


def rows_at_a_time(columns: int) -> int:
    return max(BATCH_CELLS // columns, BATCH_ROWS)


def batches(table: pa.Table) -> Iterator[pa.RecordBatch]:
    """The table's rows in pieces, of which none is empty."""
    return filter(len, table.to_batches(rows_at_a_time(table.num_columns)))


def converted(batch: pa.RecordBatch, convert: Callable[[pa.Array], pa.Array]) -> list[pa.Array]:
    """Each column through `convert`, which is called once for all those of a type."""
    columns, rows = batch.columns, batch.num_rows
    by_type: dict[int, list[int]] = {}
    for place, column in enumerate(columns):
        by_type.setdefault(column.type.id, []).append(place)
    for places in by_type.values():
        together = convert(pa.concat_arrays([columns[place] for place in places]))
        for number, place in enumerate(places):
            columns[place] = together.slice(number * rows, rows)
    return columns


def joined(texts: pa.Array, separator: str = "") -> pa.Buffer:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), separator)[0].as_buffer()
