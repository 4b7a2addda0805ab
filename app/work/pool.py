"""The processes that parse and render for the API."""

import asyncio
import multiprocessing
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from mvcars.jobs.child import Child
from mvcars.jobs.settings import Settings

T = TypeVar("T")

# One long call then holds up nobody, and memory stays within that of two of the largest.
PROCESSES = 2


class Pool:
    def __init__(self, settings: Settings) -> None:
        # They fork from a server that has done the slow imports. It starts with `python -c`, which
        # would otherwise take a user's app.py in the working directory for this package.
        os.environ["PYTHONSAFEPATH"] = "1"
        multiprocessing.set_forkserver_preload(["app.factory"])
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
