"""One project sends the costliest requests that the limits allow, while another polls and runs small jobs.

python -m benchmarks.service.crowding [--seconds 20] [--features 300000] [--samples 10000]

Each kind of request has the service for `--seconds`, since together they would share the project's pace. Then
all come at once.
"""

import argparse
import gzip
import json
import os
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil

from benchmarks.service.stack import KEY, BoundedClient, Stack, until
from benchmarks.service.studies import Files, write_study
from mvcars.jobs.models import MAX_DATASET_BYTES

WORKERS = 2
POLL_SECONDS = 0.02
PATIENCE_SECONDS = 900
AS_JSON = {"Content-Type": "application/json"}

# Sends a request, and returns the status of its answer.
Send = Callable[[httpx.Client], int]


@dataclass
class Experience:
    """What the modest project saw."""

    polls: list[float] = field(default_factory=list)
    jobs: list[float] = field(default_factory=list)  # from the upload's start to the table's arrival
    api_bytes: int = 0


def modest_project(url: str, key: str, files: Files, api_pid: int, seconds: float) -> Experience:
    seen, api = Experience(), psutil.Process(api_pid)
    with BoundedClient(url, key, retry_seconds=0) as client, ThreadPoolExecutor(1) as thread:

        def small_job() -> str:
            started = time.perf_counter()
            job = client.wait(client.submit(client.upload(**vars(files))["id"], reference="control")["id"])
            client.download(job["id"], os.devnull)
            seen.jobs.append(time.perf_counter() - started)
            return job["id"]

        job, running = small_job(), thread.submit(small_job)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            started = time.perf_counter()
            client.job(job)
            seen.polls.append(time.perf_counter() - started)
            seen.api_bytes = max(seen.api_bytes, api.memory_info().rss)
            if running.done():
                job, running = running.result(), thread.submit(small_job)
            time.sleep(POLL_SECONDS)
        running.result()
    return seen


def costly_requests(stack: Stack, features: int, samples: int) -> dict[str, list[Send]]:
    """By kind, one for each connection that the greedy project keeps busy."""
    client = stack.client
    tall = write_study(stack.folder / "tall", features, per_condition=10, conditions=3)
    # Names as long as a dataset's record has room for, since every summary repeats them.
    stem = "s" * (MAX_DATASET_BYTES // samples - 10)
    wide = write_study(stack.folder / "wide", 20, per_condition=samples // 2, stem=stem)
    sheet = pd.read_csv(wide.samples, sep="\t", index_col=0)
    notes = pd.DataFrame({f"note{n}": sheet.index.str[-6:] + f"-{n}" for n in range(50)}, sheet.index)
    sheet.join(notes).to_csv(wide.samples, sep="\t")
    tall_id, *_, wide_id = (client.upload(**vars(files))["id"] for files in (tall, *[wide] * 3))
    big, broad = (
        client.wait(
            client.submit(dataset, reference="control", normalize="none")["id"], timeout=PATIENCE_SECONDS
        )["id"]
        for dataset in (tall_id, wide_id)
    )
    contrasts = {f"c{n}": f"treated - ({n} * control + sham) / {n + 1}" for n in range(200)}
    for _ in range(3 * WORKERS):  # each of these outlasts the run
        client.submit(tall_id, comparisons=contrasts, calibrate=True)

    def sending(method: str, path: str, **request: object) -> Send:
        def send(http: httpx.Client) -> int:
            with http.stream(method, f"/v1/{path}", **request) as answer:
                for _ in answer.iter_raw():
                    pass
                return answer.status_code

        return send

    def job_of(**options: object) -> Send:
        body = json.dumps({"dataset_id": wide_id, "reference": "control", **options}, separators=(",", ":"))
        return sending("POST", "jobs", content=body, headers=AS_JSON)

    def upload_of(content: bytes) -> Send:
        return sending("POST", "datasets", files=tall.form() | {"primary": ("primary", content)})

    def endless_upload(http: httpx.Client) -> int:
        """As much as one upload may hold, of the bytes that a form's parser is slowest on."""
        opening = b'--b\r\nContent-Disposition: form-data; name="primary"; filename="p"\r\n\r\n'
        chunks = iter([opening, *[b"\r\n--" * 2**18] * 2000])
        headers = {"Content-Type": "multipart/form-data; boundary=b"}
        return http.post("/v1/datasets", content=chunks, headers=headers).status_code

    keys = {"feature_data": [{"feature": "a", f"k{n}": 1} for n in range(200_000)]}
    downloads = ("results.xlsx", "report.html", "comparisons.json") * 2 + ("t_or",) * 40
    kinds = {
        "uploads": [
            endless_upload,
            *[upload_of(tall.primary.read_bytes())] * 2,
            upload_of(gzip.compress(b"id\ts0\ts1\na\t1\t2" + b"\t" * 230_000_000, 1)),
            sending("POST", "datasets", content=json.dumps(keys), headers=AS_JSON),
        ],
        "options": [
            *[job_of(batch=[1] * 490_000)] * 4,
            *[job_of(batch=list(notes), exclude_samples=[f"{n:090}" for n in range(10_000)])] * 4,
            *[job_of(batch="note0")] * 6,
        ],
        "downloads": [sending("GET", f"jobs/{big}/{name}") for name in downloads],
        "large records": [
            *[sending("GET", f"jobs/{broad}")] * 10,
            *(sending("GET", f"{kind}?limit=200") for kind in ("jobs", "datasets") * 5),
        ],
        "small records": [sending("GET", f"jobs/{big}")] * 50,
    }
    return kinds | {"all at once": [request for requests in kinds.values() for request in requests]}


@contextmanager
def crowding(stack: Stack, requests: list[Send]) -> Iterator[Counter[int]]:
    """Repeat each request on a connection of its own, and count the answers by status."""
    answers, over = Counter[int](), threading.Event()

    def repeat(request: Send) -> None:
        headers = {"Authorization": f"Bearer {KEY}"}
        with (
            suppress(httpx.TransportError),
            httpx.Client(base_url=stack.url, headers=headers, timeout=None, verify=False) as http,
        ):
            while not over.is_set():
                answers[request(http)] += 1

    with ThreadPoolExecutor(len(requests)) as threads:
        senders = threads.map(repeat, requests)
        try:
            yield answers
        finally:
            over.set()
            stack.parts["api"].end()  # which frees the senders
        list(senders)
    stack.revive()
    until(lambda: stack.readiness()["ready"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"seconds": 20, "features": 300_000, "samples": 10_000}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(Path(folder)) as stack,
        ProcessPoolExecutor(1, get_context("spawn")) as apart,  # or the polls would time this one's GIL
    ):
        stack.start(workers=0).start_worker(workers=WORKERS)
        small = apart.submit(write_study, stack.folder / "small", features=5000).result()
        key = stack.keys("create", "modest")[0]
        for kind, requests in costly_requests(stack, given.features, given.samples).items():
            with crowding(stack, requests) as answers:
                time.sleep(1)
                api = stack.parts["api"].pid
                seen = apart.submit(modest_project, stack.url, key, small, api, given.seconds).result()
            median, tail, worst = 1000 * np.percentile(seen.polls, [50, 99, 100])
            print(f"{kind}, on {len(requests)} connections, answered {dict(answers)}")
            print(
                f"  {len(seen.polls)} polls: median {median:.0f} ms, p99 {tail:.0f} ms, worst {worst:.0f} ms"
            )
            print(
                f"  {len(seen.jobs)} jobs: median {np.median(seen.jobs):.1f} s, worst {max(seen.jobs):.1f} s"
            )
            print(f"  the API process held up to {seen.api_bytes / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
