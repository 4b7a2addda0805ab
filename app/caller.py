"""Who is calling, and the parameters that several routes share."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Header, Query, Request
from structlog.contextvars import bind_contextvars

from app.problems import Problem
from app.schemas import Tag
from app.service import Service
from mvcars.jobs.models import JobRecord, Record

R = TypeVar("R", bound=Record)

# Whole numbers up to here are exact in Redis's scores.
MAX_CURSOR = 10**14 - 1


@dataclass(frozen=True)
class Caller:
    request: Request

    @property
    def service(self) -> Service:
        return self.request.app.state.service

    @property
    def project(self) -> str:
        return self.request.state.project

    @property
    def base_url(self) -> str:
        return (self.service.settings.public_url or str(self.request.base_url)).rstrip("/")

    async def get(self, kind: type[R], record_id: str) -> R:
        return noted(await self.service.records.get(kind, self.project, record_id))

    async def succeeded_job(self, job_id: str) -> JobRecord:
        job = await self.get(JobRecord, job_id)
        if job.state != "succeeded":
            cause = f" {job.error.detail}" if job.error else ""
            raise Problem("no_result", f"The job's state is {job.state}, so it has no results.{cause}")
        return job

    def same_call(self, **changes: object) -> str:
        """This request's address with some of its query changed."""
        url = self.request.url.include_query_params(**changes)
        return f"{self.base_url}{url.path}?{url.query}"

    async def page(
        self, kind: type[R], paging: "_Paging", **filters: str | None
    ) -> tuple[list[R], str | None]:
        wanted = [f"{name}:{value}" for name, value in filters.items() if value is not None]
        wanted += [f"tag:{tag}" for tag in paging.tags]
        records, cursor = await self.service.records.page(
            kind, self.project, wanted, paging.limit, paging.cursor
        )
        return records, self.same_call(cursor=cursor) if cursor else None


def noted(record: R) -> R:
    """Put the record's id on the rest of this request's log lines."""
    bind_contextvars(**{f"{record.kind}_id": record.id})
    return record


@dataclass(frozen=True)
class _Paging:
    tags: list[str]
    limit: int
    cursor: int | None


# FastAPI would send a plain function or a class to a thread.
async def _caller(request: Request) -> Caller:
    return Caller(request)


async def _paging(
    tag: Annotated[
        list[Tag], Query(default_factory=list, max_length=32, description="Only those with every such tag.")
    ],
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    cursor: Annotated[int | None, Query(ge=1, le=MAX_CURSOR, description="As `next` gives it.")] = None,
) -> _Paging:
    return _Paging(tag, limit, cursor)


Calling = Annotated[Caller, Depends(_caller)]
Paging = Annotated[_Paging, Depends(_paging)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=255,
        description="Sending the same request again with this key returns what the first one made.",
    ),
]
