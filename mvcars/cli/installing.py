"""`mvcars libraries`: the gene sets that every job can choose from."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mvcars.cli import terminal
from mvcars.cli.serve import DataDir

if TYPE_CHECKING:
    from mvcars.jobs.libraries import Libraries

app = typer.Typer(help="Install, list and remove libraries of gene sets.", no_args_is_help=True)


@app.command()
def add(
    file: Annotated[Path, typer.Argument(help="A GMT file, plain or gzipped.", exists=True, dir_okay=False)],
    name: Annotated[str | None, typer.Option(help="What jobs call it; the file's stem by default.")] = None,
    description: Annotated[str, typer.Option(help="What users see beside the name.")] = "",
    data_dir: DataDir = None,
) -> None:
    """Install a library for every project, or replace the one of that name."""
    from mvcars.inputs.gmt import read_gene_sets
    from mvcars.inputs.source import Source
    from mvcars.jobs.settings import Settings
    from mvcars.model.findings import Findings, counted

    with terminal.exit_on_error():
        findings = Findings()
        sets = read_gene_sets(Source(file.name, file), Settings.load(data_dir=data_dir).limits, findings)
        stem = re.sub(r"(?i)(\.gmt|\.txt)?(\.gz)?$", "", file.name)
        library = libraries_at(data_dir).install(name or stem, sets, description)
    for warning in findings.warnings:
        terminal.say(f"Warning: {warning}")
    terminal.say(
        f"Installed {library.name}: {counted(library.sets, 'set')} of {counted(library.genes, 'gene')}."
    )


@app.command("list")
def list_libraries(data_dir: DataDir = None) -> None:
    """List the installed libraries."""
    with terminal.exit_on_error():
        libraries = libraries_at(data_dir).installed()
    typer.echo("name\tsets\tgenes\tinstalled\tdescription")
    for each in libraries:
        description = " ".join(each.description.split())
        typer.echo(f"{each.name}\t{each.sets}\t{each.genes}\t{each.installed_at[:10]}\t{description}")


@app.command()
def remove(
    name: Annotated[str, typer.Argument(help="The library's name.")], data_dir: DataDir = None
) -> None:
    """Remove a library. The results that used it stay whole."""
    with terminal.exit_on_error():
        libraries_at(data_dir).remove(name)
    terminal.say(f"Removed {name}.")


def libraries_at(data_dir: Path | None) -> "Libraries":
    """Those of a server with this data folder and environment. It need not be running."""
    from mvcars.jobs.libraries import Libraries
    from mvcars.jobs.settings import Settings
    from mvcars.jobs.store import open_store

    return Libraries(open_store(Settings.load(data_dir=data_dir).store))
