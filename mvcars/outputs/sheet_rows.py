"""A table's rows as a worksheet's XML (ECMA-376, part 1, 18.3.1), made a column at a time.

XlsxWriter, which goes cell by cell, takes ten times as long and drops a number's last digit.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter.utility import xl_col_to_name

from mvcars.outputs.frames import batches, joined

CELL_CHARACTERS = 32_767
# What XML cannot hold is written as _xHHHH_, and so must be the underscore of text that looks like that.
UNWRITABLE = "[\x00-\x08\x0b-\x1f\ufffe\uffff]"
LOOKALIKE = "x[0-9A-Fa-f]{4}_"


def rows_xml(table: pa.Table, styles: Sequence[int]) -> Iterator[pa.Buffer]:
    """The rows below the header, in pieces. `styles` has each column's place among the workbook's formats."""
    first = 2
    for batch in batches(table):
        rows = pa.array(np.arange(first, first + batch.num_rows)).cast(pa.string())
        cells = [
            _cells(column, xl_col_to_name(at), rows, styles[at]) for at, column in enumerate(batch.columns)
        ]
        yield joined(
            pc.binary_join_element_wise('<row r="', rows, '">', *cells, "</row>", "", null_handling="replace")
        )
        first += batch.num_rows


def _cells(column: pa.Array, letter: str, rows: pa.Array, style: int) -> pa.Array:
    """Null where a cell is empty. Text is marked as text, so it is never taken for a formula or a date."""
    opening, closing = "><v>", "</v></c>"
    if pa.types.is_boolean(column.type):
        opening, content = ' t="b"><v>', column.cast(pa.int8()).cast(pa.string())
    elif pa.types.is_primitive(column.type):
        content = pc.if_else(pc.is_finite(column), column, None).cast(pa.string())
    else:
        opening, closing = ' t="inlineStr"><is><t xml:space="preserve">', "</t></is></c>"
        content = _escaped(column.cast(pa.string()))
    styled = f' s="{style}"' if style else ""
    return pc.binary_join_element_wise(f'<c r="{letter}', rows, f'"{styled}{opening}', content, closing, "")


def _escaped(text: pa.Array) -> pa.Array:
    text = pc.utf8_slice_codeunits(text, 0, CELL_CHARACTERS)
    if pc.match_substring_regex(text, f"{UNWRITABLE}|_{LOOKALIKE}").true_count:
        coded = re.compile(f"{UNWRITABLE}|_(?={LOOKALIKE})")
        cells = text.to_pylist()
        text = pa.array([cell and coded.sub(lambda found: f"_x{ord(found[0]):04X}_", cell) for cell in cells])
    for character, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        text = pc.replace_substring(text, character, entity)
    return text
