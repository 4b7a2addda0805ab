"""The JSON that the API takes and gives."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Generic, Self, TypeVar, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    WrapSerializer,
    WrapValidator,
    field_validator,
)

from mvcars.inputs.payload import DatasetPayload
from mvcars.jobs.models import DatasetRecord, JobError, JobRecord, State, WebhookState
from mvcars.model.options import Options
from mvcars.model.summary import Summary
from mvcars.model.understood import Understood
from mvcars.outputs.formats import FORMATS

T = TypeVar("T")

LISTS = [name for name, field in Options.model_fields.items() if get_origin(field.annotation) is tuple]
REPORT = "html"
TableFormat = StrEnum("TableFormat", list(FORMATS))  # type: ignore[misc]
AnswerFormat = StrEnum("AnswerFormat", [*FORMATS, REPORT])  # type: ignore[misc]

Tag = Annotated[str, StringConstraints(strict=True, min_length=1, max_length=200)]
Tags = Annotated[list[Tag], Field(max_length=32, description="Labels to filter lists by.")]
WebhookUrl = Annotated[
    str | None, Field(max_length=2000, description="Where to POST when the job ends, on an allowed host.")
]
# Documented as its type, but served just as it was stored, perhaps by an earlier release.
AsStored = Annotated[T, WrapValidator(lambda value, _: value), WrapSerializer(lambda value, _: value)]


class DatasetRequest(DatasetPayload):
    """A small dataset as JSON, in the place of files."""

    tags: Tags = Field(default_factory=list)


class JobRequest(Options):
    """A comparison to run on a stored dataset."""

    model_config = ConfigDict(
        strict=True,  # JSON has types, so nothing is coerced as it is from a form
        json_schema_extra={
            "examples": [
                {"dataset_id": "dataset_0123456789abcdef01234567", "reference": "control", "tags": ["run:7"]}
            ]
        },
    )

    dataset_id: str = Field(max_length=200)
    tags: Tags = Field(default_factory=list)
    webhook: WebhookUrl = None

    @field_validator(*LISTS, mode="before", json_schema_input_type=list[str] | str | None)
    @classmethod
    def _as_tuple(cls, value: Any) -> Any:
        return tuple(value) if isinstance(value, list) else value

    @property
    def options(self) -> Options:
        return Options(**self.model_dump(include=set(Options.model_fields)))


class DatasetDocument(BaseModel):
    id: str
    created_at: datetime
    tags: list[str]
    stored_bytes: int
    understood: AsStored[Understood]
    links: dict[str, str]

    @classmethod
    def of(cls, dataset: DatasetRecord, base_url: str) -> Self:
        links = {
            "self": f"{base_url}/v1/datasets/{dataset.id}",
            "jobs": f"{base_url}/v1/jobs?dataset_id={dataset.id}",
        }
        return cls(**vars(dataset), stored_bytes=dataset.size, links=links)


class Progress(BaseModel):
    stage: str
    share: float = Field(description="How much of the job is done, from 0 to 1.")


class Delivery(BaseModel):
    url: str
    state: WebhookState
    attempts: int
    last_answer: str | None = Field(description="The receiver's status code, or why there was none.")


class JobDocument(BaseModel):
    id: str
    dataset_id: str
    state: State
    progress: Progress
    attempts: int
    options: AsStored[Options]
    tags: list[str]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    summary: AsStored[Summary | None]
    error: JobError | None
    webhook: Delivery | None
    links: dict[str, str] = Field(description="`self` and `dataset`; after success, each result too.")

    @classmethod
    def of(cls, job: JobRecord, base_url: str) -> Self:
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
        return cls(**vars(job) | {"webhook": delivery}, progress=progress, attempts=job.attempt, links=links)


RESULT_PATHS = {
    "results": "results.tsv",
    "report": "report.html",
    "discoveries": "discoveries",
    "t_or": "t_or",
    "normalized": "normalized.tsv",
    "ranks": "ranks.rnk",
}


def job_url(job: JobRecord, base_url: str) -> str:
    return f"{base_url}/v1/jobs/{job.id}"


class JobEvent(BaseModel):
    """The body of a webhook."""

    type: str = Field(examples=["job.succeeded", "job.failed", "job.canceled"])
    timestamp: datetime | None
    data: JobDocument

    @classmethod
    def of(cls, job: JobDocument) -> Self:
        return cls(type=f"job.{job.state}", timestamp=job.finished_at, data=job)


class Listing(BaseModel, Generic[T]):
    items: list[T] = Field(description="Newest first.")
    next: str | None = Field(description="The address of the next page, or null after the last.")


class Scores(BaseModel):
    """Every feature in input order. `t_or` is null for one that was not tested."""

    features: list[str]
    t_or: list[float | None]


class Discoveries(BaseModel):
    """The features whose q-value is at most `alpha`, best first. The three lists run in step."""

    alpha: float
    count: int
    discoveries: list[str]
    q_values: list[float]
    t_or: list[float | None]


class ReportLink(BaseModel):
    url: str = Field(description="Opens this report, and nothing else, with no key.")
    expires_at: datetime


class WebhookSecret(BaseModel):
    secret: str = Field(examples=["whsec_..."])


class Readiness(BaseModel):
    ready: bool
    redis: bool
    store: bool
    workers: int


def binary(*media_types: str) -> dict[str, Any]:
    """The declaration of an answer that is a file."""
    rows, file = {"type": "array", "items": {"type": "object"}}, {"type": "string", "format": "binary"}
    schemas = {each.partition(";")[0]: rows if each == FORMATS["json"] else file for each in media_types}
    return {"content": {media_type: {"schema": schema} for media_type, schema in schemas.items()}}
