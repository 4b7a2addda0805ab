"""Finding earlier studies, and the pages of one."""

from itertools import compress
from typing import Annotated

from fastapi import APIRouter, Query, Response

from app import datasets
from app.http.caller import MAX_CURSOR, Caller, Paging
from app.pages import sheets
from app.pages.routing import PageRoute, go_to
from app.pages.sessions import Visitor
from app.pages.templating import NAME_TAG, record_page, redirect, saved_as, study_name
from mvcars.jobs.child import Context
from mvcars.jobs.models import DatasetRecord, JobRecord
from mvcars.outputs.formats import FORMATS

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
    studies = []
    for dataset in found:
        latest, _ = await visitor.page(JobRecord, Paging(limit=1), dataset=dataset.id)
        studies.append((dataset, next(iter(latest), None)))
    return await record_page(
        visitor, "studies.html", studies=studies, search=search, cursor=cursor, following=following
    )


@router.get("/studies/{dataset_id}")
async def study_page(visitor: Visitor, dataset_id: str, cursor: Cursor = None) -> Response:
    dataset = await visitor.get(DatasetRecord, dataset_id)
    jobs, older = await visitor.page(JobRecord, Paging(limit=PAGE_SIZE, cursor=cursor), dataset=dataset.id)
    return await record_page(
        visitor, "study.html", dataset=dataset, jobs=jobs, older=visitor.next_page(older)
    )


@router.get("/studies/{dataset_id}/sheet")
async def sheet_page(visitor: Visitor, dataset_id: str) -> Response:
    dataset = await visitor.get(DatasetRecord, dataset_id)
    sheet = await datasets.inspect(visitor, dataset, sheets.stored_for_editing)
    return await record_page(visitor, "revision.html", dataset=dataset, sheet=sheet)


@router.post("/studies/{dataset_id}/sheet")
async def revise_sheet(
    visitor: Visitor, dataset_id: str, name: Annotated[str, Query(max_length=190)] = ""
) -> Response:
    """A dataset never changes, since its jobs' reports are drawn from it. So this makes another."""
    original, records = await visitor.get(DatasetRecord, dataset_id), visitor.service.records
    await records.check_room(visitor.project)
    typed = await visitor.request.body()
    stored = await datasets.read_into_store(visitor, sheets.store_revision, original.id, typed)
    revised = await records.add_dataset(visitor.project, stored, [NAME_TAG + name] if name else [], None)
    return go_to(visitor.request, f"/studies/{revised.id}/compare")


@router.get("/studies/{dataset_id}/samples.xlsx")
async def download_sheet(visitor: Visitor, dataset_id: str) -> Response:
    """So that what was typed on the page can serve again, with other files."""
    dataset = await visitor.get(DatasetRecord, dataset_id)
    content = await datasets.inspect(visitor, dataset, sheets.as_workbook)
    return await saved_as(visitor, Response(content, media_type=FORMATS["xlsx"]), dataset, "samples.xlsx")


@router.post("/studies/{dataset_id}/delete")
async def delete_study(visitor: Visitor, dataset_id: str) -> Response:
    await visitor.delete(DatasetRecord, dataset_id)
    return redirect(visitor.request, "/")


def matches(context: Context, records: list[DatasetRecord], words: list[str]) -> list[bool]:
    """Whether each study has every word in its name, its tags or its table's file name."""
    texts = (" ".join([study_name(each), each.understood["primary"]["file"], *each.tags]) for each in records)
    return [all(word in text.casefold() for word in words) for text in texts]


async def _search(
    visitor: Caller, words: list[str], cursor: int | None
) -> tuple[list[DatasetRecord], int | None]:
    """The newest studies that match, and the cursor from which to go on."""
    found: list[DatasetRecord] = []
    for _ in range(SEARCHED_PAGES):
        records, cursor = await visitor.page(DatasetRecord, Paging(limit=PAGE_SIZE, cursor=cursor))
        found += compress(records, await visitor.run(visitor.service.clerks, matches, records, words))
        if cursor is None or len(found) >= PAGE_SIZE:
            break
    return found, cursor
