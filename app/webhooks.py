"""Telling a LIMS that a job has ended, as Standard Webhooks describes. Each is sent at least once."""

import asyncio
import ssl
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

import certifi
import httpx
from redis.exceptions import RedisError
from standardwebhooks import Webhook

from app.http.splicing import event_json
from mvcars.jobs.api_keys import Keys
from mvcars.jobs.database import Database
from mvcars.jobs.logs import log
from mvcars.jobs.models import JobRecord, WebhookState
from mvcars.model.errors import Fault
from mvcars.version import __version__

LOOK_SECONDS = 0.2
# A delivery takes one place, and a large one several, so that together they hold little memory.
PLACES, PLACE_BYTES = 64, 500_000
TIMEOUT_SECONDS = 10
# A delivery whose sender dies falls due again after this.
LEASE_SECONDS = TIMEOUT_SECONDS + 5
# The pauses double from a second up to an hour, which spreads the attempts over a day.
MAX_PAUSE_SECONDS = 3600
MAX_ATTEMPTS = 36


class Webhooks:
    def __init__(self, database: Database, keys: Keys, hosts: list[str]) -> None:
        self._database = database
        self._keys = keys
        self._hosts = hosts

    def fault(self, address: str) -> Fault | None:
        """Why nothing may be sent there, if so. The address is parsed by the library that would send."""
        try:
            url = httpx.URL(address)
        except (httpx.InvalidURL, ValueError):
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.raw_host or url.userinfo:
            fix = "Give an http or https URL with no user or password in it."
            return Fault("This is not an address for a webhook.", fix, place="webhook")
        host = url.raw_host.decode()
        host = f"[{host}]" if ":" in host else host
        port = url.port or (443 if url.scheme == "https" else 80)
        if host not in self._hosts and f"{host}:{port}" not in self._hosts:
            fix = "Ask the operator to add it to MVCARS_WEBHOOK_HOSTS."
            return Fault(f"Webhooks may not be sent to {host}:{port}.", fix, place="webhook")
        return None

    async def deliver_forever(self) -> None:
        if not self._hosts:
            return
        under_way: dict[asyncio.Task[None], JobRecord] = {}
        client = httpx.AsyncClient(
            headers={"Content-Type": "application/json", "User-Agent": f"mvcars/{__version__}"},
            timeout=TIMEOUT_SECONDS,
            follow_redirects=False,
            verify=authorities(),
        )
        async with client, asyncio.TaskGroup() as group:
            while True:
                with suppress(RedisError):
                    while job := await self._take(under_way.values()):
                        task = group.create_task(self._deliver(client, job))
                        under_way[task] = job
                        task.add_done_callback(under_way.pop)
                await asyncio.sleep(LOOK_SECONDS)

    async def _take(self, under_way: Iterable[JobRecord]) -> JobRecord | None:
        """The next delivery. No project may come to hold more places than stay free for the others."""
        held = Counter[str]()
        for job in under_way:
            held[job.project] += 1 + job.length // PLACE_BYTES
        free = PLACES - held.total()
        passed = {project: True for project, count in held.items() if count >= free}
        pairs = free > 0 and await self._database.step("take_webhook", passed=passed, lease=LEASE_SECONDS)
        return JobRecord.parse(pairs) if pairs else None

    async def _deliver(self, client: httpx.AsyncClient, job: JobRecord) -> None:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                answer = await self._send(client, job)
        except Exception as error:  # whatever one receiver causes, the others must still be served
            answer = type(error).__name__
        state: WebhookState = "pending" if job.webhook_attempts < MAX_ATTEMPTS else "abandoned"
        state = "delivered" if answer.startswith("2") else state
        log.info("webhook", job_id=job.id, attempt=job.webhook_attempts, answer=answer, state=state)
        pause = min(2 ** (job.webhook_attempts - 1), MAX_PAUSE_SECONDS)
        with suppress(RedisError):
            await self._database.step("settle_webhook", id=job.id, state=state, answer=answer, delay=pause)

    async def _send(self, client: httpx.AsyncClient, job: JobRecord) -> str:
        if not job.webhook or self.fault(job.webhook):  # the operator has since struck the host off
            return "HostNotAllowed"
        body = event_json(job)
        message_id, now = f"msg_{job.id}", datetime.now(UTC)
        signer = Webhook(await self._keys.webhook_secret(job.project))
        headers = {
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": signer.sign(message_id, now, body.decode()),
        }
        # Streamed, so that the receiver's body is never read.
        async with client.stream("POST", job.webhook, content=body, headers=headers) as response:
            return str(response.status_code)


def authorities() -> ssl.SSLContext:
    """The system's, among which a lab installs its own, and the public ones, which some systems lack."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context
