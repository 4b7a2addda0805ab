"""Jobs as workers see them: claimed under a lease that is renewed until the attempt ends."""

from dataclasses import dataclass
from typing import Any

from mvcars.jobs.database import FORMAT_VERSION, Database
from mvcars.jobs.models import JobError, JobRecord
from mvcars.jobs.records import result_file
from mvcars.jobs.scores import chunks

MAX_LOSSES = 3
# What a spare slot takes: a job that no other worker has claimed after these seconds, on a dataset whose
# analysis adds little to the machine's memory.
SPARE = {"after": 0.2, "bytes": 50_000_000}
WORKER_LOST = JobError(
    code="worker_lost",
    detail=f"The process that ran this job died in each of {MAX_LOSSES} attempts. "
    "The likeliest cause is a worker's machine running out of memory.",
)


@dataclass(frozen=True)
class StoredResult:
    """A result whose file is complete, and which no record names yet."""

    size: int
    summary: bytes
    scores: list[bytes]  # for each comparison


@dataclass(frozen=True)
class Census:
    workers: int
    webhooks: int
    idle_seconds: int  # for which jobs have waited while none ran
    counts: dict[str, float]


class Leases:
    def __init__(self, database: Database, seconds: float) -> None:
        self._database = database
        self.seconds = seconds

    async def claim(self, beside: int = 0) -> JobRecord | None:
        """A spare slot says `beside` how many ordinary ones it stands."""
        spare = SPARE | {"beside": beside} if beside else None
        pairs = await self._database.step("claim", lease=self.seconds, spare=spare)
        return JobRecord.parse(pairs) if pairs else None

    async def heartbeat(self, job: JobRecord, stage: str | None, share: float) -> bool:
        """Renew the lease. False if the job was canceled, deleted or handed to another worker."""
        return await self._as_holder("heartbeat", job, lease=self.seconds, stage=stage, share=share)

    async def succeed(self, job: JobRecord, result: StoredResult) -> bool:
        """Publish the result. False if the job is no longer this attempt's."""
        written = 0
        for field, chunk in chunks(result.scores):
            await self._as_holder("put_scores", job, chunk, field=field)
            written += 1
        stored = {"file": result_file(job), "bytes": result.size + sum(map(len, result.scores))}
        return await self._as_holder(
            "succeed", job, result.summary, chunks=written, format=FORMAT_VERSION, **stored
        )

    async def fail(self, job: JobRecord, error: JobError) -> None:
        await self._as_holder("fail", job, error=error.model_dump_json())

    async def lose(self, job: JobRecord, error: JobError) -> None:
        """Count the attempt against the job, which is queued again or, at the last, fails with `error`."""
        await self._as_holder("lose", job, error=error.model_dump_json(), max_losses=MAX_LOSSES)

    async def release(self, job: JobRecord) -> None:
        """Queue the job again, for a reason that is no fault of its own."""
        await self._as_holder("release", job)

    async def _as_holder(self, step: str, job: JobRecord, blob: bytes = b"", **arguments: Any) -> bool:
        return bool(await self._database.step(step, blob, id=job.id, attempt=job.attempt, **arguments))

    async def requeue_expired(self) -> list[str]:
        error = WORKER_LOST.model_dump_json()
        expired = await self._database.step("requeue_expired", error=error, max_losses=MAX_LOSSES)
        return [job_id.decode() for job_id in expired]

    async def announce(self, worker: str) -> None:
        await self._database.step("announce", worker=worker, seconds=self.seconds)

    async def withdraw(self, worker: str) -> None:
        await self._database.step("withdraw", worker=worker)

    async def census(self) -> Census:
        workers, webhooks, idle, queued, running, pairs = await self._database.step("census")
        counts = {name.decode(): float(count) for name, count in zip(pairs[::2], pairs[1::2], strict=True)}
        return Census(workers, webhooks, idle, counts | {"queued": queued, "running": running})

    async def take_vanished(self) -> list[str]:
        """The ids whose records were found to be evicted since this was last asked."""
        return [record_id.decode() for record_id in await self._database.step("take_vanished")]
