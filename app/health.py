"""What an operator's probes ask. None takes a key."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from redis.exceptions import RedisError

from app.http.caller import Calling
from app.http.documents import Readiness, binary
from app.service import Service
from mvcars.jobs.failures import redis_trouble
from mvcars.jobs.leases import Census
from mvcars.model.errors import MvcarsError

T = TypeVar("T")

router = APIRouter(tags=["operations"])

# A probe wants its answer before it gives up itself.
PROBE_SECONDS = 2


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """Whether this process is alive."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"model": Readiness, "description": "Something is missing."}})
async def readyz(caller: Calling, response: Response) -> Readiness:
    """Whether a job could run now, which takes Redis with room in it, the store and a worker."""
    service = caller.service
    (census, silence), (hazards, _), (_, refusal), (_, store) = await asyncio.gather(
        _probe(service, service.leases.census),
        _probe(service, service.database.hazards),
        _probe(service, partial(service.database.step, "probe")),
        _probe(service, service.check_store, "The file store"),
    )
    redis = silence or refusal
    cause = redis or store or _queue_trouble(census, service.settings.lease_seconds)
    response.status_code = 503 if cause else 200
    return Readiness(
        ready=not cause,
        redis=not redis,
        store=not store,
        workers=census.workers if census else 0,
        cause=cause,
        warnings=list((hazards or {}).values()),
    )


@router.get("/metrics", response_class=Response, responses={200: binary(CONTENT_TYPE_LATEST)})
async def metrics(caller: Calling) -> Response:
    census, _ = await _probe(caller.service, caller.service.leases.census)
    return Response(caller.service.metrics.render(census), media_type=CONTENT_TYPE_LATEST)


async def _probe(
    service: Service, ask: Callable[[], Awaitable[T]], whom: str = "Redis"
) -> tuple[T | None, str | None]:
    """The answer, or why there is none."""
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            await service.installation()
            return await ask(), None
    except RedisError as error:
        return None, redis_trouble(error)
    except MvcarsError as error:
        return None, str(error)
    except TimeoutError:
        return None, f"{whom} is not answering."


def _queue_trouble(census: Census | None, patience: float) -> str | None:
    if not census or not census.workers:
        return "No worker is running."
    if census.idle_seconds > patience:
        return f"Jobs have waited for {census.idle_seconds} seconds, and no worker takes them."
    return None
