"""The Celery side of the queue. A message carries nothing: it tells one worker to claim one job."""

import ssl
from typing import Any
from urllib.parse import quote

from celery import Celery
from redis.connection import parse_url

from mvcars.jobs.database import TIMEOUT_SECONDS, key

TASK = "mvcars.run_next_job"
QUEUE = key("wakeups")


def celery_app(redis_url: str) -> Celery:
    app = Celery("mvcars", set_as_current=False)
    broker, tls = _broker(redis_url)
    app.conf.update(
        # Unlike broker_url, these two do not yield to a CELERY_BROKER_URL meant for another program.
        broker_read_url=broker,
        broker_write_url=broker,
        broker_use_ssl=tls,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            # Leases bring lost jobs back, so Celery need not remember what it has handed out.
            "ack_emulation": False,
            "priority_steps": [0],
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "socket_keepalive": True,
        },
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return app


def wake(app: Celery, count: int = 1) -> None:
    for _ in range(count):
        app.send_task(TASK, ignore_result=True)


def _broker(redis_url: str) -> tuple[str, dict[str, Any] | None]:
    """The address in Celery's spelling. Left to itself, Celery would not check a server's certificate."""
    parts = parse_url(redis_url)
    login = ":".join(quote(parts.get(name, ""), safe="") for name in ("username", "password"))
    login, database = "" if login == ":" else f"{login}@", parts.get("db", 0)
    if "path" in parts:
        return f"redis+socket://{login}{quote(parts['path'])}?virtual_host={database}", None
    host = parts.get("host", "localhost")
    address = f"{login}{f'[{host}]' if ':' in host else host}:{parts.get('port', 6379)}/{database}"
    if not redis_url.startswith("rediss:"):
        return f"redis://{address}", None
    tls = {name: value for name, value in parts.items() if name.startswith("ssl_")}
    return f"rediss://{address}", {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True} | tls
