"""Templates into pages, and the addresses between them."""

import re
from collections.abc import Collection
from itertools import islice
from typing import Any
from urllib.parse import quote, urlsplit

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from app.http.caller import Caller
from mvcars.jobs.child import Context
from mvcars.jobs.models import DatasetRecord
from mvcars.outputs.templates import templates_of

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        # Firefox holds what a framed report saves, such as a figure, to this page's frame-src.
        "frame-src 'self' blob: data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # With `no-referrer`, a browser would hide the Origin of this site's own forms.
    "Referrer-Policy": "same-origin",
}
# A study's name is one of its dataset's tags, so that programs can give it and find it too.
NAME_TAG = "name:"
NOT_IN_FILE_NAMES = re.compile(r"[^\w.-]+")


def study_name(dataset: DatasetRecord) -> str:
    names = (tag.removeprefix(NAME_TAG) for tag in dataset.tags if tag.startswith(NAME_TAG))
    return next(names, "").strip() or dataset.understood["primary"]["file"]


def _some(items: Collection[object], most: int = 8) -> str:
    shown = ", ".join(map(str, islice(items, most)))
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


TEMPLATES = templates_of("app.pages")
TEMPLATES.filters |= {
    "some": _some,
    "study_name": study_name,
    "at_most": lambda items, most: list(islice(items, most)),
}


def root(request: Request) -> str:
    """The path under which a proxy serves this application: empty, or like `/mvcars`."""
    return urlsplit(request.app.state.service.settings.public_url or "").path.rstrip("/")


def page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    return HTMLResponse(_fill(None, template, _frame(request) | values), status, HEADERS)


async def record_page(visitor: Caller, template: str, **values: Any) -> Response:
    """A page about records. They grow with a user's input, so it is made in a capped process."""
    html = await visitor.run(visitor.service.clerks, _fill, template, _frame(visitor.request) | values)
    return HTMLResponse(html, headers=HEADERS)


def _frame(request: Request) -> dict[str, Any]:
    key = getattr(request.state, "key", None)
    return {"root": root(request), "project": key and key.project}


def _fill(context: Context | None, template: str, values: dict[str, Any]) -> str:
    return TEMPLATES.get_template(template).render(values)


def framable(response: Response) -> Response:
    """Let this site, and no other, show the response in a frame."""
    policy = response.headers["Content-Security-Policy"]
    response.headers["Content-Security-Policy"] = policy.replace("ancestors 'none'", "ancestors 'self'")
    return response


async def saved_as(
    visitor: Caller, response: Response, dataset: DatasetRecord, *ending: str | None
) -> Response:
    """Make the response a download, named after its study."""
    name = await visitor.run(visitor.service.clerks, _file_name, dataset, ending)
    response.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(name)}"
    return response


def _file_name(context: Context, dataset: DatasetRecord, ending: tuple[str | None, ...]) -> str:
    parts = (NOT_IN_FILE_NAMES.sub("_", part)[:60] for part in (study_name(dataset), *ending) if part)
    return "-".join(parts).lstrip(".")


def redirect(request: Request, path: str) -> RedirectResponse:
    return RedirectResponse(root(request) + path, 303)
