"""`mvcars key` and `mvcars keys`."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from mvcars.cli import terminal
from mvcars.cli.serve import DataDir
from mvcars.jobs.home import Home, default_data_dir
from mvcars.model.errors import MvcarsError

if TYPE_CHECKING:
    from mvcars.jobs.api_keys import Keys

T = TypeVar("T")

app = typer.Typer(help="Create, list and revoke the projects' keys.", no_args_is_help=True)


def key(data_dir: DataDir = None) -> None:
    """Print the first API key."""
    if given := os.environ.get("MVCARS_API_KEY"):
        typer.echo(given)
        return
    home = home_at(data_dir)
    with terminal.exit_on_error():
        if not home.key_file.exists():
            terminal.say(f"No server has started in {home.path} yet. This key is made for when one does.")
        typer.echo(home.first_key())


def home_at(data_dir: Path | None) -> Home:
    return Home((data_dir or default_data_dir()).expanduser())


@app.command()
def create(
    project: Annotated[str, typer.Argument(help="The project that the key opens; a new name makes one.")],
    note: Annotated[str, typer.Option(help="Who or what holds the key.")] = "",
    data_dir: DataDir = None,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    secret, record = _with_keys(data_dir, lambda keys: keys.create(project, note))
    terminal.say(f"Made the key {record.id} for the project {project}.")
    typer.echo(secret)


@app.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """List the keys by their ids."""
    records = _with_keys(data_dir, lambda keys: keys.list())
    typer.echo("id\tproject\tcreated\tstate\tnote")
    for each in records:
        state, note = "revoked" if each.revoked else "active", " ".join(each.note.split())
        typer.echo(f"{each.id}\t{each.project}\t{each.created_at:%Y-%m-%d}\t{state}\t{note}")


@app.command()
def revoke(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="As `mvcars keys list` shows it.")],
    data_dir: DataDir = None,
) -> None:
    """Refuse a key from now on. Its project's data stays."""
    _with_keys(data_dir, lambda keys: keys.revoke(key_id))
    terminal.say(f"Revoked the key {key_id}.")


def _with_keys(data_dir: Path | None, action: Callable[["Keys"], Awaitable[T]]) -> T:
    import asyncio

    from redis.exceptions import RedisError

    from mvcars.jobs.api_keys import Keys
    from mvcars.jobs.database import Database
    from mvcars.jobs.failures import redis_trouble
    from mvcars.jobs.settings import Settings

    async def act() -> T:
        database = Database(Settings.load(data_dir=data_dir).redis)
        try:
            await database.open()
            return await action(Keys(database))
        except RedisError as error:
            raise MvcarsError(f"{redis_trouble(error)} ({error})") from None
        finally:
            await database.close()

    with terminal.exit_on_error():
        return asyncio.run(act())
