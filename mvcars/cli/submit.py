"""`mvcars submit`: the same as `mvcars run`, on a server."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import typer

from mvcars.cli import terminal
from mvcars.cli.arguments import Request, takes_request
from mvcars.cli.destinations import Writer, check_destinations, table_format, write_files
from mvcars.cli.keys import home_at
from mvcars.cli.serve import DataDir
from mvcars.client import LOCAL_URL, Client
from mvcars.model.errors import InputError, MvcarsError


def _option(text: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, help=text, rich_help_panel="The server and the results", **more)


@takes_request
def submit(
    request: Request,
    url: Annotated[str, _option("The server.", envvar="MVCARS_URL")] = LOCAL_URL,
    key: Annotated[
        str | None,
        _option("The API key; by default, that of a server on this machine.", envvar="MVCARS_API_KEY"),
    ] = None,
    data_dir: DataDir = None,
    tag: Annotated[
        list[str] | None, _option("A label for the dataset and the job. Repeat it for several.")
    ] = None,
    output: Annotated[
        Path | None,
        _option("The table, in its extension's format; TSV to standard output by default.", "--output", "-o"),
    ] = None,
    report: Annotated[Path | None, _option("The HTML report.")] = None,
) -> None:
    """Analyse files on a server, and download the results."""
    output = None if output == Path("-") else output
    check_destinations(filter(None, (output, report)), request.paths)
    wanted = {output: f"results.{table_format(output)}"} if output else {}
    wanted |= {report: "report.html"} if report else {}

    with Client(url, key or _local_key(url, data_dir)) as client:
        with terminal.progress() as advance:
            advance("uploading", 0)
            job = client.wait(_queue(client, request, tag or []), progress=advance)
            advance("downloading", 1)
            writers: dict[Path, Writer] = {
                path: partial(client.download, job["id"], name=name) for path, name in wanted.items()
            }
            write_files(writers)
        if not output:
            client.download(job["id"], sys.stdout.buffer)
            sys.stdout.buffer.flush()
    terminal.print_summary(job["summary"])
    terminal.say(f"The job is {job['links']['self']}.")
    if wanted:
        terminal.say(f"Wrote {', '.join(map(str, wanted))}.")


def _queue(client: Client, request: Request, tags: list[str]) -> str:
    files = request.primary, request.samples, request.auxiliary, request.parents, request.feature_data
    dataset = client.upload(
        *files, gene_sets=request.gene_sets, tags=tags, **request.reading.model_dump(exclude_defaults=True)
    )
    try:
        job_id: str = client.submit(
            dataset["id"], tags=tags, **request.options.model_dump(exclude_defaults=True)
        )["id"]
    except InputError:
        client.delete_dataset(dataset["id"])
        raise
    return job_id


def _local_key(url: str, data_dir: Path | None) -> str:
    """This machine's own key, which is never sent to another."""
    home = home_at(data_dir)
    if urlsplit(url).hostname not in ("localhost", "127.0.0.1", "::1") or not home.key_file.exists():
        raise MvcarsError("The server needs a key. Set MVCARS_API_KEY to it.")
    return home.first_key()
