"""The folder through which files pass between the API and its processes."""

import asyncio
import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from mvcars.jobs.store import disk_errors


class Scratch:
    """This process's own folder, locked while it lives. Those that dead processes left are removed."""

    def __init__(self, parent: Path) -> None:
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        guard = _lock(parent, fcntl.LOCK_EX)  # against an API that is between making its own and locking it
        for other in parent.iterdir():
            with suppress(OSError):
                os.close(_lock(other, fcntl.LOCK_EX | fcntl.LOCK_NB))
                shutil.rmtree(other)
        self._path = Path(tempfile.mkdtemp(dir=parent))
        self._held = _lock(self._path, fcntl.LOCK_EX)
        os.close(guard)

    def new_name(self) -> Path:
        """A path that nothing else will use."""
        return self._path / secrets.token_hex(8)

    @asynccontextmanager
    async def folder(self) -> AsyncIterator[Path]:
        """A folder for one request."""
        with disk_errors():
            path = await asyncio.to_thread(tempfile.mkdtemp, dir=self._path)
        try:
            yield Path(path)
        finally:
            await asyncio.to_thread(shutil.rmtree, path, ignore_errors=True)

    def close(self) -> None:
        shutil.rmtree(self._path, ignore_errors=True)
        os.close(self._held)


def _lock(folder: Path, how: int) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
