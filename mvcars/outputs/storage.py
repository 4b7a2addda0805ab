"""A result as one stored file: the table in Arrow's IPC format, with the rest in its metadata."""

import json
from typing import BinaryIO

import pandas as pd
import pyarrow as pa

from mvcars.model.dataset import Dataset
from mvcars.model.errors import MvcarsError
from mvcars.model.result import Comparison, Result
from mvcars.outputs.tables import to_arrow

FORMAT_VERSION = 1


def dump_result(result: Result, file: BinaryIO) -> None:
    """Write everything but the dataset, which is stored once for all of its jobs."""
    table = to_arrow(result.table).replace_schema_metadata(
        {
            "format_version": str(FORMAT_VERSION),
            "summary": json.dumps(result.summary),
            "diagnostics": json.dumps(result.diagnostics),
        }
    )
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)


def load_result(file: BinaryIO, dataset: Dataset) -> Result:
    table, metadata = _load(file)
    summary = json.loads(metadata[b"summary"])
    return Result(
        {summary["name"]: Comparison(table, summary)}, json.loads(metadata[b"diagnostics"]), dataset
    )


def load_table(file: BinaryIO) -> pd.DataFrame:
    return _load(file)[0]


def _load(file: BinaryIO) -> tuple[pd.DataFrame, dict[bytes, bytes]]:
    stored = pa.ipc.open_file(pa.py_buffer(file.read())).read_all()
    metadata = stored.schema.metadata
    version = int(metadata[b"format_version"])
    if version > FORMAT_VERSION:
        raise MvcarsError(
            f"The result is stored in format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade mvcars."
        )
    return stored.to_pandas(use_threads=False).set_index("feature"), metadata
