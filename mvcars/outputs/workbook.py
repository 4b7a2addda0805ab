"""A table as an Excel workbook, in which text is never taken for a formula, a date or a link."""

from collections.abc import Callable
from itertools import product
from typing import Any, BinaryIO

import pyarrow as pa

# What a worksheet holds, less the header and the ids, which every sheet repeats.
SHEET_ROWS = 1_048_575
SHEET_COLUMNS = 16_383
# Rows turned into Python objects at a time.
BATCH_ROWS = 2_000
# In characters: enough for an accession, and for a p-value in Excel's general format.
ID_WIDTH = 24
VALUE_WIDTH = 14


class _Exact(float):
    """XlsxWriter formats a number with 16 digits, one too few to read back as the same number."""

    def __format__(self, _: str) -> str:
        return repr(self)


def write_xlsx(table: pa.Table, file: BinaryIO) -> None:
    """Write the table, going on in further sheets where one cannot hold it."""
    from xlsxwriter import Workbook  # slow to import, and seldom asked for

    corners = product(
        range(0, max(table.num_rows, 1), SHEET_ROWS), range(1, max(table.num_columns, 2), SHEET_COLUMNS)
    )
    with Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}) as book:
        for number, (top, left) in enumerate(corners, start=1):
            columns = [0, *range(left, min(left + SHEET_COLUMNS, table.num_columns))]
            name = "features" if number == 1 else f"features {number}"
            _fill(book, book.add_worksheet(name), table.slice(top, SHEET_ROWS).select(columns))


def _fill(book: Any, sheet: Any, table: pa.Table) -> None:
    last = table.num_columns - 1
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, table.num_rows, last)
    sheet.set_column(0, last, VALUE_WIDTH)
    sheet.set_column(0, 0, ID_WIDTH)
    sheet.set_row(0, None, book.add_format({"bold": True}))
    for column, name in enumerate(table.column_names):
        sheet.write_string(0, column, name)
    writers = [_cell_writer(sheet, field.type) for field in table.schema]
    for top in range(0, table.num_rows, BATCH_ROWS):
        columns = [column.to_pylist() for column in table.slice(top, BATCH_ROWS).columns]
        for row, cells in enumerate(zip(*columns, strict=True), start=top + 1):
            for column, cell in enumerate(cells):
                if cell is not None:
                    writers[column](row, column, cell)


def _cell_writer(sheet: Any, kind: pa.DataType) -> Callable[[int, int, Any], Any]:
    if pa.types.is_boolean(kind):
        return sheet.write_boolean
    if pa.types.is_integer(kind):
        return sheet.write_number
    if pa.types.is_floating(kind):
        return lambda row, column, number: sheet.write_number(row, column, _Exact(number))
    return sheet.write_string
