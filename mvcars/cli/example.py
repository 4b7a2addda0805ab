"""`mvcars example`: simulated input files to try the other commands on."""

import shlex
from operator import methodcaller
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mvcars.cli import terminal
from mvcars.cli.destinations import write_files
from mvcars.model.errors import Fault, InputError

# Spelt out, so that `--help` need not load the simulator.
ExperimentKind = Literal[
    "two-groups",
    "several-groups",
    "two-factors",
    "time-course",
    "pairs",
    "repeated-measures",
    "tmt",
    "pull-down",
    "phosphosites",
    "peptides",
    "rna-seq",
]


def example(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them; made if absent.")],
    kind: Annotated[ExperimentKind, typer.Option(help="The kind of experiment.")] = "two-groups",
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another study.")] = 0,
) -> None:
    """Write simulated input files, and the truth behind them."""
    from mvcars.simulate.experiments import EXPERIMENTS

    experiment = EXPERIMENTS[kind](seed)
    frames = experiment.tables | {"truth": experiment.truth.to_frame()}
    texts = {
        folder / f"{name}.tsv": frame.to_csv(sep="\t", lineterminator="\n") for name, frame in frames.items()
    }
    if sets := experiment.gene_sets.items():
        texts[folder / "gene_sets.gmt"] = "".join(
            "\t".join([name, "simulated", *genes]) + "\n" for name, genes in sets
        )
    with terminal.exit_on_error():
        if taken := [
            path for path, text in texts.items() if path.exists() and path.read_bytes() != text.encode()
        ]:
            cause, fix = "A different file of this name is there already.", "Choose another folder."
            raise InputError(*(Fault(cause, fix, str(path)) for path in taken))
        folder.mkdir(parents=True, exist_ok=True)
        write_files({path: methodcaller("write", text.encode()) for path, text in texts.items()})
    inputs = {path.stem: path for path in texts if path.stem != "truth"}
    outputs = {"output": "results.tsv", "report": "report.html"}
    words = [str(inputs.pop("primary")), *_flags(inputs | experiment.options | outputs)]
    terminal.say(f"Wrote {', '.join(path.name for path in texts)} in {folder}. Try:")
    terminal.say(f"  mvcars run {shlex.join(words)}")


def _flags(options: dict[str, Any]) -> list[str]:
    listed = {name: value if isinstance(value, list) else [value] for name, value in options.items()}
    pairs = ((f"--{name.replace('_', '-')}", str(value)) for name in listed for value in listed[name])
    return [word for pair in pairs for word in pair]
