"""Excel workbooks (xlsx)."""

import zipfile
import zlib
from array import array
from functools import lru_cache, reduce
from xml.parsers import expat

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from mvcars.inputs.limits import Limits
from mvcars.inputs.source import Source
from mvcars.inputs.tables.layout import Row, from_rows, no_table
from mvcars.inputs.tables.table import Expected, Table
from mvcars.model.errors import Fault, InputError, LimitError
from mvcars.model.findings import counted, listed, quoted

# The reader sets memory aside for every cell of a sheet's span, filled or not. A span past this size
# must have at least this share filled.
SPARSE_SPAN = 2_000_000
FILLED_SHARE = 0.02

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, expat.ExpatError, CalamineError)


def read_workbook(source: Source, expected: Expected, limits: Limits) -> Table:
    """The first visible sheet that has a table in it."""
    survey = _Survey(source.name, limits)
    try:
        with zipfile.ZipFile(source.path) as archive:
            survey.measure(archive)
        with source.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            names = [
                sheet.name
                for sheet in workbook.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
            ]
            sheets = (workbook.get_sheet_by_name(name, load_merged_cells=True) for name in names)
            sheet = next((each for each in sheets if min(each.height, each.width) > 1), None)
    except _DAMAGE as error:
        fix = "Save it again as xlsx with no password, or as CSV."
        raise InputError(Fault(f"The workbook is damaged ({error}).", fix, source.name)) from None
    if sheet is None:
        raise no_table(source.name)
    table = from_rows(source.name, iter(_rows(sheet, fill_merged=not expected.matrix)), expected)
    if others := [name for name in names if name != sheet.name]:
        table.notes.append(f"{source.name}: the sheet {quoted(sheet.name)} was read, not {listed(others)}.")
    if survey.errors:
        cells = counted(survey.errors, "cell")
        table.notes.append(f"{source.name} has an error such as #N/A or #DIV/0! in {cells}: read as missing.")
    return table


def _rows(sheet: CalamineSheet, *, fill_merged: bool) -> list[Row]:
    # A workbook has no integers: the sample 7 is stored as 7.0.
    rows = [
        [repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    # A condition that is merged down over its samples' rows is stored in the first one only.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        if fill_merged and column < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
    return rows


class _Survey:
    """Holds a workbook to the limits before any of it is in memory. Its stated dimensions may be wrong."""

    def __init__(self, name: str, limits: Limits) -> None:
        self.errors = 0  # the reader gives such cells as empty
        self._name, self._limits = name, limits
        self._lengths = array("L")  # of the shared texts, which the reader copies into each cell
        self._bytes = 0

    def measure(self, archive: zipfile.ZipFile) -> None:
        parts = archive.namelist()
        if "xl/workbook.xml" not in parts:
            fix = "Unzip it, or save it as xlsx or CSV. Of archives, only gzip is read."
            raise InputError(Fault("This is a zip archive, but no xlsx workbook.", fix, self._name))
        self._add_bytes(sum(part.file_size for part in archive.infolist()))
        for part in parts:
            if part.lower().endswith("sharedstrings.xml"):
                self._measure_texts(archive, part)
        for part in parts:
            if "worksheets/" in part and not part.endswith((".rels", ".bin", "/")):
                self._measure_sheet(archive, part)

    def _add_bytes(self, amount: int) -> None:
        self._bytes += amount
        self._limits.check("bytes_unpacked", self._bytes, self._name)

    def _measure_texts(self, archive: zipfile.ZipFile, part: str) -> None:
        def element(tag: str, _: object) -> None:
            if _local(tag) == "si":
                self._lengths.append(0)
                self._limits.check("cells", len(self._lengths), self._name)

        def text(characters: str) -> None:
            if self._lengths:
                self._lengths[-1] += len(characters)

        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.CharacterDataHandler = element, text
        with archive.open(part) as xml:
            parser.ParseFile(xml)

    def _measure_sheet(self, archive: zipfile.ZipFile, part: str) -> None:
        row = column = rows = columns = filled = 0

        def shared_text(index: str) -> None:
            if index.isdecimal() and int(index[:20]) < len(self._lengths):
                self._add_bytes(self._lengths[int(index[:20])])

        def element(tag: str, attributes: dict[str, str]) -> None:
            nonlocal row, column, rows, columns, filled
            tag = _local(tag)
            if tag in ("v", "is"):
                filled += 1
                if row > rows or column > columns:
                    rows, columns = max(rows, row), max(columns, column)
                    self._limits.check_shape(rows - 1, columns - 1, self._name)
            elif tag in ("c", "row"):
                # A cell or row with no reference follows the last one.
                reference, kind = attributes.get("r", "")[:20], attributes.get("t")
                letters = reference.rstrip("0123456789")
                digits = reference[len(letters) :]
                row = int(digits) if digits else row + (tag == "row")
                column = 0 if tag == "row" else _column_number(letters) or column + 1
                parser.CharacterDataHandler = shared_text if kind == "s" else None
                self.errors += kind == "e"

        parser = expat.ParserCreate()
        parser.StartElementHandler = element
        with archive.open(part) as xml:
            parser.ParseFile(xml)
        if rows * columns > max(SPARSE_SPAN, filled / FILLED_SHARE):
            cause = f"A sheet spans {rows:,} rows and {columns:,} columns, nearly all empty."
            raise LimitError(Fault(cause, "Delete the stray cells far from the table.", self._name))


@lru_cache
def _local(tag: str) -> str:
    return tag.rpartition(":")[2]


@lru_cache(maxsize=2**14)  # the columns that Excel has
def _column_number(letters: str) -> int:
    return reduce(lambda number, letter: number * 26 + ord(letter) - ord("A") + 1, letters.upper(), 0)
