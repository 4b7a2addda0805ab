"""Datasets and jobs, as the project that owns them sees them. Another project's are simply absent."""

import asyncio
import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

from pydantic_core import to_json
from redis.exceptions import RedisError, ResponseError

from mvcars.jobs.database import Database, key
from mvcars.jobs.failures import Refused, StoreError
from mvcars.jobs.logs import log
from mvcars.jobs.models import DatasetRecord, JobRecord, Record
from mvcars.jobs.settings import Settings
from mvcars.jobs.store import Store
from mvcars.model.options import Options

R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Retry:
    """What makes a request safe to repeat: hashes of its Idempotency-Key and of what it asks for."""

    key: str
    fingerprint: str

    @classmethod
    def of(cls, idempotency_key: str | None, request: Any) -> Self | None:
        if idempotency_key is None:
            return None
        texts = (json.dumps(part, sort_keys=True) for part in (idempotency_key, request))
        return cls(*(hashlib.sha256(text.encode()).hexdigest() for text in texts))


@dataclass(frozen=True)
class StoredDataset:
    """A dataset whose file is complete, and which no record names yet."""

    id: str
    size: int
    understood: str
    outline: bytes  # empty if it is too large for Redis


def dataset_file(dataset_id: str) -> str:
    return f"{DatasetRecord.kind}/{dataset_id}"


def result_file(job: JobRecord) -> str:
    """Each attempt has its own, so that a late worker overwrites nothing."""
    return f"{JobRecord.kind}/{job.id}.{job.attempt}"


async def stored_outline(database: Database, dataset_id: str) -> bytes:
    outline: bytes | None = await database.redis.get(key(DatasetRecord.kind, dataset_id, "outline"))
    if outline is None:
        raise Refused("not_found")
    return outline


class Records:
    def __init__(self, database: Database, store: Store, settings: Settings) -> None:
        self._database = database
        self._store = store
        self._settings = settings

    async def get(self, kind: type[R], project: str | None, record_id: str) -> R:
        """The record. `project` is None only where the caller has proved its right some other way."""
        # Ids are words; anything else could spell one of the keys that lie beside a record.
        if not record_id.isidentifier():
            raise Refused("not_found")
        read = self._database.read
        deleting, fields = await asyncio.gather(
            read("HKEYS", key("deleting")), read("HGETALL", key(kind.kind, record_id))
        )
        if not fields or project not in (None, fields[b"project"].decode()):
            raise Refused("not_found")
        if fields.get(b"dataset_id") in deleting:
            raise Refused("not_found")
        return kind.parse(fields)

    async def page(
        self, kind: type[R], project: str, filters: list[str], limit: int, cursor: int | None
    ) -> tuple[list[R], int | None]:
        """Records that pass every filter (such as `tag:plate-7`), newest first, and the next cursor."""
        following, found = await self._database.step(
            "list", kind=kind.kind, project=project, filters=filters, limit=limit, cursor=cursor
        )
        return [kind.parse(pairs) for pairs in found], int(following) if following else None

    async def earlier(self, kind: type[R], project: str, retry: Retry | None) -> R | None:
        pairs = retry and await self._database.step("earlier", kind=kind.kind, project=project, retry=retry)
        return kind.parse(pairs) if pairs else None

    async def check_room(self, project: str) -> None:
        limit = self._settings.max_stored_bytes
        if not await self._database.step("has_room", project=project, bytes=1, max_bytes=limit):
            raise Refused("storage_limit")

    async def add_dataset(
        self, project: str, stored: StoredDataset, tags: Sequence[str], retry: Retry | None
    ) -> DatasetRecord:
        """Record the dataset, or return the one that a concurrent retry recorded first.

        If Redis does not answer, the record may exist, so the file is left for the sweep to judge.
        """
        file = dataset_file(stored.id)
        fields = {"file": file, "understood": stored.understood}
        try:
            record = await self._create(
                DatasetRecord, stored.id, project, fields, tags, retry, stored.size, stored.outline
            )
        except (Refused, ResponseError):
            await self.discard([file])
            raise
        if record.id != stored.id:
            await self.discard([file])
        return record

    async def submit(
        self,
        project: str,
        dataset_id: str,
        options: Options,
        tags: Sequence[str],
        retry: Retry | None,
        **webhook: str,
    ) -> JobRecord:
        fields = {"dataset_id": dataset_id, "options": options.model_dump_json(), **webhook}
        return await self._create(JobRecord, JobRecord.new_id(), project, fields, tags, retry)

    async def _create(
        self,
        kind: type[R],
        record_id: str,
        project: str,
        fields: dict[str, str],
        tags: Sequence[str],
        retry: Retry | None,
        size: int = 1,
        blob: bytes = b"",
    ) -> R:
        pairs = await self._database.step(
            f"add_{kind.kind}",
            blob,
            kind=kind.kind,
            id=record_id,
            project=project,
            fields=fields | {"tags": to_json(list(dict.fromkeys(tags))).decode()},
            retry=retry,
            bytes=size,
            max_bytes=self._settings.max_stored_bytes,
            max_queued=self._settings.max_queued_jobs,
        )
        return kind.parse(pairs)

    async def cancel(self, job: JobRecord) -> JobRecord:
        return JobRecord.parse(await self._database.step("cancel", project=job.project, id=job.id))

    async def delete(self, record: Record, spare_jobs: bool = False) -> None:
        """Delete all or, raising, nothing. `spare_jobs` leaves a dataset alone if it has any job."""
        step = partial(self._remove, f"delete_{record.kind}", project=record.project, id=record.id)
        done = await step(spare_jobs=spare_jobs)
        with suppress(RedisError):  # it is decided, and `finish_deleting` will do the rest
            while not done:
                done = await step()

    async def expire(self, age_seconds: float) -> None:
        while not await self._remove("expire", age=age_seconds):
            pass

    async def finish_deleting(self) -> None:
        """Remove the records and files that a crash or an outage has left of what was deleted."""
        done = False
        while not done:
            done, files = await self._database.step("finish_deleting")
            await self._empty([file.decode() for file in files])

    async def _remove(self, step: str, **arguments: Any) -> bool:
        done, files = await self._database.step(step, **arguments)
        await self.discard([file.decode() for file in files])
        return bool(done)

    async def discard(self, files: list[str]) -> None:
        """Remove files that no record names. What cannot be removed now falls to the sweeper."""
        try:
            await self._empty(files)
        except (StoreError, RedisError) as error:
            log.warning("files_left_for_sweep", files=len(files), cause=str(error))

    async def _empty(self, files: list[str]) -> None:
        if files:
            await asyncio.to_thread(self._store.delete, files)
            await self._database.step("forget_files", files=files)
