"""The one place that wires the API's parts together."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

from limits import RateLimitItemPerSecond
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import FixedWindowRateLimiter
from redis.exceptions import RedisError

from app.http.metrics import Metrics
from app.http.pace import Pace
from app.webhooks import Webhooks
from app.work.forker import Forker
from app.work.pool import Pool
from app.work.scratch import Scratch
from app.work.turns import Turns
from mvcars.jobs.api_keys import Keys
from mvcars.jobs.cancelling import cancel_all
from mvcars.jobs.database import Database, Installation
from mvcars.jobs.endings import RECONNECT_SECONDS, Endings
from mvcars.jobs.failures import Incompatible, StoreError
from mvcars.jobs.leases import Leases
from mvcars.jobs.logs import log
from mvcars.jobs.records import Records
from mvcars.jobs.settings import Settings
from mvcars.jobs.store import open_store
from mvcars.jobs.wakeups import celery_app, wake

# Each body that is being received holds up to a megabyte of memory.
BODIES_AT_ONCE = 64


class Service:
    def __init__(self, settings: Settings) -> None:
        forker = Forker()
        self.settings = settings
        self.database = Database(settings.redis)
        self.store = open_store(settings.store, settings.min_free_bytes)
        self.records = Records(self.database, self.store, settings)
        self.leases = Leases(self.database, settings.lease_seconds)
        self.keys = Keys(self.database)
        self.endings = Endings(self.database, self.records)
        self.webhooks = Webhooks(self.database, self.keys, settings.webhook_hosts)
        self.metrics = Metrics()
        # Counted here and not in Redis, where every poll would then cost a write to disk.
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._rate = RateLimitItemPerSecond(settings.requests_per_second)
        self.scratch = Scratch(settings.data_dir / "scratch")
        # Apart, so that downloads do not queue behind uploads, nor plans and scores behind either.
        self.readers, self.writers, self.clerks = self._pools = [
            Pool(settings, forker, self.scratch) for _ in range(3)
        ]
        self.bodies = Turns(BODIES_AT_ONCE)
        self.pace = Pace()
        self._first_key = settings.first_key()
        self._installation: Installation | None = None
        self._celery = celery_app(settings.redis)
        self._waker = ThreadPoolExecutor(1)

    async def installation(self) -> Installation:
        """Set the database up when it is first reached, so that the API can start while Redis is down."""
        if self._installation is None:
            installation = await self.database.open()
            await self.keys.set_first(self._first_key)
            self._installation = installation
        return self._installation

    async def check_store(self) -> None:
        await asyncio.to_thread(self.store.check, (await self.installation()).id)

    async def within_rate(self, project: str) -> bool:
        return await self._limiter.hit(self._rate, project)

    def wake_worker(self) -> None:
        """Nobody waits for the outcome: if the message is lost, a sweeper sends another."""
        self._waker.submit(wake, self._celery)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        chores = [self._prepare(), self.endings.listen(), self.webhooks.deliver_forever()]
        chores += [pool.warm_up() for pool in self._pools]
        tasks = [asyncio.create_task(chore) for chore in chores]
        try:
            yield
        finally:
            await cancel_all(tasks)
            self._waker.shutdown(wait=False, cancel_futures=True)
            for pool in self._pools:
                await pool.close()
            self.scratch.close()
            await self.database.close()

    async def _prepare(self) -> None:
        self.wake_worker()  # opens Celery's connection before a job has to wait for it
        while True:
            try:
                await self.installation()
                break
            except Incompatible as error:
                return log.error("redis_incompatible", cause=str(error))
            except RedisError:  # /readyz reports it
                await asyncio.sleep(RECONNECT_SECONDS)
        with suppress(RedisError, StoreError):
            for event, cause in (await self.database.hazards()).items():
                log.warning(event, cause=cause)
            await self.records.finish_deleting()
        while True:
            with suppress(StoreError):
                return await self.check_store()
            await asyncio.sleep(RECONNECT_SECONDS)
