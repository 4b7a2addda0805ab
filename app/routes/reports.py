import hmac
import math
import time
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response

from app import downloads
from app.caller import Caller, Calling, noted
from app.problems import Problem, keyed_problems, problems
from app.routes.results import FILE_PROBLEMS
from app.schemas import ReportLink, binary
from mvcars.jobs.models import JobRecord

router = APIRouter(tags=["results"])

PAGE = {200: binary(downloads.HTML)}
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


@router.get("/v1/jobs/{job_id}/report.html", response_class=Response, responses=PAGE | FILE_PROBLEMS)
async def get_report(caller: Calling, job_id: str) -> Response:
    return await downloads.report(caller.service, await caller.succeeded_job(job_id))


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
    expires = math.ceil(time.time() + expires_in)
    signature = await _signature(caller, job.id, expires)
    url = f"{caller.base_url}/reports/{job.id}?expires={expires}&signature={signature}"
    return ReportLink(url=url, expires_at=datetime.fromtimestamp(expires, UTC))


@router.get("/reports/{job_id}", response_class=Response, responses=PAGE | problems(*LINK_PROBLEMS))
async def open_report_link(caller: Calling, job_id: str, expires: int = 0, signature: str = "") -> Response:
    """The report behind a signed link. It takes no key."""
    expected = await _signature(caller, job_id, expires)
    if not hmac.compare_digest(expected.encode(), signature.encode()) or expires < time.time():
        raise Problem("bad_link")
    return await downloads.report(
        caller.service, noted(await caller.service.records.get(JobRecord, None, job_id))
    )


async def _signature(caller: Caller, job_id: str, expires: int) -> str:
    secret = (await caller.service.installation()).link_secret
    return hmac.digest(secret, f"report {expires} {job_id}".encode(), "sha256").hex()
