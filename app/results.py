"""A job's results. Each is rendered when it is asked for, and nothing of it is kept."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, BinaryIO

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from app.http.caller import Caller, Calling
from app.http.documents import Discoveries, Scores, TableFormat, Warnings, binary
from app.http.problems import keyed_problems
from app.work import rendering
from mvcars.jobs.failures import MissingFile
from mvcars.jobs.models import JobRecord
from mvcars.model.result import PRIMARY
from mvcars.outputs.formats import FORMATS

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])

FILE_PROBLEMS = keyed_problems("not_found", "no_result", "too_large", "disk_full")
TABLE = {200: binary(*FORMATS.values())} | FILE_PROBLEMS
MAX_ROWS = 10**9
MAX_STATUSES = 32
RANKS = "text/plain; charset=utf-8"
BLOCK_BYTES = 1 << 18
EVERY_ROW = slice(None)
# These need only Redis, so they do not wait behind tables and reports.
FROM_REDIS = (rendering.write_t_or, rendering.write_discoveries, rendering.write_warnings)

ComparisonName = Annotated[
    str | None, Query(description="A name among the summary's `comparisons`. The first by default.")
]


async def table(
    caller: Caller,
    job: JobRecord,
    extension: str,
    comparison: str | None = None,
    rows: slice = EVERY_ROW,
    **filters: Any,
) -> Response:
    response = await render(caller, job, comparison, rendering.write_results, extension, filters, rows)
    return _attachment(response, FORMATS[extension], f"{job.id}-results.{extension}")


async def side_by_side(
    caller: Caller, job: JobRecord, extension: str, comparison: str | None = None
) -> Response:
    response = await render(caller, job, comparison, rendering.write_side_by_side, extension)
    return _attachment(response, FORMATS[extension], f"{job.id}-comparisons.{extension}")


async def gene_sets(
    caller: Caller, job: JobRecord, extension: str, comparison: str | None = None
) -> Response:
    response = await render(caller, job, comparison, rendering.write_gene_sets, extension)
    return _attachment(response, FORMATS[extension], f"{job.id}-gene-sets.{extension}")


async def normalized(
    caller: Caller, job: JobRecord, extension: str, view: str = PRIMARY, comparison: str | None = None
) -> Response:
    response = await render(caller, job, comparison, rendering.write_normalized, extension, view)
    return _attachment(response, FORMATS[extension], f"{job.id}-normalized.{extension}")


async def ranks(caller: Caller, job: JobRecord, comparison: str | None = None) -> Response:
    return _attachment(await render(caller, job, comparison, rendering.write_ranks), RANKS, f"{job.id}.rnk")


async def render(
    caller: Caller, job: JobRecord, comparison: str | None, writer: Callable[..., Any], *arguments: Any
) -> Response:
    """The file that one of `rendering`'s writers makes."""
    service = caller.service
    pool = service.clerks if writer in FROM_REDIS else service.writers
    async with service.scratch.folder() as folder:
        path = folder / "answer"
        try:
            headers = await caller.run(pool, rendering.render, path, job, comparison, writer, *arguments)
        except MissingFile:
            await service.records.get(JobRecord, job.project, job.id)  # not found, if it was just deleted
            raise
        size, file = path.stat().st_size, path.open("rb")  # stays readable once its folder is gone
    return StreamingResponse(_blocks(file), 200, headers | {"Content-Length": str(size)}, FORMATS["json"])


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while block := file.read(BLOCK_BYTES):
            yield block


def _attachment(response: Response, media_type: str, filename: str) -> Response:
    response.headers["Content-Type"] = media_type
    response.headers["Content-Disposition"] = f'attachment; filename="{filename}"'
    return response


@router.get("/t_or", response_model=Scores, responses=FILE_PROBLEMS)
async def get_t_or(caller: Calling, job_id: str, comparison: ComparisonName = None) -> Response:
    return await render(caller, await caller.succeeded_job(job_id), comparison, rendering.write_t_or)


@router.get("/discoveries", response_model=Discoveries, responses=FILE_PROBLEMS)
async def get_discoveries(
    caller: Calling,
    job_id: str,
    comparison: ComparisonName = None,
    alpha: Annotated[float | None, Query(gt=0, lt=1, description="The job's own by default.")] = None,
) -> Response:
    """The discoveries at any false discovery rate, with no new job."""
    job = await caller.succeeded_job(job_id)
    return await render(caller, job, comparison, rendering.write_discoveries, alpha)


@router.get("/warnings", response_model=Warnings, responses=FILE_PROBLEMS)
async def get_warnings(caller: Calling, job_id: str, comparison: ComparisonName = None) -> Response:
    """The warnings that every result counts in `X-Warning-Count`. They are the whole job's."""
    return await render(caller, await caller.succeeded_job(job_id), comparison, rendering.write_warnings)


@router.get("/results.{format}", response_class=Response, responses=TABLE)
async def get_results(
    caller: Calling,
    job_id: str,
    format: TableFormat,
    status: Annotated[
        list[str],
        Query(default_factory=list, max_length=MAX_STATUSES, description="Only rows with such a status."),
    ],
    comparison: ComparisonName = None,
    max_q_value: Annotated[float | None, Query(ge=0, le=1)] = None,
    min_abs_log2_fold_change: Annotated[float | None, Query(ge=0, allow_inf_nan=False)] = None,
    limit: Annotated[int | None, Query(ge=1, le=MAX_ROWS, description="Every row by default.")] = None,
    offset: Annotated[int, Query(ge=0, le=MAX_ROWS)] = 0,
) -> Response:
    """The table, in input order. `X-Total-Count` counts the rows that pass; `Link` gives the next page.

    The workbook has a sheet for each comparison, unless one is named.
    """
    end = offset + limit if limit else None
    response = await table(
        caller,
        await caller.succeeded_job(job_id),
        format,
        comparison,
        slice(offset, end),
        status=status,
        max_q_value=max_q_value,
        min_abs_log2_fold_change=min_abs_log2_fold_change,
    )
    if end and end < int(response.headers["X-Total-Count"]):
        response.headers["Link"] = f'<{caller.same_call(offset=end)}>; rel="next"'
    return response


@router.get("/comparisons.{format}", response_class=Response, responses=TABLE)
async def get_comparisons(
    caller: Calling,
    job_id: str,
    format: TableFormat,
    comparison: Annotated[str | None, Query(description="Only this one.")] = None,
) -> Response:
    """Every comparison side by side, in one table."""
    return await side_by_side(caller, await caller.succeeded_job(job_id), format, comparison)


@router.get("/gene-sets.{format}", response_class=Response, responses=TABLE)
async def get_gene_sets(
    caller: Calling, job_id: str, format: TableFormat, comparison: ComparisonName = None
) -> Response:
    """The gene sets that were tested."""
    return await gene_sets(caller, await caller.succeeded_job(job_id), format, comparison)


@router.get("/normalized.{format}", response_class=Response, responses=TABLE)
async def get_normalized(
    caller: Calling,
    job_id: str,
    format: TableFormat,
    view: Annotated[str, Query(description="`primary`, `auxiliary`, or a view's name.")] = PRIMARY,
    comparison: ComparisonName = None,
) -> Response:
    """A view's log2 values as they were analysed, which are the same for every comparison."""
    return await normalized(caller, await caller.succeeded_job(job_id), format, view, comparison)


@router.get("/ranks.rnk", response_class=Response, responses={200: binary(RANKS)} | FILE_PROBLEMS)
async def get_ranks(caller: Calling, job_id: str, comparison: ComparisonName = None) -> Response:
    """The ranked list for GSEA."""
    return await ranks(caller, await caller.succeeded_job(job_id), comparison)
