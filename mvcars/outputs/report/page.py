"""Puts the report together: the words as HTML, and the numbers packed for the page's script."""

import gzip
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from pydantic_core import to_json

from mvcars.model.result import Result
from mvcars.outputs import wording
from mvcars.outputs.report import charts, features, methods, quality, values
from mvcars.outputs.report.views import views_of

# Small enough to send by e-mail, with a margin under 15 MB.
TARGET_BYTES = 14_000_000
# Higher levels take several times as long to save a tenth.
GZIP_LEVEL = 3
# A hint to Chromium, to compile Plotly in the background. It halves the time that the page is frozen.
COMPILE_AT_ONCE = b"//# allFunctionsCalledOnLoad\n"
SCRIPTS = ("data.js", "plotting.js", "figures.js", "values.js", "table.js", "main.js")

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


def render_report(result: Result) -> bytes:
    """The report as UTF-8 HTML. The same result gives the same bytes."""
    views = views_of(result)
    rows = features.listed_rows(result, views[0])
    checks = [quality.check(result, view) for view in views]
    contributions = charts.contributions(result, views)
    scatters = charts.scatters(result, views)
    labels = wording.condition_labels(result.summary)
    numbers = {
        "summary": {"alpha": result.summary["alpha"], **labels},
        "features": features.columns(result, views, rows, [each["column"] for each in scatters]),
        "alphaCurve": charts.alpha_curve(result),
        "histogram": charts.p_value_histogram(result),
        "contributions": contributions,
        "scatters": scatters,
        "checks": checks,
    }
    page = _template().render(
        summary=result.summary,
        labels=labels,
        views=views,
        listed=len(rows),
        leaders=features.leaders(result, views[0], rows),
        status_words=features.status_words(result),
        checks=checks,
        contributions=contributions,
        scatters=scatters,
        methods=methods.describe(result, views),
        numbers=_packed(to_json(numbers, inf_nan_mode="null")),
    )
    # The values come last and take the room that is left. Base 64 makes four bytes of three.
    top = page.encode()
    layout, packed = values.pack(views, rows, (TARGET_BYTES - len(top)) * 3 // 4)
    return top + _template("closing.html").render(layout=layout, values=b64encode(packed).decode()).encode()


def _packed(content: bytes) -> str:
    return b64encode(gzip.compress(content, GZIP_LEVEL, mtime=0)).decode()


@cache
def _assets() -> dict[str, Any]:
    folder = files("mvcars.outputs.report") / "assets"
    script = "\n".join((folder / name).read_text("utf-8") for name in SCRIPTS)
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_bytes()
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return {
        "style": (folder / "report.css").read_text("utf-8"),
        "script": script,
        "plotly": _packed(COMPILE_AT_ONCE + plotly),
        "policy": f"{_NO_NETWORK}; script-src 'sha256-{digest}' blob:",
    }


@cache
def _template(name: str = "report.html") -> Template:
    environment = Environment(
        loader=PackageLoader("mvcars.outputs.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"n": "{:,}".format, "counted": wording.counted, "percent": wording.percent}
    return environment.get_template(name, globals={"assets": _assets(), "wording": wording})
