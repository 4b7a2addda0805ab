"""A job's comparisons, or its calibration's splits, two at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# Only NumPy's part of the work can overlap, so more threads would add memory and little speed.
THREADS = 2


def each_of(
    items: Sequence[Item], work: Callable[[Item], Outcome], progress: Callable[[float], None]
) -> list[Outcome]:
    """The outcomes in order. `progress` is told the share that is done, before each one.

    The first is worked on alone, so that it computes whatever they share, and the others only read that.
    """
    progress(0.0)
    outcomes, context = [work(item) for item in items[:1]], copy_context()
    pool = ThreadPoolExecutor(THREADS)
    try:
        for future in [pool.submit(context.copy().run, work, item) for item in items[1:]]:
            progress(len(outcomes) / len(items))
            outcomes.append(future.result())
    finally:
        pool.shutdown(cancel_futures=True)
    return outcomes
