"""What is behind `mvcars serve`: it starts Redis, the API and a worker, and restarts any that dies."""

import fcntl
import json
import os
import signal
import socket
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from subprocess import DEVNULL
from typing import IO, Self
from urllib.parse import quote

from mvcars.cli import embedded
from mvcars.cli.processes import Process, mvcars_command
from mvcars.jobs.logs import log
from mvcars.jobs.settings import PREFIX, Settings
from mvcars.model.errors import MvcarsError

TICK_SECONDS = 0.05
# A child that dies at once is not restarted in a tight loop.
RESTART_SECONDS = 1.0
# What a child is given to exit, beyond the time that it may spend on work in hand.
EXIT_SECONDS = 8.0
# The Redis of a server that was just killed may hold the lock a moment longer.
LOCK_SECONDS = 1.0
# The kernel allows a socket's path 104 bytes on macOS and 108 on Linux.
SOCKET_PATH_BYTES = 100
LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Supervisor:
    def __init__(self, settings: Settings, logs: IO[bytes] | None = None) -> None:
        self._settings = settings
        self._logs = logs
        self._children: list[Process] = []
        self._stopping = False
        self.trouble: str | None = None  # why jobs could not run once every part had started
        self._host = LOOPBACK.get(settings.host, settings.host)
        self.url = f"http://{f'[{self._host}]' if ':' in self._host else self._host}:{settings.port}"

    def __enter__(self) -> Self:
        settings = self._settings
        with ExitStack() as cleanup:
            settings.home.create()
            lock = cleanup.enter_context((settings.data_dir / "lock").open("w"))
            self._take(lock)
            self._check_port()
            settings.first_key()
            passed = ("host", "port", "data_dir", "workers")
            env = os.environ | {f"{PREFIX}{name.upper()}": str(getattr(settings, name)) for name in passed}
            if not settings.redis_url:
                env[f"{PREFIX}REDIS_URL"] = self._start_redis(lock, cleanup)
            parts: list[Process] = []
            cleanup.callback(_stop, parts, settings.shutdown_seconds + EXIT_SECONDS)
            for part in ("worker", "api"):
                parts.append(Process(part, mvcars_command(part), env, stdout=DEVNULL, stderr=self._logs))
            self._children += parts
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    def stop_on_signals(self) -> None:
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:  # as nohup leaves it
                signal.signal(stop, lambda *_: setattr(self, "_stopping", True))

    def wait_until_ready(self) -> bool:
        """False if told to stop first. A child that dies this early would only die again."""
        while not self._stopping:
            for child in self._children:
                if child.status is not None:
                    where = f"{self._settings.data_dir}/redis/log" if child.name == "redis" else "its log"
                    raise MvcarsError(f"The {child.name} process stopped as it started; {where} says why.")
            probe = HTTPConnection(self._host, self._settings.port, timeout=EXIT_SECONDS)
            with suppress(OSError, HTTPException), closing(probe):
                probe.request("GET", "/readyz")
                readiness = json.load(probe.getresponse())
                if readiness["workers"]:
                    self.trouble = readiness["cause"]
                    return True
            time.sleep(TICK_SECONDS)
        return False

    def run(self) -> None:
        restarted = dict.fromkeys(self._children, 0.0)
        while not self._stopping:
            for child in self._children:
                if child.status is not None and time.monotonic() - restarted[child] > RESTART_SECONDS:
                    log.warning("restarting", process=child.name, status=child.status)
                    child.end()
                    child.start()
                    restarted[child] = time.monotonic()
            time.sleep(TICK_SECONDS)

    def _take(self, lock: IO[str]) -> None:
        deadline = time.monotonic() + LOCK_SECONDS
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(TICK_SECONDS)
        folder = self._settings.data_dir
        raise MvcarsError(f"Another server is using {folder}. Stop it, or choose another --data-dir.")

    def _check_port(self) -> None:
        host, port = self._settings.host, self._settings.port
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            socket.create_server((host, port), family=family).close()
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise MvcarsError(
                f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host."
            ) from None

    def _start_redis(self, lock: IO[str], cleanup: ExitStack) -> str:
        folder = self._settings.data_dir / "redis"
        folder.mkdir(exist_ok=True)
        path = folder / "socket"
        if len(os.fsencode(path)) >= SOCKET_PATH_BYTES:  # TMPDIR may be just as long
            path = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp")), "socket")
        embedded.repair_log(folder)
        command = embedded.server_command(embedded.find_server(folder), folder, path)
        # It holds the lock too, so that no second Redis opens the same files even if this process is gone.
        redis = Process("redis", command, os.environ, pass_fds=[lock.fileno()])
        cleanup.callback(_stop, [redis], EXIT_SECONDS)
        self._children.append(redis)
        url, note = f"unix://{quote(str(path))}", self._settings.home.redis_url_file
        note.write_text(url)
        cleanup.callback(note.unlink, missing_ok=True)
        return url


def _stop(children: list[Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for child in children:
        child.ask_to_stop()
    for child in children:
        child.end(max(deadline - time.monotonic(), 0))
