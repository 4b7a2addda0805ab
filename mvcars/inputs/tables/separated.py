"""Text files: TSV, CSV and GCT, plain or gzipped."""

import codecs
import csv
import io
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from charset_normalizer import from_bytes
from isal import igzip, igzip_lib
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from mvcars.inputs.limits import Limits, check_expansion
from mvcars.inputs.source import Source
from mvcars.inputs.tables.cells import Expected, Row, Table, in_batches
from mvcars.inputs.tables.layout import (
    FEWEST_HEAD_ROWS,
    HEAD_ROWS,
    WIDE,
    Layout,
    find_layout,
    from_columns,
    from_rows,
    no_table,
    take_head,
)
from mvcars.inputs.tables.numerals import MAYBE_THOUSANDS, MISSING
from mvcars.inputs.tables.text import from_strings, mask
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import quoted

# A file up to this size is unpacked once. A larger one is first measured, in pieces that fit the cache.
KEPT_BYTES = 32 * 2**20
PIECE_BYTES = 2**19
# The separator is chosen from this much of the file's start, made up to whole lines.
HEAD_BYTES = 2**15
# Arrow makes an array for each column of each block, so blocks grow with the columns.
BLOCK_BYTES = 2**20
BLOCK_BYTES_PER_COLUMN = 2**13
STREAM_BYTES = 2**22
# What labs' computers write. A wider choice mistakes one Western code page for another.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]

_GZIP = b"\x1f\x8b"
_QUOTED = re.compile(rb'(?<![^\t,;| \r\n])"(?:[^"]++|"")*+"')
_LINE = re.compile(rb'(?:[^"\r\n]++|%s|")++' % _QUOTED.pattern)
_INTEGER = re.compile(r"-?(0|[1-9]\d*)")
_DECIMAL = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(MAYBE_THOUSANDS)

# MaxQuant's lists of evidence ids pass the module's default of 128 kB to a cell.
csv.field_size_limit(2**31 - 1)


def read_delimited(source: Source, expected: Expected, limits: Limits, separator: str | None = None) -> Table:
    with unpacked(source) as stream:
        data = stream.read(KEPT_BYTES)
    found, columns, above = _shape(data)
    separator = separator or found
    if (
        len(data) == KEPT_BYTES
        and columns
        and (report := _long_report(source, data, separator, expected, limits))
    ):
        return report
    size = _measure(source, data, separator, columns, above, limits)
    if not columns:
        raise no_table(source.name)
    if size > len(data):
        with unpacked(source) as stream:
            data = stream.read(size)
    data, _ = decoded(source.name, data)

    name, head = source.name, take_head(_rows(data, separator))
    if read_framed := expected.framed(head):
        return read_framed(name, _rows(data, separator))
    layout = find_layout(name, head, expected)
    table = _read_rectangle(name, data, separator, layout, expected)
    table = table or from_rows(name, _rows(data, separator), expected)
    if b'"' in data and not table.flipped:
        _check_quotes(table, separator)
    return table


def first_bytes(source: Source, size: int) -> bytes:
    with unpacked(source) as stream:
        return bytes(stream.read(size))


def decoded(name: str, data: bytes) -> tuple[bytes, str]:
    """The text in UTF-8, and the encoding that it had."""
    # Numbers look like noise to the check for garbled text, so that is off. Valid UTF-8 always wins, since
    # the library's own `best` reads a short file with TNF-α as Windows-1252.
    readings = from_bytes(data, cp_isolation=ENCODINGS, threshold=np.inf, enable_fallback=False)
    reading = min(readings, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    if reading is None or "\0" in str(reading):
        fix = "Save it as TSV or CSV in UTF-8, as xlsx, or as Parquet. Of archives, only gzip is read."
        raise InputError(Fault("This is not a text file in a known encoding.", fix, name))
    return str(reading).encode(), reading.encoding


@contextmanager
def unpacked(source: Source) -> Iterator[IO[Any]]:
    with source.path.open("rb") as file:
        try:
            yield igzip.open(file) if file.peek(2).startswith(_GZIP) else file
        except (igzip.BadGzipFile, EOFError, igzip_lib.IsalError) as error:  # type: ignore[misc]
            cause = f"The gzip file is damaged or cut short ({error})."
            raise InputError(Fault(cause, "Copy it again.", source.name)) from None


def _rows(data: bytes, separator: str) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t")


def _pieces(source: Source, start: bytes, limits: Limits) -> Iterator[NDArray[np.uint8]]:
    """The unpacked bytes, within the limits on time and expansion. `start` is the first KEPT_BYTES."""
    size, packed, began = 0, source.path.stat().st_size, time.monotonic()
    with io.BytesIO(start) if len(start) < KEPT_BYTES else unpacked(source) as stream:
        for piece in iter(partial(stream.read, PIECE_BYTES), b""):
            size += len(piece)
            check_expansion(size, packed, source.name)
            limits.check("seconds", time.monotonic() - began, source.name)
            yield np.frombuffer(piece, np.uint8)


def _measure(source: Source, start: bytes, separator: str, columns: int, above: int, limits: Limits) -> int:
    """The file's size once unpacked, if it is within the limits."""
    size = in_line = 0
    totals = np.zeros(3, int)
    for piece in _pieces(source, start, limits):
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
    end = max(start.rfind(b"\n", 0, BLOCK_BYTES), 0)
    opening, encoding = decoded(name, start[: end + end % 2])  # whole lines, and whole characters of UTF-16
    head = take_head(_rows(opening, separator))
    if not head or not any(map(expected.is_long, head[:FEWEST_HEAD_ROWS])):
        return None
    layout = find_layout(name, head, expected)
    if not expected.is_long(layout.header):
        return None
    rows = -layout.start
    for piece in _pieces(source, start, limits):
        rows += int(np.count_nonzero(piece == ord("\n")))
        limits.check("report_rows", rows, name)

    header, names = layout.header, [str(at) for at in range(len(layout.header))]
    codec = codecs.lookup(encoding).name
    reading = arrow_csv.ReadOptions(
        block_size=STREAM_BYTES, column_names=names, skip_rows=layout.start, encoding=codec
    )

    parsing = arrow_csv.ParseOptions(delimiter=separator)

    def stream(columns: list[int]) -> Iterator[Table]:
        text = {names[at]: pa.large_string() for at in columns}
        converting = arrow_csv.ConvertOptions(include_columns=list(text), column_types=text)
        with unpacked(source) as file:
            try:
                parts = arrow_csv.open_csv(file, reading, parsing, converting)
                yield from in_batches(name, [header[at] for at in columns], parts, layout.start + 1)
            except (pa.ArrowInvalid, UnicodeError) as error:
                cause = f"The report is damaged or cut short ({quoted(error)})."
                raise InputError(Fault(cause, "Copy or export it again, in UTF-8.", name)) from None

    return Table(name, header, [from_strings([])] * len(header), stream=stream)


def _shape(start: bytes) -> tuple[str, int, int]:
    """The separator, the usual number of them to a line, and the lines down to the header."""
    lines: list[bytes] = []
    # Without its zero bytes, UTF-16 has its separators and line ends as UTF-8 does.
    for line in _LINE.finditer(start.replace(b"\0", b"") if b"\0" in start else start):
        lines.append(_QUOTED.sub(b"q", line[0]) if b'"' in line[0] else line[0])
        if len(lines) == HEAD_ROWS or (line.end() > HEAD_BYTES and len(lines) >= FEWEST_HEAD_ROWS):
            break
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
    """The table by Arrow's parser, which is quick and frees the GIL, but takes only rows of one length."""
    width = len(layout.header)
    if width > WIDE or separator == " " or f'{separator} "'.encode() in data[:HEAD_BYTES]:
        return None
    names = [str(column) for column in range(width)]
    text = dict.fromkeys(names, pa.large_string())
    numbers = _number_types(layout) if expected.matrix else {}
    for types in (text | numbers, text) if numbers else (text,):
        try:
            parsed = arrow_csv.read_csv(
                pa.py_buffer(data),
                arrow_csv.ReadOptions(
                    block_size=max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * width),
                    column_names=names,
                    skip_rows_after_names=layout.start,
                ),
                arrow_csv.ParseOptions(
                    delimiter=separator, newlines_in_values=b'"' in data, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(check_utf8=False, column_types=types, null_values=MISSING),
            )
        except pa.ArrowInvalid:
            continue
        return from_columns(name, layout, parsed.columns, np.arange(len(parsed)) + layout.start + 1)
    return None


def _number_types(layout: Layout) -> dict[str, pa.DataType]:
    """The columns that start with plain numbers, which the parser can convert as it goes."""
    rows = [row for row in layout.body if len(row) == len(layout.header)]
    cells = {str(at): set(column) - {""} for at, column in enumerate(zip(*rows, strict=True)) if at}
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
                place = f"{table.rows_at(rows[:1])}, column {column + 1}"
                cause = 'A quote (") opens here and is not closed on its line.'
                raise InputError(Fault(cause, "Close it or delete it.", table.name, place))
