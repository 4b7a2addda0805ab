"""Datasets: uploaded once, and then the subject of any number of jobs."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, TypeVar

from fastapi import APIRouter, Response

from app.http.bodies import BodyLimit, media_type, receive
from app.http.caller import Caller, Calling, IdempotencyKey, Paged, noted
from app.http.documents import DatasetDocument, DatasetRequest, Listing
from app.http.problems import BODY_PROBLEMS, Problem, keyed_problems
from app.http.splicing import answer, dataset_json, dataset_url, listing_json
from app.work import forms, planning, reading
from mvcars.jobs.models import DatasetRecord
from mvcars.jobs.records import Retry, dataset_file
from mvcars.model.errors import InputError

T = TypeVar("T")

UPLOAD_PROBLEMS = ("wrong_media_type", "disk_full")
router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": forms.schema(with_options=False)},
        "application/json": {"schema": {"$ref": f"#/components/schemas/{DatasetRequest.__name__}"}},
    },
}


async def upload(caller: Caller, idempotency_key: str | None = None) -> DatasetRecord:
    """Store the dataset that is the request's body, as a form or as JSON."""
    if media_type(caller.request) == "application/json":
        return await _upload_json(caller, idempotency_key)
    return (await upload_form(caller, idempotency_key, with_options=False))[0]


async def upload_form(
    caller: Caller, idempotency_key: str | None, with_options: bool
) -> tuple[DatasetRecord, forms.Form]:
    service = caller.service
    await _check_room(caller, idempotency_key)
    async with received_form(caller) as (body, content_type):
        form = await caller.run(service.readers, forms.read_form, body, content_type, with_options)
        retry = Retry.of(idempotency_key, form.fingerprint)
        if form.fields.webhook and (fault := service.webhooks.fault(form.fields.webhook)):
            form.faults.append(fault)
        if earlier := await service.records.earlier(DatasetRecord, caller.project, retry):
            return noted(earlier), form
        if form.files is None:
            raise InputError(*form.faults)
        stored = await read_into_store(caller, reading.store_files, form.files, form.options, form.faults)
    return noted(await service.records.add_dataset(caller.project, stored, form.fields.tags, retry)), form


async def _upload_json(caller: Caller, idempotency_key: str | None) -> DatasetRecord:
    service = caller.service
    limit = BodyLimit(service.settings.max_json_bytes, "Send the tables as files.")
    await _check_room(caller, idempotency_key)
    async with _received(caller, limit) as body:
        retry = Retry.of(idempotency_key, await caller.run(service.readers, reading.digest, body))
        if earlier := await service.records.earlier(DatasetRecord, caller.project, retry):
            return noted(earlier)
        stored, tags = await read_into_store(caller, reading.store_json, body)
    return noted(await service.records.add_dataset(caller.project, stored, tags, retry))


async def _check_room(caller: Caller, idempotency_key: str | None) -> None:
    """Refuse before the body is sent, unless this may be the retry of an upload that is stored already."""
    if idempotency_key is None:
        await caller.service.records.check_room(caller.project)


@asynccontextmanager
async def received_form(caller: Caller) -> AsyncIterator[tuple[Path, str]]:
    """The request's form, as a file and the Content-Type by which to split it."""
    if media_type(caller.request) != "multipart/form-data":
        raise Problem("wrong_media_type", "Send the files as multipart/form-data, as curl's -F does.")
    fix = "Gzip the files, or have MVCARS_LIMITS_BYTES_SENT raised."
    async with _received(caller, BodyLimit(caller.service.settings.limits.bytes_sent, fix)) as body:
        yield body, caller.request.headers["content-type"]


@asynccontextmanager
async def _received(caller: Caller, limit: BodyLimit) -> AsyncIterator[Path]:
    service = caller.service
    async with service.scratch.folder() as folder:
        async with service.bodies.turn(caller.project):
            await receive(caller.request, folder / "body", limit, service.settings.min_free_bytes)
        yield folder / "body"


async def read_into_store(caller: Caller, reader: Callable[..., T], *arguments: Any) -> T:
    """Have a reader store a new dataset's file. One that is stopped midway leaves nothing of it."""
    dataset_id = DatasetRecord.new_id()
    try:
        return await caller.run(caller.service.readers, reader, dataset_id, *arguments)
    except BaseException:
        await caller.service.records.discard([dataset_file(dataset_id)])
        raise


async def inspect(caller: Caller, dataset: DatasetRecord, function: Callable[..., T], *arguments: Any) -> T:
    """Run `function(outline, *arguments)` in a capped process. It must be a module's own function."""
    return await caller.run(caller.service.clerks, planning.with_outline, dataset.id, function, *arguments)


@router.post(
    "",
    status_code=201,
    response_model=DatasetDocument,
    responses=keyed_problems(*BODY_PROBLEMS, *UPLOAD_PROBLEMS),
    openapi_extra={"requestBody": BODY},
)
async def create_dataset(caller: Calling, idempotency_key: IdempotencyKey = None) -> Response:
    """Upload files, or a small dataset as JSON. The answer says what was understood."""
    dataset = await upload(caller, idempotency_key)
    return answer(dataset_json(dataset, caller.base_url), 201, dataset_url(dataset, caller.base_url))


@router.get("", response_model=Listing[DatasetDocument], responses=keyed_problems())
async def list_datasets(caller: Calling, paging: Paged) -> Response:
    records, cursor = await caller.page(DatasetRecord, paging)
    return answer(
        listing_json([dataset_json(record, caller.base_url) for record in records], caller.next_page(cursor))
    )


@router.get("/{dataset_id}", response_model=DatasetDocument, responses=keyed_problems("not_found"))
async def get_dataset(caller: Calling, dataset_id: str) -> Response:
    return answer(dataset_json(await caller.get(DatasetRecord, dataset_id), caller.base_url))


@router.delete("/{dataset_id}", status_code=204, responses=keyed_problems("not_found", "dataset_in_use"))
async def delete_dataset(caller: Calling, dataset_id: str) -> None:
    """Delete the dataset and its jobs, with their results and files."""
    await caller.delete(DatasetRecord, dataset_id)
