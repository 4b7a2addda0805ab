"""Ending asyncio tasks that talk to Redis."""

import asyncio
from collections.abc import Sequence
from typing import Any

RECANCEL_SECONDS = 0.02


async def cancel_all(tasks: Sequence[asyncio.Future[Any]]) -> None:
    """Cancel until each has ended: on Python 3.11, a cancel that lands as redis-py sends is swallowed."""
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=RECANCEL_SECONDS)
    await asyncio.gather(*tasks, return_exceptions=True)
