"""Text as numbers: missing values, decimal commas and separators of thousands."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mvcars.inputs.tables.text import Text, has_any, mask, matching

# Any other word may hide a typing error or a shifted column. Case does not matter.
MISSING = ("", "NA", "N/A", "#N/A", "NaN", "NULL", "Filtered", "No Data", "-Inf")
# Among numbers that all have three decimals, one bare integer is a slip. This many are a pattern.
BARE_INTEGERS = 3
# The share of the cells with a separator of thousands that must be beyond doubt.
PROOF_SHARE = 0.05
# Rows that nearly always show what a table holds, so that the rest need no look.
GLANCE = 200

_MISSING = pa.array([word.lower() for word in MISSING])
NUMERAL = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"
_SPACED = "^[+-]?\\d{1,3}([ '’\u00a0\u202f]\\d{3})+([.,]\\d*)?$"
MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_ANY_STYLE = "^[+−-]?[.,]?\\d[\\d.,'’ \u00a0\u202f]*([eE][+-]?\\d+)?$"
_MARKS = {".": "point", ",": "comma"}

Cells: TypeAlias = pa.Array | pa.ChunkedArray


@dataclass(frozen=True)
class Unreadable:
    """Cells that share a fault. `cause` follows the cell's own text in a message."""

    cells: NDArray[np.intp]
    cause: str
    fix: str


@dataclass(frozen=True)
class Numbers:
    values: NDArray[np.float64]  # NaN where missing or unreadable
    unreadable: list[Unreadable] = field(default_factory=list)


def parse_numbers(cells: Cells) -> Numbers:
    """Read cells that were written together, and so must share a decimal mark."""
    with suppress(pa.ArrowInvalid):
        return Numbers(_floats(cells), _maybe_thousands(cells, "."))
    text = pc.ascii_lower(pc.utf8_trim_whitespace(cells))
    text = pc.if_else(pc.is_in(text, _MISSING), None, text)
    with suppress(pa.ArrowInvalid):
        if has_any(text, "."):
            return Numbers(_floats(text), _maybe_thousands(text, "."))
        return Numbers(_floats(pc.replace_substring(text, ",", ".")), _maybe_thousands(text, ","))
    return _parse_local_style(text)


def is_numeral(text: Text) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The cells that look like numbers in any style, and those that hold other words than `MISSING`."""
    numbers = matching(text, _ANY_STYLE)
    return numbers, ~numbers & ~mask(pc.is_in(pc.ascii_lower(text), _MISSING))


def _floats(text: Cells) -> NDArray[np.float64]:
    return np.asarray(text.cast(pa.float64()))


def _parse_local_style(text: Cells) -> Numbers:
    text = pc.replace_substring(text, "−", "-")
    odd = mask(text.is_valid()) & ~matching(text, NUMERAL)
    if odd.any():
        text = _without_thousands(text)
        odd &= ~matching(text, NUMERAL)
        text = pc.if_else(odd, None, text)
    fix = "Write a number, or leave the cell empty or NA if the value is missing."
    unreadable = [Unreadable(np.flatnonzero(odd), "is not a number.", fix)] if odd.any() else []

    marked = {mark: np.flatnonzero(mask(pc.match_substring(text, mark))) for mark in _MARKS}
    rare, usual = sorted(marked, key=lambda mark: len(marked[mark]))
    if len(marked[rare]):
        example = text[int(marked[usual][0])].as_py()
        cause = f"has a decimal {_MARKS[rare]}, while other cells have a {_MARKS[usual]} ({example})."
        unreadable.append(Unreadable(marked[rare], cause, "Use one decimal mark throughout."))
    elif not odd.any():
        unreadable += _maybe_thousands(text, usual)
    return Numbers(_floats(pc.replace_substring(text, ",", ".")), unreadable)


def _without_thousands(text: Cells) -> Cells:
    """Take out separators of thousands, if cells such as 1,234.5 or 1.234.567 show which mark they are."""
    text = pc.if_else(matching(text, _SPACED), pc.replace_substring_regex(text, r"[^\d.,+-]", ""), text)
    for separator, decimal in (",.", ".,"):
        grouped = matching(text, rf"^[+-]?[1-9]\d{{0,2}}([{separator}]\d{{3}})+([{decimal}]\d*)?$")
        proofs = np.count_nonzero(grouped & ~matching(text, MAYBE_THOUSANDS))
        consistent = np.array_equal(grouped, mask(pc.match_substring(text, separator)))
        # One stray 1.234.567 must not turn a table of 21.345s into thousands.
        if consistent and proofs > PROOF_SHARE * np.count_nonzero(grouped):
            return pc.replace_substring(text, separator, "")
    return text


def _maybe_thousands(text: Cells, mark: str) -> list[Unreadable]:
    """Cells such as 1,234 among cells such as 987, where the mark may as well separate thousands."""
    for part in (text[:GLANCE], text):
        marked = mask(pc.match_substring(part, mark))
        if not matching(part.filter(marked), MAYBE_THOUSANDS).all():
            return []
    if not marked.any():
        return []
    if np.count_nonzero(matching(text, r"^[+-]?[1-9]\d{0,2}$")) < BARE_INTEGERS:
        return []
    cause = f"can be read in two ways: its {_MARKS[mark]} may mark decimals or thousands."
    fix = "Save the numbers with no separator of thousands, or with other than three decimals."
    return [Unreadable(np.flatnonzero(marked), cause, fix)]
