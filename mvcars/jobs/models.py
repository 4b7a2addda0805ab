"""The records, as they are read from Redis. The parts that grow with the input are parsed only if used."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, Field, Json
from pydantic_core import from_json, to_json

from mvcars.model.errors import Fault, LimitError
from mvcars.outputs.format_1 import upgrade_summary

State = Literal["queued", "running", "succeeded", "failed", "canceled"]
WebhookState = Literal["pending", "delivered", "abandoned"]

# These fields are JSON that grows with the input. The API passes them on as the bytes that they are.
GROWING = (b"understood", b"options", b"summary")
# Redis and the API serve nobody else while they copy a record, and a record repeats the names in its input.
# A dataset's limit leaves room for what a job's summary adds to it.
MAX_DATASET_BYTES, MAX_SUMMARY_BYTES = 2_000_000, 5_000_000


def check_size(what: str, size: int, most: int) -> None:
    if size > most:
        cause = f"{what} takes {size:,} bytes, and the limit is {most:,}."
        raise LimitError(Fault(cause, "Shorten the names of the samples, the columns or the features."))


class JobError(BaseModel):
    """Why a job failed."""

    code: Literal["invalid_input", "time_limit", "memory_limit", "worker_lost", "missing_file", "internal"]
    detail: str
    faults: list[Fault] = Field(default_factory=list)


class Record(BaseModel):
    kind: ClassVar[str]

    id: str
    project: str
    created_at: datetime
    tags: Json[list[str]]
    file: str = ""
    size: int = Field(0, alias="bytes")

    @classmethod
    def parse(cls, fields: Mapping[bytes, bytes] | Sequence[bytes]) -> Self:
        """From a hash, or from its names and values in turn, as a step returns them."""
        pairs = fields.items() if isinstance(fields, Mapping) else zip(fields[::2], fields[1::2], strict=True)
        return cls.model_validate(
            {name.decode(): value if name in GROWING else value.decode() for name, value in pairs}
        )

    @property
    def length(self) -> int:
        """The bytes in the fields that grow with the input."""
        return sum(len(value) for value in vars(self).values() if isinstance(value, bytes))

    @classmethod
    def new_id(cls) -> str:
        return f"{cls.kind}_{secrets.token_hex(12)}"


class DatasetRecord(Record):
    kind = "dataset"

    understood_json: bytes = Field(alias="understood")

    @cached_property
    def understood(self) -> Any:
        return from_json(self.understood_json)


class JobRecord(Record):
    kind = "job"

    dataset_id: str
    options_json: bytes = Field(alias="options")
    state: State
    stage: str
    share: float
    attempt: int = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None
    stored_summary: bytes = Field(b"null", alias="summary")
    format: int = 1  # of the summary
    error: Json[JobError] | None = None
    webhook: str | None = None
    webhook_base_url: str = ""
    webhook_state: WebhookState = "pending"
    webhook_attempts: int = 0
    webhook_answer: str | None = None

    @cached_property
    def options(self) -> Any:
        return from_json(self.options_json)

    @cached_property
    def summary(self) -> Any:
        """In today's shape, whichever release stored it. None until the job has succeeded."""
        summary = from_json(self.stored_summary)
        return upgrade_summary(summary) if summary and self.format == 1 else summary

    @property
    def summary_json(self) -> bytes:
        return to_json(self.summary) if self.format == 1 else self.stored_summary

    @property
    def ended(self) -> bool:
        return self.state not in ("queued", "running")
