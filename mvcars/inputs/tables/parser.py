"""Separated text as cells. Arrow's parser does it all, and this is the only place that calls it."""

import codecs
import re
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from mvcars.inputs.tables.numerals import MISSING
from mvcars.inputs.tables.text import as_text, has_any, mask
from mvcars.model.errors import Fault, InputError

# Arrow makes an array for each column of each block, so blocks grow with the columns.
BLOCK_BYTES = 2**20
BLOCK_BYTES_PER_COLUMN = 2**13
STREAM_BYTES = 2**22
LONGEST_CELL = 2**26

Ragged: TypeAlias = pa.LargeListArray  # rows of text, of any lengths

_ROW_END = "\n\0\n"  # no text file has a zero byte


def parse_rectangle(
    data: bytes,
    separator: str,
    start: int,
    width: int,
    types: dict[int, pa.DataType],
    block: int = BLOCK_BYTES,
) -> pa.Table | None:
    """The rows from `start` on, as text or as the given types; or None if any row or cell does not fit."""
    columns = {str(at): types.get(at, pa.large_string()) for at in range(width)}
    block = max(block, BLOCK_BYTES_PER_COLUMN * width)
    try:
        return csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(block_size=block, column_names=list(columns), skip_rows_after_names=start),
            csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in data, ignore_empty_lines=False),
            csv.ConvertOptions(check_utf8=False, column_types=columns, null_values=MISSING),
        )
    except pa.ArrowInvalid:
        return None


def parse_rows(name: str, data: bytes, separator: str) -> Ragged:
    """Rows of any lengths. Arrow takes only rectangles, so it is given one cell to a line."""
    lines = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").removesuffix(b"\n") + b"\n"
    lines = lines.replace(b"\n", _ROW_END.encode()).replace(separator.encode(), b"\n")
    parsed = parse_rectangle(lines, separator, 0, 1, {}, LONGEST_CELL)
    if parsed is None:
        raise unclosed_quote(name, None)
    cells = as_text(parsed[0], trim=False)
    ends = mask(pc.equal(cells, "\0"))
    cells = cells.filter(~ends)
    if has_any(cells, "\n"):  # inside quotes, the changes are undone
        for written, meant in ((_ROW_END, "\0"), ("\n", separator), ("\0", "\n")):
            cells = pc.replace_substring(cells, written, meant)
    bounds = np.flatnonzero(ends) - np.arange(ends.sum())
    return pa.LargeListArray.from_arrays(
        np.r_[0, bounds, [len(cells)] * (not ends[-1])].astype(np.int64), cells
    )


def parse_stream(
    file: IO[Any], encoding: str, separator: str, start: int, width: int, wanted: list[int]
) -> Iterator[pa.RecordBatch]:
    """Some columns of a rectangle that is too large to hold, as text. Raises Arrow's errors."""
    names, text = list(map(str, range(width))), {str(at): pa.large_string() for at in wanted}
    codec = codecs.lookup(encoding).name
    yield from csv.open_csv(
        file,
        csv.ReadOptions(block_size=STREAM_BYTES, column_names=names, skip_rows=start, encoding=codec),
        csv.ParseOptions(delimiter=separator),
        csv.ConvertOptions(include_columns=list(text), column_types=text),
    )


def without_padding(data: bytes, separator: str) -> bytes:
    """Spaces that line the columns up would hide a cell's opening quote, or count as separators."""
    mark = re.escape(separator).encode()
    if separator == "\t" or (separator != " " and not re.search(mark + b' +"', data)):
        return data
    # A quoted cell is matched whole, so that the spaces inside it stay.
    return re.sub(rb'(?<![^%s\r\n])(?: *+("(?:[^"]++|"")*+")| +)' % mark, rb"\1", data)


def unclosed_quote(name: str, place: str | None) -> InputError:
    cause = f'A quote (") opens {"here " if place else ""}and is not closed on its line.'
    return InputError(Fault(cause, "Close it or delete it.", name, place))
