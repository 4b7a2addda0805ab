"""One attempt at one job: a child computes, while this side holds the lease."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn, TypeVar

from redis.exceptions import RedisError

from mvcars.jobs.cancelling import first_of
from mvcars.jobs.child import WATCH_SECONDS, Child
from mvcars.jobs.failures import ChildDied, MissingFile, PastCap, StoreError
from mvcars.jobs.leases import WORKER_LOST, Leases, StoredResult
from mvcars.jobs.logs import log
from mvcars.jobs.models import JobError, JobRecord
from mvcars.jobs.records import Records, result_file
from mvcars.model.errors import InputError, MvcarsError
from worker.compute import compute

T = TypeVar("T")

# How soon a cancel, and a step of progress, is seen.
HEARTBEAT_SECONDS = 0.25
# How long a job rests before it is queued again when the store is full or away.
STORE_PAUSE_SECONDS = 2.0


class Superseded(Exception):
    """The job was canceled, deleted or handed to another worker."""


class Interrupted(Exception):
    """The worker is stopping and can wait no longer."""


@dataclass
class Attempt:
    job: JobRecord
    child: Child
    leases: Leases
    records: Records
    must_stop: Callable[[], bool]
    _stage: str | None = None  # progress that Redis has not heard of
    _share: float = 0.0

    async def run(self) -> None:
        log.info("job_started", attempt=self.job.attempt)
        started = time.monotonic()
        try:
            outcome = await self._conclude()
        except Interrupted:  # with Redis away, the lease will bring the job back
            outcome = "abandoned"
        log.info("job_ended", outcome=outcome, seconds=round(time.monotonic() - started, 3))

    async def _conclude(self) -> str:
        """Compute, and record how that went."""
        try:
            result = await first_of(self._compute(), self._keep_lease(), self._watch_for_stop())
            publishing = self._insist(lambda: self.leases.succeed(self.job, result))
            if await first_of(publishing, self._keep_lease(strictly=False)):
                return "succeeded"
            raise Superseded
        except Superseded:
            await self.records.discard([result_file(self.job)])
            return "superseded"
        except (Interrupted, StoreError) as error:
            if isinstance(error, MissingFile):  # another worker may have the right store
                detail = f"{error} Check that the workers and the API have the same MVCARS_STORE_URL."
                return await self._record(self.leases.lose, JobError(code="missing_file", detail=detail))
            await self._insist(lambda: self.leases.release(self.job))
            return "requeued"
        except ChildDied:
            return await self._record(self.leases.lose, WORKER_LOST)
        except (MemoryError, MvcarsError) as error:
            return await self._record(self.leases.fail, _explain(error))

    async def _compute(self) -> StoredResult:
        try:
            return await self.child.call(compute, self.job, progress=self._note)
        except MissingFile:
            raise
        except StoreError as error:
            log.warning("store_unusable", cause=str(error))
            self._note(f"waiting: {error}", 0)
            await asyncio.sleep(STORE_PAUSE_SECONDS)
            raise

    def _note(self, stage: str, share: float) -> None:
        self._stage, self._share = stage, share

    async def _keep_lease(self, strictly: bool = True) -> NoReturn:
        """Not `strictly` while the result is published, because success too ends the lease."""
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            stage, self._stage = self._stage, None
            with suppress(RedisError):  # the work goes on; sweepers allow for an outage
                if not await self.leases.heartbeat(self.job, stage, self._share) and strictly:
                    raise Superseded

    async def _watch_for_stop(self) -> NoReturn:
        while not self.must_stop():
            await asyncio.sleep(WATCH_SECONDS)
        raise Interrupted

    async def _record(self, step: Callable[[JobRecord, JobError], Awaitable[None]], error: JobError) -> str:
        await self._insist(lambda: step(self.job, error))
        return error.code

    async def _insist(self, step: Callable[[], Awaitable[T]]) -> T:
        """Repeat a step until Redis takes it, so that an outage does not cost the work."""
        while True:
            with suppress(RedisError):
                return await step()
            if self.must_stop():
                raise Interrupted
            await asyncio.sleep(HEARTBEAT_SECONDS)


def _explain(error: Exception) -> JobError:
    if isinstance(error, PastCap):
        return JobError(code=error.code, detail=str(error))
    if isinstance(error, MemoryError):
        return JobError(code="memory_limit", detail="The job needs more memory than the worker can get.")
    if isinstance(error, InputError):
        return JobError(code="invalid_input", detail=str(error), faults=list(error.faults))
    detail = f"The analysis broke down ({error}). The worker's log has the details under this job's id."
    return JobError(code="internal", detail=detail)
