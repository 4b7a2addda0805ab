"""What every route of the web application shares: the guard against forged requests, and errors in words."""

from collections.abc import Callable, Coroutine, Iterable
from typing import Any
from urllib.parse import urlencode, urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from structlog.contextvars import get_contextvars

from app.http.problems import explain
from app.pages.field_faults import for_fields
from app.pages.templating import framable, page, redirect, root
from mvcars.model.errors import Fault

# The problems that the API words for programmers.
PLAIN = {
    "unauthorized": "You are signed out. Sign in again in another tab, then come back and try again.",
    "not_found": "There is nothing here. It may have been deleted, or belong to another project.",
    "no_result": "This analysis has no results.",
    "job_ended": "This analysis has ended already.",
    "dataset_in_use": "An analysis of this study is still running. Stop it, or wait until it ends.",
    "storage_limit": "The project's storage is full. Delete studies that you no longer need.",
    "queue_limit": "The project has too many analyses waiting. Try again when some have ended.",
}
FORGED = "This request came from another site, so nothing was done. Open mvcars itself and try again."


class PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            if request.method != "GET" and not _from_own_page(request):
                return _refusal(request, 403, FORGED)
            try:
                return await handle(request)
            except Exception as error:
                problem = explain(error).document
            if problem.code == "unauthorized" and not _from_script(request):
                return _to_sign_in(request)
            return _refusal(
                request, problem.status, PLAIN.get(problem.code, problem.detail), problem.faults or ()
            )

        return guarded


def go_to(request: Request, path: str) -> Response:
    """The answer to a form that was accepted. A script is told where to go, since it sees no redirect."""
    if _from_script(request):
        return JSONResponse({"location": root(request) + path})
    return redirect(request, path)


def _from_own_page(request: Request) -> bool:
    """Browsers set these headers themselves, and no other site's page can choose them.

    The cookie's SameSite is not enough, since another port or subdomain is the same site.
    """
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    # Over plain HTTP, browsers send only the Origin.
    public = urlsplit(request.app.state.service.settings.public_url or "")
    own = {f"{url.scheme}://{url.netloc}".lower() for url in (request.base_url, public) if url.netloc}
    return request.headers.get("origin") in own


def _from_script(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"


def _to_sign_in(request: Request) -> Response:
    wanted = f"{request.url.path}?{request.url.query}".rstrip("?") if request.method == "GET" else "/"
    return redirect(request, "/sign-in" if wanted == "/" else f"/sign-in?{urlencode({'then': wanted})}")


def _refusal(request: Request, status: int, detail: str, faults: Iterable[Fault] = ()) -> Response:
    if status >= 500:
        detail += f" Whoever runs the server can look up request {get_contextvars().get('request_id')}."
    if _from_script(request):
        return JSONResponse({"faults": for_fields(faults) or [{"text": detail}]}, status)
    return framable(page(request, "refusal.html", status, detail=detail))  # it may stand in for a report
