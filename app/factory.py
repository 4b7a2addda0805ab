"""The FastAPI application."""

from functools import cache
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException

from app import analyze, datasets, gene_set_libraries, health, jobs, manual, reports, results
from app.http.documents import DatasetRequest, JobEvent, JobRequest
from app.http.middleware import Gate, Observed
from app.http.problems import ProblemDocument, respond
from app.pages import add_pages
from app.service import Service
from mvcars.version import __version__

DESCRIPTION = """Which features differ between conditions, helped by a second view of the same samples.

Upload a dataset once and run any number of jobs on it, or do both in one call with `/v1/analyze`.
Errors are RFC 9457 problem documents."""


def create_app(service: Service) -> FastAPI:
    public_url = service.settings.public_url
    app = FastAPIOffline(
        title="mvcars",
        version=__version__,
        description=DESCRIPTION,
        servers=[{"url": public_url.rstrip("/")}] if public_url else None,
        docs_url=None,
        redoc_url=None,
        static_url="/static",
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: respond, RequestValidationError: respond},
        lifespan=lambda app: service.running(),
    )
    app.state.service = service
    for resource in (jobs, results, reports, datasets, gene_set_libraries, analyze, health, manual):
        app.include_router(resource.router)
    add_pages(app)
    app.webhooks.post("job-ended", status_code=204, response_description="Any 2xx ends the retries.")(
        job_ended
    )
    app.add_middleware(Gate, service=service)
    app.add_middleware(Observed, service=service)
    generate = app.openapi
    app.openapi = cache(lambda: _complete(generate()))  # type: ignore[method-assign]
    return app


def job_ended(event: JobEvent) -> None:
    """Sent to a job's `webhook`, signed as Standard Webhooks describes."""


def _complete(document: dict[str, Any]) -> dict[str, Any]:
    """Add what FastAPI cannot see: the key that the gate asks for, and bodies that it does not parse."""
    components = document["components"]
    _, described = models_json_schema(
        [(ProblemDocument, "serialization"), (DatasetRequest, "validation"), (JobRequest, "validation")],
        ref_template="#/components/schemas/{model}",
    )
    components["schemas"] = described["$defs"] | components["schemas"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [{"key": []}] if path.startswith("/v1/") else []
    return document
