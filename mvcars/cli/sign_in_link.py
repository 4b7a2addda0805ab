"""The link with which the person who starts a server signs a browser in."""

import asyncio
from contextlib import suppress

from redis.exceptions import RedisError

from mvcars.cli import terminal
from mvcars.jobs import tickets
from mvcars.jobs.api_keys import Keys
from mvcars.jobs.database import Database
from mvcars.jobs.settings import Settings


def announce_link(settings: Settings, url: str) -> None:
    """There is none if the first key is revoked, or Redis takes no writes. The server runs all the same."""
    with suppress(RedisError):
        if ticket := asyncio.run(_ticket(settings)):
            terminal.say("This link signs a browser in, once and within an hour:")
            terminal.say(f"  {(settings.public_url or url).rstrip('/')}/sign-in?ticket={ticket}")


async def _ticket(settings: Settings) -> str | None:
    database = Database(settings.redis)
    try:
        key = await Keys(database).by_secret(settings.first_key())
        return await tickets.issue(database, "link", key.id) if key else None
    finally:
        await database.close()
