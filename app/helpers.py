"""The processes that parse and render for the API, and the folder through which files pass to them."""

import asyncio
import fcntl
import multiprocessing
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from mvcars.jobs.child import Child
from mvcars.jobs.settings import Settings
from mvcars.jobs.store import disk_errors

T = TypeVar("T")

# One long call then holds up nobody, and memory stays within that of two of the largest.
PROCESSES = 2


class Helpers:
    def __init__(self, settings: Settings) -> None:
        # They fork from a server that has done the slow imports. It starts with `python -c`, which
        # would otherwise take a user's app.py in the working directory for this package.
        os.environ["PYTHONSAFEPATH"] = "1"
        multiprocessing.set_forkserver_preload(["app.work"])
        self._children = [Child(settings, "forkserver") for _ in range(PROCESSES)]
        self._idle: asyncio.LifoQueue[Child] = asyncio.LifoQueue()  # the last one used is the warmest
        for child in self._children:
            self._idle.put_nowait(child)

    async def warm_up(self) -> None:
        async with self._borrow():
            pass

    async def call(self, function: Callable[..., T], *arguments: Any) -> T:
        async with self._borrow() as child:
            return await child.call(function, *arguments)

    @asynccontextmanager
    async def _borrow(self) -> AsyncIterator[Child]:
        child = await self._idle.get()
        try:
            await asyncio.to_thread(child.start)
            yield child
        finally:
            self._idle.put_nowait(child)

    def close(self) -> None:
        for child in self._children:
            child.kill()


class Scratch:
    """This process's own folder, locked while it lives. Those that dead processes left are removed."""

    def __init__(self, parent: Path) -> None:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        guard = _lock(parent, fcntl.LOCK_EX)  # against an API that is between making its own and locking it
        for other in parent.iterdir():
            with suppress(OSError):
                os.close(_lock(other, fcntl.LOCK_EX | fcntl.LOCK_NB))
                shutil.rmtree(other)
        self._path = Path(tempfile.mkdtemp(dir=parent))
        self._held = _lock(self._path, fcntl.LOCK_EX)
        os.close(guard)

    @asynccontextmanager
    async def folder(self) -> AsyncIterator[Path]:
        """A folder for one request."""
        with disk_errors():
            path = await asyncio.to_thread(tempfile.mkdtemp, dir=self._path)
        try:
            yield Path(path)
        finally:
            await asyncio.to_thread(shutil.rmtree, path, ignore_errors=True)

    def close(self) -> None:
        shutil.rmtree(self._path, ignore_errors=True)
        os.close(self._held)


def _lock(folder: Path, how: int) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
