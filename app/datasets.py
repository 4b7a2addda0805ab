"""Datasets: uploaded once, and then the subject of any number of jobs."""

from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import APIRouter, Response

from app.http import forms
from app.http.caller import Caller, Calling, IdempotencyKey, Paged, noted
from app.http.documents import DatasetDocument, DatasetRequest, Listing
from app.http.multipart import BodyLimit, receive_form, receive_whole
from app.http.problems import BODY_PROBLEMS, keyed_problems
from app.work import reading
from mvcars.jobs.models import DatasetRecord
from mvcars.jobs.records import Retry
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
    if caller.request.headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json":
        return await _upload_json(caller, idempotency_key)
    return (await upload_form(caller, idempotency_key, with_options=False))[0]


async def upload_form(
    caller: Caller, idempotency_key: str | None, with_options: bool
) -> tuple[DatasetRecord, forms.Form]:
    service = caller.service
    fix = "Gzip the files, or have MVCARS_LIMITS_BYTES_SENT raised."
    caller.request.state.body_limit = BodyLimit(service.settings.limits.bytes_sent, fix)
    await _check_room(caller, idempotency_key)
    async with service.scratch.folder() as folder:
        parts = await receive_form(caller.request, folder, service.settings.min_free_bytes, forms.is_file)
        retry = Retry.of(idempotency_key, forms.fingerprint(parts))
        form = forms.read_form(parts, with_options)
        if form.fields.webhook and (fault := service.webhooks.fault(form.fields.webhook)):
            form.faults.append(fault)
        if earlier := await service.records.earlier(DatasetRecord, caller.project, retry):
            return noted(earlier), form
        if form.files is None:
            raise InputError(*form.faults)
        stored = await service.readers.call(reading.store_files, form.files, form.options, form.faults)
    return noted(await service.records.add_dataset(caller.project, stored, form.fields.tags, retry)), form


async def _upload_json(caller: Caller, idempotency_key: str | None) -> DatasetRecord:
    service = caller.service
    caller.request.state.body_limit = BodyLimit(service.settings.max_json_bytes, "Send the tables as files.")
    await _check_room(caller, idempotency_key)
    async with service.scratch.folder() as folder:
        body = await receive_whole(caller.request, folder, service.settings.min_free_bytes)
        retry = Retry.of(idempotency_key, body.digest.hexdigest())
        if earlier := await service.records.earlier(DatasetRecord, caller.project, retry):
            return noted(earlier)
        stored, tags = await service.readers.call(reading.store_json, body.path)
    return noted(await service.records.add_dataset(caller.project, stored, tags, retry))


async def _check_room(caller: Caller, idempotency_key: str | None) -> None:
    """Refuse before the body is sent, unless this may be the retry of an upload that is stored already."""
    if idempotency_key is None:
        await caller.service.records.check_room(caller.project)


async def inspect(caller: Caller, dataset: DatasetRecord, function: Callable[..., T], *arguments: Any) -> T:
    """Run `function(outline, *arguments)` in a capped process. It must be a module's own function."""
    outline = await caller.service.records.outline(dataset)
    return await caller.service.readers.call(reading.with_outline, outline, function, *arguments)


@router.post(
    "",
    status_code=201,
    responses=keyed_problems(*BODY_PROBLEMS, *UPLOAD_PROBLEMS),
    openapi_extra={"requestBody": BODY},
)
async def create_dataset(
    caller: Calling, response: Response, idempotency_key: IdempotencyKey = None
) -> DatasetDocument:
    """Upload files, or a small dataset as JSON. The answer says what was understood."""
    dataset = DatasetDocument.of(await upload(caller, idempotency_key), caller.base_url)
    response.headers["Location"] = dataset.links["self"]
    return dataset


@router.get("", responses=keyed_problems())
async def list_datasets(caller: Calling, paging: Paged) -> Listing[DatasetDocument]:
    records, following = await caller.page(DatasetRecord, paging)
    return Listing[DatasetDocument](
        items=[DatasetDocument.of(record, caller.base_url) for record in records], next=following
    )


@router.get("/{dataset_id}", responses=keyed_problems("not_found"))
async def get_dataset(caller: Calling, dataset_id: str) -> DatasetDocument:
    return DatasetDocument.of(await caller.get(DatasetRecord, dataset_id), caller.base_url)


@router.delete("/{dataset_id}", status_code=204, responses=keyed_problems("not_found", "dataset_in_use"))
async def delete_dataset(caller: Calling, dataset_id: str) -> None:
    """Delete the dataset and its jobs, with their results and files."""
    await caller.delete(DatasetRecord, dataset_id)
