"""What happens to every request before FastAPI sees it, and so before any of its body is read."""

import asyncio
import re
import secrets
import time

from limits import RateLimitItemPerSecond
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import FixedWindowRateLimiter
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars, clear_contextvars

from app.problems import Problem, explain
from app.service import Service
from mvcars.jobs.logs import log
from mvcars.model.errors import Fault

REQUEST_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
UPLOAD_PATHS = ("/v1/datasets", "/v1/analyze")
# The body of any other call is a few options, and is held in memory.
SMALL_BODY_BYTES = 1_000_000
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
    """Lets a /v1 call in only with a key, within its project's rate, and with a body within the limit."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service
        # Counted here and not in Redis, where every poll would then cost a write to disk.
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._rate = RateLimitItemPerSecond(service.settings.requests_per_second)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].startswith("/v1/"):
            headers = Headers(scope=scope)
            project = await self._project(headers)
            bind_contextvars(project=project)
            if not await self._limiter.hit(self._rate, project):
                raise Problem("rate_limit")
            scope.setdefault("state", {})["project"] = project
            if scope["method"] == "POST":
                receive = self._limited(receive, scope["path"], headers)
        await self._app(scope, receive, send)

    async def _project(self, headers: Headers) -> str:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            await self._service.installation()
            if project := await self._service.keys.project_of(secret.strip()):
                return project
        raise Problem("unauthorized")

    def _limited(self, receive: Receive, path: str, headers: Headers) -> Receive:
        settings = self._service.settings
        if path not in UPLOAD_PATHS:
            limit, fix = SMALL_BODY_BYTES, "Send only the options here."
        elif is_json(headers):
            limit, fix = settings.max_json_bytes, "Send the tables as files."
        else:
            limit, fix = (
                settings.limits.bytes_sent,
                "Gzip the files, or have MVCARS_LIMITS_BYTES_SENT raised.",
            )
        received, expecting = 0, True

        def check(size: int) -> None:
            if size > limit:
                fault = Fault(f"The request is larger than the limit of {limit:,} bytes.", fix)
                raise Problem("too_large", str(fault), faults=[fault])

        async def receive_within_limit() -> Message:
            nonlocal received, expecting
            try:
                async with asyncio.timeout(STALL_SECONDS if expecting else None):
                    message = await receive()
            except TimeoutError:
                raise Problem("stalled") from None
            expecting = message.get("more_body", False)
            received += len(message.get("body", b""))
            check(received)
            return message

        check(int(headers.get("content-length", 0)))
        return receive_within_limit


def is_json(headers: Headers) -> bool:
    return headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json"
