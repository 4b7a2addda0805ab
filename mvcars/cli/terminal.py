"""What the commands tell a person. It all goes to standard error, leaving standard output to the table."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from mvcars.model.errors import InputError, MvcarsError

if TYPE_CHECKING:
    from mvcars.model.summary import Summary

# Features seen in one condition only that the short summary names.
NAMED_FEATURES = 5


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

    groups = summary["samples"]
    say(
        f"{summary['treatment']} ({len(groups['treatment'])} samples) against "
        f"{summary['reference']} ({len(groups['reference'])} samples)"
    )
    for sentence in filter(
        None, (wording.answer(summary), wording.against_bh(summary), wording.from_views(summary))
    ):
        say(sentence)
    if summary["strongest"]:
        say(f"The strongest: {', '.join(summary['strongest'])}.")
    if clearest := [each["name"] for each in summary["one_condition_only"][:NAMED_FEATURES]]:
        say(f"{wording.one_sided(summary)} The clearest: {', '.join(clearest)}.")
    if summary["calibration"]:
        say(wording.calibration(summary["calibration"]))
    for caution in wording.cautions(summary):
        say(f"Note: {caution}", "yellow")
