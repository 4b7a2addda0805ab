"""A table's rows as a worksheet's XML (ECMA-376, part 1, 18.3.1), made a column at a time.

XlsxWriter, which goes cell by cell, takes ten times as long and drops a number's last digit.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter.utility import xl_col_to_name

from mvcars.outputs.frames import batches, converted, joined

CELL_CHARACTERS = 32_767
# What XML cannot hold is written as _xHHHH_, and so must be the underscore of text that looks like that.
UNWRITABLE = "[\x00-\x08\x0b-\x1f\ufffe\uffff]"
LOOKALIKE = "x[0-9A-Fa-f]{4}_"
NOTHING = pa.scalar("")


def rows_xml(table: pa.Table, styles: Sequence[int]) -> Iterator[pa.Buffer]:
    """The rows below the header, in pieces. `styles` has each column's place among the workbook's formats."""
    first = 2
    markup = [_markup(at, kind, styles[at]) for at, kind in enumerate(table.schema.types)]
    for batch in batches(table):
        rows = pa.array(np.arange(first, first + batch.num_rows)).cast(pa.string())
        cells = [
            pc.binary_join_element_wise(
                column, rows, opening, content, closing, NOTHING
            )  # null if it is empty
            for (column, opening, closing), content in zip(markup, converted(batch, _content), strict=True)
        ]
        yield joined(
            pc.binary_join_element_wise('<row r="', rows, '">', *cells, "</row>", "", null_handling="replace")
        )
        first += batch.num_rows


def _markup(column: int, kind: pa.DataType, style: int) -> tuple[pa.Scalar, ...]:
    """What stands before a cell's row number, between that and its content, and after its content."""
    if pa.types.is_primitive(kind):
        opening, closing = ' t="b"><v>' if pa.types.is_boolean(kind) else "><v>", "</v></c>"
    else:  # marked as text, so that it is never taken for a formula or a date
        opening, closing = ' t="inlineStr"><is><t xml:space="preserve">', "</t></is></c>"
    styled = f' s="{style}"' if style else ""
    return tuple(pa.array([f'<c r="{xl_col_to_name(column)}', f'"{styled}{opening}', closing], pa.string()))


def _content(column: pa.Array) -> pa.Array:
    if pa.types.is_boolean(column.type):
        return column.cast(pa.int8()).cast(pa.string())
    if pa.types.is_primitive(column.type):
        return pc.if_else(pc.is_finite(column), column, None).cast(pa.string())
    return _escaped(column.cast(pa.string()))


def _escaped(text: pa.Array) -> pa.Array:
    text = pc.utf8_slice_codeunits(text, 0, CELL_CHARACTERS)
    if pc.match_substring_regex(text, f"{UNWRITABLE}|_{LOOKALIKE}").true_count:
        coded = re.compile(f"{UNWRITABLE}|_(?={LOOKALIKE})")
        cells = text.to_pylist()
        text = pa.array([cell and coded.sub(lambda found: f"_x{ord(found[0]):04X}_", cell) for cell in cells])
    for character, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        text = pc.replace_substring(text, character, entity)
    return text
