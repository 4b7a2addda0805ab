"""The libraries of gene sets that a job can choose by name."""

import asyncio

from fastapi import APIRouter

from app.http.caller import Caller, Calling
from app.http.documents import Listing
from app.http.problems import keyed_problems
from mvcars.jobs.libraries import Libraries, Library

router = APIRouter(prefix="/v1/gene-set-libraries", tags=["gene sets"])


async def installed(caller: Caller) -> list[Library]:
    return await asyncio.to_thread(Libraries(caller.service.store).installed)


@router.get("", responses=keyed_problems())
async def list_gene_set_libraries(caller: Calling) -> Listing[Library]:
    """The libraries that the operator has installed. A job names them in `gene_set_library`."""
    return Listing[Library](items=await installed(caller), next=None)
