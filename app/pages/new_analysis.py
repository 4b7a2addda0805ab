"""Choosing what to compare: afresh, or starting from an earlier analysis."""

import secrets
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from app import datasets, gene_set_libraries, jobs
from app.http.caller import Caller
from app.pages import questions
from app.pages.choices import MOST_COLUMNS, MOST_SAMPLES, offer
from app.pages.field_faults import for_fields
from app.pages.routing import PageRoute, go_to
from app.pages.sessions import Visitor
from app.pages.templating import TEMPLATES, record_page
from mvcars.jobs.failures import Refused
from mvcars.jobs.models import DatasetRecord, JobRecord
from mvcars.jobs.records import Retry
from mvcars.model.dataset import Outline
from mvcars.model.findings import counted
from mvcars.model.options import Options

router = APIRouter(prefix="/studies/{dataset_id}", route_class=PageRoute)

MOST_FIELDS = MOST_SAMPLES + 4 * MOST_COLUMNS


@router.get("/compare")
async def compare_page(visitor: Visitor, dataset_id: str, like: str = "") -> Response:
    dataset = await visitor.get(DatasetRecord, dataset_id)
    earlier = await _earlier(visitor, like)
    options = Options.checked(**earlier.options) if earlier else Options()
    columns = [options.condition] if isinstance(options.condition, str) else options.condition
    choices = await datasets.inspect(visitor, dataset, offer, None if columns == ["condition"] else columns)
    libraries = await gene_set_libraries.installed(visitor)
    return await record_page(
        visitor,
        "compare.html",
        dataset=dataset,
        choices=choices,
        fields=questions.to_fields(options) | ({} if earlier else {"reference": choices.baseline}),
        libraries={each.name: each.description or counted(each.sets, "set") for each in libraries},
        like=like,
        faults=for_fields(earlier.error.faults) if earlier and earlier.error else [],
        token=secrets.token_hex(8),
    )


@router.get("/groups")
async def list_groups(
    visitor: Visitor,
    dataset_id: str,
    condition: Annotated[list[str], Query(default_factory=list, max_length=MOST_COLUMNS)],
) -> Response:
    """The parts of the form that change with the columns that make the groups."""
    dataset = await visitor.get(DatasetRecord, dataset_id)
    return JSONResponse({"html": await datasets.inspect(visitor, dataset, regrouped, condition)})


@router.post("/compare")
async def start_analysis(visitor: Visitor, dataset_id: str) -> Response:
    dataset = await visitor.get(DatasetRecord, dataset_id)
    form = await visitor.request.form(max_files=0, max_fields=MOST_FIELDS)
    earlier = await _earlier(visitor, str(form.get("like", "")))
    options = questions.to_options(form, Options.checked(**earlier.options) if earlier else Options())
    # The same page sent twice with the same choices starts one analysis.
    once = Retry.of(f"{form.get('token')} {dataset_id} {options.model_dump_json()}", None)
    job = await jobs.submit(visitor, dataset.id, options, retry=once)
    return go_to(visitor.request, f"/analyses/{job.id}")


def regrouped(outline: Outline, condition: list[str]) -> str:
    return TEMPLATES.get_template("regrouped.html").render(choices=offer(outline, condition))


async def _earlier(visitor: Caller, job_id: str) -> JobRecord | None:
    with suppress(Refused):  # there was none, or it has been deleted since
        return await visitor.get(JobRecord, job_id)
    return None
