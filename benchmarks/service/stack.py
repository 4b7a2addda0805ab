"""A real service on loopback, as separate processes that can be stopped, frozen and killed one by one."""

import asyncio
import json
import os
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
import psutil

from benchmarks.service import preloaded
from mvcars.cli import embedded
from mvcars.cli.processes import Process, free_port, mvcars_command
from mvcars.client import Client
from mvcars.jobs.api_keys import Keys
from mvcars.jobs.database import Database

T = TypeVar("T")

KEY = "mvc_only-for-tests-and-benchmarks"
PATIENCE_SECONDS = 90


def until(condition: Callable[[], T], seconds: float = PATIENCE_SECONDS) -> T:
    """The condition's first true value. A server that is not listening yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if value := condition():
                return value
        time.sleep(0.02)
    raise TimeoutError(f"still false after {seconds} s: {condition}")


def medians_ms(actions: list[Callable[[], object]], repeats: int) -> list[float]:
    """They take turns, so that a busy moment on the machine slows them alike."""
    rounds = [[timeit.timeit(action, number=1) for action in actions] for _ in range(repeats)]
    return [1000 * statistics.median(times) for times in zip(*rounds, strict=True)]


def median_ms(action: Callable[[], object], repeats: int) -> float:
    return medians_ms([action], repeats)[0]


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class BoundedClient(Client):
    """A job that hangs then fails the run, instead of hanging it too."""

    def wait(self, job_id: str, progress: Any = None, timeout: float | None = PATIENCE_SECONDS) -> Any:
        return super().wait(job_id, progress, timeout)


class Stack:
    """Keyword arguments are settings: `lease_seconds=2` becomes MVCARS_LEASE_SECONDS."""

    preloading = False  # the tests set it, since they start the parts a hundred times

    def __init__(self, folder: Path, **settings: Any) -> None:
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {"api_key": KEY, "port": self.port, "data_dir": folder / "data", **settings}
        self.parts: dict[str, Process] = {}
        self._cleanup = ExitStack()
        folder.mkdir(parents=True, exist_ok=True)
        self._log = self._cleanup.enter_context((folder / "log").open("ab"))
        self.http = self.http_as(KEY)
        self.client = self._cleanup.enter_context(
            BoundedClient(self.url, KEY, retry_seconds=PATIENCE_SECONDS)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for part in self.parts.values():
            part.end()
        self._cleanup.close()

    def http_as(self, key: str) -> httpx.Client:
        """It speaks plain HTTP, for which loading the certificates would only take time."""
        headers = {"Authorization": f"Bearer {key}"}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE_SECONDS, verify=False)
        return self._cleanup.enter_context(client)

    def environment(self, **settings: Any) -> dict[str, str]:
        outside = {
            name: value for name, value in os.environ.items() if not name.startswith(("MVCARS_", "AWS_"))
        }
        outside.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would compile the whole package again
        ours = {f"MVCARS_{name.upper()}": str(value) for name, value in (self.settings | settings).items()}
        return outside | ours | {"AWS_EC2_METADATA_DISABLED": "true"}

    def run(self, name: str, command: list[str], cwd: Path | None = None, **settings: Any) -> Process:
        """Start a part, in the place of any that has its name."""
        if name in self.parts:
            self.parts[name].end()
        env = self.environment(**settings)
        kind = preloaded.Preloaded if self.preloading and command in preloaded.PARTS else Process
        self.parts[name] = kind(
            name, command, env, cwd=cwd or self.folder, stdout=self._log, stderr=self._log
        )
        return self.parts[name]

    def start_redis(self, package: str = "valkey-server", **options: object) -> None:
        folder = self.folder / "data/redis"
        folder.mkdir(parents=True, exist_ok=True)
        socket = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp")), "socket")
        program = embedded.conda_forge_program(package, package)
        self.run("redis", embedded.server_command(program, folder, socket, **options))
        self.settings.setdefault("redis_url", f"unix://{socket}")
        until(socket.exists)

    def start_api(self, **settings: Any) -> None:
        self.run("api", mvcars_command("api"), **settings)

    def start_worker(self, name: str = "worker", **settings: Any) -> None:
        self.run(name, mvcars_command("worker"), **{"workers": 1, **settings})

    def start(self, workers: int = 1) -> Self:
        if "redis" not in self.parts:
            self.start_redis()
        self.start_api()
        for number in range(workers):
            self.start_worker(f"worker{number or ''}")
        until(lambda: (seen := self.readiness())["store"] and seen["workers"] >= workers)
        return self

    def serve(self, *flags: str, cwd: Path | None = None) -> Self:
        """Everything under `mvcars serve` instead."""
        self.run("serve", mvcars_command("serve", *flags), cwd)
        until(lambda: self.readiness()["ready"])
        return self

    def stop(self, name: str) -> int | None:
        """Send SIGTERM, and return the exit status."""
        self.parts[name].ask_to_stop()
        self.parts[name].end(PATIENCE_SECONDS)
        return self.parts[name].status

    def readiness(self) -> dict[str, Any]:
        return self.http.get("/readyz").json()

    def revive(self) -> None:
        """Start again whatever has died."""
        for part in self.parts.values():
            if part.status is not None:
                part.end()
                part.start()

    def family(self, name: str) -> list[psutil.Process]:
        leader = psutil.Process(self.parts[name].pid)
        return [leader, *leader.children(recursive=True)]

    def computing_process(self, worker: str = "worker") -> psutil.Process:
        """The one in which a worker's jobs run: a child of its pool process."""
        pool = until(self.family(worker)[0].children)[0]
        return until(lambda: [child for child in pool.children() if is_alive(child)])[0]

    def stored_files(self) -> set[str]:
        store = self.folder / "data/store"
        return {
            str(path.relative_to(store)) for kind in ("dataset", "job") for path in store.glob(f"{kind}/*")
        }

    def scratch_files(self) -> list[str]:
        return [name for _, _, names in os.walk(self.folder / "data/scratch") for name in names]

    @contextmanager
    def stalling(self, dataset_id: str) -> Iterator[None]:
        """Make jobs on this dataset hang, by putting a silent pipe in the place of its file."""
        path, aside = self.folder / "data/store/dataset" / dataset_id, self.folder / dataset_id
        path.rename(aside)
        os.mkfifo(path)
        try:
            yield
        finally:
            aside.replace(path)

    def when(self, job_id: str, state: str, attempts: int = 0) -> dict[str, Any]:
        """The job, once it is in that state after at least that many attempts."""
        return until(
            lambda: (job := self.client.job(job_id))["state"] == state and job["attempts"] >= attempts and job
        )

    def keys(self, action: str, *arguments: str) -> Any:
        """Call a method of `Keys`, in a thread, since a browser's driver keeps a loop running in this one."""

        async def act() -> Any:
            database = Database(self.settings["redis_url"])
            try:
                return await getattr(Keys(database), action)(*arguments)
            finally:
                await database.close()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, act()).result()

    def log_text(self) -> str:
        return (self.folder / "log").read_text()

    def events(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.log_text().splitlines() if line.startswith("{")]
