"""Keeping one project from taking all of the API's time."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass, field

# What is left to the API's own process is to copy bytes. A request takes about as long as copying this many.
REQUEST_BYTES = 200_000
# Bytes a second for each project: about a gigabit link's while the API is shared, and ten times that if not.
SHARED_RATE, LONE_RATE = 100e6, 1e9
# The API counts as shared for this long after two projects have called in turn.
SHARED_SECONDS = 600
# How far a project may run ahead of its rate.
BURST_BYTES = 1_000_000
# How much of a large charge is still remembered after each further one.
FADING = 0.9


@dataclass
class _Account:
    paid_at: float = 0.0  # when its rate will have covered all that it has used
    largest: float = 0.0  # of its recent charges
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)

    def owe(self, seconds: float) -> None:
        self.paid_at = max(self.paid_at, time.monotonic()) + seconds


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
        """Wait until the project may start another request, or read another page of records."""
        if self._latest not in (None, project):
            self._shared_until = time.monotonic() + SHARED_SECONDS
        self._latest = project
        await self.wait(project)
        # Paying ahead keeps many large records from being read before the first of them is charged.
        account = self._accounts[project]
        account.owe(max(REQUEST_BYTES, account.largest) / self._rate)

    async def wait(self, project: str) -> None:
        account = self._accounts[project]
        async with account.queue:
            while (ahead := account.paid_at - time.monotonic() - BURST_BYTES / self._rate) > 0:
                await asyncio.sleep(ahead)

    def charge(self, project: str, size: int) -> None:
        account = self._accounts[project]
        account.largest = max(size, FADING * account.largest)
        account.owe(size / self._rate)
