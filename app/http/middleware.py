"""What happens to every request before FastAPI sees it, and so before any of its body is read."""

import asyncio
import re
import secrets
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars, clear_contextvars

from app.http.bodies import BodyLimit
from app.http.caller import admit
from app.http.pace import Pace
from app.http.problems import Problem, explain
from app.service import Service
from mvcars.jobs.api_keys import ApiKey
from mvcars.jobs.logs import log

REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
# The body of any call but an upload is a few options, and is held in memory.
SMALL_BODY = BodyLimit(1_000_000, "Send only the options here.")
# An upload whose sender has vanished would otherwise keep its files for ever.
STALL_SECONDS = 120
# Probes come every few seconds, and would bury the rest of the log.
UNLOGGED = ("/healthz", "/readyz", "/metrics")
METHODS = ("GET", "HEAD", "POST", "DELETE")


class Observed:
    """Gives a request its id, turns what it raises into a problem document, and logs and counts it."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._metrics = service.metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if REQUEST_ID.fullmatch(given) else secrets.token_hex(8)
        clear_contextvars()
        bind_contextvars(request_id=request_id)
        status, started = 0, time.perf_counter()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers["X-Request-ID"] = request_id
                headers["X-Content-Type-Options"] = "nosniff"
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            if status:
                raise
            await explain(error).response()(scope, receive, send_with_id)
        finally:
            # The route's pattern, never the address: that can hold a tag or a link's signature.
            route = getattr(scope.get("route"), "path", "other")
            method = scope["method"] if scope["method"] in METHODS else "other"
            seconds = time.perf_counter() - started
            self._metrics.observe(method, route, status, seconds)
            if route not in UNLOGGED:
                log.info("request", method=method, route=route, status=status, seconds=round(seconds, 4))


class Gate:
    """Lets a /v1 call in only with a key, and bodies only within their limit and their project's pace."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            request = Request(scope)
            if scope["path"].startswith("/v1/"):
                await admit(request, await self._key(request.headers))
            request.state.body_limit = SMALL_BODY
            receive, send = _paced(_limited(receive, request), send, request, self._service.pace)
        await self._app(scope, receive, send)

    async def _key(self, headers: Headers) -> ApiKey | None:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        await self._service.installation()
        return await self._service.keys.by_secret(secret.strip())


def _limited(receive: Receive, request: Request) -> Receive:
    """The limit is looked up as the body is read, so that an upload can first raise it."""
    received, expecting = 0, True

    async def receive_within_limit() -> Message:
        nonlocal received, expecting
        limit: BodyLimit = request.state.body_limit
        limit.check(int(request.headers.get("content-length", 0)))
        try:
            async with asyncio.timeout(STALL_SECONDS if expecting else None):
                message = await receive()
        except TimeoutError:
            raise Problem("stalled") from None
        expecting = message.get("more_body", False)
        received += len(message.get("body", b""))
        limit.check(received)
        return message

    return receive_within_limit


def _paced(receive: Receive, send: Send, request: Request, pace: Pace) -> tuple[Receive, Send]:
    """The project is looked up for each piece of a body, since a page learns it only in its route."""

    async def passed(message: Message) -> Message:
        if project := getattr(request.state, "project", None):
            pace.charge(project, len(message.get("body", b"")))
            if message.get("more_body"):
                await pace.wait(project)
        return message

    async def receive_at_pace() -> Message:
        return await passed(await receive())

    async def send_at_pace(message: Message) -> None:
        await send(message)
        await passed(message)

    return receive_at_pace, send_at_pace
