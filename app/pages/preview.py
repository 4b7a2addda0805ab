"""Reading files only to say what was understood, in a capped process. Nothing is stored."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from app.pages.suggestions import conditions_from
from app.pages.templating import TEMPLATES
from app.work.forms import form_of
from app.work.multipart import Part, split
from app.work.reading import UploadedFiles
from mvcars.inputs.read import implied_sheet, read_dataset
from mvcars.inputs.samples.sheet import condition_column, sheet_columns
from mvcars.jobs.child import Context
from mvcars.jobs.store import disk_errors
from mvcars.model.errors import Fault, InputError
from mvcars.model.understood import Understood

# A larger sheet is better made in a spreadsheet.
EDITABLE_SAMPLES, EDITABLE_COLUMNS = 500, 20
MOST_CHOICES = 100


@dataclass
class Preview:
    accounts: str = ""  # HTML: what was understood of each file
    choices: dict[str, list[str]] = field(default_factory=dict)  # for `quantity` and `worksheet`
    sheet: dict[str, Any] | None = None  # `samples` and `columns`, for editing on the page
    faults: list[Fault] = field(default_factory=list)


def preview_form(context: Context, body: Path, content_type: str) -> Preview:
    parts = split(body, content_type, context.settings.min_free_bytes)
    has_sheet = any(part.name == "samples" for part in parts)
    if not has_sheet:
        body.touch()
        parts.append(Part("samples", "samples", body))
    form = form_of(parts, with_options=False)
    if form.files is None or form.faults:
        raise InputError(*form.faults)
    return preview_files(context, form.files, has_sheet)


def preview_files(context: Context, files: UploadedFiles, has_sheet: bool) -> Preview:
    preview, given, limits = Preview(), vars(files), context.settings.limits
    try:
        with disk_errors():
            if not has_sheet:
                given["samples"] = _suggested(implied_sheet(files.primary, files.options, limits))
                preview.sheet = _editable(given["samples"])
                if preview.sheet is None:
                    raise InputError(_too_many(len(given["samples"])))
            dataset = read_dataset(**given, limits=limits)
    except InputError as error:
        preview.faults = list(error.faults)
        return preview
    preview.accounts = TEMPLATES.get_template("previewed.html").render(understood=dataset.understood)
    preview.choices = _choices(dataset.understood)
    preview.sheet = preview.sheet or _editable(dataset.sheet)
    return preview


def _suggested(sheet: pd.DataFrame) -> pd.DataFrame:
    sheet = sheet.iloc[:, :EDITABLE_COLUMNS]
    if condition_column(sheet.columns.tolist()) is None:
        sheet = sheet.iloc[:, : EDITABLE_COLUMNS - 1]
        sheet.insert(0, "condition", conditions_from(sheet.index.tolist()))
    return sheet


def _editable(sheet: pd.DataFrame) -> dict[str, Any] | None:
    if len(sheet) > EDITABLE_SAMPLES or len(sheet.columns) > EDITABLE_COLUMNS:
        return None
    columns = [[name, list(cells.values())] for name, cells in sheet_columns(sheet).items()]
    return {"samples": sheet.index.tolist(), "columns": columns}


def _too_many(samples: int) -> Fault:
    cause = f"There are {samples:,} samples, and up to {EDITABLE_SAMPLES} can be filled in on the page."
    return Fault(cause, "Add a sample sheet.", place="form part samples")


def _choices(understood: Understood) -> dict[str, list[str]]:
    views: list[Any] = [understood["primary"], *understood["auxiliaries"].values()]
    offered = {
        option: [name for view in views for name in (view.get(option), *view.get(others, ())) if name]
        for option, others in (("quantity", "other_quantities"), ("worksheet", "other_worksheets"))
    }
    return {option: list(dict.fromkeys(names))[:MOST_CHOICES] for option, names in offered.items()}
