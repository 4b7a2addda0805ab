"""`mvcars demo`: the whole service at work on simulated data."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from mvcars.cli import terminal
from mvcars.cli.example import example


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write.")] = Path("demo"),
) -> None:
    """Start the service, run a simulated example through it, and stop."""
    from mvcars.cli.processes import free_port
    from mvcars.cli.supervisor import Supervisor
    from mvcars.client import Client
    from mvcars.jobs.settings import PREFIX, Settings

    for name in [name for name in os.environ if name.startswith(PREFIX)]:
        del os.environ[name]  # they may point at a real service's Redis and store
    example(folder)
    table, report = folder / "results.tsv", folder / "report.html"
    with (
        terminal.exit_on_error(),
        tempfile.TemporaryDirectory() as data_dir,
        (folder / "service.log").open("wb") as logs,
    ):
        settings = Settings.load(data_dir=data_dir, port=free_port(), workers=1)
        with Supervisor(settings, logs) as service, Client(service.url, settings.first_key()) as client:
            service.wait_until_ready()
            terminal.say(f"Started the service at {service.url}, and sending it the files.")
            dataset = client.upload(folder / "primary.tsv", folder / "samples.tsv", folder / "auxiliary.tsv")
            job = client.wait(client.submit(dataset["id"], reference="control")["id"])
            client.download(job["id"], table)
            client.download(job["id"], report, "report.html")
    terminal.print_summary(job["summary"])
    terminal.say(f"The service has stopped. The table is {table}, and the report is {report}.")
