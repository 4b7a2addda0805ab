"""Break the service in every way that it promises to survive. Each scenario asserts the promise.

python -m benchmarks.service.faults [--jobs 300] [--kills 30] [--seed 0] [--small-disk FOLDER]
"""

import argparse
import os
import random
import signal
import socket
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.service.receiver import receiving
from benchmarks.service.stack import KEY, Stack, is_alive, until
from benchmarks.service.studies import Files, as_tsv, write_study

COMPARISONS = ["all_pairs", "any"]
ALPHAS = (0.01, 0.05, 0.1)
# Scenarios that wait for leases to run out use a short one.
SHORT_LEASE_SECONDS = 2


def random_kills(stack: Stack, files: Files, jobs: int = 300, kills: int = 30, seed: int = 0) -> str:
    """SIGKILL workers, the API and Redis while jobs of several comparisons arrive and run."""
    chance = random.Random(seed)
    names = ["worker", "worker1", "api", "redis"]
    victims = chance.sample((names * kills)[:kills], kills)
    with receiving() as receiver, ThreadPoolExecutor(4) as submitters:
        stack.settings["webhook_hosts"] = receiver.host
        dataset = stack.start(workers=2).client.upload(**vars(files))["id"]

        def submit(number: int) -> str:
            alpha = ALPHAS[number % len(ALPHAS)]
            return stack.client.submit(dataset, comparisons=COMPARISONS, alpha=alpha, webhook=receiver.url)[
                "id"
            ]

        accepted = []
        for turn, victim in enumerate(victims):
            burst = [submitters.submit(submit, number) for number in range(turn, jobs, kills)]
            time.sleep(chance.uniform(0.01, 0.3))
            os.kill(stack.parts[victim].pid, signal.SIGKILL)
            until(lambda victim=victim: stack.parts[victim].status is not None)
            time.sleep(chance.uniform(0.1, 1))
            stack.revive()
            accepted += [future.result() for future in burst]
            time.sleep(chance.uniform(0, 0.2 * len(burst)))  # for some of them to end

        ended = [stack.client.wait(job_id) for job_id in accepted]
        expected = {alpha: files.result(comparisons=COMPARISONS, alpha=alpha).comparisons for alpha in ALPHAS}
        tables = {
            alpha: {name: as_tsv(each.table) for name, each in expected[alpha].items()} for alpha in ALPHAS
        }
        for job in ended:
            alpha = job["options"]["alpha"]
            for name, comparison in expected[alpha].items():
                answer = stack.http.get(job["links"]["results"], params={"comparison": name})
                assert answer.content == tables[alpha][name]
                assert stack.client.discoveries(job["id"], comparison=name) == list(
                    comparison.discoveries().index
                )
        until(lambda: len(stack.stored_files()) == 1 + jobs)
        until(lambda: all(receiver.calls_for(job_id) for job_id in accepted))
    assert len(set(accepted)) == jobs
    assert f'mvcars_jobs_ended_total{{state="succeeded"}} {jobs}.0' in stack.http.get("/metrics").text
    again = sum(job["attempts"] > 1 for job in ended)
    return (
        f"{jobs} jobs succeeded once each, equal to the library's, under kills of {dict(Counter(victims))}; "
        f"{again} needed another attempt; {len(receiver.calls)} webhooks arrived"
    )


def deadly_job(stack: Stack, files: Files) -> str:
    """A job whose every attempt ends in death: of its process, and once of the whole worker."""
    stack.settings["lease_seconds"] = SHORT_LEASE_SECONDS
    client = stack.start().client
    deadly, harmless = (client.upload(**vars(files))["id"] for _ in range(2))
    with stack.stalling(deadly):
        job = client.submit(deadly, reference="control")["id"]
        others = [client.submit(harmless, reference="control")["id"] for _ in range(3)]
        for attempt in (1, 2, 3):
            stack.when(job, "running", attempt)
            time.sleep(0.2)  # for the job to reach its process
            if attempt == 2:
                stack.start_worker()
            else:
                stack.computing_process().kill()
        failed = stack.when(job, "failed")
    assert (failed["attempts"], failed["error"]["code"]) == (3, "worker_lost")
    assert [client.wait(other)["attempts"] for other in others] == [1, 1, 1]
    return "failed after three attempts, and the other jobs succeeded"


def full_disk(stack: Stack, files: Files, really: bool = False) -> str:
    """An upload is refused, a job that was accepted waits, and both work once there is room."""
    stack.settings |= {"min_free_bytes": 0, "lease_seconds": SHORT_LEASE_SECONDS}
    client = stack.start(workers=0).client
    job = client.submit(client.upload(**vars(files))["id"], reference="control")["id"]
    before = stack.stored_files()
    with _filled(stack) if really else _past_the_reserve(stack):
        refused = stack.http.post("/v1/datasets", files=files.form())
        assert (refused.status_code, refused.json()["code"]) == (507, "disk_full")
        until(lambda: "disk is full" in client.job(job)["progress"]["stage"])
        assert stack.stored_files() == before
    assert stack.http.get(client.wait(job)["links"]["results"]).content == files.tsv(reference="control")
    client.upload(**vars(files))
    return "507 for the upload; the accepted job waited, said why, and then succeeded"


@contextmanager
def _past_the_reserve(stack: Stack) -> Iterator[None]:
    def restart(reserve: str) -> None:
        stack.start_api(min_free_bytes=reserve)
        stack.start_worker(min_free_bytes=reserve)
        until(lambda: stack.readiness()["workers"])

    restart("1000PB")
    assert "disk is full" in stack.readiness()["cause"]
    yield
    restart("0")


@contextmanager
def _filled(stack: Stack) -> Iterator[None]:
    """Leave only the few blocks that Redis and the log need, so that real writes of files fail."""
    with tempfile.TemporaryFile(dir=stack.folder, buffering=0) as ballast:
        with suppress(OSError):
            while True:
                ballast.write(bytes(1 << 16))
        ballast.truncate(ballast.tell() - (1 << 17))
        stack.start_worker()
        yield


def dropped_upload(stack: Stack, files: Files) -> str:
    """The sender vanishes halfway through an upload, and then the API does."""
    stack.start(workers=0)
    head = (
        f"POST /v1/datasets HTTP/1.1\r\nHost: mvcars\r\nAuthorization: Bearer {KEY}\r\n"
        "Content-Type: multipart/form-data; boundary=cut\r\nContent-Length: 9000000\r\n\r\n"
        '--cut\r\nContent-Disposition: form-data; name="primary"; filename="primary.tsv"\r\n\r\n'
    )
    for api_dies in (False, True):
        with socket.create_connection(("127.0.0.1", stack.port)) as connection:
            connection.sendall(head.encode() + b"gene\t1.5\t2.5\n" * 300_000)
            until(stack.scratch_files)
            if api_dies:
                stack.start_api()
        until(lambda: not stack.scratch_files())
        assert until(lambda: stack.http.get("/v1/datasets").json())["items"] == []
    assert not stack.stored_files()
    stack.client.upload(**vars(files))
    return "left no record and no file"


def redis_outage(stack: Stack, files: Files) -> str:
    """Redis is away for longer than a lease, while one job finishes and another waits."""
    stack.settings["lease_seconds"] = SHORT_LEASE_SECONDS
    client = stack.start().client
    dataset, computing = client.upload(**vars(files))["id"], stack.computing_process()
    computing.suspend()
    jobs = [client.submit(dataset, reference="control")["id"] for _ in range(2)]
    stack.when(jobs[0], "running")
    stack.parts["redis"].end()
    computing.resume()
    refused = stack.http.post("/v1/jobs", json={"dataset_id": dataset, "reference": "control"})
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert "Redis" in refused.json()["detail"]
    assert (stack.http.get("/readyz").status_code, stack.http.get("/healthz").status_code) == (503, 200)
    time.sleep(SHORT_LEASE_SECONDS + 1)
    stack.revive()
    assert [client.wait(job)["attempts"] for job in jobs] == [1, 1]
    return "503 with Retry-After meanwhile; both accepted jobs succeeded at their first attempt"


def sigterm(stack: Stack, files: Files) -> str:
    """A job that can finish in the time allowed does; one that cannot is queued again."""
    client = stack.start(workers=0).client
    dataset = client.upload(**vars(files))["id"]
    for allowed, state in ((60, "succeeded"), (0.2, "queued")):
        stack.start_worker(shutdown_seconds=allowed)
        computing, family = stack.computing_process(), stack.family("worker")
        computing.suspend()
        job = client.submit(dataset, reference="control")["id"]
        stack.when(job, "running")
        os.killpg(stack.parts["worker"].pid, signal.SIGTERM)  # to all of its processes, as systemd does
        until(lambda: stack.readiness()["workers"] == 0)
        if state == "succeeded":
            computing.resume()
        until(lambda: stack.parts["worker"].status is not None)
        assert (client.job(job)["state"], stack.parts["worker"].status) == (state, 0)
        until(lambda family=family: not any(map(is_alive, family)))
    stack.start_worker()
    client.wait(job)
    return "one job finished first; another was queued again and then succeeded"


SCENARIOS = (deadly_job, full_disk, dropped_upload, redis_outage, sigterm)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"jobs": 300, "kills": 30, "seed": 0, "features": 20_000}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--small-disk", type=Path, help="an empty file system of about 100 MB, to fill")
    given = parser.parse_args()
    runs = [
        (random_kills, None, (given.jobs, given.kills, given.seed)),
        *((each, None, ()) for each in SCENARIOS),
    ]
    runs += [(full_disk, given.small_disk, (True,))] if given.small_disk else []
    with tempfile.TemporaryDirectory() as inputs:
        files = write_study(Path(inputs), given.features, conditions=3)
        for scenario, place, arguments in runs:
            with tempfile.TemporaryDirectory(dir=place) as folder, Stack(Path(folder)) as stack:
                print(f"{scenario.__name__}: {scenario(stack, files, *arguments)}", flush=True)


if __name__ == "__main__":
    main()
