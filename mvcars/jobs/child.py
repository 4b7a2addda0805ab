"""A long-lived process that runs heavy calls, one at a time, under a cap on time and memory.

Its parent keeps its own GIL free, and can end a call at any point by killing it.
"""

import asyncio
import math
import multiprocessing
import os
import pickle
import shutil
import signal
import socket
import struct
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import psutil
from pydantic import ByteSize
from redis.exceptions import RedisError
from structlog.contextvars import bound_contextvars, get_contextvars

from mvcars.jobs import logs
from mvcars.jobs.cancelling import first_of, to_the_end
from mvcars.jobs.database import Database
from mvcars.jobs.failures import ChildDied, ChildFailed, PastCap, abridged
from mvcars.jobs.settings import PREFIX, Settings
from mvcars.jobs.store import open_store
from mvcars.model.errors import InputError, MvcarsError

T = TypeVar("T")
Progress = Callable[[str, float], None]
# Runs `target(line, *arguments)` in a new process, and returns that process.
Launch = Callable[..., Any]

# When the cores are all busy, a child gives way to the API and Redis. Once its call has used this much
# CPU time it gives way to short calls too. That cannot be undone, so it is replaced afterwards.
NICENESS, LONG_NICENESS, LONG_SECONDS = 5, 15, 2.0
# Allocators keep what a large call has freed. A child that is left bigger than this is replaced.
IDLE_BYTES = 500_000_000
# How soon a call that is past its time or memory is stopped.
WATCH_SECONDS = 0.05
# A child sends each pickle after its length, so that its parent can wait for the rest without blocking.
LENGTH = struct.Struct("!Q")


@dataclass(frozen=True)
class Caps:
    """`work` is "job" or "request", as in the names of the two settings."""

    work: str
    seconds: float
    memory: ByteSize
    answer_bytes: float = math.inf  # of what a call returns


class Context:
    """The first argument of every function that a child runs."""

    def __init__(self, settings: Settings, line: socket.socket) -> None:
        self.settings = settings
        self.store = open_store(settings.store, settings.min_free_bytes)
        self._line = line

    def ask(self, question: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        """Await `question(database, *arguments)`. A kept connection, only reading, would miss a failover."""

        async def asked() -> T:
            database = Database(self.settings.redis)
            try:
                return await question(database, *arguments)
            finally:
                await database.close()

        return asyncio.run(asked())

    def progress(self, stage: str, share: float) -> None:
        self.send("progress", (stage, share))

    def send(self, kind: str, value: Any) -> None:
        message = pickle.dumps((kind, value))
        self._line.sendall(LENGTH.pack(len(message)) + message)


def launcher(start_method: str) -> Launch:
    """One of multiprocessing's ways to start a process."""

    def launch(target: Callable[..., None], *arguments: Any) -> Any:
        context: Any = multiprocessing.get_context(start_method)
        process = context.Process(target=target, args=arguments, daemon=True)
        process.start()
        return process

    return launch


class Child:
    """`temporary` is a folder for its temporary files, which are removed when it is killed."""

    def __init__(self, settings: Settings, launch: Launch, caps: Caps, temporary: Path | None = None) -> None:
        self._temporary = temporary
        self._settings = settings
        self._caps = caps
        self._launch = launch
        self._process: Any = None

    @property
    def is_alive(self) -> bool:
        return bool(self._process and self._process.is_alive())

    def start(self) -> None:
        """Have a live process ready."""
        if self.is_alive:
            return
        line, far_end = socket.socketpair()
        line.setblocking(False)
        far_end.setblocking(True)
        with far_end:
            process = self._launch(_serve, far_end, self._settings, self._temporary)
        self._process, self._line, self._demoted = process, line, False

    async def kill(self) -> None:
        """Returns once the process can write nothing more, which for a large one takes a while."""
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError, PermissionError):  # it may not lead a group yet, or any more
                os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            self._line.close()
            await to_the_end(asyncio.to_thread(self._clear_up, process))

    def _clear_up(self, process: Any) -> None:
        process.join()
        if self._temporary:
            shutil.rmtree(self._temporary, ignore_errors=True)

    async def call(self, function: Callable[..., T], *arguments: Any, progress: Progress | None = None) -> T:
        """Run `function(context, *arguments)`. Cancelling the await kills the process."""
        self.start()
        try:
            call = pickle.dumps((function, arguments, get_contextvars()))
            outcome, value = await first_of(self._exchange(call, progress), self._enforce_caps())
        except BaseException as error:
            await self.kill()
            if isinstance(error, EOFError | OSError):
                raise ChildDied("The process that did the work died, perhaps for want of memory.") from None
            raise
        if self._demoted or self._memory() > IDLE_BYTES:
            await self.kill()
        if outcome == "raised":
            raise value
        return value

    async def _exchange(self, call: bytes, progress: Progress | None) -> tuple[str, Any]:
        await asyncio.get_running_loop().sock_sendall(self._line, call)
        while True:
            (size,) = LENGTH.unpack(await self._receive(LENGTH.size))
            if size > (most := self._caps.answer_bytes):
                raise PastCap("memory_limit", f"The answer is larger than the limit of {most:,} bytes.")
            kind, value = pickle.loads(await self._receive(size))
            if kind != "progress":
                return kind, value
            if progress:
                progress(*value)

    async def _receive(self, size: int) -> memoryview:
        whole, filled = memoryview(bytearray(size)), 0
        while filled < size:
            if not (count := await asyncio.get_running_loop().sock_recv_into(self._line, whole[filled:])):
                raise EOFError
            filled += count
        return whole

    async def _enforce_caps(self) -> NoReturn:
        work, seconds, memory = self._caps.work, self._caps.seconds, self._caps.memory
        setting, deadline = PREFIX + work.upper(), time.monotonic() + seconds
        used_before = self._cpu_seconds()
        while True:
            await asyncio.sleep(min(WATCH_SECONDS, seconds))
            if time.monotonic() >= deadline:
                cap = f"{seconds:g} seconds ({setting}_SECONDS)"
                raise PastCap("time_limit", f"The {work} ran past its time limit of {cap}.")
            if self._memory() > memory:
                cap = f"{memory.human_readable(decimal=True)} ({setting}_MEMORY_BYTES)"
                raise PastCap("memory_limit", f"The {work} went past its memory limit of {cap}.")
            if not self._demoted and self._cpu_seconds() > used_before + LONG_SECONDS:
                self._demoted = True
                with suppress(ProcessLookupError):  # its group, since on Linux each thread has a priority
                    os.setpriority(os.PRIO_PGRP, self._process.pid, os.nice(0) + LONG_NICENESS)

    def _cpu_seconds(self) -> float:
        with suppress(psutil.Error):
            return sum(psutil.Process(self._process.pid).cpu_times()[:2])
        return 0

    def _memory(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).memory_info().rss
        return 0


def _serve(line: socket.socket, settings: Settings, temporary: Path | None) -> None:
    os.setpgid(0, 0)  # so that any program which a call starts is killed with it
    if temporary:
        temporary.mkdir(exist_ok=True)
        tempfile.tempdir = str(temporary)
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)  # the parent decides how a call ends
    threading.Thread(target=_die_with_parent, daemon=True).start()
    os.nice(NICENESS)
    logs.configure(settings)
    context = Context(settings, line)
    with suppress(EOFError, ConnectionError), line.makefile("rb") as calls:
        while True:
            context.send(*_outcome(context, *pickle.load(calls)))


def _outcome(
    context: Context, function: Callable[..., Any], arguments: tuple[Any, ...], ids: dict[str, Any]
) -> tuple[str, Any]:
    with bound_contextvars(**ids):
        try:
            return "returned", function(context, *arguments)
        except InputError as error:
            return "raised", abridged(error)
        except (MvcarsError, RedisError) as error:
            return "raised", error
        except MemoryError:
            return "raised", MemoryError()
        except Exception as error:
            logs.log.exception("call_failed")
            return "raised", ChildFailed(type(error).__name__)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.killpg(0, signal.SIGKILL)
