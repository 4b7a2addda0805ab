"""The Celery worker. Each of its pool processes runs one job at a time."""

import asyncio
import math
import multiprocessing
import secrets
import signal
import socket
import time
import warnings
from collections.abc import Callable
from ctypes import c_double
from functools import cache
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from redis.exceptions import RedisError
from structlog.contextvars import bound_contextvars

from mvcars.jobs.child import Child
from mvcars.jobs.database import Database
from mvcars.jobs.leases import Leases
from mvcars.jobs.logs import log
from mvcars.jobs.records import Records
from mvcars.jobs.settings import Settings
from mvcars.jobs.store import open_store
from mvcars.jobs.wakeups import TASK, celery_app
from worker.attempt import Attempt
from worker.sweeper import Sweeper


class Slot:
    """What one pool process keeps from job to job."""

    def __init__(self, settings: Settings, stop_by: c_double) -> None:
        # Celery marks its processes as daemons, which may have no children. Ours end with their parent.
        multiprocessing.current_process().daemon = False
        self._settings = settings
        self._stop_by = stop_by
        self._child = Child(settings, "fork")
        self._child.start()
        self._runner = asyncio.Runner()
        self._database = Database(settings.redis)
        self._leases = Leases(self._database, settings.lease_seconds)
        self._records = Records(self._database, open_store(settings.store), settings)

    def run_next_job(self) -> None:
        if self._stop_by.value < math.inf:
            return
        # A SIGTERM to the whole group must not cut the job short; the main process says when to stop.
        usual = signal.signal(signal.SIGTERM, signal.SIG_IGN)
        try:
            self._runner.run(self._run_next_job())
        finally:
            signal.signal(signal.SIGTERM, usual)

    async def _run_next_job(self) -> None:
        try:
            job = await self._leases.claim()
        except RedisError:  # the sweeper sends another wake-up
            return
        if job:
            with bound_contextvars(job_id=job.id, project=job.project):
                await Attempt(
                    job, self._child, self._leases, self._records, self._settings, self._must_stop
                ).run()

    def _must_stop(self) -> bool:
        return time.monotonic() >= self._stop_by.value


def run_worker(settings: Settings) -> None:
    """Run jobs until SIGTERM or SIGINT. Those under way then finish, or are queued again."""
    app = celery_app(settings.redis)
    name = f"{secrets.token_hex(4)}@{socket.gethostname()}"
    sweeper = Sweeper(settings, app, name)
    sweeper.wait_for_redis()
    stop_by = multiprocessing.RawValue(c_double, math.inf)  # shared with the pool's processes
    slot = cache(lambda: Slot(settings, stop_by))

    @app.task(name=TASK)
    def run_next_job() -> None:
        slot().run_next_job()

    def begin_stopping() -> None:
        stop_by.value = min(stop_by.value, time.monotonic() + settings.shutdown_seconds)
        sweeper.stop()

    _on(signals.setup_logging, lambda: None)  # a listener here keeps Celery's hands off the logs
    _on(signals.worker_process_init, slot)
    _on(signals.worker_ready, sweeper.start)
    _on(signals.worker_shutting_down, begin_stopping)
    _on(signals.worker_shutdown, sweeper.wait)
    warnings.simplefilter("ignore", SecurityWarning)  # as root, it advises an option that mvcars lacks
    log.info("worker_starting", worker=name, jobs_at_once=settings.workers)
    app.Worker(
        hostname=name,
        concurrency=settings.workers,
        pool_cls="prefork",
        quiet=True,
        redirect_stdouts=False,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    ).start()


def _on(event: Any, action: Callable[[], object]) -> None:
    event.connect(lambda **details: action(), weak=False)
