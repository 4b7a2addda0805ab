"""Finding earlier studies, and the page of one."""

import asyncio
import io
from typing import Annotated

from fastapi import APIRouter, Query, Response

from app import datasets
from app.http.caller import MAX_CURSOR, Caller, Paging
from app.pages.routing import PageRoute
from app.pages.sessions import Visitor
from app.pages.templating import page, redirect, saved_as, study_name
from mvcars.jobs.models import DatasetRecord, JobRecord
from mvcars.model.dataset import Outline
from mvcars.outputs.formats import FORMATS
from mvcars.outputs.tables import write_table

router = APIRouter(route_class=PageRoute)

PAGE_SIZE = 20
# A search looks through this many pages, and then offers to look further back.
SEARCHED_PAGES = 50

Cursor = Annotated[int | None, Query(ge=1, le=MAX_CURSOR)]


@router.get("/")
async def studies_page(
    visitor: Visitor, search: Annotated[str, Query(max_length=200)] = "", cursor: Cursor = None
) -> Response:
    found, following = await _search(visitor, search.casefold().split(), cursor)
    latest = await asyncio.gather(
        *(visitor.page(JobRecord, Paging(limit=1), dataset=dataset.id) for dataset in found)
    )
    studies = [(dataset, next(iter(jobs), None)) for dataset, (jobs, _) in zip(found, latest, strict=True)]
    return page(
        visitor.request, "studies.html", studies=studies, search=search, cursor=cursor, following=following
    )


@router.get("/studies/{dataset_id}")
async def study_page(visitor: Visitor, dataset_id: str, cursor: Cursor = None) -> Response:
    dataset = await visitor.get(DatasetRecord, dataset_id)
    jobs, following = await visitor.service.records.page(
        JobRecord, visitor.project, [f"dataset:{dataset.id}"], PAGE_SIZE, cursor
    )
    return page(visitor.request, "study.html", dataset=dataset, jobs=jobs, following=following)


@router.get("/studies/{dataset_id}/samples.xlsx")
async def download_sheet(visitor: Visitor, dataset_id: str) -> Response:
    """So that what was typed on the page can serve again, with other files."""
    dataset = await visitor.get(DatasetRecord, dataset_id)
    content = await datasets.inspect(visitor, dataset, sheet_workbook)
    return saved_as(Response(content, media_type=FORMATS["xlsx"]), dataset, "samples.xlsx")


@router.post("/studies/{dataset_id}/delete")
async def delete_study(visitor: Visitor, dataset_id: str) -> Response:
    await visitor.delete(DatasetRecord, dataset_id)
    return redirect(visitor.request, "/")


def sheet_workbook(outline: Outline) -> bytes:
    file = io.BytesIO()
    write_table(outline.sheet.astype("str").rename_axis("sample"), "xlsx", file)
    return file.getvalue()


async def _search(
    visitor: Caller, words: list[str], cursor: int | None
) -> tuple[list[DatasetRecord], int | None]:
    """The newest studies that have every word in their name, tags or file's name, and the next cursor."""
    found: list[DatasetRecord] = []
    for _ in range(SEARCHED_PAGES):
        records, cursor = await visitor.service.records.page(
            DatasetRecord, visitor.project, [], PAGE_SIZE, cursor
        )
        for dataset in records:
            text = " ".join([study_name(dataset), dataset.understood["primary"]["file"], *dataset.tags])
            if all(word in text.casefold() for word in words):
                found.append(dataset)
        if cursor is None or len(found) >= PAGE_SIZE:
            break
    return found, cursor
