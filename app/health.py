"""What an operator's probes ask. None takes a key."""

import asyncio
from contextlib import suppress

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from redis.exceptions import RedisError

from app.http.caller import Calling
from app.http.documents import Readiness, binary
from app.service import Service
from mvcars.jobs.leases import Census
from mvcars.model.errors import MvcarsError

router = APIRouter(tags=["operations"])

# A probe wants its answer before it gives up itself.
PROBE_SECONDS = 2


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """Whether this process is alive."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"model": Readiness, "description": "Something is missing."}})
async def readyz(caller: Calling, response: Response) -> Readiness:
    """Whether a job could run now, which takes Redis, the store and a worker."""
    census, store = await asyncio.gather(_census(caller.service), _store_answers(caller.service))
    workers = census.workers if census else 0
    ready = store and workers > 0
    response.status_code = 200 if ready else 503
    return Readiness(ready=ready, redis=census is not None, store=store, workers=workers)


@router.get("/metrics", response_class=Response, responses={200: binary(CONTENT_TYPE_LATEST)})
async def metrics(caller: Calling) -> Response:
    return Response(
        caller.service.metrics.render(await _census(caller.service)), media_type=CONTENT_TYPE_LATEST
    )


async def _census(service: Service) -> Census | None:
    with suppress(RedisError, TimeoutError, MvcarsError):
        async with asyncio.timeout(PROBE_SECONDS):
            await service.installation()
            return await service.leases.census()
    return None


async def _store_answers(service: Service) -> bool:
    with suppress(RedisError, TimeoutError, MvcarsError):
        async with asyncio.timeout(PROBE_SECONDS):
            await service.check_store()
            return True
    return False
