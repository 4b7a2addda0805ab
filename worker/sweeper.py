"""What every worker does beside its jobs: it mends whatever a crash or an outage has left undone."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import PurePosixPath

from celery import Celery
from kombu.exceptions import OperationalError
from redis.exceptions import RedisError

from mvcars.jobs.cancelling import cancel_all
from mvcars.jobs.database import TIMEOUT_SECONDS, Database
from mvcars.jobs.failures import StoreError
from mvcars.jobs.leases import Leases
from mvcars.jobs.logs import log
from mvcars.jobs.models import DatasetRecord, JobRecord
from mvcars.jobs.records import Records
from mvcars.jobs.settings import Settings
from mvcars.jobs.store import open_store
from mvcars.jobs.wakeups import QUEUE, wake

TICK_SECONDS = 0.5
# A file that is younger than this may belong to an upload that is about to be recorded.
ORPHAN_AGE_SECONDS = 3600
# The most files, or wake-ups, that are dealt with in one go.
BATCH = 200
DAY_SECONDS = 86_400


class Sweeper:
    def __init__(self, settings: Settings, app: Celery, worker: str) -> None:
        self._settings = settings
        self._app = app
        self._worker = worker
        self._store = open_store(settings.store)
        self._database = Database(settings.redis)
        self._leases = Leases(self._database, settings.lease_seconds)
        self._records = Records(self._database, self._store, settings)
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run()), daemon=True)
        self._stopping = False
        self._reachable_since = time.monotonic()

    def wait_for_redis(self) -> None:
        """Return once Redis answers, unless it is too old or holds the records of a later release."""

        async def answers() -> bool:
            database = Database(self._settings.redis)
            try:
                await database.open()
                for event, cause in (await database.hazards()).items():
                    log.warning(event, cause=cause)
                return True
            except RedisError as error:
                log.warning("redis_unreachable", cause=str(error))
                return False
            finally:
                await database.close()

        while not asyncio.run(answers()):
            time.sleep(TICK_SECONDS)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True

    def wait(self) -> None:
        if self._thread.is_alive():
            self._thread.join(TIMEOUT_SECONDS)

    async def _run(self) -> None:
        chores = [
            asyncio.create_task(self._repeat(chore, seconds))
            for chore, seconds in [
                (self._announce, self._leases.seconds / 5),
                (self._mend_queue, TICK_SECONDS),
                (self._records.finish_deleting, self._leases.seconds / 5),
                (self._tidy, self._settings.sweep_seconds),
            ]
        ]
        while not self._stopping:  # set by a signal handler, which may not wake this loop
            await asyncio.sleep(TICK_SECONDS / 5)
        await cancel_all(chores)
        with suppress(RedisError):
            await self._leases.withdraw(self._worker)

    async def _repeat(self, chore: Callable[[], Awaitable[None]], seconds: float) -> None:
        last_trouble = None
        while True:
            try:
                await chore()
                last_trouble = None
            except (RedisError, OperationalError) as error:
                self._reachable_since = time.monotonic()
                if last_trouble != (last_trouble := type(error)):
                    log.warning("redis_unusable", cause=str(error))
            except StoreError as error:
                log.warning("store_unusable", cause=str(error))
            except Exception:
                log.exception("sweep_failed")
            await asyncio.sleep(seconds)

    async def _announce(self) -> None:
        await self._leases.announce(self._worker)

    async def _mend_queue(self) -> None:
        # Nobody can renew during an outage, so after one the holders are given a whole lease to do so.
        if time.monotonic() - self._reachable_since > self._leases.seconds:
            for job_id in await self._leases.requeue_expired():
                log.warning("lease_expired", job_id=job_id)
        for record_id in await self._leases.take_vanished():
            log.error(
                "record_vanished", id=record_id, cause="Redis has evicted it, or it was removed by hand."
            )
        queued = int((await self._leases.census()).counts.get("queued", 0))
        missing = queued - await self._database.redis.llen(QUEUE)
        if missing > 0:
            await asyncio.to_thread(wake, self._app, min(missing, BATCH))

    async def _tidy(self) -> None:
        if self._settings.retention_days:
            await self._records.expire(self._settings.retention_days * DAY_SECONDS)
        # Beside a fresh or foreign Redis, every file would look like an orphan.
        installation, users = (await self._database.open()).id, await asyncio.to_thread(self._store.users)
        if users == {installation}:
            for kind in (DatasetRecord.kind, JobRecord.kind):
                await self._remove_orphans(kind)
        elif users:
            log.warning("orphans_not_swept", cause="Another Redis has used this store.", ours=installation)

    async def _remove_orphans(self, kind: str) -> None:
        written = await asyncio.to_thread(self._store.listing, kind)
        old = [
            {"kind": kind, "id": PurePosixPath(name).name.partition(".")[0], "name": name}
            for name, when in written.items()
            if when < time.time() - ORPHAN_AGE_SECONDS
        ]
        for start in range(0, len(old), BATCH):
            if orphans := await self._database.step("unnamed", files=old[start : start + BATCH]):
                await self._records.discard([name.decode() for name in orphans])
                log.info("orphans_removed", files=len(orphans))
