"""Tables as the worksheets of an Excel workbook."""

import io
import re
from collections.abc import Mapping
from itertools import count, product
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

import pyarrow as pa
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_range

from mvcars.outputs.sheet_rows import rows_xml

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
# A sheet of over 2 GiB needs Zip64, which some spreadsheets cannot read. It is used from this size on.
ZIP64_BYTES = 2**30
MARKUP_BYTES_PER_CELL = 40


class Book:
    """A workbook that is written when the `with` block ends.

    XlsxWriter makes all of it but the tables' rows, which are put in as its archive is copied to the file.
    """

    def __init__(self, file: BinaryIO, reserved: tuple[str, ...] = ()) -> None:
        self._file, self._outline = file, io.BytesIO()
        self._tables: dict[str, tuple[pa.Table, list[Any]]] = {}  # with each column's format, by member
        self.workbook = Workbook(self._outline, {"in_memory": True})
        self.bold = self.workbook.add_format({"bold": True})
        self._taken = {name.casefold() for name in ("History", *reserved)}  # Excel keeps one name for itself

    def __enter__(self) -> "Book":
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        if failure:
            return
        self.workbook.close()
        with (
            ZipFile(self._outline) as outline,
            ZipFile(self._file, "w", ZIP_DEFLATED, compresslevel=1) as book,
        ):
            for member in outline.namelist():
                if member in self._tables:
                    _write_sheet(book, member, outline.read(member), *self._tables[member])
                else:
                    book.writestr(member, outline.read(member))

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
            formats = self._write_header(sheet, part, styles or {})
            self._tables[f"xl/worksheets/sheet{sheet.index + 1}.xml"] = part, formats
        return names[0]

    def _free_name(self, title: str) -> str:
        allowed = re.sub(r"[\[\]:*?/\\'\x00-\x1f\U00010000-\U0010ffff]", " ", title).strip() or "Sheet"
        endings = (f" ({number})" if number > 1 else "" for number in count(1))
        names = (allowed[: NAME_LENGTH - len(ending)] + ending for ending in endings)
        name = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name

    def _write_header(self, sheet: Any, table: pa.Table, styles: Mapping[str, str]) -> list[Any]:
        """Returns each column's format."""
        formats = []
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, table.num_rows, table.num_columns - 1)
        for column, name in enumerate(table.column_names):
            style = self.workbook.add_format({"num_format": styles[name]}) if name in styles else None
            # The filter's button covers the end of a heading.
            width = WIDTHS.get(name, max(VALUE_WIDTH, min(len(name), 40) + 4))
            sheet.set_column(column, column, width, style)
            sheet.write_string(0, column, name, self.bold)
            formats.append(style)
        return formats


def write_xlsx(table: pa.Table, file: BinaryIO) -> None:
    with Book(file) as book:
        book.add_table("gene sets" if table.column_names[0] == "set" else "features", table)


def _write_sheet(book: ZipFile, member: str, outline: bytes, table: pa.Table, formats: list[Any]) -> None:
    extent = xl_range(0, 0, table.num_rows, table.num_columns - 1).encode()
    before, end, after = re.sub(rb'(?<=<dimension ref=")[^"]*', extent, outline).partition(b"</sheetData>")
    size = table.nbytes + MARKUP_BYTES_PER_CELL * table.num_rows * table.num_columns
    with book.open(member, "w", force_zip64=size > ZIP64_BYTES) as sheet:
        sheet.write(before)
        sheet.writelines(rows_xml(table, [each.xf_index if each else 0 for each in formats]))
        sheet.write(end + after)
