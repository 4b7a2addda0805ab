"""Answers that are files. A helper renders each when it is asked for, and nothing of it is kept."""

from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from fastapi.responses import StreamingResponse

from app import work
from app.service import Service
from mvcars.jobs.errors import MissingFile
from mvcars.jobs.models import JobRecord
from mvcars.outputs.formats import FORMATS
from mvcars.outputs.report import CONTENT_SECURITY_POLICY

HTML = "text/html; charset=utf-8"
RANKS = "text/plain; charset=utf-8"
BLOCK_BYTES = 1 << 20
EVERY_ROW = slice(None)


async def results(
    service: Service, job: JobRecord, extension: str, rows: slice = EVERY_ROW, **filters: Any
) -> StreamingResponse:
    response, total = await _render(service, job, work.write_results, extension, filters, rows)
    response.headers["X-Total-Count"] = str(total)
    return _attachment(response, FORMATS[extension], f"{job.id}-results.{extension}")


async def normalized(service: Service, job: JobRecord, extension: str, view: str) -> StreamingResponse:
    response, _ = await _render(service, job, work.write_normalized, extension, view)
    return _attachment(response, FORMATS[extension], f"{job.id}-normalized.{extension}")


async def ranks(service: Service, job: JobRecord) -> StreamingResponse:
    response, _ = await _render(service, job, work.write_ranks)
    return _attachment(response, RANKS, f"{job.id}.rnk")


async def report(service: Service, job: JobRecord) -> StreamingResponse:
    response, _ = await _render(service, job, work.write_report)
    response.headers["Content-Type"] = HTML
    response.headers["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
    response.headers["Referrer-Policy"] = "no-referrer"  # a signed link is a secret
    return response


async def _render(
    service: Service, job: JobRecord, writer: Callable[..., Any], *arguments: Any
) -> tuple[StreamingResponse, Any]:
    async with service.scratch.folder() as folder:
        path = folder / "answer"
        try:
            returned = await service.writers.call(work.render, path, writer, job, *arguments)
        except MissingFile:
            await service.records.get(JobRecord, job.project, job.id)  # not found, if it was just deleted
            raise
        size, file = path.stat().st_size, path.open("rb")  # stays readable once its folder is gone
    return StreamingResponse(_blocks(file), headers={"Content-Length": str(size)}), returned


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while block := file.read(BLOCK_BYTES):
            yield block


def _attachment(response: StreamingResponse, media_type: str, filename: str) -> StreamingResponse:
    response.headers["Content-Type"] = media_type
    response.headers["Content-Disposition"] = f'attachment; filename="{filename}"'
    return response
