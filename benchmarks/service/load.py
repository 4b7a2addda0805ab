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
from dataclasses import dataclass, field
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
    client, tally = stack.client, Tally()
    dataset = client.upload(**vars(files))["id"]
    finished = client.wait(client.submit(dataset, reference="control")["id"])["id"]
    newest = [finished]
    deadline = time.monotonic() + seconds

    def compute() -> None:
        while time.monotonic() < deadline:
            job = stack.http.post("/v1/jobs", json={"dataset_id": dataset, "reference": "control"})
            newest[0] = job.raise_for_status().json()["id"]
            client.wait(newest[0])
            tally.done["jobs"] += 1

    def upload() -> None:
        while time.monotonic() < deadline:
            with files.primary.open("rb") as primary, files.samples.open("rb") as samples:
                answer = stack.http.post("/v1/datasets", files={"primary": primary, "samples": samples})
            stack.http.delete(answer.raise_for_status().headers["Location"]).raise_for_status()
            tally.done["uploads"] += 1

    def download() -> None:
        while time.monotonic() < deadline:
            for name in ("results.tsv", "t_or", "report.html"):
                stack.http.get(f"/v1/jobs/{finished}/{name}").raise_for_status()
                tally.done["downloads"] += 1

    async def poll(chance: random.Random) -> None:
        # A bare socket, because 200 clients of a full HTTP library would mostly measure themselves.
        reader, writer = await asyncio.open_connection("127.0.0.1", stack.port)
        while time.monotonic() < deadline:
            await asyncio.sleep(chance.uniform(0, 2 * THINK_SECONDS))
            waits = chance.random() < WAIT_SHARE
            job = newest[0] if waits else chance.choice([finished, newest[0]])
            headers = f"Host: mvcars\r\nAuthorization: Bearer {KEY}\r\nPrefer: wait={5 * waits}\r\n"
            started = time.perf_counter()
            writer.write(f"GET /v1/jobs/{job} HTTP/1.1\r\n{headers}\r\n".encode())
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            if (status := int(head.split()[1])) != 200 or json.loads(body)["id"] != job:
                tally.errors[status] += 1
            elif waits:
                tally.done["waits"] += 1
            else:
                tally.polls.append(time.perf_counter() - started)
        writer.close()
        await writer.wait_closed()

    async def everything() -> None:
        heavy = map(asyncio.to_thread, [*[compute] * (WORKERS + 1), upload, download])
        await asyncio.gather(*heavy, *(poll(random.Random(number)) for number in range(clients)))

    asyncio.run(everything())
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
