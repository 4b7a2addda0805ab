"""Faults and warnings, gathered so that the user gets them all in one answer."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

from mvcars.model.errors import Fault, InputError, LimitError

# Enough to show a pattern, and few enough to read.
EXAMPLES = 5
QUOTED_LENGTH = 80


@dataclass
class Findings:
    faults: list[Fault] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def fault(self, cause: str, fix: str, file: str | None = None, place: str | None = None) -> None:
        self.faults.append(Fault(cause, fix, file, place))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Keep the faults that end a step, and go on to the next. Only a limit stops everything."""
        try:
            yield
        except LimitError:
            raise
        except InputError as error:
            self.faults.extend(error.faults)

    def raise_faults(self) -> None:
        if self.faults:
            raise InputError(*dict.fromkeys(self.faults))


def quoted(text: object) -> str:
    """A user's text for a message: on one line, and cut if it is long."""
    whole = str(text)
    half = QUOTED_LENGTH // 2
    return repr(whole if len(whole) <= QUOTED_LENGTH else f"{whole[:half]}…{whole[-half:]}")


def listed(items: Collection[object], most: int = EXAMPLES) -> str:
    """The first few items for a message, and how many more there are."""
    shown = ", ".join(quoted(item) if isinstance(item, str) else str(item) for item in islice(items, most))
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown or "none"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
