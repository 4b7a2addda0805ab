"""The files behind the records: in a folder, or in S3 for workers on other hosts."""

import errno
import io
import os
import secrets
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

import fsspec

from mvcars.jobs.failures import MissingFile, StoreError, StoreFull
from mvcars.model.errors import Fault, InputError

T = TypeVar("T")
Dump = Callable[[BinaryIO], object]

# Ends the name of a file that is being written. It is deleted with the file, since its writer may be dead.
DRAFT = ".part"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# An S3 call gives up soon, because its callers retry and say meanwhile what is wrong.
S3_CONFIG = {"connect_timeout": 3, "read_timeout": 30, "retries": {"total_max_attempts": 1}}
S3_TRIES = 2


def open_store(url: str, min_free_bytes: int = 0) -> "Store":
    parts = urlsplit(url)
    if parts.scheme == "s3":
        return Bucket(url)
    if parts.scheme in ("", "file"):
        return Folder(Path(unquote(parts.path) if parts.scheme else url).expanduser(), min_free_bytes)
    fix = "Give a folder, or s3://BUCKET/PREFIX."
    raise InputError(Fault("This kind of store is not supported.", fix, place="MVCARS_STORE_URL"))


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            raise StoreFull("The server's disk is full.") from error
        cause = error.strerror or type(error).__name__
        raise StoreError(f"The server's files cannot be used: {cause}.") from error


def check_free(folder: Path, needed: int) -> None:
    """Keep a reserve, because the embedded Redis stops if the disk fills under it."""
    if shutil.disk_usage(folder).free < needed:
        raise StoreFull("The server's disk is full.")


class Store(ABC):
    """A file is either absent or whole. Every method blocks, and raises StoreError."""

    files: Any  # an fsspec file system
    root: str

    @abstractmethod
    def write(self, name: str, dump: Dump, shared: bool = False) -> int:
        """Store what `dump` writes, durably, and return its size. A `shared` name may have other writers."""

    def read(self, name: str, load: Callable[[BinaryIO], T]) -> T:
        with self._errors():
            try:
                file = self._open(f"{self.root}/{name}")
            except FileNotFoundError:
                raise MissingFile(f"The store has no file {name}.") from None
        with file:
            return load(file)

    def delete(self, names: list[str]) -> None:
        for name in names:
            with self._errors(), suppress(FileNotFoundError):
                self.files.rm_file(f"{self.root}/{name}")

    def listing(self, folder: str) -> dict[str, float]:
        """The files in a folder, with the time at which each was written."""
        with self._errors():
            found = self.files.find(f"{self.root}/{folder}", detail=True)
        return {
            f"{folder}/{path.rpartition('/')[2]}": facts.get("mtime") or facts["LastModified"].timestamp()
            for path, facts in found.items()
            if facts["type"] == "file"  # s3fs may list a folder that was empty a moment ago
        }

    def check(self, installation: str) -> None:
        """Make sure that the store answers, and that it bears the mark of the database that uses it."""
        if installation not in self.users():
            self.write(f"installation/{installation}", lambda file: file.write(b"mvcars\n"), shared=True)

    def users(self) -> set[str]:
        """The databases that have left their mark here."""
        return {name.partition("/")[2] for name in self.listing("installation")}

    @abstractmethod
    def _open(self, path: str) -> BinaryIO: ...

    @abstractmethod
    def _errors(self) -> AbstractContextManager[None]: ...


class Folder(Store):
    def __init__(self, path: Path, min_free_bytes: int) -> None:
        self.root = str(path.resolve())
        self.files = fsspec.filesystem("file")
        self._min_free_bytes = min_free_bytes

    def write(self, name: str, dump: Dump, shared: bool = False) -> int:
        path = Path(self.root, name)
        draft = path.with_name(path.name + f".{secrets.token_hex(4)}" * shared + DRAFT)
        with disk_errors():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    dump(file)
                    file.flush()
                    check_free(path.parent, self._min_free_bytes)
                    os.fsync(file.fileno())
                draft.rename(path)
            finally:
                draft.unlink(missing_ok=True)
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
            return path.stat().st_size

    def delete(self, names: list[str]) -> None:
        super().delete([name + ending for name in names for ending in (DRAFT, "")])

    def check(self, installation: str) -> None:
        super().check(installation)
        with disk_errors():
            check_free(Path(self.root), self._min_free_bytes)

    def _open(self, path: str) -> BinaryIO:
        return Path(path).open("rb")

    def _errors(self) -> AbstractContextManager[None]:
        return disk_errors()


class Bucket(Store):
    """s3://[KEY:SECRET@]BUCKET/PREFIX[?endpoint_url=URL&region_name=REGION]"""

    def __init__(self, url: str) -> None:
        self._url = urlsplit(url)
        self._client_options = dict(parse_qsl(self._url.query))
        if not self._url.hostname or "@" in self._url.path or self._url.fragment:
            fix = "Use s3://KEY:SECRET@BUCKET/PREFIX, with the secret percent-encoded."
            raise InputError(Fault("This is not an S3 address.", fix, place="MVCARS_STORE_URL"))
        self.root = f"{self._url.hostname}{unquote(self._url.path)}".rstrip("/")

    @cached_property
    def files(self) -> Any:
        """Made on first use, in the process that uses it: an S3 client does not survive a fork."""
        credentials = {"key": self._url.username, "secret": self._url.password}
        files = fsspec.filesystem(
            "s3",
            client_kwargs=self._client_options,
            config_kwargs=S3_CONFIG,
            use_listings_cache=False,
            **{name: unquote(value) for name, value in credentials.items() if value},
        )
        files.retries = S3_TRIES
        return files

    def write(self, name: str, dump: Dump, shared: bool = False) -> int:
        buffer = io.BytesIO()
        dump(buffer)
        content = buffer.getvalue()
        with self._errors():
            self.files.pipe_file(f"{self.root}/{name}", content)
        return len(content)

    def _open(self, path: str) -> BinaryIO:
        return io.BytesIO(self.files.cat_file(path))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (StoreError, MemoryError):
            raise
        except Exception as error:  # botocore's and aiohttp's errors have no base in common
            raise StoreError(f"The S3 store cannot be used ({type(error).__name__}).") from error
