"""A job's report, and the signed links that open it with no key."""

import hmac
import math
import time
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.http.caller import Caller, Calling, noted
from app.http.documents import ReportLink, binary
from app.http.problems import Problem, keyed_problems, problems
from app.results import FILE_PROBLEMS, render
from app.work import rendering
from mvcars.jobs.models import JobRecord
from mvcars.outputs.report import CONTENT_SECURITY_POLICY

router = APIRouter(tags=["results"])

HTML = "text/html; charset=utf-8"
PAGE = {200: binary(HTML)}
LINK_PROBLEMS = (
    "bad_link",
    "not_found",
    "too_large",
    "invalid_input",
    "internal",
    "unavailable",
    "disk_full",
)
DEFAULT_LINK_SECONDS = 24 * 3600
MAX_LINK_SECONDS = 30 * DEFAULT_LINK_SECONDS


async def report(caller: Caller, job: JobRecord) -> Response:
    response, _ = await render(caller, job, rendering.write_report)
    response.headers["Content-Type"] = HTML
    response.headers["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
    response.headers["Referrer-Policy"] = "no-referrer"  # a signed link is a secret
    return response


async def share(caller: Caller, job: JobRecord, expires_in: int = DEFAULT_LINK_SECONDS) -> ReportLink:
    expires = math.ceil(time.time() + expires_in)
    signature = await _signature(caller, job.id, expires)
    url = f"{caller.base_url}/reports/{job.id}?expires={expires}&signature={signature}"
    return ReportLink(url=url, expires_at=datetime.fromtimestamp(expires, UTC))


@router.get("/v1/jobs/{job_id}/report.html", response_class=Response, responses=PAGE | FILE_PROBLEMS)
async def get_report(caller: Calling, job_id: str) -> Response:
    return await report(caller, await caller.succeeded_job(job_id))


@router.post("/v1/jobs/{job_id}/report-link", responses=keyed_problems("not_found", "no_result", "too_large"))
async def create_report_link(
    caller: Calling,
    job_id: str,
    expires_in: Annotated[
        int, Query(ge=1, le=MAX_LINK_SECONDS, description="Seconds.")
    ] = DEFAULT_LINK_SECONDS,
) -> ReportLink:
    """A link that a person can open in a browser, until it expires or the job is deleted."""
    job = await caller.succeeded_job(job_id)
    return await share(caller, job, expires_in)


@router.get("/reports/{job_id}", response_class=Response, responses=PAGE | problems(*LINK_PROBLEMS))
async def open_report_link(caller: Calling, job_id: str, expires: int = 0, signature: str = "") -> Response:
    """The report behind a signed link. It takes no key."""
    expected = await _signature(caller, job_id, expires)
    if not hmac.compare_digest(expected.encode(), signature.encode()) or expires < time.time():
        raise Problem("bad_link")
    return await report(caller, noted(await caller.service.records.get(JobRecord, None, job_id)))


async def _signature(caller: Caller, job_id: str, expires: int) -> str:
    secret = (await caller.service.installation()).link_secret
    return hmac.digest(secret, f"report {expires} {job_id}".encode(), "sha256").hex()
