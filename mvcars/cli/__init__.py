"""The `mvcars` command. Each command imports what it needs when it runs, so that the others start at once."""

import atexit
import gc
import os
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from mvcars.cli import installing, keys, serve
from mvcars.cli.demo import demo
from mvcars.cli.example import example
from mvcars.version import __version__

# These derive their options from the models, which take as long to import as all the rest.
DEFERRED = {
    "run": "Analyse files here, with no server.",
    "submit": "Analyse files on a server, and download the results.",
}
# An analysis gives BLAS one thread, and jobs run side by side. More threads would only spin.
BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# More than the imports of a run make, among which there is no garbage to find. Python's default is 700.
OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


class Commands(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = {name: TyperCommand(name, help=text) for name, text in DEFERRED.items()} | dict(
            self.commands
        )

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if (name := args[0]) in DEFERRED:
            gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
            alone = typer.Typer(add_completion=False)
            alone.command()(getattr(import_module(f"{__name__}.{name}"), name))
            self.commands[name] = typer.main.get_command(alone)
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich would double the time that `mvcars --help` takes
)
for command in (example, demo, serve.serve, serve.api, serve.worker, keys.key):
    app.command()(command)
app.add_typer(keys.app, name="keys")
app.add_typer(installing.app, name="libraries")


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    """Find the features that differ between conditions, helped by a second view of the samples."""


def main() -> None:
    for name in BLAS_THREADS:  # before NumPy is imported
        os.environ.setdefault(name, "1")
    atexit.register(gc.freeze)  # spares the interpreter a last search for garbage, of a tenth of a second
    app(prog_name="mvcars")
