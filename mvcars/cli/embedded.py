"""The Redis server that `mvcars serve` runs for itself."""

import asyncio
import fcntl
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from mvcars.cli import terminal
from mvcars.model.errors import MvcarsError

OLDEST_VERSION = (6, 2)
# From this version on the log is a folder, beside which an older server would start out empty.
FOLDER_LOG_VERSION = (7, 0)
INSTALL_SECONDS = 120
BLOCK_BYTES = 1 << 20


def find_server(folder: Path) -> Path:
    """A server on the PATH that can open the data in `folder`, or else conda-forge's Valkey."""
    needed = FOLDER_LOG_VERSION if (folder / "appendonlydir").exists() else OLDEST_VERSION
    for program in filter(None, map(shutil.which, ("valkey-server", "redis-server"))):
        banner = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
        version = re.search(r"v=(\d+)\.(\d+)", banner)
        if version and tuple(map(int, version.groups())) >= needed:
            return Path(program)
    try:
        return conda_forge_program("valkey-server", "valkey-server")
    except Exception as error:  # rattler's errors have no base in common
        raise MvcarsError(
            f"There is no Redis server here, and Valkey could not be fetched from conda-forge "
            f"({type(error).__name__}). Install one (`apt install redis-server`, `brew install valkey`), "
            "or set MVCARS_REDIS_URL."
        ) from error


def server_command(program: Path, folder: Path, socket: Path, **more: object) -> list[str]:
    options = {
        "dir": folder,
        "logfile": folder / "log",
        "loglevel": "warning",
        "port": 0,
        "unixsocket": socket,
        "unixsocketperm": 600,
        # Whatever was acknowledged is on disk, and nothing is dropped to make room.
        "appendonly": "yes",
        "appendfsync": "always",
        "maxmemory-policy": "noeviction",
        "save": "",
        # Redis and Valkey cannot read each other's snapshots, but both read plain commands.
        "aof-use-rdb-preamble": "no",
        **more,
    }
    return [str(program), *(word for name, value in options.items() for word in (f"--{name}", str(value)))]


def repair_log(folder: Path) -> None:
    """Cut off the zeros that a power cut can leave at the end of Redis's log, on which it would not start.

    They stand for a write that never reached the disk, and so was never acknowledged. A whole command ends
    in a line break, and Redis itself drops a last command that is cut short.
    """
    for path in (*folder.glob("appendonly.aof"), *folder.glob("appendonlydir/*.incr.aof")):
        with path.open("r+b") as file:
            size = end = file.seek(0, os.SEEK_END)
            while end:
                start = file.seek(max(end - BLOCK_BYTES, 0))
                end = start + len(file.read(end - start).rstrip(b"\0"))
                if end > start:
                    break
            if end < size:
                copy = shutil.copy(path, folder / f"{path.name}.damaged-{time.strftime('%Y%m%dT%H%M%S')}")
                file.truncate(end)
                terminal.say(f"Cut {size - end:,} zeros off the end of Redis's log. The original is {copy}.")


def conda_forge_program(package: str, program: str) -> Path:
    """A program from conda-forge, installed once into the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "mvcars"
    prefix = cache / package
    complete = prefix / "installed"
    if not complete.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / f"{package}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                terminal.say(f"Fetching {package} from conda-forge into {prefix}.")
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(asyncio.wait_for(_install(package, prefix), INSTALL_SECONDS))
                complete.touch()
    return prefix / "bin" / program


async def _install(package: str, prefix: Path) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)
