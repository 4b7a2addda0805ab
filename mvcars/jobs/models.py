"""The records, as they are read from Redis."""

import secrets
from datetime import datetime
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, Field, Json

from mvcars.model.errors import Fault

State = Literal["queued", "running", "succeeded", "failed", "canceled"]
WebhookState = Literal["pending", "delivered", "abandoned"]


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
    def new_id(cls) -> str:
        return f"{cls.kind}_{secrets.token_hex(12)}"


class DatasetRecord(Record):
    kind = "dataset"

    understood: Json[Any]


class JobRecord(Record):
    kind = "job"

    dataset_id: str
    options: Json[dict[str, Any]]
    state: State
    stage: str
    share: float
    attempt: int = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None
    summary: Json[Any] = None
    error: Json[JobError] | None = None
    webhook: str | None = None
    webhook_base_url: str = ""
    webhook_state: WebhookState = "pending"
    webhook_attempts: int = 0
    webhook_answer: str | None = None

    @property
    def ended(self) -> bool:
        return self.state not in ("queued", "running")
