"""Secrets that stand in for a key for a while: a browser's session, and the link that starts one.

Redis holds each as `ticket:KIND:HASH`, with the id of its key, until it expires.
"""

import hashlib
import secrets
from typing import Literal

from mvcars.jobs.database import Database, key

TicketKind = Literal["session", "link"]
SECONDS: dict[TicketKind, int] = {"session": 14 * 24 * 3600, "link": 3600}


async def issue(database: Database, kind: TicketKind, key_id: str) -> str:
    ticket = secrets.token_urlsafe(32)
    await database.step("issue_ticket", name=_name(kind, ticket), key_id=key_id, seconds=SECONDS[kind])
    return ticket


async def holder(database: Database, kind: TicketKind, ticket: str) -> str | None:
    """The id of the key that the ticket stands for. Whether that key still holds is for the caller to ask."""
    key_id = await database.read("GET", _name(kind, ticket))
    return key_id and key_id.decode()


async def spend(database: Database, kind: TicketKind, ticket: str) -> str | None:
    """The same, and the ticket ends. Of several callers at once, only one gets the id."""
    key_id = await database.step("spend_ticket", name=_name(kind, ticket))
    return key_id and key_id.decode()


def _name(kind: TicketKind, ticket: str) -> str:
    return key("ticket", kind, hashlib.sha256(ticket.encode()).hexdigest())
