"""The connection to Redis, and the way to run the steps in steps/*.lua, which describe its keys."""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from pydantic_core import to_json
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import ResponseError

from mvcars.jobs.failures import NewerFormat, Refused

FORMAT_VERSION = 1
# Redis answers in milliseconds; past this it is taken to be down, and the caller is told so.
TIMEOUT_SECONDS = 5
CONNECTIONS = 32

_STEPS = files(__package__) / "steps"
_SCRIPT = "\n".join(
    [
        *((_STEPS / f"{name}.lua").read_text() for name in ("common", "records", "leases", "webhooks")),
        "return steps[ARGV[1]](cjson.decode(ARGV[2]), ARGV[3])",
    ]
)


def key(*parts: object) -> str:
    return ":".join(map(str, ("mvcars", *parts)))


def as_dict(pairs: Sequence[bytes]) -> dict[str, str]:
    """A hash as a step returns it: names and values in turn."""
    texts = [each.decode() for each in pairs]
    return dict(zip(texts[::2], texts[1::2], strict=True))


@dataclass(frozen=True)
class Installation:
    """What tells this database from any other."""

    id: str
    link_secret: bytes


class Database:
    def __init__(self, url: str) -> None:
        pool = BlockingConnectionPool.from_url(
            url,
            max_connections=CONNECTIONS,
            timeout=TIMEOUT_SECONDS,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            # A pooled connection may predate a restart of Redis.
            retry=Retry(NoBackoff(), 1, (RedisConnectionError,)),
            protocol=2,
        )
        self.redis: Any = Redis.from_pool(pool)  # its hints cannot tell the async client from the plain one
        self._script = self.redis.register_script(_SCRIPT)
        self._reads: list[tuple[tuple[str, ...], asyncio.Future[Any]]] = []
        self._reader: asyncio.Task[None] | None = None

    async def read(self, *command: str) -> Any:
        """A small read. Those of concurrent polls share a round trip, and are answered in order."""
        answer = asyncio.get_running_loop().create_future()
        self._reads.append((command, answer))
        if self._reader is None or self._reader.done():
            self._reader = asyncio.create_task(self._send_reads())
        return await answer

    async def _send_reads(self) -> None:
        while self._reads:
            reads, self._reads = self._reads, []
            pipeline = self.redis.pipeline(transaction=False)
            for command, _ in reads:
                pipeline.execute_command(*command)
            try:
                replies = await pipeline.execute(raise_on_error=False)
            except Exception as error:  # each caller raises it
                replies = [error] * len(reads)
            for (_, answer), reply in zip(reads, replies, strict=True):
                if not answer.cancelled():
                    (answer.set_exception if isinstance(reply, Exception) else answer.set_result)(reply)

    async def step(self, name: str, blob: bytes = b"", /, **arguments: Any) -> Any:
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return await self._script(args=[name, to_json(given), blob])
        except ResponseError as error:
            word, _, reason = str(error).partition(" ")
            if word == "REFUSED":
                raise Refused(reason) from None
            raise

    async def open(self) -> Installation:
        """Stamp an empty database, and refuse one that a later release has written."""
        async with self.redis.pipeline() as steps:
            steps.setnx(key("format"), FORMAT_VERSION)
            steps.hsetnx(key("installation"), "id", secrets.token_hex(8))
            steps.hsetnx(key("installation"), "link_secret", secrets.token_hex(32))
            steps.get(key("format"))
            steps.hmget(key("installation"), "id", "link_secret")
            *_, version, (identity, link_secret) = await steps.execute()
        if int(version) > FORMAT_VERSION:
            raise NewerFormat(
                f"The records are in format {int(version)}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade mvcars."
            )
        return Installation(identity.decode(), link_secret)

    async def close(self) -> None:
        await self.redis.aclose()
