"""TSV, which is for programs, and CSV, which a double click opens in a spreadsheet.

Arrow's own writer quotes all text or none. Lines are joined here so that one quotation mark in one
description does not change how `cut` and `awk` see every other cell.
"""

from collections.abc import Callable
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from mvcars.outputs.frames import batches, converted, joined

# What a spreadsheet would run. A bare sign or a signed number is harmless, and is left as it is.
FORMULA = r"^\s*[=+\-@]"
HARMLESS = r"^[+\-]?\d*\.?\d*$"

Escape = Callable[[pa.Array], pa.Array]


def write_tsv(table: pa.Table, file: BinaryIO, header: bool = True) -> None:
    _write(table, file, "\t", _tsv_text, header)


def write_csv(table: pa.Table, file: BinaryIO) -> None:
    _write(table, file, ",", _csv_text, header=True)


def _tsv_text(text: pa.Array) -> pa.Array:
    breaks_the_row = pc.match_substring_regex(text, r'[\t\r\n"]')
    return pc.if_else(breaks_the_row, _quoted(text), text) if breaks_the_row.true_count else text


def _csv_text(text: pa.Array) -> pa.Array:
    would_run = pc.and_not(pc.match_substring_regex(text, FORMULA), pc.match_substring_regex(text, HARMLESS))
    return _quoted(pc.if_else(would_run, pc.binary_join_element_wise("'", text, ""), text))


def _quoted(text: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")


def _write(table: pa.Table, file: BinaryIO, separator: str, escape: Escape, header: bool) -> None:
    if header:
        file.write((separator.join(escape(pa.array(table.column_names)).to_pylist()) + "\n").encode())
    for batch in batches(table):
        cells = converted(batch, lambda column: _cells(column, escape))
        file.write(joined(pc.binary_join_element_wise(*cells, separator, null_handling="replace"), "\n"))
        file.write(b"\n")


def _cells(column: pa.Array, escape: Escape) -> pa.Array:
    text = column.cast(pa.string())  # for a float, the shortest digits that read back as the same number
    return text if pa.types.is_primitive(column.type) else escape(text)
