"""Ending asyncio tasks, even those that talk to Redis."""

import asyncio
from collections.abc import Awaitable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")

RECANCEL_SECONDS = 0.02


async def cancel_all(tasks: Sequence[asyncio.Future[Any]]) -> None:
    """Cancel until each has ended: on Python 3.11, a cancel that lands as redis-py sends is swallowed."""
    while running := [task for task in tasks if task.cancel()]:
        await asyncio.wait(running, timeout=RECANCEL_SECONDS)
    await asyncio.gather(*tasks, return_exceptions=True)


async def first_of(work: Awaitable[T], *guards: Awaitable[Any]) -> T:
    """The work's outcome, unless a guard raises first. All of them have ended when this does."""
    tasks = [asyncio.ensure_future(each) for each in (work, *guards)]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        await to_the_end(cancel_all(tasks))


async def to_the_end(cleanup: Awaitable[Any]) -> None:
    """Wait for a cleanup however often the waiter is cancelled, and only then pass that on."""
    task, cancelled = asyncio.ensure_future(cleanup), False
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            cancelled = True
    task.result()
    if cancelled:
        raise asyncio.CancelledError
