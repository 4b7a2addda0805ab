"""A workbook's visible worksheets as TSV files."""

import csv
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def convert(path: str, folder: str, choice: str | None, fill_merged: bool) -> list[dict[str, Any]]:
    """Write the worksheet called `choice` if there is one, and otherwise each that could hold a table."""
    with Path(path).open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        chosen = [sheet.name for sheet in sheets if choice and sheet.name.casefold() == choice.casefold()]
        names = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible or s.name in chosen]
        listing: list[dict[str, Any]] = [{"name": name, "file": None} for name in names]
        for number, entry in enumerate(listing):
            if chosen and entry["name"] not in chosen:
                continue
            sheet = workbook.get_sheet_by_name(entry["name"], load_merged_cells=True)
            if min(sheet.height, sheet.width) > 1:
                entry["file"] = f"{number}.tsv"
                with Path(folder, entry["file"]).open("w", encoding="utf-8-sig", newline="") as text:
                    # A workbook has no integers: the sample 7 is stored as 7.0.
                    csv.writer(text, delimiter="\t").writerows(
                        [repr(cell).removesuffix(".0") if type(cell) is float else cell for cell in row]
                        for row in _rows(sheet, fill_merged)
                    )
    return listing


def _rows(sheet: CalamineSheet, fill_merged: bool) -> list[list[Any]]:
    rows = sheet.to_python(skip_empty_area=False)
    # A condition that is merged down over its samples' rows is stored in the first one only.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        if fill_merged and column < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
    return rows
