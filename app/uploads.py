"""From a request's body to a stored dataset."""

from app import forms, work
from app.caller import Caller, noted
from app.multipart import receive_form, receive_whole
from mvcars.jobs.models import DatasetRecord
from mvcars.jobs.records import Retry
from mvcars.model.errors import InputError

UPLOAD_PROBLEMS = ("wrong_media_type", "disk_full")


async def upload_form(
    caller: Caller, idempotency_key: str | None, with_options: bool
) -> tuple[DatasetRecord, forms.Form]:
    service = caller.service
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
        stored = await service.readers.call(work.store_files, form.files, form.options, form.faults)
    return noted(await service.records.add_dataset(caller.project, stored, form.fields.tags, retry)), form


async def upload_json(caller: Caller, idempotency_key: str | None) -> DatasetRecord:
    service = caller.service
    await _check_room(caller, idempotency_key)
    async with service.scratch.folder() as folder:
        body = await receive_whole(caller.request, folder, service.settings.min_free_bytes)
        retry = Retry.of(idempotency_key, body.digest.hexdigest())
        if earlier := await service.records.earlier(DatasetRecord, caller.project, retry):
            return noted(earlier)
        stored, tags = await service.readers.call(work.store_json, body.path)
    return noted(await service.records.add_dataset(caller.project, stored, tags, retry))


async def _check_room(caller: Caller, idempotency_key: str | None) -> None:
    """Refuse before the body is sent, unless this may be the retry of an upload that is stored already."""
    if idempotency_key is None:
        await caller.service.records.check_room(caller.project)
