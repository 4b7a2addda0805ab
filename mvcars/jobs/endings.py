"""Waiting for jobs to end. All waiters share one subscription to Redis."""

import asyncio
import time
from contextlib import suppress

from redis.exceptions import RedisError

from mvcars.jobs.database import Database, key
from mvcars.jobs.models import JobRecord
from mvcars.jobs.records import Records

# An announcement can be lost with the connection, so waiters also look for themselves this often.
RECHECK_SECONDS = 2.0
RECONNECT_SECONDS = 0.2


class Endings:
    def __init__(self, database: Database, records: Records) -> None:
        self._database = database
        self._records = records
        self._waiters: dict[str, set[asyncio.Event]] = {}
        self._closing = False

    async def listen(self) -> None:
        while True:
            with suppress(RedisError):
                redis = self._database.redis
                async with redis.pubsub(ignore_subscribe_messages=True) as subscription:
                    await subscription.subscribe(key("ended"))
                    while redis is self._database.redis:  # until a failover
                        if message := await subscription.get_message(timeout=RECHECK_SECONDS):
                            self._wake(message["data"].decode())
            await asyncio.sleep(RECONNECT_SECONDS)

    def close(self) -> None:
        """Let every waiter answer now, because the server is stopping."""
        self._closing = True
        for job_id in self._waiters:
            self._wake(job_id)

    def _wake(self, job_id: str) -> None:
        for waiter in self._waiters.get(job_id, ()):
            waiter.set()

    async def wait(self, job: JobRecord, seconds: float) -> JobRecord:
        """The job once it has ended, or as it was last seen when the time is up."""
        if job.ended or seconds <= 0:
            return job
        deadline, woken = time.monotonic() + seconds, asyncio.Event()
        waiters = self._waiters.setdefault(job.id, set())
        waiters.add(woken)
        try:
            while True:
                woken.clear()
                with suppress(RedisError):  # a wait can outlast an outage
                    job = await self._records.get(JobRecord, job.project, job.id)
                left = deadline - time.monotonic()
                if job.ended or left <= 0 or self._closing:
                    return job
                with suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), min(left, RECHECK_SECONDS))
        finally:
            waiters.remove(woken)
            if not waiters:
                del self._waiters[job.id]
