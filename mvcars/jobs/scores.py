"""Each comparison's T_OR and q-values, kept in Redis so that any α is answered without the store.

A comparison's are one Arrow stream with the columns feature, t_or, q_value and row, best feature first.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from mvcars.jobs.database import CHUNK_BYTES, Database, key
from mvcars.jobs.failures import Refused
from mvcars.jobs.models import JobRecord
from mvcars.model.result import Result, best_first


def encode(result: Result) -> list[bytes]:
    return [_encode(comparison.table) for comparison in result.comparisons.values()]


def _encode(table: pd.DataFrame) -> bytes:
    columns = {"feature": pa.array(table.index.astype("str"))}
    columns |= {name: pa.array(table[name]) for name in ("t_or", "q_value")}
    rows = best_first(table).astype(np.uint32)
    scores = pa.table(columns).take(rows).append_column("row", pa.array(rows))
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, scores.schema, options=options) as writer:
        writer.write_table(scores)
    return bytes(sink.getvalue())


def in_input_order(encoded: bytes) -> pa.Table:
    return _decode(encoded).sort_by("row")


def discoveries(encoded: bytes, alpha: float) -> pa.Table:
    scores = _decode(encoded)
    return scores.slice(0, np.count_nonzero(scores["q_value"].to_numpy() <= alpha))


def _decode(encoded: bytes) -> pa.Table:
    return pa.ipc.open_stream(encoded, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


def chunks(encoded: Sequence[bytes]) -> Iterator[tuple[str, bytes]]:
    """The fields of a job's hash of scores."""
    for position, stream in enumerate(encoded):
        for number, start in enumerate(range(0, len(stream), CHUNK_BYTES)):
            yield _field(position, number), stream[start : start + CHUNK_BYTES]


async def get_scores(database: Database, job: JobRecord, position: int) -> bytes:
    """Those of the job's comparison at this position, from 0."""
    name = key(job.kind, job.id, "scores")
    found: list[bytes] = []
    while chunk := await database.redis.hget(name, _field(position, len(found))):
        found.append(chunk)
    if not found or not await database.redis.exists(name):  # the job was deleted meanwhile
        raise Refused("not_found")
    return b"".join(found)


def _field(position: int, number: int) -> str:
    """The first comparison's chunks are named as those of format 1's only one are."""
    return f"{position}:{number}" if position else str(number)
