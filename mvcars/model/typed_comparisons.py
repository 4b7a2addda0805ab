"""Comparisons as a person types them, on the command line or the page: `TEST` or `NAME = TEST`."""

import re
from collections.abc import Iterable

from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import quoted

# In `gain=KO - WT` the name is gain, while in "`dose=5` - none" the sign is part of a group's name.
NAMED = re.compile(r"\s*([^=`]*[^=`\s])\s*=(.*)", re.DOTALL)


def comparisons_from(lines: Iterable[str]) -> list[str] | dict[str, str]:
    """The option's value: a list or, where any has a name, a mapping in which the others name themselves."""
    by_name: dict[str, str] = {}
    for line in lines:
        named = NAMED.fullmatch(line)
        name, test = map(str.strip, named.groups() if named else (line, line))
        if by_name.setdefault(name, test) != test:
            cause = f"Two comparisons have the name {quoted(name)}."
            raise InputError(Fault(cause, "Give each its own.", place="option comparisons"))
    return list(by_name) if list(by_name) == list(by_name.values()) else by_name
