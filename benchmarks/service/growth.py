"""Whether ten times the features, comparisons, datasets or jobs costs more than ten times as much.

python -m benchmarks.service.growth [features] [comparisons] [records]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from benchmarks.service.stack import Stack, median_ms
from benchmarks.service.studies import write_study

REPEATS = 3
DOWNLOADS = ("discoveries", "t_or", "results.tsv", "comparisons.tsv", "report.html")

Costs = dict[str, float]


def one_study(stack: Stack, features: int, comparisons: int) -> Costs:
    client, files = stack.client, write_study(stack.folder / "study", features, per_condition=6, conditions=3)
    asked = {f"c{n}": f"treated - ({n} * control + sham) / {n + 1}" for n in range(comparisons)}
    dataset = client.upload(**vars(files))["id"]

    def run() -> str:
        return client.wait(client.submit(dataset, comparisons=asked)["id"])["links"]["self"]

    job = run()
    actions = {"upload": lambda: client.upload(**vars(files)), "job": run, "poll": partial(_get, stack, job)}
    actions |= {name: partial(_get, stack, f"{job}/{name}") for name in DOWNLOADS}
    costs = {f"{name} ms": median_ms(action, REPEATS) for name, action in actions.items()}
    return costs | {"largest process MB": _peak_mb(stack, lambda: [each() for each in actions.values()])}


def many_records(stack: Stack, count: int) -> Costs:
    """A worker would only add the analysis to this, so the jobs stay queued until they are canceled."""
    client, files = stack.client, write_study(stack.folder / "study", features=20)
    stack.parts["worker"].end()
    datasets, jobs = [], []

    def submit() -> None:
        jobs.append(client.submit(datasets[0], reference="control", normalize="none")["id"])

    actions = {
        "uploading all": lambda: datasets.append(client.upload(files.primary, files.samples)["id"]),
        "submitting all": submit,
        "as many lists": partial(_get, stack, "/v1/jobs?state=queued&limit=20"),
        "canceling all": lambda: client.cancel(jobs.pop()),
        "deleting all": lambda: client.delete_dataset(datasets.pop()),
    }
    costs = {f"{name} ms": count * median_ms(action, count) for name, action in actions.items()}
    return costs | {"API MB": stack.family("api")[0].memory_info().rss / 1e6}


def _get(stack: Stack, address: str) -> None:
    with stack.http.stream("GET", address) as answer:
        for _ in answer.raise_for_status().iter_raw():
            pass


def _peak_mb(stack: Stack, work: Callable[[], object]) -> float:
    peak = 0
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        while not working.done():
            for process in (*stack.family("api"), *stack.family("worker")):
                with suppress(psutil.Error):
                    peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        working.result()
    return peak / 1e6


# What grows, the smaller of its two sizes, and the costs at a size.
GROWING: dict[str, tuple[int, Callable[[Stack, int], Costs]]] = {
    "features": (20_000, lambda stack, size: one_study(stack, size, 1)),
    "comparisons": (5, lambda stack, size: one_study(stack, 5000, size)),
    "records": (100, many_records),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="*", default=list(GROWING))
    for what in parser.parse_args().what:
        size, measure = GROWING[what]
        with tempfile.TemporaryDirectory() as folder, Stack(Path(folder)) as stack:
            small, large = measure(stack.start(), size), measure(stack, 10 * size)
        print(f"{size:,} and {10 * size:,} {what}")
        for name in small:
            print(
                f"  {name}: {small[name]:,.0f} and {large[name]:,.0f}, {large[name] / small[name]:.1f} times"
            )


if __name__ == "__main__":
    main()
