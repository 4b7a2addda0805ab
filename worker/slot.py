"""A place for one job at a time."""

import asyncio
import math
import multiprocessing
import time
from typing import Any

from redis.exceptions import RedisError
from structlog.contextvars import bound_contextvars

from mvcars.jobs.child import Caps, Child, launcher
from mvcars.jobs.database import Database
from mvcars.jobs.leases import Leases
from mvcars.jobs.records import Records
from mvcars.jobs.settings import Settings
from mvcars.jobs.store import open_store
from worker.attempt import Attempt


class Slot:
    """A `spare` one keeps no process between jobs, and takes only those that `Leases.claim` lets it."""

    def __init__(self, settings: Settings, start_method: str, spare: bool = False) -> None:
        # Celery marks its processes as daemons, which may have no children. Ours end with their parent.
        process: Any = multiprocessing.current_process()
        process.daemon = False
        # A spawned child is sent this key, which Celery keeps in a type that only it can send.
        process._config["authkey"] = bytes(process.authkey)
        self._settings = settings
        self._spare = spare
        self._stop_by = math.inf
        caps = Caps("job", settings.job_seconds, settings.job_memory_bytes)
        self._child = Child(settings, launcher(start_method), caps)
        if not spare:
            self._child.start()
        self._runner = asyncio.Runner()
        database = Database(settings.redis)
        self._leases = Leases(database, settings.lease_seconds)
        self._records = Records(database, open_store(settings.store), settings)

    @property
    def is_stopping(self) -> bool:
        return self._stop_by < math.inf

    def begin_stopping(self) -> None:
        """Take no further job, and give the one in hand its time to finish."""
        self._stop_by = min(self._stop_by, time.monotonic() + self._settings.shutdown_seconds)

    def run_next_job(self) -> None:
        if not self.is_stopping:
            self._runner.run(self._run_next_job())

    async def _run_next_job(self) -> None:
        try:
            job = await self._leases.claim(beside=self._settings.workers if self._spare else 0)
        except RedisError:  # the sweeper logs the cause, and sends another wake-up
            return
        if job:
            with bound_contextvars(job_id=job.id, project=job.project):
                await Attempt(job, self._child, self._leases, self._records, self._must_stop).run()
            if self._spare:
                await self._child.kill()
            elif not self.is_stopping:
                self._child.start()  # if that job cost it its process, the next finds one ready

    def _must_stop(self) -> bool:
        return time.monotonic() >= self._stop_by
