"""Signing in and out. The cookie holds a ticket, never the key, and opens nothing under /v1."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Request, Response

from app.http.caller import Caller, admit
from app.pages.routing import PageRoute
from app.pages.templating import page, redirect, root
from app.service import Service
from mvcars.jobs import tickets
from mvcars.jobs.api_keys import ApiKey

router = APIRouter(route_class=PageRoute)

# Where signing in may lead: a path of this site, and nothing that a browser could take for another host.
OWN_PATH = re.compile(r"(/[\w.-]+)+(\?[\w=&%+.-]*)?", re.ASCII)
WRONG_KEY = "This key is not valid, or it has been revoked. Check that you have pasted all of it."
SPENT_LINK = "That link has been used, or has expired. Sign in with a key."


async def _visitor(request: Request) -> Caller:
    return await admit(request, await _session_key(request))


Visitor = Annotated[Caller, Depends(_visitor)]


@router.get("/sign-in")
async def sign_in_page(request: Request, ticket: str = "", then: str = "/") -> Response:
    service = _service(request)
    key_id = ticket and await tickets.spend(service.database, "link", ticket)
    if key := key_id and await service.keys.by_id(key_id):
        return await _start_session(request, key, then)
    if await _session_key(request):
        return _onward(request, then)
    return page(request, "sign_in.html", 403 if ticket else 200, then=then, fault=ticket and SPENT_LINK)


@router.post("/sign-in")
async def sign_in(
    request: Request, key: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/"
) -> Response:
    service = _service(request)
    await service.installation()
    if found := await service.keys.by_secret(key.strip()):
        return await _start_session(request, found, then)
    return page(request, "sign_in.html", 403, then=then, fault=WRONG_KEY)


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    name = await _cookie_name(request)
    await tickets.spend(_service(request).database, "session", request.cookies.get(name, ""))
    response = redirect(request, "/sign-in")
    response.delete_cookie(name, **_cookie_rules(request))
    return response


async def _start_session(request: Request, key: ApiKey, then: str) -> Response:
    ticket = await tickets.issue(_service(request).database, "session", key.id)
    response = _onward(request, then)
    name = await _cookie_name(request)
    response.set_cookie(name, ticket, max_age=tickets.SECONDS["session"], **_cookie_rules(request))
    return response


async def _session_key(request: Request) -> ApiKey | None:
    """Looked up on every request, so that a session ends with its key."""
    service = _service(request)
    ticket = request.cookies.get(await _cookie_name(request))
    key_id = ticket and await tickets.holder(service.database, "session", ticket)
    return await service.keys.by_id(key_id) if key_id else None


async def _cookie_name(request: Request) -> str:
    """Cookies know no ports, so two servers on one host need two names."""
    return f"mvcars_{(await _service(request).installation()).id}"


def _cookie_rules(request: Request) -> dict[str, Any]:
    secure = Caller(request).base_url.startswith("https:")
    return {"path": root(request) or "/", "httponly": True, "samesite": "lax", "secure": secure}


def _onward(request: Request, then: str) -> Response:
    return redirect(request, then if OWN_PATH.fullmatch(then) else "/")


def _service(request: Request) -> Service:
    return request.app.state.service
