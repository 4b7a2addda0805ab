"""Times every export and the report, and the report's start in Chromium: `python -m benchmarks.writers`.

Prints Markdown tables. `--large` adds a result of a million features, which takes several minutes.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
from playwright.sync_api import Browser
from threadpoolctl import threadpool_limits

import mvcars
from benchmarks.browser import READY, chromium
from mvcars import simulate
from mvcars.model.result import Result
from mvcars.outputs.report import render_report
from mvcars.outputs.stored_result import dump_result, load_result
from mvcars.outputs.tables import FORMATS, write_ranks, write_results, write_table

# Features, and samples in each condition.
SIZES = [(500, 3), (8_000, 50), (70_000, 10), (70_000, 50)]
LARGE = (1_000_000, 10)
# Work is repeated until it has taken this long, and its best time is kept.
SECONDS_EACH = 1.0
PAGE_LOADS = 3


def annotated_result(features: int, samples: int, seed: int = 0) -> Result:
    """Two views with missing values, and names and descriptions that compress no better than real ones."""
    rng = np.random.default_rng(seed)
    study = simulate.draw(simulate.Setting(features=features, sizes=(samples, samples)), rng)
    result = mvcars.analyze(**simulate.with_missing(study, rng, share=0.15).arguments)
    words = np.array(["".join(rng.choice(list("abcdefghiklmnoprstu"), 8)) for _ in range(3000)], dtype=object)
    notes = pd.DataFrame(
        {
            "gene": [f"{word[:4].upper()}{row % 97}" for row, word in enumerate(rng.choice(words, features))],
            "description": [" ".join(row) for row in rng.choice(words, (features, 5))],
        }
    )
    dataset = replace(result.dataset, primary=replace(result.dataset.primary, annotations=notes))
    annotated = replace(result.first, table=result.table.join(notes.set_axis(result.table.index)))
    return replace(result, dataset=dataset, comparisons={result.summary["name"]: annotated})


def best_seconds(work: Callable[[], object], clock: Callable[[], float]) -> float:
    times: list[float] = []
    while sum(times) < SECONDS_EACH:
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def written(write: Callable[[BinaryIO], object]) -> bytes:
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def writing_times(result: Result, clock: Callable[[], float]) -> dict[str, str]:
    stored = written(partial(dump_result, result))
    work = {
        **{name: partial(written, partial(write_results, result.comparisons, name)) for name in FORMATS},
        "ranks": partial(written, partial(write_ranks, result.table)),
        "normalised TSV": lambda: written(partial(write_table, result.normalized(), "tsv")),
        "store": partial(written, partial(dump_result, result)),
        "load": lambda: load_result(io.BytesIO(stored), result.dataset),
        "report": partial(render_report, result),
    }
    return {name: f"{1000 * best_seconds(each, clock):,.0f} ms" for name, each in work.items()}


def opening_times(result: Result, browser: Browser) -> dict[str, str]:
    """The median time from opening the file until a search has been answered, and until all is drawn."""
    report, times = render_report(result), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        path.write_bytes(report)
        for _ in range(PAGE_LOADS):
            with browser.new_page() as page:
                start = time.perf_counter()
                page.goto(path.as_uri(), wait_until="commit")
                page.wait_for_selector("#rows tr")
                listed = time.perf_counter() - start
                page.wait_for_selector(READY)
                drawn = time.perf_counter() - start
                page.fill("#search", result.table.index[0])
                page.wait_for_selector("#next[aria-disabled=true]")
                times.append((listed, drawn, time.perf_counter() - start - drawn))
    names = ("report: table shown", "report: all figures drawn", "report: first search")
    medians = {
        name: f"{seconds:.2f} s" for name, seconds in zip(names, np.median(times, axis=0), strict=True)
    }
    return {"report: size": f"{len(report) / 1e6:.1f} MB", **medians}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="add a million features")
    parser.add_argument("--cpu", action="store_true", help="time the writers by CPU, for a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter
    columns = {}
    with threadpool_limits(1), chromium() as browser:
        for features, samples in SIZES + [LARGE] * arguments.large:
            result = annotated_result(features, samples)
            columns[f"{features:,}, {samples}v{samples}"] = writing_times(result, clock) | opening_times(
                result, browser
            )
    rows = [["features, samples", *columns], ["---"] * (1 + len(columns))]
    for row in rows + pd.DataFrame(columns).reset_index().to_numpy().tolist():
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
