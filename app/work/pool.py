"""The capped processes that read, plan and render for the API."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from app.work.forker import Forker
from app.work.scratch import Scratch
from app.work.turns import Turns
from mvcars.jobs.cancelling import to_the_end
from mvcars.jobs.child import Caps, Child
from mvcars.jobs.settings import Settings

T = TypeVar("T")

# Two for any project, so that one long call holds up nobody, and one kept for a project that has neither.
PROCESSES = 3
# What a call returns passes through the API's memory. Results do not: they go through files.
ANSWER_BYTES = 16_000_000


class Pool:
    def __init__(self, settings: Settings, forker: Forker, scratch: Scratch) -> None:
        caps = Caps("request", settings.request_seconds, settings.request_memory_bytes, ANSWER_BYTES)
        self._children = [Child(settings, forker.launch, caps, scratch.new_name()) for _ in range(PROCESSES)]
        self._idle = list(self._children)  # the last one used is the warmest
        self._turns = Turns(PROCESSES)

    async def warm_up(self) -> None:
        async with self._borrow(""):
            pass

    async def call(self, project: str, function: Callable[..., T], *arguments: Any) -> T:
        """Run `function(context, *arguments)` when the project's turn comes."""
        async with self._borrow(project) as child:
            return await child.call(function, *arguments)

    @asynccontextmanager
    async def _borrow(self, project: str) -> AsyncIterator[Child]:
        async with self._turns.turn(project):
            child = self._idle.pop()
            try:
                if not child.is_alive:
                    await to_the_end(asyncio.to_thread(child.start))
                yield child
            finally:
                self._idle.append(child)

    async def close(self) -> None:
        await asyncio.gather(*(child.kill() for child in self._children))
