"""The Celery worker. Each of its pool processes runs one job at a time.

A pool process may be spawned afresh, as on macOS. So it inherits nothing: it imports this module, and finds
the settings in Celery's configuration.
"""

import os
import secrets
import signal
import socket
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import billiard
from celery import bootsteps, current_app, shared_task, signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning
from celery.worker import state

from mvcars.jobs import logs
from mvcars.jobs.database import TIMEOUT_SECONDS
from mvcars.jobs.settings import Settings
from mvcars.jobs.wakeups import TASK, celery_app
from worker.slot import Slot
from worker.sweeper import Sweeper

# How the main process tells its pool that the worker is stopping. Celery has a use for SIGUSR1.
STOPPING = signal.SIGUSR2
# A spawned process imports the statistics before it reports for work.
START_SECONDS = 120
SPARE_LOOK_SECONDS = 0.1


@cache
def _own_slot() -> Slot:
    settings = current_app.conf.mvcars_settings
    logs.configure(settings)
    slot = Slot(settings, current_app.conf.mvcars_start_method)
    signal.signal(STOPPING, lambda *_: slot.begin_stopping())
    return slot


@shared_task(name=TASK)
def run_next_job() -> None:
    # A SIGTERM to the whole group must not cut the job short; the main process says when to stop.
    usual = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        _own_slot().run_next_job()
    finally:
        signal.signal(signal.SIGTERM, usual)


def run_worker(settings: Settings) -> None:
    """Run jobs until SIGTERM or SIGINT. Those under way then finish, or are queued again."""
    app = celery_app(settings.redis)
    start_method = billiard.get_start_method()
    app.conf.update(mvcars_settings=settings, mvcars_start_method=start_method)
    app.conf.update(include=[__name__], worker_proc_alive_timeout=START_SECONDS)
    app.set_default()
    name = f"{secrets.token_hex(4)}@{socket.gethostname()}"
    sweeper, spare = Sweeper(settings, app, name), Slot(settings, start_method, spare=True)
    sweeper.wait_for_redis()
    relief = threading.Thread(target=_relieve, args=(spare, settings.workers), daemon=True)

    class Chores(bootsteps.StartStopStep):
        """They begin before Celery reaches its queue, which it cannot while Redis is full."""

        requires = ("celery.worker.components:Pool",)

        def start(self, worker: Any) -> None:
            warnings.simplefilter("ignore", CPendingDeprecationWarning)  # about an option that mvcars sets
            sweeper.start()
            relief.start()

    def begin_stopping() -> None:
        sweeper.stop()
        spare.begin_stopping()
        for process in billiard.active_children():
            with suppress(ProcessLookupError):
                os.kill(process.pid, STOPPING)

    def finish_stopping() -> None:
        sweeper.wait()
        if relief.is_alive():
            relief.join(settings.shutdown_seconds + TIMEOUT_SECONDS)

    app.steps["worker"].add(Chores)
    signal.signal(STOPPING, signal.SIG_IGN)  # for a pool process that has no slot yet
    _on(signals.worker_shutting_down, begin_stopping)
    _on(signals.worker_shutdown, finish_stopping)
    warnings.simplefilter("ignore", SecurityWarning)  # as root, it advises an option that mvcars lacks
    logs.log.info("worker_starting", worker=name, jobs_at_once=settings.workers)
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


def _relieve(spare: Slot, slots: int) -> None:
    """While long jobs fill every slot, run the small ones of other projects beside them."""
    while not spare.is_stopping:
        time.sleep(SPARE_LOOK_SECONDS)
        if len(state.active_requests) >= slots:
            try:
                spare.run_next_job()
            except Exception:  # as Celery does for the other slots; the lease brings the job back
                logs.log.exception("spare_failed")


def _on(event: Any, action: Callable[[], object]) -> None:
    event.connect(lambda **details: action(), weak=False)


_on(signals.setup_logging, lambda: None)  # a listener here keeps Celery's hands off the logs
_on(signals.worker_process_init, _own_slot)
