"""Tables as Excel worksheets, in which text is never taken for a formula, a date or a link."""

import re
from collections.abc import Mapping
from itertools import count, product
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook

from mvcars.outputs.text_formats import BATCH_CELLS

# What a worksheet holds, less the header and the ids, which every sheet repeats; and the length of its name.
SHEET_ROWS = 1_048_575
SHEET_COLUMNS = 16_383
NAME_LENGTH = 31
# In characters.
WIDTHS = {
    "feature": 24,
    "description": 44,
    "set": 50,
    "comparison": 28,
    "leading_genes": 50,
    "leading_features": 50,
    "folded_into": 36,
    "status": 18,
}
VALUE_WIDTH = 12


class Book:
    """A workbook that is written as its rows are added, and complete when the `with` block ends."""

    def __init__(self, file: BinaryIO, reserved: tuple[str, ...] = ()) -> None:
        self.workbook = Workbook(file, {"constant_memory": True, "use_zip64": True})
        self.bold = self.workbook.add_format({"bold": True})
        self._taken = {name.casefold() for name in ("History", *reserved)}  # Excel keeps one name for itself

    def __enter__(self) -> "Book":
        return self

    def __exit__(self, *error: object) -> None:
        self.workbook.close()

    def add_table(self, title: str, table: pa.Table, styles: Mapping[str, str] | None = None) -> str:
        """Write the table, going on in further sheets where one cannot hold it. Returns the first's name.

        `styles` gives the number format of some columns.
        """
        names = []
        tops = range(0, max(table.num_rows, 1), SHEET_ROWS)
        for top, left in product(tops, range(1, max(table.num_columns, 2), SHEET_COLUMNS)):
            part = table.slice(top, SHEET_ROWS).select([0, *range(table.num_columns)[left:][:SHEET_COLUMNS]])
            names.append(self._free_name(title))
            sheet = self.workbook.add_worksheet(names[-1])
            self._write_header(sheet, part, styles or {})
            _write_rows(sheet, part)
        return names[0]

    def _free_name(self, title: str) -> str:
        allowed = re.sub(r"[\[\]:*?/\\'\x00-\x1f\U00010000-\U0010ffff]", " ", title).strip() or "Sheet"
        endings = (f" ({number})" if number > 1 else "" for number in count(1))
        names = (allowed[: NAME_LENGTH - len(ending)] + ending for ending in endings)
        name = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name

    def _write_header(self, sheet: Any, table: pa.Table, styles: Mapping[str, str]) -> None:
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, table.num_rows, table.num_columns - 1)
        for column, name in enumerate(table.column_names):
            style = self.workbook.add_format({"num_format": styles[name]}) if name in styles else None
            # The filter's button covers the end of a heading.
            width = WIDTHS.get(name, max(VALUE_WIDTH, min(len(name), 40) + 4))
            sheet.set_column(column, column, width, style)
            sheet.write_string(0, column, name, self.bold)


def write_xlsx(table: pa.Table, file: BinaryIO) -> None:
    with Book(file) as book:
        book.add_table("gene sets" if table.column_names[0] == "set" else "features", table)


def _write_rows(sheet: Any, table: pa.Table) -> None:
    def writer(kind: pa.DataType) -> Any:
        if pa.types.is_boolean(kind):
            return sheet.write_boolean
        return sheet.write_number if pa.types.is_primitive(kind) else sheet.write_string

    writers, first = [writer(kind) for kind in table.schema.types], 1
    for batch in table.to_batches(1 + BATCH_CELLS // table.num_columns):
        columns = [
            (
                pc.if_else(pc.is_finite(each), each, None) if pa.types.is_floating(each.type) else each
            ).to_pylist()
            for each in batch.columns
        ]
        for row, cells in enumerate(zip(*columns, strict=True), first):
            for column, cell in enumerate(cells):
                if cell is not None:
                    writers[column](row, column, cell)
        first += batch.num_rows
