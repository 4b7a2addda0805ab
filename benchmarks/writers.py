"""Times every download and the report, as each size of a result grows tenfold.

python -m benchmarks.writers [features] [samples] [groups] [comparisons] [sets] [--browser]

Prints a Markdown table for each, with CPU time and the most memory that the writer takes besides the result.
`--browser` adds the wall time of opening the report in Chromium.
"""

import argparse
import io
import tempfile
import time
import timeit
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

import mvcars
from benchmarks.browser import READY, chromium
from mvcars.model.result import Result
from mvcars.outputs.formats import FORMATS
from mvcars.outputs.report import render_report
from mvcars.outputs.stored_result import dump_result, load_result
from mvcars.outputs.tables import write_ranks, write_results, write_table

Writer = Callable[[BinaryIO], object]


@dataclass(frozen=True)
class Size:
    features: int = 5_000
    samples: int = 20
    groups: int = 2
    comparisons: int = 1
    sets: int = 0


# The smaller result of each pair. The larger has ten times as much of the thing named.
SMALLER = {
    "features": Size(features=10_000),
    "samples": Size(features=2_000, samples=1_000),
    "groups": Size(samples=300, groups=10),
    "comparisons": Size(samples=60, groups=15, comparisons=10),
    "sets": Size(sets=1_000),
}
# Work is repeated until it has taken this long, and its best time is kept.
SECONDS_EACH = 0.5
PAGE_LOADS = 3
POOLS = []  # Arrow needs a pool to outlive all that was taken from it


def tables(size: Size, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Two views, the first with gaps and with text that compresses no better than real annotations."""
    rng = np.random.default_rng(seed)
    group = np.arange(size.samples) % size.groups
    sheet = pd.DataFrame({"condition": [f"g{each}" for each in group]}).rename("s{}".format)
    effects = rng.normal(0, 1, (size.features, size.groups)) * (rng.random((size.features, 1)) < 0.1)
    means = (
        rng.normal(20, 2, (size.features, 1))
        + effects[:, group]
        + rng.normal(0, 0.5, (size.features, size.samples))
    )
    primary, auxiliary = (
        pd.DataFrame(rng.normal(means, 0.3).round(4), columns=sheet.index)
        .rename("P{}".format)
        .rename_axis("id")
        for _ in range(2)
    )
    words = np.array(["".join(rng.choice(list("abcdefghiklmnoprstu"), 8)) for _ in range(3000)], dtype=object)
    primary = primary.mask(rng.random(primary.shape) < 0.1).assign(
        gene=[f"{word[:4].upper()}{row}" for row, word in enumerate(rng.choice(words, size.features))],
        description=[" ".join(row) for row in rng.choice(words, (size.features, 5))],
    )
    return {"primary": primary, "samples": sheet.rename_axis("sample"), "auxiliary": auxiliary}


def analysed(size: Size) -> Result:
    given, rng = tables(size), np.random.default_rng(0)
    pairs = [
        f"g{second} - g{first}"
        for first, second in islice(combinations(range(size.groups), 2), size.comparisons)
    ]
    genes = given["primary"]["gene"].to_numpy()
    sets = {f"set {number}": rng.choice(genes, 50, replace=False) for number in range(size.sets)}
    is_joint = size.groups > 2 and size.comparisons == 1
    return mvcars.analyze(**given, comparisons=["any"] if is_joint else pairs, gene_sets=sets or None)


def writers(result: Result) -> dict[str, Writer]:
    stored = io.BytesIO()
    dump_result(result, stored)
    found: dict[str, Writer] = {name: partial(write_results, result.comparisons, name) for name in FORMATS}
    found |= {
        "ranks": partial(write_ranks, result.table),
        "side by side, tsv": lambda file: write_table(result.side_by_side(), "tsv", file),
        "normalised, tsv": lambda file: write_table(result.normalized(), "tsv", file),
        "normalised, xlsx": lambda file: write_table(result.normalized(), "xlsx", file),
        "report": lambda file: file.write(render_report(result)),
        "storing": partial(dump_result, result),
        "loading": lambda _: load_result(io.BytesIO(stored.getvalue()), result.dataset),
    }
    if result.gene_sets is not None:
        found["gene sets, tsv"] = partial(write_table, result.gene_sets, "tsv")
    return found


def cost(write: Writer) -> tuple[float, float]:
    """Seconds and bytes."""

    def work() -> None:
        with tempfile.TemporaryFile() as file:
            write(file)

    times: list[float] = []
    while sum(times) < SECONDS_EACH:
        times.append(timeit.timeit(work, timer=time.process_time, number=1))
    POOLS.append(pa.proxy_memory_pool(pa.system_memory_pool()))
    usual = pa.default_memory_pool()
    pa.set_memory_pool(POOLS[-1])
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1] + POOLS[-1].max_memory()
    tracemalloc.stop()
    pa.set_memory_pool(usual)
    return min(times), peak


def opening_times(result: Result) -> dict[str, float]:
    """Medians: from opening the file until the table shows and until all is drawn, and then of a search."""
    times = []
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder) / "report.html"
        path.write_bytes(render_report(result))
        for _ in range(PAGE_LOADS):
            with browser.new_page() as page:
                start = time.perf_counter()
                page.goto(path.as_uri(), wait_until="commit")
                page.wait_for_selector("#rows tr")
                listed = time.perf_counter() - start
                page.wait_for_selector(READY)
                drawn = time.perf_counter() - start
                page.fill("#search", result.table.index[-1])
                page.wait_for_selector("#next[aria-disabled=true]")
                times.append((listed, drawn, time.perf_counter() - start - drawn))
    names = ("report: table shown", "report: all figures drawn", "report: first search")
    return dict(zip(names, np.median(times, axis=0), strict=True))


def grow(what: str, in_browser: bool) -> None:
    smaller = SMALLER[what]
    count = getattr(smaller, what)
    results = [analysed(smaller), analysed(replace(smaller, **{what: 10 * count}))]
    print(f"\n{smaller}\n\n| {what} | {count:,} | {10 * count:,} | times the time | times the memory |")
    print("| --- " * 5 + "|")
    few, many = map(writers, results)
    for name in few:
        costs = np.array([cost(few[name]), cost(many[name])])
        cells = [f"{1000 * seconds:,.0f} ms, {peak / 1e6:,.0f} MB" for seconds, peak in costs]
        print("|", " | ".join([name, *cells, *map("{:.1f}".format, costs[1] / costs[0])]), "|", flush=True)
    if in_browser:
        quick, slow = map(opening_times, results)
        for name in quick:
            print(f"| {name} | {quick[name]:.2f} s | {slow[name]:.2f} s | {slow[name] / quick[name]:.1f} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="*", default=list(SMALLER))
    parser.add_argument("--browser", action="store_true")
    arguments = parser.parse_args()
    for what in arguments.sizes:
        grow(what, arguments.browser)


if __name__ == "__main__":
    main()
