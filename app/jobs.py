"""Jobs: each runs one set of options on a dataset."""

import re
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.http.bodies import media_type
from app.http.caller import Caller, Calling, IdempotencyKey, Paged, noted
from app.http.documents import JobDocument, JobRequest, Listing, WebhookSecret
from app.http.problems import BODY_PROBLEMS, NOT_AN_OBJECT, keyed_problems
from app.http.splicing import Pieces, answer, job_json, job_url, listing_json
from app.work import planning
from mvcars.jobs.models import DatasetRecord, JobRecord, State
from mvcars.jobs.records import Retry
from mvcars.model.errors import InputError
from mvcars.model.options import Options

router = APIRouter(prefix="/v1", tags=["jobs"])

MAX_WAIT_SECONDS = 300
WAIT = re.compile(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]{1,9})', re.IGNORECASE)
BODY = {
    "required": True,
    "content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{JobRequest.__name__}"}}},
}
PREFER = {
    "name": "Prefer",
    "in": "header",
    "description": f"`wait=N` holds the call until the job ends, for N seconds up to {MAX_WAIT_SECONDS}.",
    "schema": {"type": "string"},
}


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
    fault = service.webhooks.fault(webhook) if webhook is not None else None
    dataset = await caller.get(DatasetRecord, dataset_id)
    await caller.run(service.clerks, planning.check_options, dataset.id, options, [fault] if fault else [])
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


@router.post(
    "/jobs",
    status_code=202,
    response_model=JobDocument,
    responses=keyed_problems(*BODY_PROBLEMS, "not_found", "queue_limit"),
    openapi_extra={"requestBody": BODY, "parameters": [PREFER]},
)
async def create_job(caller: Calling, idempotency_key: IdempotencyKey = None) -> Response:
    """Queue a job of one comparison or several. Options that cannot work on the dataset are refused here."""
    service = caller.service
    if not re.fullmatch(r"application/(.*\+)?json|", media_type(caller.request)):
        raise InputError(NOT_AN_OBJECT)
    async with service.bodies.turn(caller.project):
        given = await caller.run(
            service.clerks, planning.read_job, await caller.request.body(), idempotency_key
        )
        job = noted(await submit(caller, **vars(given)))
    return answer(await _when_ended(caller, job), 202, job_url(job, caller.base_url))


@router.get("/jobs", response_model=Listing[JobDocument], responses=keyed_problems())
async def list_jobs(
    caller: Calling,
    paging: Paged,
    state: State | None = None,
    dataset_id: Annotated[str | None, Query(max_length=200)] = None,
) -> Response:
    records, cursor = await caller.page(JobRecord, paging, state=state, dataset=dataset_id)
    return answer(
        listing_json([job_json(record, caller.base_url) for record in records], caller.next_page(cursor))
    )


@router.get(
    "/jobs/{job_id}",
    response_model=JobDocument,
    responses=keyed_problems("not_found"),
    openapi_extra={"parameters": [PREFER]},
)
async def get_job(caller: Calling, job_id: str) -> Response:
    """The job's state and progress and, once it has ended, its summary or its error."""
    return answer(await _when_ended(caller, await caller.get(JobRecord, job_id)))


@router.post(
    "/jobs/{job_id}/cancel", response_model=JobDocument, responses=keyed_problems("not_found", "job_ended")
)
async def cancel_job(caller: Calling, job_id: str) -> Response:
    return answer(job_json(await cancel(caller, job_id), caller.base_url))


@router.delete("/jobs/{job_id}", status_code=204, responses=keyed_problems("not_found"))
async def delete_job(caller: Calling, job_id: str) -> None:
    """Delete the job and its results, stopping it first if it runs."""
    await caller.delete(JobRecord, job_id)


@router.get("/webhook-secret", responses=keyed_problems())
async def get_webhook_secret(caller: Calling) -> WebhookSecret:
    """The secret that signs this project's webhooks."""
    return WebhookSecret(secret=await caller.service.keys.webhook_secret(caller.project))


async def _when_ended(caller: Caller, job: JobRecord) -> Pieces:
    """RFC 7240: several Prefer headers are one list, in which the first `wait` counts."""
    wait = WAIT.search(",".join(caller.request.headers.getlist("prefer")))
    seconds = min(int(wait[1]), MAX_WAIT_SECONDS) if wait else 0
    return job_json(await caller.service.endings.wait(job, seconds), caller.base_url)
