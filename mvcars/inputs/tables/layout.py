"""Finding the table among a file's rows: its header, and the titles, comments and blanks around it."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mvcars.inputs.tables.cells import Expected, Row, Table
from mvcars.inputs.tables.numerals import NUMERAL, Cells
from mvcars.inputs.tables.parser import Ragged
from mvcars.inputs.tables.text import as_text, from_strings, is_empty, mask
from mvcars.model.errors import Fault, InputError, LimitError
from mvcars.model.findings import EXAMPLES, counted, listed, quoted

# A header is known by this many of its first cells.
KNOWN_CELLS = 500
# Past this many columns a table can only have its samples in rows, and is stored the other way round.
WIDE = 50_000

_NUMERAL = re.compile(NUMERAL)
_PROSE = re.compile(r"^\W*$|^\D+ ")


@dataclass(frozen=True)
class Layout:
    header: list[str]
    start: int  # rows before the first one of the body
    body: list[Row]  # its first rows
    format: str = "matrix"
    declared_rows: int | None = None


def find_layout(name: str, head: list[Row], expected: Expected) -> Layout:
    rows = {at: list(map(str.strip, row)) for at, row in enumerate(head) if any(map(str.strip, row))}
    if not any(len(row) > 1 for row in rows.values()):
        raise no_table(name)
    if rows.get(0, [""])[0] in ("#1.2", "#1.3") and 1 in rows and 2 in rows:
        return _gct_layout(name, head)
    at = _header_row(rows, expected)
    body = [row for number, row in rows.items() if number > at and not _is_comment(row)]
    header = rows[at]
    width = Counter(len(row) for row in body if len(row) > 1).most_common(1)
    extra = width[0][0] - len(header) if width else 0
    if extra == 1 and any(row[-1] for row in body if len(row) > len(header)):
        header = ["", *header]  # R writes no heading over its row names
    elif extra > 0 and not any(any(row[len(header) :]) for row in body):
        header = header + [""] * extra
    elif extra < 0 and not any(header[extra:]):
        header = header[:extra]
    if expected.matrix:
        header = _with_block_titles(header, [row for number, row in rows.items() if number < at])
    if len(header) > WIDE and not expected.matrix:
        raise LimitError(Fault(f"This is past the limit of {WIDE:,} columns.", "Send fewer.", name))
    return Layout(header, at + 1, body)


def no_table(name: str) -> InputError:
    fix = "Give a header and rows of two or more columns, separated by tabs, commas or semicolons."
    return InputError(Fault("The file is empty, or holds no table.", fix, name))


def from_rows(name: str, rows: Ragged, layout: Layout, matrix: bool) -> Table:
    """The table in rows that may differ in length."""
    width, bounds = len(layout.header), np.asarray(rows.offsets)
    kept = _even_rows(name, rows, layout, matrix)
    starts, ends, cells = bounds[kept], bounds[kept + 1], rows.values
    if width <= WIDE or not len(kept):
        places = (pa.array(starts + at, mask=starts + at >= ends) for at in range(min(width, WIDE)))
        return from_columns(name, layout, [cells.take(each).fill_null("") for each in places], kept + 1)
    header = [layout.header[0], *as_text(cells.take(starts)).to_pylist()]
    columns = [from_strings(layout.header[1:]), *(cells[start + 1 : start + width] for start in starts)]
    return Table(name, header, columns, lines=np.arange(2, width + 1), indexed=True, flipped=True)


def from_columns(name: str, layout: Layout, columns: list[Cells], lines: NDArray[np.intp]) -> Table:
    """The table in a body's columns, less the rows and columns that hold nothing."""
    table = Table(name, layout.header, columns, lines=lines, format=layout.format)
    first = table.text(0)
    # Perseus describes its columns in rows that start with #!.
    remarks = mask(pc.starts_with(first, "#!"))
    blank = np.flatnonzero(is_empty(first) | mask(pc.starts_with(first, "#")))
    for cells in columns[1:]:
        if len(blank):
            blank = blank[is_empty(as_text(cells.take(blank)))]
    if remarks.any() or len(blank):
        kept = np.setdiff1d(np.flatnonzero(~remarks), blank, assume_unique=True)
        table = replace(table, columns=[cells.take(kept) for cells in columns], lines=lines[kept])
    if not table.height:
        raise InputError(Fault("There are no rows under the header.", "Export the table again.", name))
    if layout.declared_rows not in (None, table.height):
        cause = f"The file declares {layout.declared_rows:,} rows and has {table.height:,}."
        raise InputError(Fault(cause, "Copy it again, or correct its second line.", name, "row 2"))
    used = [at for at, heading in enumerate(table.header) if heading or not is_empty(table.text(at)).all()]
    if len(used) < 2:
        raise no_table(name)
    return table.select(used)


def _gct_layout(name: str, head: list[Row]) -> Layout:
    sizes = [cell.strip() for cell in head[1] if cell.strip()]
    if not all(size.isdecimal() and len(size) < 10 for size in sizes):
        fix = "Write the numbers of rows and of samples there."
        raise InputError(Fault("A GCT file's second line holds its size.", fix, name, "row 2"))
    start = 3 + (int(sizes[3]) if len(sizes) > 3 else 0)  # version 1.3 has rows about the samples
    return Layout([cell.strip() for cell in head[2]], start, head[start:], "GCT", int(sizes[0]))


def _with_block_titles(header: Row, above: list[Row]) -> Row:
    """Where the samples' names repeat in blocks, as Progenesis's do, each with the title over its block."""
    times = Counter(filter(None, header))
    if not above or sum(count > 1 for count in times.values()) < 2:
        return header
    for row in above:
        starts = np.maximum.accumulate([at if at < len(row) and row[at] else 0 for at in range(len(header))])
        titles = [row[start] for start in starts.tolist()]
        named = [
            f"{titles[at]} {name}".strip() if times[name] > 1 else name for at, name in enumerate(header)
        ]
        if len(set(filter(None, named))) == times.total():
            return named
    return header


def _is_comment(row: Row) -> bool:
    return row[0].startswith("#")


def _header_row(rows: dict[int, Row], expected: Expected) -> int:
    """The first row that is well filled, unless another is known by its words."""
    filled = {at: sum(map(bool, row)) for at, row in rows.items()}
    plain = [at for at, row in rows.items() if not _is_comment(row)] or list(rows)
    fullest = max(filled[at] for at in plain)
    first = next(at for at in plain if filled[at] > fullest / 2)
    shortest = len(rows[first]) - 1

    def known(at: int) -> int:
        words = [cell for cell in rows[at][:KNOWN_CELLS] if cell and not _NUMERAL.match(cell)]
        return expected.recognise(words) if words and len(rows[at]) >= min(shortest, fullest - 1) else 0

    if known(first) > 1:
        return first
    # One known word may be chance in a row of data; above the data it is enough.
    scores = {at: score for at in rows if (score := known(at)) > (at > first)}
    if scores:
        return max(scores, key=lambda at: (scores[at], -abs(at - first)))
    above = [at for at in rows if at < first and filled[at] >= fullest - 1]
    is_data = any(map(_NUMERAL.match, rows[first][1:]))
    return above[-1] if above and is_data else first


def _even_rows(name: str, rows: Ragged, layout: Layout, matrix: bool) -> NDArray[np.intp]:
    """The body's rows, less the blank ones and the notes. Raises InputError if any is uneven."""
    width, lengths = len(layout.header), np.diff(rows.offsets)
    in_body = np.arange(len(rows)) >= layout.start
    kept = in_body & (lengths == width)
    last = np.flatnonzero(kept).max(initial=0)
    uneven = []
    for at in np.flatnonzero(in_body & ~kept).tolist():
        row = rows[at].as_py()
        # Only below the table is a line of prose a footnote; inside it, it may be a broken row.
        footnote = matrix and at > last and len(row) == 1 and _PROSE.search(row[0].strip())
        if any(map(str.strip, row)) and not _is_comment(row) and not footnote:
            # In a matrix a short row may have lost any of its cells, and the rest would change sample.
            kept[at] = not any(map(str.strip, row[width:])) and not (matrix and len(row) < width)
            uneven += [] if kept[at] else [at]
    if not uneven:
        return np.flatnonzero(kept)
    fix = (
        "Give every row one cell for each column, and quote text that holds the separator. "
        "If the file was cut short, copy it again; start a note with #."
    )
    faults = [
        Fault(uneven_row(lengths[at], width), fix, name, f"row {at + 1} ({quoted(rows[at][0].as_py())})")
        for at in uneven[:EXAMPLES]
    ]
    if more := [at + 1 for at in uneven[EXAMPLES:]]:
        faults.append(Fault("The same holds here.", fix, name, f"rows {listed(more)}"))
    raise InputError(*faults)


def uneven_row(cells: int, width: int) -> str:
    return f"The row has {counted(cells, 'cell')} and the header has {width:,}."
