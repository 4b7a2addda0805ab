"""A sample sheet's way to the page's editor and back. All of it runs in capped processes."""

import hashlib
import io
from dataclasses import replace
from typing import Any

import pandas as pd

from app.work.reading import store_dataset
from mvcars.inputs.samples.sheet import Sheet, read_sheet, sheet_columns
from mvcars.inputs.storage import load_dataset
from mvcars.inputs.tables.cells import from_frame
from mvcars.jobs.child import Context
from mvcars.jobs.records import StoredDataset, dataset_file
from mvcars.model.dataset import Dataset, Outline
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import Findings
from mvcars.outputs.tables import write_table

# A larger sheet is better made in a spreadsheet.
EDITABLE_SAMPLES, EDITABLE_COLUMNS = 500, 60
REVISED = "changed on the page"


def for_editing(sheet: pd.DataFrame) -> dict[str, Any] | None:
    if len(sheet) > EDITABLE_SAMPLES or len(sheet.columns) > EDITABLE_COLUMNS:
        return None
    columns = [[name, list(cells.values())] for name, cells in sheet_columns(sheet).items()]
    return {"samples": sheet.index.tolist(), "columns": columns}


def stored_for_editing(outline: Outline) -> dict[str, Any] | None:
    return for_editing(outline.sheet)


def as_workbook(outline: Outline) -> bytes:
    file = io.BytesIO()
    write_table(outline.sheet.astype("str").rename_axis("sample"), "xlsx", file)
    return file.getvalue()


def store_revision(context: Context, dataset_id: str, original_id: str, typed: bytes) -> StoredDataset:
    """Store a copy of a dataset under the sheet that the editor has written as CSV."""
    dataset = context.store.read(dataset_file(original_id), load_dataset)
    findings = Findings()
    sheet = _read(typed, findings)
    if sorted(sheet.samples) != sorted(dataset.sheet.index):
        fix = "To mark the runs of one sample, call their column `subject`."
        findings.fault("The samples of a stored study cannot be changed or combined.", fix)
    findings.raise_faults()
    dataset.hashes["samples"] = hashlib.sha256(typed).hexdigest()
    return store_dataset(context, dataset_id, _with_sheet(dataset, sheet, findings.warnings))


def _read(typed: bytes, findings: Findings) -> Sheet:
    try:
        cells = pd.read_csv(io.BytesIO(typed), dtype="str", na_filter=False)
    except ValueError:
        raise InputError(Fault("The sheet did not arrive whole.", "Try again.")) from None
    return read_sheet(from_frame(REVISED, cells.set_index(cells.columns[0])), 0, findings)


def _with_sheet(dataset: Dataset, sheet: Sheet, warnings: list[str]) -> Dataset:
    understood = dataset.understood
    understood["primary"]["samples_by_condition"] = sheet.by_condition(dataset.primary.samples)
    for name, other in dataset.auxiliaries.items():
        understood["auxiliaries"][name]["samples_by_condition"] = sheet.by_condition(other.view.samples)
    understood["sheet"] = sheet.understood()
    understood["warnings"] += warnings
    return replace(dataset, sheet=sheet.frame())
