"""A frame as an Arrow table or as records, from which every format is written."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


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
