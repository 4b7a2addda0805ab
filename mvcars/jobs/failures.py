"""What can go wrong in the service, and the words for it."""

from typing import Any, Literal

from redis.exceptions import AuthenticationError, BusyLoadingError, RedisError, ResponseError

from mvcars.model.errors import Fault, InputError, MvcarsError

# A matrix of the wrong type is wrong in every cell; this many faults show it.
MAX_FAULTS = 50
MAX_FAULT_CHARACTERS = 2000


class Refused(MvcarsError):
    """A step in Redis declined and changed nothing. `reason` is one of the words in steps/*.lua."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Incompatible(MvcarsError):
    """Redis is too old, or its records were written by a later release."""


class StoreError(MvcarsError):
    """The file store cannot be reached, read or written."""


class StoreFull(StoreError):
    """There is no room for another file."""


class MissingFile(StoreError):
    """The store lacks a file that a record names."""


class ChildDied(MvcarsError):
    """A child process ended in the middle of a call."""


class ChildFailed(MvcarsError):
    """A call in a child process raised an error that nobody expected. The log has its frames."""


class PastCap(MvcarsError):
    """A child process was killed for the time or the memory that a call took."""

    def __init__(self, code: Literal["time_limit", "memory_limit"], message: str) -> None:
        super().__init__(message)
        self.code = code


def abridged(error: InputError) -> InputError:
    """The error, at a length that does not grow with the input."""

    def cut(text: Any) -> Any:
        half = MAX_FAULT_CHARACTERS // 2
        return f"{text[: half - 1]}…{text[-half:]}" if text and len(text) > MAX_FAULT_CHARACTERS else text

    faults = list(error.faults)
    if len(faults) > MAX_FAULTS:
        more = len(faults) - MAX_FAULTS + 1
        faults[MAX_FAULTS - 1 :] = [Fault(f"There are {more:,} more faults.", "Mend those above first.")]
    return type(error)(*(Fault(*map(cut, vars(each).values())) for each in faults))


# These go by Redis's words, because before version 7 an error within a script loses its class.
def is_full(error: RedisError) -> bool:
    return "used memory > 'maxmemory'" in str(error)


def is_read_only(error: RedisError) -> bool:
    return "against a read only" in str(error)


def redis_trouble(error: RedisError) -> str:
    """What is the matter with Redis, in words that any caller may see."""
    if is_full(error):
        return "Redis is full. Delete some datasets or jobs, or have its `maxmemory` raised."
    if is_read_only(error):
        return "Redis is read-only, as a replica is. MVCARS_REDIS_URL must lead to the primary."
    if "MISCONF" in str(error):
        return "Redis cannot write to its disk, and takes no changes until it can."
    if isinstance(error, BusyLoadingError):
        return "Redis is loading its data. Try again soon."
    if isinstance(error, AuthenticationError):
        return "Redis refuses the password in MVCARS_REDIS_URL."
    if isinstance(error, ResponseError):
        return "Redis refused a command. The server's log has its words."
    return "Redis is not answering. Try again soon."
