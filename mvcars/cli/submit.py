"""`mvcars submit`: the same as `mvcars run`, on a server."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any, BinaryIO
from urllib.parse import urlencode, urlsplit

import typer

from mvcars.cli import terminal
from mvcars.cli.arguments import takes_request
from mvcars.cli.destinations import write_files, write_json
from mvcars.cli.keys import home_at
from mvcars.cli.request import Request
from mvcars.cli.serve import DataDir
from mvcars.cli.wanted import Product, Wanted
from mvcars.client import LOCAL_URL, Client, Json
from mvcars.model.errors import InputError, MvcarsError


def _option(text: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, help=text, rich_help_panel="The server", **more)


@takes_request
def submit(
    request: Request,
    wanted: Wanted,
    url: Annotated[str, _option("The server.", envvar="MVCARS_URL")] = LOCAL_URL,
    key: Annotated[
        str | None,
        _option("The API key; by default, that of a server on this machine.", envvar="MVCARS_API_KEY"),
    ] = None,
    data_dir: DataDir = None,
    tag: Annotated[
        list[str] | None, _option("A label for the dataset and the job. Repeat it for several.")
    ] = None,
) -> None:
    """Analyse files on a server, and download the results."""
    with Client(url, key or _local_key(url, data_dir)) as client:
        with terminal.progress() as advance:
            advance("uploading", 0)
            job = client.wait(_queue(client, request, tag or []), progress=advance)
            advance("downloading", 1)
            names = job["summary"]["comparisons"]
            files = wanted.files(names, request.paths)
            write_files({path: partial(_download, client, job, product) for path, product in files.items()})
        if wanted.prints_table:
            _download(client, job, Product("results", "tsv", wanted.comparison), sys.stdout.buffer)
            sys.stdout.buffer.flush()
    terminal.print_summary(job["summary"])
    terminal.say(f"The job is {job['links']['self']}.")
    terminal.print_written(files, wanted.omissions(names, files))


def _download(client: Client, job: Json, product: Product, file: BinaryIO) -> None:
    if product.stem == "summary":
        write_json(job["summary"], file)
        return
    query = "" if product.comparison is None else f"?{urlencode({'comparison': product.comparison})}"
    client.download(job["id"], file, f"{product.stem}.{product.extension}{query}")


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
