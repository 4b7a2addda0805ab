"""What the commands tell a person. It all goes to standard error, leaving standard output to the table."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from mvcars.model.errors import InputError, MvcarsError

if TYPE_CHECKING:
    from mvcars.model.summary import Summary

# Features seen in one condition only that the short summary names.
NAMED_FEATURES = 5
NAMED_IN_A_ROW = 3


def say(text: str, colour: str | None = None) -> None:
    """Print one line. Control characters from a user's file are shown, not sent to the terminal."""
    shown = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
    typer.secho(shown, err=True, fg=colour)


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Turn bad input and failed reads or writes into messages and exit status 1."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has what it wants, as with `| head`; Typer ends quietly
    except (MvcarsError, OSError) as error:
        for cause in error.faults if isinstance(error, InputError) else [error]:
            say(f"Error: {cause}", "red")
        raise typer.Exit(1) from None


@contextmanager
def progress() -> Iterator[Callable[[str, float], None]]:
    """A function that takes a stage and the share done. It draws a bar, on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda stage, share: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda stage, share: bar.update(task, description=stage, completed=share, refresh=True)


def print_summary(summary: "Summary") -> None:
    from mvcars.outputs import wording

    for view in (summary["inferred"]["primary"], *summary["inferred"]["auxiliaries"].values()):
        say(f"Read {wording.reading(view)}.")
    for sentence in wording.model_notes(summary):
        say(sentence)
    if len(summary["comparisons"]) == 1:
        _print_one(summary)
    else:
        _print_several(summary)
    if summary["calibration"]:
        say(wording.calibration(summary["calibration"]))
    for caution in wording.cautions(summary):
        say(f"Note: {caution}", "yellow")


def print_written(paths: Collection[Path], omissions: str) -> None:
    if paths:
        say(f"Wrote {', '.join(map(str, paths))}.")
    if omissions:
        say(f"Note: {omissions}", "yellow")


def _print_one(summary: "Summary") -> None:
    from mvcars.outputs import wording

    say(wording.question(summary))
    tellings = wording.answer, wording.against_bh, wording.from_views, wording.beyond_parent
    for sentence in filter(None, (tell(summary) for tell in tellings)):
        say(sentence)
    if summary["strongest"]:
        say(f"The strongest: {', '.join(summary['strongest'])}.")
    if clearest := [each["name"] for each in summary["one_condition_only"][:NAMED_FEATURES]]:
        say(f"{wording.one_sided(summary)} The clearest: {', '.join(clearest)}.")
    for sentence in filter(None, (wording.gene_sets(summary), wording.strongest_sets(summary))):
        say(sentence)


def _print_several(summary: "Summary") -> None:
    from mvcars.outputs import wording

    say(wording.overview(summary))
    comparisons = list(summary["comparisons"].values())
    columns = [["comparison", *summary["comparisons"]]]
    columns += [
        [heading, *("" if count is None else f"{count:,}" for count in counts)]
        for heading, counts in wording.counts_by_comparison(summary).items()
    ]
    widths = [max(map(len, column)) for column in columns]
    strongest = ["strongest", *(", ".join(each["strongest"][:NAMED_IN_A_ROW]) for each in comparisons)]
    for name, *counts, features in zip(*columns, strongest, strict=True):
        say("  ".join([name.ljust(widths[0]), *map(str.rjust, counts, widths[1:]), features]).rstrip())
