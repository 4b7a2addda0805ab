"""What can go wrong in the service, apart from bad input."""

from mvcars.model.errors import MvcarsError


class Refused(MvcarsError):
    """A step in Redis declined and changed nothing. `reason` is one of the words in steps/*.lua."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class NewerFormat(MvcarsError):
    """The records were written by a later release."""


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
