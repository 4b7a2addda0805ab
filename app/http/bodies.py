"""Receiving a request's body onto disk as it arrives, so that memory does not grow with the upload."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from fastapi import Request

from app.http.problems import Problem
from mvcars.jobs.store import check_free, disk_errors
from mvcars.model.errors import Fault

# How much is gathered for each trip to the thread that writes.
BLOCK_BYTES = 1 << 19


@dataclass(frozen=True)
class BodyLimit:
    most: int
    fix: str

    def check(self, size: int) -> None:
        if size > self.most:
            fault = Fault(f"The request is larger than the limit of {self.most:,} bytes.", self.fix)
            raise Problem("too_large", str(fault), faults=[fault])


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def receive(request: Request, path: Path, limit: BodyLimit, min_free_bytes: int) -> None:
    request.state.body_limit = limit
    declared = int(request.headers.get("content-length", 0))
    limit.check(declared)
    gathered = bytearray()

    def write_if_room() -> None:
        check_free(path.parent, min_free_bytes + len(gathered))
        file.write(gathered)
        gathered.clear()

    with disk_errors(), path.open("wb") as file:
        check_free(path.parent, min_free_bytes + declared)
        async for chunk in request.stream():
            gathered += chunk
            if len(gathered) >= BLOCK_BYTES:
                await asyncio.to_thread(write_if_room)
        await asyncio.to_thread(write_if_room)
