"""Puts the report together: the words as HTML, and the numbers packed for the page's script."""

from base64 import b64encode
from math import isnan
from typing import Any

from pydantic_core import to_json

from mvcars.model.result import Result, chosen_name
from mvcars.outputs.report import charts, listing, methods, packing
from mvcars.outputs.report.bundle import bundle, packed
from mvcars.outputs.report.section import Section
from mvcars.outputs.report.section_numbers import section_numbers
from mvcars.outputs.report.shown import group_names, sheet_columns_shown, view_numbers, views_of
from mvcars.outputs.templates import templates_of

TEMPLATES = templates_of("mvcars.outputs.report")
TEMPLATES.tests["nan"] = isnan

# Small enough to send by e-mail, with a margin under 15 MB.
TARGET_BYTES = 14_000_000

# Plotly sets inline styles, and saves a figure by way of an image in memory.
_NO_NETWORK = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; base-uri 'none'; form-action 'none'"
)
# For the response header. It suits a report of any release, since each page names the hash of its own
# script in a policy of its own, and a browser enforces both.
CONTENT_SECURITY_POLICY = (
    f"{_NO_NETWORK}; script-src 'unsafe-inline' blob:; frame-ancestors 'none'; "
    "sandbox allow-scripts allow-downloads allow-modals"
)


def render_report(result: Result, comparison: str | None = None) -> bytes:
    """The report of every comparison, as UTF-8 HTML. It opens on the one named, or else on the first.

    The same result gives the same bytes.
    """
    opening = list(result.comparisons).index(chosen_name(result.comparisons, comparison))
    views, names, columns = views_of(result), listing.names_of(result), sheet_columns_shown(result)
    one_sided = [listing.clearest_one_sided(each.table, views[0]) for each in result.comparisons.values()]
    rows = listing.listed_rows(result, one_sided)
    sections = [
        Section(result, each, views, rows, names, clearest)
        for each, clearest in zip(result.comparisons.values(), one_sided, strict=True)
    ]
    groups, overlap = group_names(result), charts.overlap(result)
    numbers = {
        "job": {
            "opening": opening,
            "alpha": result.summary["alpha"],
            "options": result.summary["provenance"]["options"],
            "groups": groups,
            "sheetColumns": columns,
            "weights": result.summary["sample_weights"],
            "overlap": overlap,
            "listsAll": len(rows) == len(result.table),
        },
        "features": listing.feature_numbers(result, views, rows, names),
        "views": [view_numbers(result, view, columns) for view in views],
        "comparisons": [section_numbers(section) for section in sections],
    }
    top = _render(
        "report.html",
        job=result.summary,
        sections=sections,
        opening=opening,
        overlap=overlap,
        views=views,
        checks=result.diagnostics["checks"],
        mismatches=result.diagnostics["mismatches"],
        sheet_columns=columns,
        listed=len(rows),
        methods=methods.describe(result, views),
        assets=bundle(),
        policy=f"{_NO_NETWORK}; script-src 'sha256-{bundle().script_hash}' blob:",
        numbers=packed(to_json(numbers, inf_nan_mode="null")),
    )
    # The values come last and take the room that is left. Base 64 makes four bytes of three.
    layout, values = packing.pack(views, len(groups), rows, (TARGET_BYTES - len(top)) * 3 // 4)
    return top + _render("closing.html", layout=layout, values=b64encode(values).decode())


def _render(template: str, **context: Any) -> bytes:
    return TEMPLATES.get_template(template).render(context).encode()
