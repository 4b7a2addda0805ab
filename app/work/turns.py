"""Sharing a few places among projects, so that none waits behind another's backlog."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Turns:
    """A free place goes to the waiting project that holds fewest, and the last only to one with none."""

    def __init__(self, places: int) -> None:
        self._free = places
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}  # the longest unserved first

    @asynccontextmanager
    async def turn(self, project: str) -> AsyncIterator[None]:
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(project, deque()).append(granted)
        self._grant()
        try:
            await granted
            yield
        finally:
            if not granted.cancel() and not granted.cancelled():
                self._free += 1
                self._held[project] -= 1
                self._grant()

    def _grant(self) -> None:
        while self._waiting:
            project = min(self._waiting, key=self._held.__getitem__)
            if self._free <= bool(self._held[project]):
                return
            queue = self._waiting.pop(project)
            if not (granted := queue.popleft()).cancelled():
                granted.set_result(None)
                self._free -= 1
                self._held[project] += 1
            if queue:
                self._waiting[project] = queue
