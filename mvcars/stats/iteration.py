"""Loops that stop on a tolerance, and a record of those that never reach it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

MAX_STEPS = 200

_unsettled: ContextVar[list[str]] = ContextVar("unsettled")


def until_settled(what: str) -> Iterator[int]:
    """Step numbers for a loop that breaks when it has converged. If it runs out, `what` is recorded."""
    yield from range(MAX_STEPS)
    _unsettled.get([]).append(what)


@contextmanager
def record_unsettled() -> Iterator[list[str]]:
    """A list that gathers the name of each loop inside that ran out of steps."""
    names: list[str] = []
    token = _unsettled.set(names)
    try:
        yield names
    finally:
        _unsettled.reset(token)
