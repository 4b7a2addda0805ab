"""`mvcars example`: simulated input files to try the other commands on."""

import shlex
from operator import methodcaller
from pathlib import Path
from typing import Annotated

import typer

from mvcars.cli import terminal
from mvcars.cli.destinations import write_files
from mvcars.model.errors import Fault, InputError


def example(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them; made if absent.")],
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another study.")] = 0,
) -> None:
    """Write simulated input files, and the truth behind them."""
    from mvcars import simulate

    study = simulate.example(seed)
    frames = {
        folder / "primary.tsv": study.primary,
        folder / "auxiliary.tsv": study.auxiliary,
        folder / "samples.tsv": study.samples,
        folder / "truth.tsv": study.truth.to_frame(),
    }
    texts = {path: frame.to_csv(sep="\t", lineterminator="\n").encode() for path, frame in frames.items()}
    with terminal.exit_on_error():
        if taken := [path for path, text in texts.items() if path.exists() and path.read_bytes() != text]:
            cause, fix = "A different file of this name is there already.", "Choose another folder."
            raise InputError(*(Fault(cause, fix, str(path)) for path in taken))
        folder.mkdir(parents=True, exist_ok=True)
        write_files({path: methodcaller("write", text) for path, text in texts.items()})
    primary, auxiliary, samples, _ = (shlex.quote(str(path)) for path in frames)
    terminal.say(f"Wrote {', '.join(path.name for path in frames)} in {folder}. Try:")
    terminal.say(
        f"  mvcars run {primary} --auxiliary {auxiliary} --samples {samples} --reference control "
        "--output results.tsv --report report.html"
    )
