"""A table as an Excel workbook, in which text is never taken for a formula, a date or a link.

XlsxWriter makes the workbook and its headers. The rows are put in here, a column at a time: cell by cell,
it takes several times as long, holds the interpreter's lock throughout, and drops a number's last digit.
"""

import io
import re
from collections.abc import Iterator
from itertools import product
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name, xl_range

from mvcars.outputs.delimited import BATCH_CELLS, joined

# What a worksheet holds, less the header and the ids, which every sheet repeats; and what a cell holds.
SHEET_ROWS = 1_048_575
SHEET_COLUMNS = 16_383
CELL_CHARACTERS = 32_767
# In characters: enough for an accession, and for a p-value in Excel's general format.
ID_WIDTH = 24
VALUE_WIDTH = 14
# A sheet of over 2 GiB needs the Zip64 extension, which some readers lack, so it is used only near that.
ZIP64_BYTES = 2**31 - 1
MARKUP_BYTES_PER_CELL = 80
# What XML cannot hold is written as _xHHHH_, and so must be the underscore of text that looks like that.
UNWRITABLE = "[\x00-\x08\x0b-\x1f\ufffe\uffff]"
LOOKALIKE = "x[0-9A-Fa-f]{4}_"


def write_xlsx(table: pa.Table, file: BinaryIO) -> None:
    """Write the table, going on in further sheets where one cannot hold it."""
    parts = list(_sheet_sized(table))
    sheets = {f"xl/worksheets/sheet{number}.xml": part for number, part in enumerate(parts, start=1)}
    with ZipFile(_headers_only(parts)) as empty, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for name in empty.namelist():
            if name in sheets:
                _write_sheet(book, name, empty.read(name), sheets[name])
            else:
                book.writestr(name, empty.read(name))


def _sheet_sized(table: pa.Table) -> Iterator[pa.Table]:
    tops = range(0, max(table.num_rows, 1), SHEET_ROWS)
    for top, left in product(tops, range(1, max(table.num_columns, 2), SHEET_COLUMNS)):
        columns = [0, *range(left, min(left + SHEET_COLUMNS, table.num_columns))]
        yield table.slice(top, SHEET_ROWS).select(columns)


def _headers_only(parts: list[pa.Table]) -> BinaryIO:
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for number, part in enumerate(parts, start=1):
            sheet = book.add_worksheet("features" if number == 1 else f"features {number}")
            sheet.freeze_panes(1, 1)
            sheet.autofilter(0, 0, part.num_rows, part.num_columns - 1)
            sheet.set_column(0, part.num_columns - 1, VALUE_WIDTH)
            sheet.set_column(0, 0, ID_WIDTH)
            for column, name in enumerate(part.column_names):
                sheet.write_string(0, column, name, bold)
    return file


def _write_sheet(book: ZipFile, name: str, empty: bytes, table: pa.Table) -> None:
    extent = xl_range(0, 0, table.num_rows, table.num_columns - 1).encode()
    before, end, after = re.sub(rb'(?<=<dimension ref=")[^"]*', extent, empty).partition(b"</sheetData>")
    size = table.nbytes + MARKUP_BYTES_PER_CELL * table.num_rows * table.num_columns
    with book.open(name, "w", force_zip64=size > ZIP64_BYTES) as sheet:
        sheet.write(before)
        first = 2
        for batch in table.to_batches(1 + BATCH_CELLS // table.num_columns):
            rows = pa.array(np.arange(first, first + batch.num_rows)).cast(pa.string())
            cells = [_cells(column, xl_col_to_name(at), rows) for at, column in enumerate(batch.columns)]
            lines = pc.binary_join_element_wise(
                '<row r="', rows, '">', *cells, "</row>", "", null_handling="skip"
            )
            sheet.write(joined(lines, ""))
            first += batch.num_rows
        sheet.write(end + after)


def _cells(column: pa.Array, letter: str, rows: pa.Array) -> pa.Array:
    """A column's cells as XML, null where one is empty."""
    opening, closing = '"><v>', "</v></c>"
    if pa.types.is_boolean(column.type):
        opening, content = '" t="b"><v>', column.cast(pa.int8()).cast(pa.string())
    elif pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        content = pc.if_else(pc.is_finite(column), column, None).cast(pa.string())
    else:
        opening, closing = '" t="inlineStr"><is><t xml:space="preserve">', "</t></is></c>"
        content = _escaped(column.cast(pa.string()))
    return pc.binary_join_element_wise(f'<c r="{letter}', rows, opening, content, closing, "")


def _escaped(text: pa.Array) -> pa.Array:
    text = pc.utf8_slice_codeunits(text, 0, CELL_CHARACTERS)
    if pc.match_substring_regex(text, f"{UNWRITABLE}|_{LOOKALIKE}").true_count:
        coded = re.compile(f"{UNWRITABLE}|_(?={LOOKALIKE})")
        cells = text.to_pylist()
        text = pa.array([cell and coded.sub(lambda found: f"_x{ord(found[0]):04X}_", cell) for cell in cells])
    for character, entity in (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")):
        text = pc.replace_substring(text, character, entity)
    return text
