"""Text files: TSV, CSV and GCT, plain or gzipped."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mvcars.inputs.limits import Limits
from mvcars.inputs.source import Source
from mvcars.inputs.tables.cells import Expected, Row, Table, in_batches
from mvcars.inputs.tables.layout import WIDE, Layout, find_layout, from_columns, from_rows, no_table
from mvcars.inputs.tables.numerals import MAYBE_THOUSANDS, MISSING
from mvcars.inputs.tables.parser import (
    parse_rectangle,
    parse_rows,
    parse_stream,
    unclosed_quote,
    without_padding,
)
from mvcars.inputs.tables.text import from_strings, mask
from mvcars.inputs.tables.unpacking import KEPT_BYTES, decoded, first_bytes, pieces, unpacked
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import quoted

# The separator and the header are looked for in the first lines: up to 200, and fewer as they get longer.
# Each pair is a number of lines and of bytes that are together enough.
ENOUGH_HEAD = (200, 0), (12, 2**15), (1, 2**22)

_QUOTED = re.compile(rb'(?<![^\t,;| \r\n])"(?:[^"]++|"")*+"')
_LINE = re.compile(rb'(?:[^"\r\n]++|%s|")++' % _QUOTED.pattern)
_INTEGER = re.compile(r"-?(0|[1-9]\d*)")
_DECIMAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(MAYBE_THOUSANDS)


def read_delimited(source: Source, expected: Expected, limits: Limits, separator: str | None = None) -> Table:
    name, data = source.name, first_bytes(source, KEPT_BYTES)
    found, columns, above = _shape(data)
    separator = separator or found
    may_stream = len(data) == KEPT_BYTES and columns
    if may_stream and (report := _long_report(source, data, separator, expected, limits)):
        return report
    size = _measure(source, data, separator, columns, above, limits)
    if not columns:
        raise no_table(name)
    data, _ = decoded(name, first_bytes(source, size) if size > len(data) else data)
    data = without_padding(data, separator)

    head = _head(name, data, separator)
    if read_framed := expected.framed(head):
        return read_framed(name, parse_rows(name, data, separator))
    layout = find_layout(name, head, expected)
    table = _read_rectangle(name, data, separator, layout, expected)
    table = table or from_rows(name, parse_rows(name, data, separator), layout, expected.matrix)
    if b'"' in data and not table.flipped:
        _check_quotes(table, separator)
    return table


def _first_lines(data: bytes) -> Iterator[re.Match[bytes]]:
    for number, line in enumerate(_LINE.finditer(data), 1):
        yield line
        if any(number >= lines and line.end() > size for lines, size in ENOUGH_HEAD):
            break


def _head(name: str, data: bytes, separator: str) -> list[Row]:
    end = max((line.end() for line in _first_lines(data)), default=0)
    return list(parse_rows(name, data[:end], separator).to_pylist())


def _measure(source: Source, start: bytes, separator: str, columns: int, above: int, limits: Limits) -> int:
    """The file's size once unpacked, if it is within the limits."""
    size = in_line = 0
    totals = np.zeros(3, int)
    for piece in pieces(source, start, limits):
        counts = [int(np.count_nonzero(piece == ord(mark))) for mark in ("\n", "\r", separator)]
        size, totals = size + len(piece), totals + counts
        in_line = 0 if counts[0] or counts[1] else in_line + counts[2]
        line_feeds, returns, separators = map(int, totals)
        limits.check("bytes_unpacked", size, source.name)
        limits.check_shape(max(line_feeds, returns) - above, columns, source.name)
        limits.check_shape(1, in_line, source.name)
        # Rows may be longer than the first ones. Half leaves room for separators inside text.
        limits.check("cells", separators // 2 if columns else 0, source.name)
    return size


def _long_report(
    source: Source, start: bytes, separator: str, expected: Expected, limits: Limits
) -> Table | None:
    """A large long report, as a stream."""
    name = source.name
    end = max(start.rfind(b"\n", 0, 2**20), 0)
    opening, encoding = decoded(name, start[: end + end % 2])  # whole lines, and whole characters of UTF-16
    head = _head(name, opening, separator)
    if not any(map(expected.is_long, head)):
        return None
    layout = find_layout(name, head, expected)
    if not expected.is_long(header := layout.header):
        return None
    rows = -layout.start
    for piece in pieces(source, start, limits):
        rows += int(np.count_nonzero(piece == ord("\n")))
        limits.check("report_rows", rows, name)

    def stream(columns: list[int]) -> Iterator[Table]:
        with unpacked(source) as file:
            try:
                parts = parse_stream(file, encoding, separator, layout.start, len(header), columns)
                yield from in_batches(name, [header[at] for at in columns], parts, layout.start + 1)
            except (pa.ArrowInvalid, UnicodeError) as error:
                cause = f"The report is damaged or cut short ({quoted(error)})."
                raise InputError(Fault(cause, "Copy or export it again, in UTF-8.", name)) from None

    return Table(name, header, [from_strings([])] * len(header), stream=stream)


def _shape(start: bytes) -> tuple[str, int, int]:
    """The separator, the usual number of them to a line, and the lines down to the header."""
    # Without its zero bytes, UTF-16 has its separators and line ends as UTF-8 does.
    lines = [line[0] for line in _first_lines(start.replace(b"\0", b""))]
    lines = [_QUOTED.sub(b"q", line) if b'"' in line else line for line in lines]
    counts = {mark: [line.count(mark.encode()) for line in lines] for mark in "\t;,| "}
    widths = {
        mark: Counter(n for n, line in zip(found, lines, strict=True) if n and not line.startswith(b"#"))
        for mark, found in counts.items()
    }
    agreeing = {mark: max(times.values()) for mark, times in widths.items() if times}
    if not agreeing:
        return "\t", 0, 0

    def merit(mark: str) -> tuple[bool, bool, int]:
        # Tabs are never part of text, while bars and spaces mostly are.
        common = sum(map(bool, counts[mark])) * 2 >= max(agreeing.values())
        return common and mark == "\t", common and mark in ";,", agreeing[mark]

    separator = max(agreeing, key=merit)
    [(width, _)] = widths[separator].most_common(1)
    return separator, width, 1 + next(at for at, n in enumerate(counts[separator]) if n >= width - 1)


def _read_rectangle(
    name: str, data: bytes, separator: str, layout: Layout, expected: Expected
) -> Table | None:
    """The table, if its rows are all of one length. That is the quickest to parse."""
    if len(layout.header) > WIDE:
        return None
    numbers = _number_types(layout) if expected.matrix else {}
    for types in (numbers, {}) if numbers else (numbers,):
        if (parsed := parse_rectangle(data, separator, layout.start, len(layout.header), types)) is not None:
            return from_columns(name, layout, parsed.columns, np.arange(len(parsed)) + layout.start + 1)
    return None


def _number_types(layout: Layout) -> dict[int, pa.DataType]:
    """The columns that start with plain numbers, which the parser can convert as it goes."""
    rows = [row for row in layout.body if len(row) == len(layout.header)]
    cells = {at: set(column) - {""} for at, column in enumerate(zip(*rows, strict=True)) if at}
    written = {at: column.difference(MISSING) for at, column in cells.items() if column}
    plain = {at: column for at, column in written.items() if all(map(_DECIMAL.fullmatch, column))}
    fractions = (cell for column in plain.values() for cell in column if not _INTEGER.fullmatch(cell))
    # Until a cell shows that points are decimal, any point sends the file to be read as text.
    kind = pa.int64() if all(map(_MAYBE_THOUSANDS.match, fractions)) else pa.float64()
    return dict.fromkeys(plain, kind)


def _check_quotes(table: Table, separator: str) -> None:
    """Refuse a cell that has swallowed rows, as one between two stray quotes does."""
    for column, cells in enumerate(table.columns):
        if cells.type == pa.large_string():
            broken = np.flatnonzero(mask(pc.match_substring(cells, "\n")))
            inside = np.asarray(pc.count_substring(cells.take(broken), separator))
            if len(rows := broken[inside >= len(table.header) - 1]):
                raise unclosed_quote(table.name, f"{table.rows_at(rows[:1])}, column {column + 1}")
