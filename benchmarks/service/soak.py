"""Run many small jobs, and see whether memory, polling or listing has grown.

python -m benchmarks.service.soak [--jobs 10000]
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import redis

from benchmarks.service.stack import Stack, median_ms
from benchmarks.service.studies import Files, write_study

BATCH = 50
FEATURES = 200


def soak(stack: Stack, files: Files, checkpoints: list[int]) -> Iterator[dict[str, float]]:
    """The service's vital signs as the count of jobs reaches each checkpoint."""
    client, done = stack.client, 0
    dataset = client.upload(**vars(files))["id"]
    for checkpoint in checkpoints:
        while done < checkpoint:
            count = min(BATCH, checkpoint - done)
            for job in [client.submit(dataset, reference="control", tags=["soak"]) for _ in range(count)]:
                last = client.wait(job["id"])
            client.discoveries(last["id"])
            done += count
        yield {"jobs": done, **_vital_signs(stack, last["id"])}


def _vital_signs(stack: Stack, job_id: str) -> dict[str, float]:
    calls = {"poll": f"/v1/jobs/{job_id}", "list": "/v1/jobs", "filter": "/v1/jobs?state=succeeded&tag=soak"}
    signs = {
        f"{name} ms": median_ms(lambda path=path: stack.http.get(path).raise_for_status(), 51)
        for name, path in calls.items()
    }
    for part in ("api", "worker"):
        signs[f"{part} MB"] = sum(process.memory_info().rss for process in stack.family(part)) / 1e6
        signs[f"{part} files"] = sum(process.num_fds() for process in stack.family(part))
    with redis.Redis.from_url(stack.settings["redis_url"]) as database:
        return signs | {"redis MB": database.info("memory")["used_memory"] / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000)
    jobs = parser.parse_args().jobs
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
        rows = []
        for row in soak(stack.start(), write_study(Path(folder), FEATURES), [100, jobs // 2, jobs]):
            print(", ".join(f"{name} {value:.5g}" for name, value in row.items()), flush=True)
            rows.append(row)
    each = 1e6 * (rows[-1]["redis MB"] - rows[0]["redis MB"]) / (jobs - rows[0]["jobs"])
    print(f"Redis holds {each:,.0f} bytes for each job of {FEATURES} features")


if __name__ == "__main__":
    main()
