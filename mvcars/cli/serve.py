"""`mvcars serve`, `mvcars api` and `mvcars worker`."""

import gc
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mvcars.cli import terminal

if TYPE_CHECKING:
    from mvcars.jobs.settings import Settings

DataDir = Annotated[
    Path | None,
    typer.Option(
        envvar="MVCARS_DATA_DIR", help="Where everything is kept.", show_default="~/.local/share/mvcars"
    ),
]
Host = Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")]
Port = Annotated[int | None, typer.Option(help="The port to listen on.", show_default="8000")]
Workers = Annotated[int | None, typer.Option(help="Jobs to run at once.", show_default="the cores, up to 4")]


def serve(host: Host = None, port: Port = None, data_dir: DataDir = None, workers: Workers = None) -> None:
    """Start the API, the workers and Redis together."""
    from mvcars.cli.supervisor import Supervisor

    with terminal.exit_on_error():
        settings = _prepare(host=host, port=port, data_dir=data_dir, workers=workers)
        supervisor = Supervisor(settings)
        supervisor.stop_on_signals()
        with supervisor:
            from mvcars.cli.sign_in_link import announce_link  # while the parts start

            if supervisor.wait_until_ready():
                elsewhere = f" --data-dir {shlex.quote(str(settings.data_dir))}" if data_dir else ""
                terminal.say(
                    f"mvcars is ready at {supervisor.url}, with its manual at {supervisor.url}/docs."
                )
                announce_link(settings, supervisor.url)
                terminal.say(f"`mvcars key{elsewhere}` prints the key. Ctrl-C stops the server.")
                if supervisor.trouble:
                    terminal.say(f"No job can run yet. {supervisor.trouble}")
            supervisor.run()


def api(host: Host = None, port: Port = None, data_dir: DataDir = None) -> None:
    """Start the API alone, given MVCARS_REDIS_URL."""
    with terminal.exit_on_error():
        settings = _prepare(host=host, port=port, data_dir=data_dir)
        with _importing():
            from app.server import Server

        Server(settings).run()


def worker(data_dir: DataDir = None, workers: Workers = None) -> None:
    """Start a worker alone, given MVCARS_REDIS_URL."""
    with terminal.exit_on_error():
        settings = _prepare(data_dir=data_dir, workers=workers)
        with _importing():
            from worker.tasks import run_worker

        run_worker(settings)


def _prepare(**flags: Any) -> "Settings":
    """Read the settings and set up the process."""
    from mvcars.jobs import logs
    from mvcars.jobs.settings import Settings

    os.umask(0o077)
    settings = Settings.load(**flags)
    logs.configure(settings)
    return settings


@contextmanager
def _importing() -> Iterator[None]:
    """What is imported is never garbage. Collecting it would slow the start, and later pause every poll."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()
