"""Keeping one project from taking all of the API's time."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")

# What is left to the API's own process is to copy bytes. A request takes about as long as copying this many.
REQUEST_BYTES = 200_000
# Bytes a second for each project: about a gigabit link's while the API is shared, and ten times that if not.
SHARED_RATE, LONE_RATE = 100e6, 1e9
# The API counts as shared for this long after two projects have called in turn.
SHARED_SECONDS = 600
# How far a project may run ahead of its rate.
BURST_BYTES = 1_000_000


@dataclass
class _Account:
    paid_at: float = 0.0  # when its rate will have covered all that it has used
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)
    bulky: bool = False  # whether it has been seen to have large records
    reading: asyncio.Lock = field(default_factory=asyncio.Lock)


class Pace:
    """A leaky bucket for each project, so that its backlog waits here and not in the event loop.

    An answer's size is known only afterwards. So work is charged when it is done, and what follows waits.
    """

    def __init__(self) -> None:
        self._accounts: defaultdict[str, _Account] = defaultdict(_Account)
        self._latest: str | None = None
        self._shared_until = 0.0

    @property
    def _rate(self) -> float:
        return SHARED_RATE if time.monotonic() < self._shared_until else LONE_RATE

    async def begin(self, project: str) -> None:
        """Wait until the project may start another request."""
        if self._latest not in (None, project):
            self._shared_until = time.monotonic() + SHARED_SECONDS
        self._latest = project
        await self.wait(project)
        self.charge(project, REQUEST_BYTES)

    async def read(self, project: str, ask: Callable[[], Awaitable[T]], size: Callable[[T], int]) -> T:
        """Small records share round trips to Redis. Large ones are read and charged one at a time."""
        account = self._accounts[project]
        async with AsyncExitStack() as held:
            if account.bulky:
                await held.enter_async_context(account.reading)
                await self.wait(project)
            found = await ask()
            self.charge(project, size(found))
        account.bulky |= size(found) > REQUEST_BYTES
        return found

    async def wait(self, project: str) -> None:
        account = self._accounts[project]
        async with account.queue:
            while (ahead := account.paid_at - time.monotonic() - BURST_BYTES / self._rate) > 0:
                await asyncio.sleep(ahead)

    def charge(self, project: str, size: int) -> None:
        account = self._accounts[project]
        account.paid_at = max(account.paid_at, time.monotonic()) + size / self._rate
