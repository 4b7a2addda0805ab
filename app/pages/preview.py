"""Reading files only to say what was understood, in a capped process. Nothing is stored."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from app.pages.sheets import EDITABLE_COLUMNS, EDITABLE_SAMPLES, for_editing
from app.pages.suggestions import conditions_from
from app.pages.templating import TEMPLATES
from app.work.forms import form_of
from app.work.multipart import Part, split
from app.work.reading import UploadedFiles
from mvcars.inputs.exports.arrange import open_matrix
from mvcars.inputs.limits import Limits
from mvcars.inputs.read import implied_sheet, read_dataset
from mvcars.inputs.samples.sheet import condition_column
from mvcars.jobs.child import Context
from mvcars.jobs.store import disk_errors
from mvcars.model.errors import Fault, InputError, LimitError
from mvcars.model.understood import Understood

MOST_CHOICES = 100
TOO_LARGE = Fault(
    f"A sheet that is filled in on the page has up to {EDITABLE_SAMPLES} samples and {EDITABLE_COLUMNS} "
    "columns, and this table needs more.",
    "Add a sample sheet or, if the table holds the conditions itself, the same file again.",
    place="form part samples",
)


@dataclass
class Preview:
    accounts: str = ""  # HTML: what was understood of each file
    choices: dict[str, list[str]] = field(default_factory=dict)  # for `quantity` and `worksheet`
    sheet: dict[str, Any] | None = None  # where it can be edited on the page
    faults: list[Fault] = field(default_factory=list)


def preview_form(context: Context, body: Path, content_type: str) -> Preview:
    parts = split(body, content_type, context.settings.min_free_bytes)
    has_sheet = any(part.name == "samples" for part in parts)
    if not has_sheet:  # a form must have one, but this is never read
        body.touch()
        parts.append(Part("samples", "samples", body))
    form = form_of(parts, with_options=False)
    if form.files is None or form.faults:
        raise InputError(*form.faults)
    with disk_errors():
        return _preview(form.files, has_sheet, context.settings.limits)


def _preview(files: UploadedFiles, has_sheet: bool, limits: Limits) -> Preview:
    given, sheet = vars(files), None
    try:
        if not has_sheet:
            given = given | {"samples": _suggested(implied_sheet(files.primary, files.options, limits))}
            if (sheet := for_editing(given["samples"])) is None:
                raise InputError(TOO_LARGE)
        dataset = read_dataset(**given, limits=limits)
    except LimitError:
        raise
    except InputError as error:
        return Preview("", _choices_despite_faults(files, limits), sheet, list(error.faults))
    understood = dataset.understood
    matched = understood["primary"]["matched_columns"]
    # Once a sample's runs are combined, the dataset's sheet no longer says which they were.
    if has_sheet and len(set(matched.values())) == len(matched):
        sheet = for_editing(dataset.sheet)
    accounts = TEMPLATES.get_template("previewed.html").render(understood=understood)
    return Preview(accounts, _choices(understood), sheet)


def _suggested(sheet: pd.DataFrame) -> pd.DataFrame:
    """Where the table's own conditions tell no samples apart, their names may."""
    own = condition_column(sheet.columns.tolist())
    if own is None or sheet[own].nunique() < 2:
        sheet = sheet.drop(columns=own or [])
        sheet.insert(0, "condition", conditions_from(sheet.index.tolist()))
    return sheet


def _choices(understood: Understood) -> dict[str, list[str]]:
    primary = understood["primary"]
    views = [primary, *understood["auxiliaries"].values()]
    return _offered(
        quantity=[
            name
            for view in views
            if view["other_quantities"]
            for name in (view["quantity"], *view["other_quantities"])
        ],
        worksheet=[primary["worksheet"], *primary["other_worksheets"]],
    )


def _choices_despite_faults(files: UploadedFiles, limits: Limits) -> dict[str, list[str]]:
    """Another quantity or worksheet may be just what mends them."""
    with suppress(InputError):
        table, matrix = open_matrix(files.primary, "primary", lambda _: 0, lambda _: 1, files.options, limits)
        return _offered(quantity=[*matrix.quantities, *matrix.column_sets[0]], worksheet=[*table.worksheets])
    return {}


def _offered(**choices: list[str | None]) -> dict[str, list[str]]:
    return {option: [*dict.fromkeys(filter(None, names))][:MOST_CHOICES] for option, names in choices.items()}
