"""The exceptions that mvcars raises."""

from dataclasses import dataclass


class MvcarsError(Exception):
    """The base of every error that mvcars raises on purpose."""


@dataclass(frozen=True)
class Fault:
    """One thing wrong with the input: what, how to mend it, and where."""

    cause: str
    fix: str
    file: str | None = None
    place: str | None = None

    def __str__(self) -> str:
        where = ", ".join(part for part in (self.file, self.place) if part)
        return f"{where + ': ' if where else ''}{self.cause} {self.fix}"


class InputError(MvcarsError, ValueError):
    """The files or options cannot be analysed. `faults` holds everything that was found."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class LimitError(InputError):
    """The input is past a stated limit."""
