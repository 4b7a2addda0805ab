"""A job's results. Each file is rendered when it is asked for, and nothing of it is kept."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Annotated, Any, BinaryIO

import pyarrow as pa
from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json

from app.http.caller import Caller, Calling
from app.http.documents import Discoveries, Scores, TableFormat, binary
from app.http.problems import keyed_problems
from app.work import rendering
from mvcars.jobs import scores
from mvcars.jobs.failures import MissingFile
from mvcars.jobs.models import JobRecord
from mvcars.model.result import PRIMARY
from mvcars.outputs.formats import FORMATS

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])

PROBLEMS = keyed_problems("not_found", "no_result")
FILE_PROBLEMS = keyed_problems("not_found", "no_result", "too_large", "disk_full")
TABLE = {200: binary(*FORMATS.values())} | FILE_PROBLEMS
# Making JSON holds the GIL, so it is made in pieces of about a millisecond, between which polls are served.
BLOCK_ROWS = 10_000
MAX_ROWS = 10**9
RANKS = "text/plain; charset=utf-8"
BLOCK_BYTES = 1 << 20
EVERY_ROW = slice(None)


async def table(
    caller: Caller,
    job: JobRecord,
    extension: str,
    comparison: str | None = None,
    rows: slice = EVERY_ROW,
    **filters: Any,
) -> Response:
    response, total = await render(caller, job, rendering.write_results, extension, comparison, filters, rows)
    response.headers["X-Total-Count"] = str(total)
    return _attachment(response, FORMATS[extension], f"{job.id}-results.{extension}")


async def normalized(caller: Caller, job: JobRecord, extension: str, view: str = PRIMARY) -> Response:
    response, _ = await render(caller, job, rendering.write_normalized, extension, view)
    return _attachment(response, FORMATS[extension], f"{job.id}-normalized.{extension}")


async def ranks(caller: Caller, job: JobRecord, comparison: str | None = None) -> Response:
    response, _ = await render(caller, job, rendering.write_ranks, comparison)
    return _attachment(response, RANKS, f"{job.id}.rnk")


async def render(
    caller: Caller, job: JobRecord, writer: Callable[..., Any], *arguments: Any
) -> tuple[Response, Any]:
    """The file that one of `rendering`'s writers makes, and what that writer returns."""
    service = caller.service
    async with service.scratch.folder() as folder:
        path = folder / "answer"
        try:
            returned = await service.writers.call(rendering.render, path, writer, job, *arguments)
        except MissingFile:
            await service.records.get(JobRecord, job.project, job.id)  # not found, if it was just deleted
            raise
        size, file = path.stat().st_size, path.open("rb")  # stays readable once its folder is gone
    return StreamingResponse(_blocks(file), headers={"Content-Length": str(size)}), returned


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while block := file.read(BLOCK_BYTES):
            yield block


def _attachment(response: Response, media_type: str, filename: str) -> Response:
    response.headers["Content-Type"] = media_type
    response.headers["Content-Disposition"] = f'attachment; filename="{filename}"'
    return response


@router.get("/t_or", response_model=Scores, responses=PROBLEMS)
async def get_t_or(caller: Calling, job_id: str) -> Response:
    encoded = await scores.get_scores(caller.service.database, await caller.succeeded_job(job_id))
    ordered = await asyncio.to_thread(scores.in_input_order, encoded)
    return _json_columns({}, features=ordered["feature"], t_or=ordered["t_or"])


@router.get("/discoveries", response_model=Discoveries, responses=PROBLEMS)
async def get_discoveries(
    caller: Calling,
    job_id: str,
    alpha: Annotated[float | None, Query(gt=0, lt=1, description="The job's own by default.")] = None,
) -> Response:
    """The discoveries at any false discovery rate, with no new job."""
    job = await caller.succeeded_job(job_id)
    alpha = alpha or job.options["alpha"]
    encoded = await scores.get_scores(caller.service.database, job)
    found = await asyncio.to_thread(scores.discoveries, encoded, alpha)
    head = {"alpha": alpha, "count": len(found)}
    return _json_columns(head, discoveries=found["feature"], q_values=found["q_value"], t_or=found["t_or"])


@router.get("/results.{format}", response_class=Response, responses=TABLE)
async def get_results(
    caller: Calling,
    job_id: str,
    format: TableFormat,
    status: Annotated[list[str], Query(default_factory=list, description="Only rows with such a status.")],
    max_q_value: Annotated[float | None, Query(ge=0, le=1)] = None,
    min_abs_log2_fold_change: Annotated[float | None, Query(ge=0, allow_inf_nan=False)] = None,
    limit: Annotated[int | None, Query(ge=1, le=MAX_ROWS, description="Every row by default.")] = None,
    offset: Annotated[int, Query(ge=0, le=MAX_ROWS)] = 0,
) -> Response:
    """The table, in input order. `X-Total-Count` counts the rows that pass; `Link` gives the next page."""
    end = offset + limit if limit else None
    response = await table(
        caller,
        await caller.succeeded_job(job_id),
        format,
        None,
        slice(offset, end),
        status=status,
        max_q_value=max_q_value,
        min_abs_log2_fold_change=min_abs_log2_fold_change,
    )
    if end and end < int(response.headers["X-Total-Count"]):
        response.headers["Link"] = f'<{caller.same_call(offset=end)}>; rel="next"'
    return response


@router.get("/normalized.{format}", response_class=Response, responses=TABLE)
async def get_normalized(
    caller: Calling,
    job_id: str,
    format: TableFormat,
    view: Annotated[str, Query(description="`primary`, `auxiliary`, or a view's name.")] = PRIMARY,
) -> Response:
    """A view's log2 values as they were analysed."""
    return await normalized(caller, await caller.succeeded_job(job_id), format, view)


@router.get("/ranks.rnk", response_class=Response, responses={200: binary(RANKS)} | FILE_PROBLEMS)
async def get_ranks(caller: Calling, job_id: str) -> Response:
    """The ranked list for GSEA."""
    return await ranks(caller, await caller.succeeded_job(job_id))


def _json_columns(head: dict[str, float], **columns: pa.ChunkedArray) -> Response:
    """An object with the members of `head`, and then an array for each column."""

    async def pieces() -> AsyncIterator[bytes]:
        yield to_json(head)[:-1]
        for number, (name, column) in enumerate(columns.items(), len(head)):
            yield b"," * (number > 0) + to_json(name) + b":["
            for start in range(0, len(column), BLOCK_ROWS):
                yield b"," * (start > 0) + to_json(column.slice(start, BLOCK_ROWS).to_pylist())[1:-1]
                await asyncio.sleep(0)
            yield b"]"
        yield b"}"

    return StreamingResponse(pieces(), media_type="application/json")
