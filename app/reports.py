"""A job's report, and the signed links that open it with no key."""

import hmac
import html
import math
import time
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from app.http.caller import Caller, Calling, noted
from app.http.documents import ReportLink, binary
from app.http.problems import Problem, explain, keyed_problems, problems
from app.results import FILE_PROBLEMS, ComparisonName, render
from app.work import rendering
from mvcars.jobs.failures import Refused
from mvcars.jobs.models import JobRecord
from mvcars.outputs.report import CONTENT_SECURITY_POLICY

router = APIRouter(tags=["results"])

HTML = "text/html; charset=utf-8"
PAGE = {200: binary(HTML)}
LINK_PROBLEMS = (
    "bad_link",
    "not_found",
    "too_large",
    "rate_limit",
    "invalid_input",
    "internal",
    "unavailable",
    "disk_full",
)
DEFAULT_LINK_SECONDS = 24 * 3600
MAX_LINK_SECONDS = 30 * DEFAULT_LINK_SECONDS
NOTICE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>This report cannot be opened</title>
<style>
:root {{ color-scheme: light dark }}
body {{ font: 1.1rem/1.5 system-ui, sans-serif; max-width: 34rem; margin: 20vh auto; padding: 0 1.5rem }}
</style>
<h1>This report cannot be opened</h1>
<p>{}</p>
</html>
"""
NOTICE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "Referrer-Policy": "no-referrer",
}


async def report(caller: Caller, job: JobRecord, comparison: str | None = None) -> Response:
    response = await render(caller, job, comparison, rendering.write_report)
    response.headers["Content-Type"] = HTML
    response.headers["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
    response.headers["Referrer-Policy"] = "no-referrer"  # a signed link is a secret
    return response


async def share(caller: Caller, job: JobRecord, expires_in: int = DEFAULT_LINK_SECONDS) -> ReportLink:
    expires = math.ceil(time.time() + expires_in)
    signature = await _signature(caller, job.id, expires, caller.key.id)
    url = f"{caller.base_url}/reports/{job.id}?expires={expires}&by={caller.key.id}&signature={signature}"
    return ReportLink(url=url, expires_at=datetime.fromtimestamp(expires, UTC))


@router.get("/v1/jobs/{job_id}/report.html", response_class=Response, responses=PAGE | FILE_PROBLEMS)
async def get_report(caller: Calling, job_id: str, comparison: ComparisonName = None) -> Response:
    """The report covers every comparison, and opens on the one that is named."""
    return await report(caller, await caller.succeeded_job(job_id), comparison)


@router.post("/v1/jobs/{job_id}/report-link", responses=keyed_problems("not_found", "no_result"))
async def create_report_link(
    caller: Calling,
    job_id: str,
    expires_in: Annotated[
        int, Query(ge=1, le=MAX_LINK_SECONDS, description="Seconds.")
    ] = DEFAULT_LINK_SECONDS,
) -> ReportLink:
    """A link that a person can open in a browser, until it expires, its key is revoked or its job deleted."""
    job = await caller.succeeded_job(job_id)
    return await share(caller, job, expires_in)


@router.get("/reports/{job_id}", response_class=Response, responses=PAGE | problems(*LINK_PROBLEMS))
async def open_report_link(
    caller: Calling,
    job_id: str,
    expires: str = "",
    by: Annotated[str, Query(description="The id of the key that made the link.")] = "",
    signature: str = "",
    comparison: ComparisonName = None,
) -> Response:
    """The report behind a signed link. It takes no key. A browser is told on a page why it does not open."""
    try:
        return await report(caller, await _linked_job(caller, job_id, expires, by, signature), comparison)
    except Exception as error:
        if "text/html" not in caller.request.headers.get("accept", ""):
            raise
        problem = explain(error).document
        return HTMLResponse(NOTICE.format(html.escape(problem.detail)), problem.status, NOTICE_HEADERS)


async def _linked_job(caller: Caller, job_id: str, expires: str, key_id: str, signature: str) -> JobRecord:
    keys, again = caller.service.keys, "Ask whoever sent it for a new one."
    expected = await _signature(caller, job_id, expires, key_id)
    if not (
        job_id.isidentifier()
        and expires.isdecimal()
        and hmac.compare_digest(expected.encode(), signature.encode())
    ):
        raise Problem("bad_link", f"The link is not valid. Check that all of it was copied. {again}")
    if int(expires) < time.time():
        when = datetime.fromtimestamp(int(expires), UTC)
        raise Problem("bad_link", f"The link expired on {when:%Y-%m-%d} at {when:%H:%M} UTC. {again}")
    try:
        job = noted(await caller.service.records.get(JobRecord, None, job_id))
    except Refused:
        raise Problem("not_found", "The report has been deleted.") from None
    if not (await keys.by_id(key_id) if key_id else await keys.unkeyed_links_hold(job.project)):
        raise Problem("bad_link", f"The link was withdrawn with the key that made it. {again}")
    await caller.act_for(job.project)
    return job


async def _signature(caller: Caller, job_id: str, expires: object, key_id: str) -> str:
    return sign((await caller.service.installation()).link_secret, job_id, expires, key_id)


def sign(secret: bytes, job_id: str, expires: object, key_id: str) -> str:
    """Release 0.1.0's links have no key's id. The other words hold no space, so none can pass for another."""
    return hmac.digest(secret, f"report {expires} {job_id} {key_id}".rstrip().encode(), "sha256").hex()
