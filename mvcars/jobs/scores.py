"""Each finished job's T_OR and q-values, kept in Redis so that any α is answered without the store.

They are one Arrow stream with the columns feature, t_or, q_value and row, best feature first.
"""

import numpy as np
import pyarrow as pa

from mvcars.jobs.database import Database, key
from mvcars.jobs.failures import Refused
from mvcars.jobs.models import JobRecord
from mvcars.model.result import Result, best_first

# Redis serves nobody else while it copies a value.
CHUNK_BYTES = 1 << 20
# Chunks whose worker dies before it publishes them go by themselves.
DRAFT_SECONDS = 3600


def encode(result: Result) -> bytes:
    table = result.table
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


async def put_scores(database: Database, job: JobRecord, encoded: bytes) -> str:
    """Write the scores under a key of this attempt's own, and return that key."""
    draft = key(job.kind, job.id, "scores", job.attempt)
    for number, start in enumerate(range(0, len(encoded), CHUNK_BYTES)):
        async with database.redis.pipeline() as steps:
            steps.hset(draft, number, encoded[start : start + CHUNK_BYTES])
            await steps.expire(draft, DRAFT_SECONDS).execute()
    return draft


async def get_scores(database: Database, job: JobRecord) -> bytes:
    name = key(job.kind, job.id, "scores")
    chunks = [await database.redis.hget(name, number) for number in range(await database.redis.hlen(name))]
    if not chunks or None in chunks:  # the job was deleted meanwhile
        raise Refused("not_found")
    return b"".join(chunks)
