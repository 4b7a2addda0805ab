"""Jobs: each runs one set of options on a dataset."""

import asyncio
import re
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response

from app.http.caller import Caller, Calling, IdempotencyKey, Paged, noted
from app.http.documents import JobDocument, JobRequest, Listing, WebhookSecret
from app.http.problems import BODY_PROBLEMS, keyed_problems
from mvcars.design.plan import plan
from mvcars.inputs.storage import load_outline
from mvcars.jobs.libraries import Libraries
from mvcars.jobs.models import DatasetRecord, JobRecord, State
from mvcars.jobs.records import Retry
from mvcars.model.errors import Fault, InputError
from mvcars.model.options import Options

router = APIRouter(prefix="/v1", tags=["jobs"])

MAX_WAIT_SECONDS = 300
WAIT = re.compile(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]{1,9})', re.IGNORECASE)

Prefer = Annotated[
    str | None,
    Header(
        description=f"`wait=N` holds the call until the job ends, for N seconds up to {MAX_WAIT_SECONDS}.",
        examples=["wait=1"],
    ),
]


async def submit(
    caller: Caller,
    dataset_id: str,
    options: Options,
    tags: Sequence[str] = (),
    webhook: str | None = None,
    retry: Retry | None = None,
) -> JobRecord:
    """Queue a job, unless its options cannot work on the dataset."""
    service = caller.service
    if earlier := await service.records.earlier(JobRecord, caller.project, retry):
        return earlier
    outline = await service.records.outline(await caller.get(DatasetRecord, dataset_id))
    faults = await asyncio.to_thread(_option_faults, outline, options)
    if webhook is not None and (fault := service.webhooks.fault(webhook)):
        faults.append(fault)
    if faults:
        raise InputError(*faults)
    if options.gene_set_library:
        await asyncio.to_thread(Libraries(service.store).check, options.gene_set_library)
    return await enqueue(caller, dataset_id, options, tags, webhook, retry)


async def enqueue(
    caller: Caller,
    dataset_id: str,
    options: Options,
    tags: Sequence[str],
    webhook: str | None,
    retry: Retry | None,
) -> JobRecord:
    """Store the job, and only then wake a worker."""
    delivery = {"webhook": webhook, "webhook_base_url": caller.base_url} if webhook else {}
    job = await caller.service.records.submit(caller.project, dataset_id, options, tags, retry, **delivery)
    caller.service.wake_worker()
    return noted(job)


async def cancel(caller: Caller, job_id: str) -> JobRecord:
    return await caller.service.records.cancel(await caller.get(JobRecord, job_id))


@router.post("/jobs", status_code=202, responses=keyed_problems(*BODY_PROBLEMS, "not_found", "queue_limit"))
async def create_job(
    caller: Calling,
    request: JobRequest,
    response: Response,
    idempotency_key: IdempotencyKey = None,
    prefer: Prefer = None,
) -> JobDocument:
    """Queue a comparison. Options that cannot work on the dataset are refused here."""
    retry = Retry.of(idempotency_key, request.model_dump(exclude_defaults=True))
    record = await submit(caller, request.dataset_id, request.options, request.tags, request.webhook, retry)
    job = await _when_ended(caller, noted(record), prefer)
    response.headers["Location"] = job.links["self"]
    return job


@router.get("/jobs", responses=keyed_problems())
async def list_jobs(
    caller: Calling,
    paging: Paged,
    state: State | None = None,
    dataset_id: Annotated[str | None, Query(max_length=200)] = None,
) -> Listing[JobDocument]:
    records, following = await caller.page(JobRecord, paging, state=state, dataset=dataset_id)
    return Listing[JobDocument](
        items=[JobDocument.of(record, caller.base_url) for record in records], next=following
    )


@router.get("/jobs/{job_id}", responses=keyed_problems("not_found"))
async def get_job(caller: Calling, job_id: str, prefer: Prefer = None) -> JobDocument:
    """The job's state and progress and, once it has ended, its summary or its error."""
    return await _when_ended(caller, await caller.get(JobRecord, job_id), prefer)


@router.post("/jobs/{job_id}/cancel", responses=keyed_problems("not_found", "job_ended", "too_large"))
async def cancel_job(caller: Calling, job_id: str) -> JobDocument:
    job = await cancel(caller, job_id)
    return JobDocument.of(job, caller.base_url)


@router.delete("/jobs/{job_id}", status_code=204, responses=keyed_problems("not_found"))
async def delete_job(caller: Calling, job_id: str) -> None:
    """Delete the job and its results, stopping it first if it runs."""
    await caller.delete(JobRecord, job_id)


@router.get("/webhook-secret", responses=keyed_problems())
async def get_webhook_secret(caller: Calling) -> WebhookSecret:
    """The secret that signs this project's webhooks."""
    return WebhookSecret(secret=await caller.service.keys.webhook_secret(caller.project))


def _option_faults(outline: bytes, options: Options) -> list[Fault]:
    try:
        plan(load_outline(outline), options)
    except InputError as error:
        return list(error.faults)
    return []


async def _when_ended(caller: Caller, job: JobRecord, prefer: str | None) -> JobDocument:
    wait = WAIT.search(prefer or "")
    seconds = min(int(wait[1]), MAX_WAIT_SECONDS) if wait else 0
    return JobDocument.of(await caller.service.endings.wait(job, seconds), caller.base_url)
