"""Records into the documents that the API sends, with no work but copying."""

from collections.abc import Iterable
from typing import Any

from fastapi import Response
from pydantic import BaseModel
from pydantic_core import to_json

from app.http.documents import DatasetDocument, Delivery, JobDocument, JobEvent, Listing, Progress
from mvcars.jobs.models import DatasetRecord, JobRecord

# A document's JSON, in pieces that are joined once, as it is sent.
Pieces = list[bytes]

RESULT_PATHS = {
    "results": "results.tsv",
    "comparisons": "comparisons.tsv",
    "report": "report.html",
    "discoveries": "discoveries",
    "t_or": "t_or",
    "normalized": "normalized.tsv",
    "ranks": "ranks.rnk",
    "warnings": "warnings",
}


def dataset_url(dataset: DatasetRecord, base_url: str) -> str:
    return f"{base_url}/v1/datasets/{dataset.id}"


def job_url(job: JobRecord, base_url: str) -> str:
    return f"{base_url}/v1/jobs/{job.id}"


def dataset_json(dataset: DatasetRecord, base_url: str) -> Pieces:
    links = {"self": dataset_url(dataset, base_url), "jobs": f"{base_url}/v1/jobs?dataset_id={dataset.id}"}
    values = vars(dataset) | {"stored_bytes": dataset.size, "links": links}
    return _spliced(DatasetDocument, values, understood=[dataset.understood_json])


def job_json(job: JobRecord, base_url: str) -> Pieces:
    here = job_url(job, base_url)
    links = {"self": here, "dataset": f"{base_url}/v1/datasets/{job.dataset_id}"}
    if job.state == "succeeded":
        links |= {name: f"{here}/{path}" for name, path in RESULT_PATHS.items()}
    delivery = job.webhook and Delivery(
        url=job.webhook,
        state=job.webhook_state,
        attempts=job.webhook_attempts,
        last_answer=job.webhook_answer,
    )
    progress = Progress(stage=job.stage, share=job.share)
    values = vars(job) | {"webhook": delivery, "progress": progress, "attempts": job.attempt, "links": links}
    return _spliced(JobDocument, values, options=[job.options_json], summary=[job.summary_json])


def event_json(job: JobRecord) -> bytes:
    values = {"type": f"job.{job.state}", "timestamp": job.finished_at}
    return b"".join(_spliced(JobEvent, values, data=job_json(job, job.webhook_base_url)))


def listing_json(items: list[Pieces], following: str | None) -> Pieces:
    return _spliced(Listing, {"next": following}, items=_enclosed(b"[", items, b"]"))


def _spliced(document: type[BaseModel], values: dict[str, Any], **stored: Pieces) -> Pieces:
    """The members that grow with the input are JSON already, and are never parsed."""
    members = (
        [f'"{name}":'.encode(), *(stored.get(name) or [to_json(values[name])])]
        for name in document.model_fields
    )
    return _enclosed(b"{", members, b"}")


def _enclosed(opening: bytes, members: Iterable[Pieces], closing: bytes) -> Pieces:
    return [opening, *[piece for member in members for piece in (b",", *member)][1:], closing]


def answer(document: Pieces, status: int = 200, location: str | None = None) -> Response:
    headers = {"Location": location} if location else None
    return Response(b"".join(document), status, headers, "application/json")
