"""An upload, a job and its result in one call."""

from contextlib import suppress

from fastapi import APIRouter, Response
from redis.exceptions import ResponseError

from app import jobs, reports, results
from app.datasets import UPLOAD_PROBLEMS, upload_form
from app.http.caller import Caller, Calling, IdempotencyKey
from app.http.documents import REPORT, binary
from app.http.problems import BODY_PROBLEMS, Problem, keyed_problems
from app.http.splicing import job_url
from app.work import forms
from mvcars.jobs.failures import Refused
from mvcars.jobs.models import JobRecord
from mvcars.jobs.records import Retry
from mvcars.model.errors import InputError
from mvcars.outputs.formats import FORMATS

router = APIRouter(tags=["analyze"])

BODY = {"required": True, "content": {"multipart/form-data": {"schema": forms.schema(with_options=True)}}}
JOB_PROBLEMS = ("queue_limit", "not_found", "no_result", "job_failed", "too_slow")


@router.post(
    "/v1/analyze",
    response_class=Response,
    responses={200: binary(*FORMATS.values(), reports.HTML)}
    | keyed_problems(*BODY_PROBLEMS, *UPLOAD_PROBLEMS, *JOB_PROBLEMS),
    openapi_extra={"requestBody": BODY},
)
async def analyze(
    caller: Calling, comparison: results.ComparisonName = None, idempotency_key: IdempotencyKey = None
) -> Response:
    """From files to the table or the report in one call. `Location` names the job, which is kept.

    `X-Warning-Count` counts the warnings, and `Link` leads to them.
    """
    service = caller.service
    dataset, form = await upload_form(caller, idempotency_key, with_options=True)
    if form.faults or form.options is None:  # the key replayed an upload that had no options
        raise InputError(*form.faults)
    fields = form.fields
    try:
        retry = Retry.of(idempotency_key, dataset.id)
        job = await jobs.enqueue(caller, dataset.id, form.options, fields.tags, fields.webhook, retry)
        job = await service.endings.wait(job, service.settings.analyze_seconds)
        if job.error and job.error.faults:
            await service.records.delete(job)
            raise InputError(*job.error.faults)
    except (Refused, InputError, ResponseError):  # a refusal leaves nothing stored
        with suppress(Refused):
            await service.records.delete(dataset, spare_jobs=True)
        raise
    _check_succeeded(caller, job)
    address = job_url(job, caller.base_url)
    try:
        if fields.format == REPORT:
            response = await reports.report(caller, job, comparison)
        else:
            response = await results.table(caller, job, fields.format, comparison)
    except InputError as error:  # no such comparison; the others are worth keeping
        raise Problem("invalid_input", str(error), faults=list(error.faults), job=address) from None
    response.headers["Location"] = address
    response.headers["Link"] = f'<{address}/warnings>; rel="describedby"'
    return response


def _check_succeeded(caller: Caller, job: JobRecord) -> None:
    address = job_url(job, caller.base_url)
    if job.error:
        raise Problem("job_failed", job.error.detail, job=address)
    if job.state == "canceled":
        raise Problem("no_result", "The job was canceled.", job=address)
    if not job.ended:
        raise Problem("too_slow", job=address)
