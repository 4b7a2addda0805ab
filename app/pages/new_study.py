"""Making a study: from a person's files, or from the example.

The files stay in the browser until the person goes on, and are sent again after each change to how they
are read. So the server keeps no drafts.
"""

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from app import datasets, jobs
from app.http.problems import explain
from app.pages.field_faults import for_fields
from app.pages.preview import preview_form
from app.pages.routing import PageRoute, go_to
from app.pages.sessions import Visitor
from app.pages.templating import NAME_TAG, page, redirect
from app.work.reading import store_dataset
from mvcars.inputs.read import read_dataset
from mvcars.jobs.child import Context
from mvcars.jobs.models import DatasetRecord
from mvcars.jobs.records import Retry, StoredDataset
from mvcars.model.errors import InputError
from mvcars.model.options import Options
from mvcars.simulate.experiments import several_groups

router = APIRouter(route_class=PageRoute)

EXAMPLE_TAGS = [f"{NAME_TAG}Example: two doses of a drug (simulated)"]
# A project has one example, however often it is asked for.
EXAMPLE_ONCE = Retry.of("the web application's example", None)


@router.get("/studies/new")
async def new_study_page(visitor: Visitor) -> Response:
    most_bytes = visitor.service.settings.limits.bytes_sent
    return page(visitor.request, "new_study.html", most_bytes=most_bytes, name_tag=NAME_TAG)


@router.post("/studies/preview")
async def preview_study(visitor: Visitor) -> Response:
    async with datasets.received_form(visitor) as (body, content_type):
        preview = await visitor.run(visitor.service.readers, preview_form, body, content_type)
    faults = explain(InputError(*preview.faults)).document.faults
    return JSONResponse(vars(preview) | {"faults": for_fields(faults or ())})


@router.post("/studies")
async def save_study(visitor: Visitor) -> Response:
    dataset = await datasets.upload(visitor)
    return go_to(visitor.request, f"/studies/{dataset.id}/compare")


@router.post("/studies/example")
async def run_example(visitor: Visitor) -> Response:
    service = visitor.service
    dataset = await service.records.earlier(DatasetRecord, visitor.project, EXAMPLE_ONCE)
    if dataset is None:
        stored = await datasets.read_into_store(visitor, store_example)
        dataset = await service.records.add_dataset(visitor.project, stored, EXAMPLE_TAGS, EXAMPLE_ONCE)
    job = await jobs.submit(visitor, dataset.id, Options(reference="control"), retry=EXAMPLE_ONCE)
    return redirect(visitor.request, f"/analyses/{job.id}")


def store_example(context: Context, dataset_id: str) -> StoredDataset:
    example = several_groups()
    dataset = read_dataset(example.tables["primary"], example.tables["samples"], gene_sets=example.gene_sets)
    return store_dataset(context, dataset_id, dataset)
