"""Who is calling, and the parameters that several routes share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, NoReturn, TypeVar

from fastapi import Depends, Header, Query, Request
from starlette.requests import ClientDisconnect
from structlog.contextvars import bind_contextvars

from app.http.documents import Tag
from app.http.problems import Problem
from app.service import Service
from app.work.pool import Pool
from mvcars.jobs.api_keys import ApiKey
from mvcars.jobs.cancelling import first_of
from mvcars.jobs.models import JobRecord, Record

T = TypeVar("T")
R = TypeVar("R", bound=Record)

# Whole numbers up to here are exact in Redis's scores.
MAX_CURSOR = 10**14 - 1


@dataclass(frozen=True)
class Paging:
    tags: Sequence[str] = ()
    limit: int = 50
    cursor: int | None = None


@dataclass(frozen=True)
class Caller:
    """A request, and the project for which it acts."""

    request: Request

    @property
    def service(self) -> Service:
        return self.request.app.state.service

    @property
    def key(self) -> ApiKey:
        return self.request.state.key

    @property
    def project(self) -> str:
        return self.request.state.project

    @property
    def base_url(self) -> str:
        return (self.service.settings.public_url or str(self.request.base_url)).rstrip("/")

    async def act_for(self, project: str) -> None:
        """From here on, all that the request reads, receives and sends is at this project's pace."""
        bind_contextvars(project=project)
        self.request.state.project = project
        if not await self.service.within_rate(project):
            raise Problem("rate_limit")
        await self.service.pace.begin(project)

    async def get(self, kind: type[R], record_id: str) -> R:
        ask = partial(self.service.records.get, kind, self.project, record_id)
        return noted(await self.service.pace.read(self.project, ask, lambda record: record.length))

    async def run(self, pool: Pool, function: Callable[..., T], *arguments: Any) -> T:
        """Run `function(context, *arguments)` in a capped process, which is stopped if the caller goes.

        Whatever is wanted of the body must have been read.
        """
        return await first_of(pool.call(self.project, function, *arguments), self._departure())

    async def _departure(self) -> NoReturn:
        while (await self.request.receive())["type"] != "http.disconnect":
            pass
        raise ClientDisconnect

    async def delete(self, kind: type[R], record_id: str) -> None:
        await self.service.records.delete(await self.get(kind, record_id))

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

    async def page(self, kind: type[R], paging: Paging, **filters: str | None) -> tuple[list[R], int | None]:
        """The records, and the cursor of the next page."""
        wanted = [f"{name}:{value}" for name, value in filters.items() if value is not None]
        wanted += [f"tag:{tag}" for tag in paging.tags]
        ask = partial(self.service.records.page, kind, self.project, wanted, paging.limit, paging.cursor)
        return await self.service.pace.read(
            self.project, ask, lambda page: sum(each.length for each in page[0])
        )

    def next_page(self, cursor: int | None) -> str | None:
        return self.same_call(cursor=cursor) if cursor else None


async def admit(request: Request, key: ApiKey | None) -> Caller:
    """Let a request act for a key's project, if there is a key."""
    if key is None:
        raise Problem("unauthorized")
    request.state.key = key
    caller = Caller(request)
    await caller.act_for(key.project)
    return caller


def noted(record: R) -> R:
    """Put the record's id on the rest of this request's log lines."""
    bind_contextvars(**{f"{record.kind}_id": record.id})
    return record


# FastAPI would send a plain function or a class to a thread.
async def _caller(request: Request) -> Caller:
    return Caller(request)


async def _paging(
    tag: Annotated[
        list[Tag], Query(default_factory=list, max_length=32, description="Only those with every such tag.")
    ],
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    cursor: Annotated[int | None, Query(ge=1, le=MAX_CURSOR, description="As `next` gives it.")] = None,
) -> Paging:
    return Paging(tag, limit, cursor)


Calling = Annotated[Caller, Depends(_caller)]
Paged = Annotated[Paging, Depends(_paging)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=255,
        description="Sending the same request again with this key returns what the first one made.",
    ),
]
