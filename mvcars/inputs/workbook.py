"""Excel workbooks (xlsx)."""

import zipfile
import zlib
from datetime import date, time, timedelta
from functools import lru_cache, reduce
from typing import IO
from xml.parsers import expat

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from mvcars.errors import Fault, InputError, LimitError
from mvcars.inputs.findings import listed, quoted
from mvcars.inputs.layout import from_rows, no_table
from mvcars.inputs.limits import Limits
from mvcars.inputs.source import Source
from mvcars.inputs.table import Expected, Table

# The reader sets memory aside for every cell of a sheet's span, filled or not. A span past this size
# must have at least this share filled.
SPARSE_SPAN = 2_000_000
FILLED_SHARE = 0.02

Cell = int | float | str | bool | time | date | timedelta


def read_workbook(source: Source, expected: Expected, limits: Limits) -> Table:
    """The first visible sheet that has a table in it."""
    try:
        _check_size(source, limits)
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            names = [
                sheet.name
                for sheet in workbook.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
            ]
            sheets = map(workbook.get_sheet_by_name, names)
            sheet = next((each for each in sheets if min(each.height, each.width) > 1), None)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, expat.ExpatError, CalamineError) as error:
        fix = "Save it again as xlsx with no password, or as CSV."
        raise InputError(Fault(f"The workbook is damaged ({error}).", fix, source.name)) from None
    if sheet is None:
        raise no_table(source.name)
    rows = ([_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False))
    table = from_rows(source.name, rows, expected)
    if others := [name for name in names if name != sheet.name]:
        table.notes.append(
            f"{source.name}: the sheet {quoted(sheet.name)} was read, and not {listed(others)}."
        )
    return table


def _text(cell: Cell) -> str:
    # A workbook has no integers: the sample 7 is stored as 7.0.
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _check_size(source: Source, limits: Limits) -> None:
    """Hold a workbook to the limits before any of it is in memory. Its stated dimensions may be wrong."""
    with zipfile.ZipFile(source.path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            fix = "Unzip it, or save it as xlsx or CSV. Of archives, only gzip is read."
            raise InputError(Fault("This is a zip archive, but no xlsx workbook.", fix, source.name))
        limits.check("bytes_unpacked", sum(part.file_size for part in archive.infolist()), source.name)
        for part in archive.namelist():
            if "worksheets/" in part and not part.endswith((".rels", ".bin", "/")):
                with archive.open(part) as xml:
                    _Span(source.name, limits).measure(xml)


class _Span:
    """How far a worksheet's filled cells reach."""

    def __init__(self, name: str, limits: Limits) -> None:
        self._name, self._limits = name, limits
        self._row = self._column = self._rows = self._columns = self._filled = 0

    def measure(self, xml: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._element
        parser.ParseFile(xml)
        span = self._rows * self._columns
        if span > SPARSE_SPAN and self._filled < FILLED_SHARE * span:
            cause = f"A sheet spans {self._rows:,} rows and {self._columns:,} columns, nearly all empty."
            raise LimitError(Fault(cause, "Delete the stray cells far from the table.", self._name))

    def _element(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag in ("v", "is"):
            self._filled += 1
            if self._row > self._rows or self._column > self._columns:
                self._rows, self._columns = max(self._rows, self._row), max(self._columns, self._column)
                self._limits.check_shape(self._rows - 1, self._columns - 1, self._name)
        elif tag in ("c", "row"):
            # A cell or row with no reference follows the last one.
            reference = attributes.get("r", "")[:20]
            letters = reference.rstrip("0123456789")
            digits = reference[len(letters) :]
            self._row = int(digits) if digits else self._row + (tag == "row")
            self._column = 0 if tag == "row" else _column_number(letters) or self._column + 1


@lru_cache(maxsize=2**14)  # the columns that Excel has
def _column_number(letters: str) -> int:
    return reduce(lambda number, letter: number * 26 + ord(letter) - ord("A") + 1, letters.upper(), 0)
