"""Many clients poll and wait while large files are uploaded and every core computes.

python -m benchmarks.service.load [--clients 200] [--seconds 60] [--features 200000]
"""

import argparse
import asyncio
import json
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.service.stack import KEY, Stack
from benchmarks.service.studies import Files, write_study

WORKERS = 2
# Each client asks this often on average. One call in ten waits on an unfinished job instead of polling.
THINK_SECONDS = 0.5
WAIT_SHARE = 0.1


@dataclass
class Tally:
    polls: list[float] = field(default_factory=list)
    done: Counter[str] = field(default_factory=Counter)
    errors: Counter[int] = field(default_factory=Counter)


def load(stack: Stack, files: Files, clients: int, seconds: float) -> Tally:
    client = stack.client
    dataset = client.upload(**vars(files))["id"]
    finished = client.wait(client.submit(dataset, reference="control")["id"])["id"]
    newest = stack.folder / "newest-job"  # how the pollers learn of a job that is worth waiting for
    newest.write_text(finished)

    def compute() -> None:
        job = stack.http.post("/v1/jobs", json={"dataset_id": dataset, "reference": "control"})
        job_id = job.raise_for_status().json()["id"]
        newest.with_name(job_id).write_text(job_id)
        newest.with_name(job_id).replace(newest)
        client.wait(job_id)

    def upload() -> None:
        with files.primary.open("rb") as primary, files.samples.open("rb") as samples:
            answer = stack.http.post("/v1/datasets", files={"primary": primary, "samples": samples})
        stack.http.delete(answer.raise_for_status().headers["Location"]).raise_for_status()

    def download() -> None:
        for name in ("results.tsv", "t_or", "report.html"):
            stack.http.get(f"/v1/jobs/{finished}/{name}").raise_for_status()

    def repeat(work: Callable[[], None]) -> list[str]:
        done = []
        while not polling.done():
            work()
            done.append(work.__name__)
        return done

    heavy = [*[compute] * (WORKERS + 1), upload, download]
    # The pollers have a process of their own, or they would time this one's GIL.
    with ProcessPoolExecutor(1, get_context("spawn")) as apart, ThreadPoolExecutor(len(heavy)) as threads:
        polling = apart.submit(poll_together, stack.port, finished, newest, clients, seconds)
        done = Counter(name for names in threads.map(repeat, heavy) for name in names)
    tally = polling.result()
    tally.done += done
    return tally


def poll_together(port: int, finished: str, newest: Path, clients: int, seconds: float) -> Tally:
    tally, deadline = Tally(), time.monotonic() + seconds

    async def poll(chance: random.Random) -> None:
        # A bare socket, because 200 clients of a full HTTP library would mostly measure themselves.
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while time.monotonic() < deadline:
            await asyncio.sleep(chance.uniform(0, 2 * THINK_SECONDS))
            waits = chance.random() < WAIT_SHARE
            job = newest.read_text() if waits or chance.random() < 0.5 else finished
            headers = f"Host: mvcars\r\nAuthorization: Bearer {KEY}\r\nPrefer: wait={5 * waits}\r\n"
            started = time.perf_counter()
            writer.write(f"GET /v1/jobs/{job} HTTP/1.1\r\n{headers}\r\n".encode())
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            if (status := int(head.split()[1])) != 200 or json.loads(body)["id"] != job:
                tally.errors[status] += 1
            elif waits:
                tally.done["wait"] += 1
            else:
                tally.polls.append(time.perf_counter() - started)
        writer.close()
        await writer.wait_closed()

    async def everyone() -> None:
        await asyncio.gather(*(poll(random.Random(number)) for number in range(clients)))

    asyncio.run(everyone())
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"clients": 200, "seconds": 60, "features": 200_000}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), workers=WORKERS) as stack:
        files = write_study(Path(folder), given.features, per_condition=25)
        tally = load(stack.serve(), files, given.clients, given.seconds)
        print(f"beside {dict(tally.done)}, each upload {files.primary.stat().st_size / 1e6:.0f} MB")
    median, tail, worst = 1000 * np.percentile(tally.polls, [50, 99, 100])
    print(f"{len(tally.polls)} polls: median {median:.1f} ms, p99 {tail:.1f} ms, worst {worst:.0f} ms")
    print(f"errors: {dict(tally.errors) or 'none'}")


if __name__ == "__main__":
    main()
