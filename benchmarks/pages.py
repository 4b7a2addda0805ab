"""What a person waits for in the web application, from dropping the files to searching the report.

python -m benchmarks.pages [small] [usual] [long] [wide]

Starts a server and Chromium, and prints a Markdown table of median wall times.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from playwright.sync_api import Page

from benchmarks.browser import READY, chromium
from benchmarks.service.stack import KEY, PATIENCE_SECONDS, Stack
from benchmarks.writers import Size, tables

STUDIES = {
    "small": Size(features=2_000, samples=6),
    "usual": Size(features=8_000, samples=100),
    "long": Size(features=100_000, samples=20),
    "wide": Size(features=2_000, samples=2_000),
}
REPEATS = 3


def journey(page: Page, url: str, folder: Path) -> Iterator[str]:
    """Takes one step after another, and yields each one's name as it ends."""
    page.goto(f"{url}/studies/new")
    yield "the page for files opens"
    for name in ("samples", "auxiliary", "primary"):
        page.set_input_files(f"input[name={name}]", folder / f"{name}.tsv")
    page.wait_for_selector("#account-auxiliary dl")
    yield "the files are read and described"
    page.get_by_role("button", name="Continue").click()
    page.wait_for_selector("#compare")
    page.wait_for_load_state()
    yield "they are stored, and the form opens"
    page.select_option("#reference", "g0")
    page.get_by_role("button", name="Run the analysis").click()
    page.wait_for_selector("iframe")
    yield "the analysis runs"
    report = page.frame_locator("iframe")
    report.locator("#rows tr").first.wait_for()
    yield "the report shows its answer and table"
    report.locator("[data-figure=volcano][data-drawn]").wait_for()
    yield "the volcano plot is drawn"
    report.locator(READY).wait_for()
    yield "the other figures are drawn"
    report.locator("#search").fill("P1999 P1998")
    report.locator("#next[aria-disabled=true]").wait_for()
    yield "a first search"
    report.locator("#rows button").first.click()
    report.locator("dialog[open] [data-drawn]").first.wait_for()
    yield "a feature's profile opens"


def timed(steps: Iterator[str]) -> dict[str, float]:
    times, start = {}, time.perf_counter()
    for step in steps:
        times[step] = time.perf_counter() - start
        start += times[step]
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    sizes, columns = [STUDIES[name] for name in parser.parse_args().studies], {}
    with tempfile.TemporaryDirectory() as name, Stack(Path(name)) as stack, chromium() as browser:
        folder, url, page = Path(name), stack.serve().url, browser.new_page()
        page.set_default_timeout(1000 * PATIENCE_SECONDS)
        page.request.post(f"{url}/sign-in", form={"key": KEY}, headers={"Origin": url})
        for size in sizes:
            for part, table in tables(size).items():
                table.to_csv(folder / f"{part}.tsv", sep="\t")
            runs = pd.DataFrame([timed(journey(page, url, folder)) for _ in range(REPEATS)])
            columns[f"{size.features:,} by {size.samples:,}"] = runs.median().map("{:.2f} s".format)
    rows = [["features by samples", *columns], ["---"] * (1 + len(columns))]
    for row in rows + pd.DataFrame(columns).reset_index().to_numpy().tolist():
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
