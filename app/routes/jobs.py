import asyncio
import re
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response

from app.caller import Caller, Calling, IdempotencyKey, Paging, noted
from app.problems import BODY_PROBLEMS, keyed_problems
from app.schemas import Job, JobRequest, Page, WebhookSecret
from mvcars.inputs.contrast import plan
from mvcars.inputs.storage import load_outline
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


@router.post("/jobs", status_code=202, responses=keyed_problems(*BODY_PROBLEMS, "not_found", "queue_limit"))
async def create_job(
    caller: Calling,
    request: JobRequest,
    response: Response,
    idempotency_key: IdempotencyKey = None,
    prefer: Prefer = None,
) -> Job:
    """Queue a comparison. Options that cannot work on the dataset are refused here."""
    service, options = caller.service, request.options
    retry = Retry.of(idempotency_key, request.model_dump(exclude_defaults=True))
    record = await service.records.earlier(JobRecord, caller.project, retry)
    if record is None:
        outline = await service.records.outline(await caller.get(DatasetRecord, request.dataset_id))
        faults = await asyncio.to_thread(_option_faults, outline, options)
        if request.webhook is not None and (fault := service.webhooks.fault(request.webhook)):
            faults.append(fault)
        if faults:
            raise InputError(*faults)
        record = await submit(caller, request.dataset_id, options, request.tags, request.webhook, retry)
    job = await _when_ended(caller, noted(record), prefer)
    response.headers["Location"] = job.links["self"]
    return job


@router.get("/jobs", responses=keyed_problems())
async def list_jobs(
    caller: Calling,
    paging: Paging,
    state: State | None = None,
    dataset_id: Annotated[str | None, Query(max_length=200)] = None,
) -> Page[Job]:
    records, following = await caller.page(JobRecord, paging, state=state, dataset=dataset_id)
    return Page[Job](items=[Job.of(record, caller.base_url) for record in records], next=following)


@router.get("/jobs/{job_id}", responses=keyed_problems("not_found"))
async def get_job(caller: Calling, job_id: str, prefer: Prefer = None) -> Job:
    """The job's state and progress and, once it has ended, its summary or its error."""
    return await _when_ended(caller, await caller.get(JobRecord, job_id), prefer)


@router.post("/jobs/{job_id}/cancel", responses=keyed_problems("not_found", "job_ended", "too_large"))
async def cancel_job(caller: Calling, job_id: str) -> Job:
    job = await caller.service.records.cancel(await caller.get(JobRecord, job_id))
    return Job.of(job, caller.base_url)


@router.delete("/jobs/{job_id}", status_code=204, responses=keyed_problems("not_found"))
async def delete_job(caller: Calling, job_id: str) -> None:
    """Delete the job and its results, stopping it first if it runs."""
    await caller.service.records.delete(await caller.get(JobRecord, job_id))


@router.get("/webhook-secret", responses=keyed_problems())
async def get_webhook_secret(caller: Calling) -> WebhookSecret:
    """The secret that signs this project's webhooks."""
    return WebhookSecret(secret=await caller.service.keys.webhook_secret(caller.project))


async def submit(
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


def _option_faults(outline: bytes, options: Options) -> list[Fault]:
    try:
        plan(load_outline(outline), options)
    except InputError as error:
        return list(error.faults)
    return []


async def _when_ended(caller: Caller, job: JobRecord, prefer: str | None) -> Job:
    wait = WAIT.search(prefer or "")
    seconds = min(int(wait[1]), MAX_WAIT_SECONDS) if wait else 0
    return Job.of(await caller.service.endings.wait(job, seconds), caller.base_url)
