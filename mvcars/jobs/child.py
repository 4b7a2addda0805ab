"""A long-lived process that runs heavy calls, one at a time.

Its parent keeps its own GIL free, and can end a call at any point by killing it.
"""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Literal, TypeVar

import psutil
from structlog.contextvars import bound_contextvars, get_contextvars

from mvcars.jobs import logs
from mvcars.jobs.failures import ChildDied, ChildFailed
from mvcars.jobs.settings import Settings
from mvcars.jobs.store import open_store
from mvcars.model.errors import MvcarsError

T = TypeVar("T")
Progress = Callable[[str, float], None]

# Heavy work gives way to the API and Redis when the cores are all busy.
NICENESS = 5
# Allocators keep what a large call has freed. A child that is left bigger than this is replaced.
IDLE_BYTES = 500_000_000


class Context:
    """The first argument of every function that a child runs."""

    def __init__(self, settings: Settings, connection: Connection) -> None:
        self.settings = settings
        self.store = open_store(settings.store, settings.min_free_bytes)
        self._connection = connection

    def progress(self, stage: str, share: float) -> None:
        self._connection.send(("progress", (stage, share)))


class Child:
    def __init__(self, settings: Settings, start_method: Literal["fork", "forkserver"]) -> None:
        self._settings = settings
        self._processes: Any = multiprocessing.get_context(start_method)
        self._process: Any = None

    def start(self) -> None:
        """Have a live process ready."""
        if self._process and self._process.is_alive():
            return
        self.kill()
        self._connection, far_end = self._processes.Pipe()
        process = self._processes.Process(target=_serve, args=(self._settings, far_end), daemon=True)
        with far_end:
            process.start()
        self._process = process

    def kill(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.join()
            process.close()
            self._connection.close()

    def memory(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).memory_info().rss if self._process else 0
        return 0

    async def call(self, function: Callable[..., T], *arguments: Any, progress: Progress | None = None) -> T:
        """Run `function(context, *arguments)`. Cancelling the await kills the process."""
        self.start()
        try:
            self._connection.send((function, arguments, get_contextvars()))
            while (message := await self._receive())[0] == "progress":
                if progress:
                    progress(*message[1])
        except (EOFError, OSError):
            self.kill()
            raise ChildDied("The process that did the work died, perhaps for want of memory.") from None
        except BaseException:
            self.kill()
            raise
        if self.memory() > IDLE_BYTES:
            self.kill()
        outcome, value = message
        if outcome == "raised":
            raise value
        return value

    async def _receive(self) -> tuple[str, Any]:
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._connection.fileno(), readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(self._connection.fileno())
        return self._connection.recv()


def _serve(settings: Settings, connection: Connection) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)  # the parent decides how a call ends
    threading.Thread(target=_die_with_parent, daemon=True).start()
    os.nice(NICENESS)
    logs.configure(settings)
    context = Context(settings, connection)
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send(_outcome(context, *connection.recv()))


def _outcome(
    context: Context, function: Callable[..., Any], arguments: tuple[Any, ...], ids: dict[str, Any]
) -> tuple[str, Any]:
    with bound_contextvars(**ids):
        try:
            return "returned", function(context, *arguments)
        except MvcarsError as error:
            return "raised", error
        except MemoryError:
            return "raised", MemoryError()
        except Exception as error:
            logs.log.exception("call_failed")
            return "raised", ChildFailed(type(error).__name__)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
