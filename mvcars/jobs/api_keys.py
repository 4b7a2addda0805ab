"""API keys, each of which opens one project. Redis holds only their hashes."""

import base64
import hashlib
import re
import secrets
from datetime import UTC, datetime

from pydantic import BaseModel, Field

from mvcars.jobs.database import Database, key
from mvcars.jobs.home import new_key
from mvcars.model.errors import Fault, InputError

FIRST_PROJECT = "default"
PROJECT_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,62}")
# A key's id is the start of its hash, which tells keys apart and reveals nothing.
ID_LENGTH = 12


class ApiKey(BaseModel):
    id: str
    project: str
    note: str
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    revoked: bool = False
    first: bool = False


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def by_secret(self, secret: str) -> ApiKey | None:
        """The key, unless it is unknown or revoked."""
        stored = await self._database.read("HGET", key("keys"), _digest(secret))
        record = stored and ApiKey.model_validate_json(stored)
        return record if record and not record.revoked else None

    async def by_id(self, key_id: str) -> ApiKey | None:
        """The same, for a caller that has proved by a signature which key it acts for."""
        return next(
            (each for each in (await self._all()).values() if each.id == key_id and not each.revoked), None
        )

    async def create(self, project: str, note: str = "") -> tuple[str, ApiKey]:
        if not PROJECT_NAME.fullmatch(project):
            fix = "Use up to 63 small letters, digits, dots, hyphens and underscores."
            raise InputError(Fault(f"{project!r} cannot name a project.", fix))
        secret = new_key()
        return secret, await self._add(secret, project, note)

    async def set_first(self, secret: str) -> None:
        """Admit the key from the settings in the place of the one before it. Once revoked, it stays so."""
        await self._add(secret, FIRST_PROJECT, "first key", first=True)

    async def list(self) -> list[ApiKey]:
        return sorted((await self._all()).values(), key=lambda record: record.created_at)

    async def revoke(self, key_id: str) -> None:
        for digest, record in (await self._all()).items():
            if record.id == key_id:
                record.revoked = True
                await self._database.step(
                    "revoke_key", digest=digest.decode(), record=record.model_dump_json()
                )
                return
        raise InputError(Fault(f"No key has the id {key_id!r}.", "See `mvcars keys list`."))

    async def unkeyed_links_hold(self, project: str) -> bool:
        """Whether the project's report links from release 0.1.0, which name no key, still open."""
        return not await self._database.read("HEXISTS", key("project", project), "unkeyed_links")

    async def webhook_secret(self, project: str) -> str:
        """What signs the project's webhooks, made on first use."""
        fresh = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
        secret: bytes = await self._database.step("webhook_secret", project=project, fresh=fresh)
        return secret.decode()

    async def _add(self, secret: str, project: str, note: str, first: bool = False) -> ApiKey:
        digest = _digest(secret)
        record = ApiKey(id=digest[:ID_LENGTH], project=project, note=note, first=first)
        await self._database.step("add_key", digest=digest, record=record.model_dump_json(), first=first)
        return record

    async def _all(self) -> dict[bytes, ApiKey]:
        stored = await self._database.read("HGETALL", key("keys"))
        return {digest: ApiKey.model_validate_json(record) for digest, record in stored.items()}
