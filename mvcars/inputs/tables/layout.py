"""Finding the table among a file's rows: its header, and the titles, comments and blanks around it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mvcars.inputs.tables.cells import Expected, Row, Table
from mvcars.inputs.tables.numerals import NUMERAL, Cells
from mvcars.inputs.tables.text import as_text, from_strings, is_empty, mask
from mvcars.model.errors import Fault, InputError, LimitError
from mvcars.model.findings import EXAMPLES, counted, listed, quoted

# The header is looked for in this many rows, and in fewer where they are long.
HEAD_ROWS = 200
HEAD_CELLS = 2_000
FEWEST_HEAD_ROWS = 12
# A header is known by this many of its first cells.
KNOWN_CELLS = 500
# Past this many columns a table can only have its samples in rows, and is stored the other way round.
WIDE = 50_000
# Cells that are held as Python strings at one time.
BATCH_CELLS = 500_000

_NUMERAL = re.compile(NUMERAL)
_PROSE = re.compile(r"^\W*$|^\D+ ")


@dataclass(frozen=True)
class Layout:
    header: list[str]
    start: int  # rows before the first one of the body
    body: list[Row]  # its first rows
    format: str = "matrix"
    declared_rows: int | None = None


def take_head(rows: Iterator[Row]) -> list[Row]:
    head: list[Row] = []
    cells = 0
    for row in islice(rows, HEAD_ROWS):
        head.append(row)
        cells += len(row)
        if cells > BATCH_CELLS or (cells > HEAD_CELLS and len(head) >= FEWEST_HEAD_ROWS):
            break
    return head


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


def from_rows(name: str, rows: Iterator[Row], expected: Expected) -> Table:
    """The table in rows that may differ in length."""
    head = take_head(rows)
    layout = find_layout(name, head, expected)
    width = len(layout.header)
    lines: list[int] = []
    body = islice(enumerate(chain(head, rows), 1), layout.start, None)
    cells = chain.from_iterable(_even_rows(name, body, width, expected, lines))
    batches = iter(lambda: list(islice(cells, BATCH_CELLS)), [])
    flat = pa.chunked_array(map(from_strings, batches), pa.large_string()).combine_chunks()
    if width <= WIDE or not lines:
        columns = [flat.take(np.arange(column, len(flat), width)) for column in range(min(width, WIDE))]
        return from_columns(name, layout, columns, np.array(lines, np.intp))
    header = [layout.header[0], *as_text(flat.take(np.arange(0, len(flat), width))).to_pylist()]
    columns = [flat[start + 1 : start + width] for start in range(0, len(flat), width)]
    ids = from_strings(layout.header[1:])
    return Table(name, header, [ids, *columns], lines=np.arange(2, width + 1), indexed=True, flipped=True)


def from_columns(name: str, layout: Layout, columns: list[Cells], lines: np.ndarray) -> Table:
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


def _even_rows(
    name: str, rows: Iterable[tuple[int, Row]], width: int, expected: Expected, lines: list[int]
) -> Iterator[Row]:
    """The rows at the header's width. Their numbers are added to `lines`."""
    uneven: list[tuple[int, Row]] = []
    notes: list[tuple[int, Row]] = []
    for line, row in rows:
        if len(row) != width:
            if not any(map(str.strip, row)) or _is_comment(row):
                continue
            if expected.matrix and len(row) == 1 and _PROSE.search(row[0].strip()):
                notes.append((line, row))
                continue
            # In a matrix a short row may have lost any of its cells, and the rest would change sample.
            if any(map(str.strip, row[width:])) or (expected.matrix and len(row) < width):
                uneven.append((line, row if len(uneven) < EXAMPLES else []))
                continue
            row = (row + [""] * width)[:width]
        # Only below the table is a line of prose a footnote; inside it, it may be a broken row.
        uneven += notes
        notes.clear()
        lines.append(line)
        yield row
    if uneven:
        fix = (
            "Give every row one cell for each column, and quote text that holds the separator. "
            "If the file was cut short, copy it again; start a note with #."
        )
        faults = [
            Fault(
                f"The row has {counted(len(row), 'cell')} and the header has {width:,}.",
                fix,
                name,
                f"row {line} ({quoted(row[0])})",
            )
            for line, row in uneven[:EXAMPLES]
        ]
        if more := [line for line, _ in uneven[EXAMPLES:]]:
            faults.append(Fault("The same holds here.", fix, name, f"rows {listed(more)}"))
        raise InputError(*faults)
