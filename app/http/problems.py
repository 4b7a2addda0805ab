"""Every error of the API, as an RFC 9457 problem document."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from redis.exceptions import RedisError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from structlog.contextvars import get_contextvars

from mvcars.jobs.failures import (
    MAX_FAULTS,
    ChildDied,
    Incompatible,
    PastCap,
    Refused,
    StoreError,
    StoreFull,
    abridged,
    is_full,
    redis_trouble,
)
from mvcars.jobs.logs import log
from mvcars.model.errors import Fault, InputError, LimitError, MvcarsError

MEDIA_TYPE = "application/problem+json"
NOT_AN_OBJECT = Fault("The body is not a JSON object.", "Send one, as Content-Type: application/json.")


@dataclass(frozen=True)
class ProblemKind:
    status: int
    detail: str
    headers: Mapping[str, str] = field(default_factory=dict)


def _retry_after(seconds: int) -> dict[str, str]:
    return {"Retry-After": str(seconds)}


KINDS = {
    "malformed": ProblemKind(400, "The request's body cannot be read, or ends too soon."),
    "unauthorized": ProblemKind(
        401,
        "Send a valid key as `Authorization: Bearer KEY`. On the server, `mvcars key` prints the first one.",
        {"WWW-Authenticate": "Bearer"},
    ),
    "bad_link": ProblemKind(403, "The link is not valid, or has expired. Ask for a new one."),
    "not_found": ProblemKind(404, "There is nothing at this address, or it belongs to another project."),
    "method_not_allowed": ProblemKind(405, "This address does not take that method."),
    "stalled": ProblemKind(408, "The request's body stopped arriving."),
    "no_result": ProblemKind(409, "The job has not succeeded, so it has no results."),
    "job_ended": ProblemKind(409, "The job has ended already, so it cannot be canceled."),
    "dataset_in_use": ProblemKind(
        409, "The dataset has queued or running jobs. Cancel them, or wait for them."
    ),
    "too_large": ProblemKind(413, "The input is past a limit."),
    "wrong_media_type": ProblemKind(415, "This call does not take that Content-Type."),
    "invalid_input": ProblemKind(422, "The files or options cannot be used. `faults` lists what was found."),
    "idempotency_key_reused": ProblemKind(422, "This Idempotency-Key was used for a different request."),
    "rate_limit": ProblemKind(429, "The project has sent too many requests.", _retry_after(1)),
    "queue_limit": ProblemKind(429, "The project has as many queued jobs as it may.", _retry_after(5)),
    "storage_limit": ProblemKind(
        429, "The project's storage is full. Delete some datasets.", _retry_after(3600)
    ),
    "job_failed": ProblemKind(500, "The job failed."),
    "internal": ProblemKind(500, "The server broke down. Its log has the details under this request's id."),
    "unavailable": ProblemKind(
        503, "Redis or the file store cannot be used; `detail` says why.", _retry_after(1)
    ),
    "too_slow": ProblemKind(504, "The job has not ended yet. It goes on, and `job` is its address."),
    "disk_full": ProblemKind(
        507, "The server's disk is full, and nothing of this was kept.", _retry_after(60)
    ),
    "redis_full": ProblemKind(507, "Redis is full. Reading and deleting still work.", _retry_after(60)),
}


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    code: str = Field(description="The kind of problem, for programs.", json_schema_extra={"enum": [*KINDS]})
    faults: list[Fault] | None = Field(
        None, description=f"Each thing wrong with the input, and its fix; {MAX_FAULTS} at most."
    )
    job: str | None = Field(None, description="The address of the job concerned.")
    request_id: str | None = None


class Problem(MvcarsError):
    def __init__(self, code: str, detail: str | None = None, **members: Any) -> None:
        kind = KINDS[code]
        self.headers = dict(kind.headers)
        self.document = ProblemDocument(
            title=HTTPStatus(kind.status).phrase,
            status=kind.status,
            detail=detail or kind.detail,
            code=code,
            **members,
        )
        if self.document.job:
            self.headers["Location"] = self.document.job
        super().__init__(self.document.detail)

    def response(self) -> Response:
        document = self.document.model_copy(update={"request_id": get_contextvars().get("request_id")})
        return Response(
            document.model_dump_json(exclude_none=True), document.status, self.headers, MEDIA_TYPE
        )


def explain(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case Refused():
            return Problem(error.reason)
        case InputError():
            code = "too_large" if isinstance(error, LimitError) else "invalid_input"
            short = abridged(error)
            return Problem(code, str(short), faults=list(short.faults))
        case PastCap():
            return explain(LimitError(Fault(str(error), "Send less, or have the limit raised.")))
        case RequestValidationError():
            return explain(InputError(*map(validation_fault, error.errors())))
        case HTTPException(__cause__=Problem() as cause):  # FastAPI wraps what reading a body raises
            return cause
        case HTTPException():
            return Problem({404: "not_found", 405: "method_not_allowed"}.get(error.status_code, "malformed"))
        case ClientDisconnect():
            return Problem("malformed")
        case StoreFull():
            log.error("disk_full")
            return Problem("disk_full")
        case RedisError():
            log.warning("redis_unusable", cause=str(error))
            return Problem("redis_full" if is_full(error) else "unavailable", redis_trouble(error))
        case StoreError() | Incompatible() | ChildDied():
            log.error("unavailable", cause=str(error))
            return Problem("unavailable", str(error))
        case MemoryError():
            return Problem("too_large", "The server has too little memory for this.")
    log.error("request_failed", exc_info=error)
    return Problem("internal")


async def respond(request: Request, error: Exception) -> Response:
    response = explain(error).response()
    if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED:  # Starlette would name one route's methods only
        path = getattr(request.scope.get("route"), "path", None)
        response.headers["Allow"] = ", ".join(request.app.openapi()["paths"].get(path, ["get"])).upper()
    return response


def validation_fault(error: Mapping[str, Any], *within: str) -> Fault:
    place = ".".join(map(str, (*within, *error["loc"]))).encode(errors="replace").decode() or None
    if error["type"] == "model_type" and not error["loc"]:
        return NOT_AN_OBJECT
    if error["type"] == "json_invalid":
        return Fault(f"The body is not valid JSON: {error['ctx']['error']}.", "Check its quotes and commas.")
    return Fault(f"{error['msg']}.", "Correct it; /docs describes every field.", place=place)


def problems(*codes: str) -> dict[int | str, dict[str, Any]]:
    """What a route declares that it can answer, for the OpenAPI document."""
    declared: dict[int | str, dict[str, Any]] = {}
    for status in sorted({KINDS[code].status for code in codes}):
        kinds = {code: KINDS[code] for code in codes if KINDS[code].status == status}
        examples = {code: {"value": Problem(code).document.model_dump(exclude_none=True)} for code in kinds}
        schema = {"$ref": f"#/components/schemas/{ProblemDocument.__name__}"}
        declared[status] = {
            "description": "\n\n".join(f"`{code}`: {kind.detail}" for code, kind in kinds.items()),
            "content": {MEDIA_TYPE: {"schema": schema, "examples": examples}},
            "headers": {
                name: {"schema": {"type": "string"}} for kind in kinds.values() for name in kind.headers
            },
        }
    return declared


def keyed_problems(*codes: str) -> dict[int | str, dict[str, Any]]:
    """The same, with those that any /v1 call can meet."""
    return problems("unauthorized", "invalid_input", "rate_limit", *codes, "internal", "unavailable")


BODY_PROBLEMS = ("malformed", "stalled", "too_large", "idempotency_key_reused", "storage_limit", "redis_full")
