"""The JSON that the API takes and gives."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)
from pydantic.fields import FieldInfo

from mvcars.inputs.payload import DatasetPayload
from mvcars.jobs.models import JobError, State, WebhookState
from mvcars.model.options import Options
from mvcars.model.summary import Summary
from mvcars.model.understood import Understood
from mvcars.outputs.formats import FORMATS

T = TypeVar("T")

REPORT = "html"
TableFormat = StrEnum("TableFormat", list(FORMATS))  # type: ignore[misc]
AnswerFormat = StrEnum("AnswerFormat", [*FORMATS, REPORT])  # type: ignore[misc]

Tag = Annotated[str, StringConstraints(strict=True, min_length=1, max_length=200)]
Tags = Annotated[list[Tag], Field(max_length=32, description="Labels to filter lists by.")]
WebhookUrl = Annotated[
    str | None, Field(max_length=2000, description="Where to POST when the job ends, on an allowed host.")
]


def takes_list(field: FieldInfo) -> bool:
    def is_list(hint: Any) -> bool:
        return get_origin(hint) in (list, tuple) or any(map(is_list, get_args(hint)))

    return is_list(field.annotation)


class DatasetRequest(DatasetPayload):
    """A small dataset as JSON, in the place of files."""

    tags: Tags = Field(default_factory=list)


class JobRequest(Options):
    """What to compare in a stored dataset."""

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

    @model_validator(mode="before")
    @classmethod
    def _lists_as_tuples(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        options = Options.model_fields.keys() & given.keys()
        return given | {name: tuple(given[name]) for name in options if isinstance(given[name], list)}

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: Any) -> Any:
        """Options reads one text as a list of one, and null as an empty list."""
        schema = handler(core)
        properties = handler.resolve_ref_schema(schema)["properties"]
        for name, field in Options.model_fields.items():
            if field.default == ():
                about = {word: properties[name].pop(word) for word in ("title", "description", "default")}
                members = properties[name].get("anyOf", [properties[name]])
                properties[name] = about | {"anyOf": [*members, {"type": "string"}, {"type": "null"}]}
        return schema

    @property
    def options(self) -> Options:
        return Options(**self.model_dump(include=set(Options.model_fields)))


class DatasetDocument(BaseModel):
    id: str
    created_at: datetime
    tags: list[str]
    stored_bytes: int
    understood: Understood
    links: dict[str, str]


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
    options: Options
    tags: list[str]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    summary: Summary | None
    error: JobError | None
    webhook: Delivery | None
    links: dict[str, str] = Field(description="`self` and `dataset`; after success, each result too.")


class JobEvent(BaseModel):
    """The body of a webhook."""

    type: str = Field(examples=["job.succeeded", "job.failed", "job.canceled"])
    timestamp: datetime | None
    data: JobDocument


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


class Warnings(BaseModel):
    """What to read before trusting a job's results."""

    warnings: list[str]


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
    cause: str | None = Field(description="Why a job could not run now, where it could not.")
    warnings: list[str] = Field(description="How Redis is set up to lose records.")


def binary(*media_types: str) -> dict[str, Any]:
    """The declaration of an answer that is a file."""
    rows, file = {"type": "array", "items": {"type": "object"}}, {"type": "string", "format": "binary"}
    schemas = {each.partition(";")[0]: rows if each == FORMATS["json"] else file for each in media_types}
    return {"content": {media_type: {"schema": schema} for media_type, schema in schemas.items()}}
