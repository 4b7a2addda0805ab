from fastapi import APIRouter, Response

from app import forms
from app.caller import Calling, IdempotencyKey, Paging
from app.middleware import is_json
from app.problems import BODY_PROBLEMS, keyed_problems
from app.schemas import Dataset, DatasetRequest, Page
from app.uploads import UPLOAD_PROBLEMS, upload_form, upload_json
from mvcars.jobs.models import DatasetRecord

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": forms.schema(with_options=False)},
        "application/json": {"schema": {"$ref": f"#/components/schemas/{DatasetRequest.__name__}"}},
    },
}


@router.post(
    "",
    status_code=201,
    responses=keyed_problems(*BODY_PROBLEMS, *UPLOAD_PROBLEMS),
    openapi_extra={"requestBody": BODY},
)
async def create_dataset(
    caller: Calling, response: Response, idempotency_key: IdempotencyKey = None
) -> Dataset:
    """Upload files, or a small dataset as JSON. The answer says what was understood."""
    if is_json(caller.request.headers):
        record = await upload_json(caller, idempotency_key)
    else:
        record, _ = await upload_form(caller, idempotency_key, with_options=False)
    dataset = Dataset.of(record, caller.base_url)
    response.headers["Location"] = dataset.links["self"]
    return dataset


@router.get("", responses=keyed_problems())
async def list_datasets(caller: Calling, paging: Paging) -> Page[Dataset]:
    records, following = await caller.page(DatasetRecord, paging)
    return Page[Dataset](items=[Dataset.of(record, caller.base_url) for record in records], next=following)


@router.get("/{dataset_id}", responses=keyed_problems("not_found"))
async def get_dataset(caller: Calling, dataset_id: str) -> Dataset:
    return Dataset.of(await caller.get(DatasetRecord, dataset_id), caller.base_url)


@router.delete("/{dataset_id}", status_code=204, responses=keyed_problems("not_found", "dataset_in_use"))
async def delete_dataset(caller: Calling, dataset_id: str) -> None:
    """Delete the dataset and its jobs, with their results and files."""
    await caller.service.records.delete(await caller.get(DatasetRecord, dataset_id))
