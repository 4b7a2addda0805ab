"""One analysis: its progress, then its report, and what can be done with it."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import JSONResponse

from app import jobs, reports, results
from app.http.problems import Problem
from app.pages.field_faults import for_fields
from app.pages.routing import PageRoute
from app.pages.sessions import Visitor
from app.pages.templating import framable, record_page, redirect, saved_as
from mvcars.jobs.models import DatasetRecord, JobRecord
from mvcars.outputs.formats import FORMATS

router = APIRouter(prefix="/analyses/{job_id}", route_class=PageRoute)

# A question about progress is held this long, unless the job ends first.
POLL_SECONDS = 0.5
DAY_SECONDS = 24 * 3600


@router.get("")
async def analysis_page(visitor: Visitor, job_id: str) -> Response:
    job = await visitor.get(JobRecord, job_id)
    dataset = await visitor.get(DatasetRecord, job.dataset_id)
    faults = for_fields(job.error.faults) if job.error else []
    template = "finished.html" if job.state == "succeeded" else "unfinished.html"
    return await record_page(visitor, template, job=job, dataset=dataset, faults=faults)


@router.get("/progress")
async def watch_progress(visitor: Visitor, job_id: str) -> Response:
    job = await visitor.service.endings.wait(await visitor.get(JobRecord, job_id), POLL_SECONDS)
    return JSONResponse({"ended": job.ended, "stage": job.stage, "share": job.share})


@router.get("/report")
async def show_report(visitor: Visitor, job_id: str) -> Response:
    """The report keeps its own policy, whose sandbox shuts it off from the session."""
    return framable(await reports.report(visitor, await visitor.succeeded_job(job_id)))


@router.get("/files/{name}")
async def download(visitor: Visitor, job_id: str, name: str, comparison: str | None = None) -> Response:
    job = await visitor.succeeded_job(job_id)
    match name.split("."):
        case ["report", "html"]:
            response = await reports.report(visitor, job)
        case ["ranks", "rnk"]:
            response = await results.ranks(visitor, job, comparison)
        case ["results", extension] if extension in FORMATS:
            response = await results.table(visitor, job, extension, comparison)
        case ["comparisons", extension] if extension in FORMATS:
            response = await results.side_by_side(visitor, job, extension)
        case ["gene-sets", extension] if extension in FORMATS:
            response = await results.gene_sets(visitor, job, extension, comparison)
        case ["normalized", extension] if extension in FORMATS:
            response = await results.normalized(visitor, job, extension)
        case _:
            raise Problem("not_found")
    return await saved_as(
        visitor, response, await visitor.get(DatasetRecord, job.dataset_id), comparison, name
    )


@router.post("/share")
async def share_report(
    visitor: Visitor,
    job_id: str,
    days: Annotated[int, Form(ge=1, le=reports.MAX_LINK_SECONDS // DAY_SECONDS)],
) -> Response:
    link = await reports.share(visitor, await visitor.succeeded_job(job_id), days * DAY_SECONDS)
    return JSONResponse(link.model_dump(mode="json"))


@router.post("/stop")
async def stop_analysis(visitor: Visitor, job_id: str) -> Response:
    job = await jobs.cancel(visitor, job_id)
    return redirect(visitor.request, f"/analyses/{job.id}")


@router.post("/delete")
async def delete_analysis(visitor: Visitor, job_id: str) -> Response:
    job = await visitor.get(JobRecord, job_id)
    await visitor.delete(JobRecord, job.id)
    return redirect(visitor.request, f"/studies/{job.dataset_id}")
