"""The connection to Redis, and the way to run the steps in steps/*.lua, which describe its keys."""

import asyncio
import secrets
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from pydantic_core import to_json
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import ResponseError

from mvcars.jobs.failures import Incompatible, Refused, is_read_only

FORMAT_VERSION = 2
OLDEST_REDIS = (6, 2)
# Redis answers in milliseconds; past this it is taken to be down, and the caller is told so.
TIMEOUT_SECONDS = 5
CONNECTIONS = 32
# Redis serves nobody else while it copies a value, so larger ones are split, or left to the store.
CHUNK_BYTES = 1 << 20

_STEPS = files(__package__) / "steps"
_PARTS = ("common", "installation", "records", "deleting", "leases", "webhooks")
_SCRIPT = "\n".join(
    [
        *((_STEPS / f"{name}.lua").read_text() for name in _PARTS),
        "return steps[ARGV[1]](cjson.decode(ARGV[2]), ARGV[3])",
    ]
)


def key(*parts: object) -> str:
    return ":".join(map(str, ("mvcars", *parts)))


@dataclass(frozen=True)
class Installation:
    """What tells this database from any other."""

    id: str
    link_secret: bytes


class Database:
    def __init__(self, url: str) -> None:
        self._url = url
        self._connect()
        self._reads: list[tuple[tuple[str, ...], asyncio.Future[Any]]] = []
        self._reader: asyncio.Task[None] | None = None

    def _connect(self) -> None:
        pool = BlockingConnectionPool.from_url(
            self._url,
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

    def read(self, *command: str) -> asyncio.Future[Any]:
        """A small read. Those of concurrent polls share a round trip, and are answered in order."""
        answer = asyncio.get_running_loop().create_future()
        self._reads.append((command, answer))
        if self._reader is None or self._reader.done():
            self._reader = asyncio.create_task(self._send_reads())
        return answer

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
        """Run a function of steps/*.lua. Every write is one of them."""
        given = {name: value for name, value in arguments.items() if value is not None}
        words: list[str | bytes] = [name, to_json(given), blob]
        used = self.redis
        try:
            try:
                return await self._script(args=words)
            except ResponseError as error:
                if not is_read_only(error):
                    raise
            # After a failover the address leads to the new primary, and open connections to the old one.
            if self.redis is used:
                self._connect()
            await used.connection_pool.disconnect(inuse_connections=False)
            return await self._script(args=words)
        except ResponseError as error:
            word, _, reason = str(error).partition(" ")
            if word == "REFUSED":
                raise Refused(reason) from None
            raise

    async def open(self) -> Installation:
        """Stamp an empty database, upgrade an earlier release's, and refuse one that cannot be used."""
        release = str((await self._facts("server")).get("redis_version", ""))
        if release and tuple(map(int, release.split(".")[:2])) < OLDEST_REDIS:
            needed = ".".join(map(str, OLDEST_REDIS))
            raise Incompatible(f"Redis {release} is too old. Use {needed} or later, or Valkey.")
        version, identity, link_secret = await self.step(
            "open", format=FORMAT_VERSION, id=secrets.token_hex(8), link_secret=secrets.token_hex(32)
        )
        if version > FORMAT_VERSION:
            raise Incompatible(
                f"The records are in format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade mvcars."
            )
        return Installation(identity.decode(), link_secret)

    async def hazards(self) -> dict[str, str]:
        """How Redis is set up to lose records, by the name of the event to log."""
        facts = await self._facts("memory") | await self._facts("persistence")
        found = {}
        if facts.get("aof_enabled") == 0:
            found["redis_not_durable"] = "Without `appendonly yes`, a crash of Redis loses accepted jobs."
        if (policy := facts.get("maxmemory_policy", "")).startswith("allkeys"):
            found["redis_evicts"] = (
                f"Redis is evicting ({policy}), so it drops datasets and jobs when it is full. "
                "Set `maxmemory-policy noeviction`."
            )
        return found

    async def _facts(self, section: str) -> dict[str, Any]:
        with suppress(ResponseError):  # a hosted Redis may not tell
            return dict(await self.redis.info(section))
        return {}

    async def close(self) -> None:
        await self.redis.aclose()
