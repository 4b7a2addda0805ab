"""Receiving a request's body onto disk as it arrives, so that memory does not grow with the upload."""

import asyncio
import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from app.http.problems import Problem
from mvcars.jobs.store import check_free, disk_errors
from mvcars.model.errors import Fault, LimitError

MAX_PARTS = 1000
MAX_FIELD_BYTES = 10_000
# How much is gathered for each trip to the thread that writes.
BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class BodyLimit:
    most: int
    fix: str

    def check(self, size: int) -> None:
        if size > self.most:
            fault = Fault(f"The request is larger than the limit of {self.most:,} bytes.", self.fix)
            raise Problem("too_large", str(fault), faults=[fault])


@dataclass
class Part:
    """A form's field, held in `text`, or one of its files, held at `path`."""

    name: str
    filename: str = ""
    path: Path | None = None
    text: bytes = b""
    digest: Any = field(default_factory=hashlib.sha256)


async def receive_whole(request: Request, folder: Path, min_free_bytes: int) -> Part:
    path = folder / "body"
    part = Part("body", path=path)
    with disk_errors(), path.open("wb") as file:

        def write(block: bytes) -> None:
            part.digest.update(block)
            file.write(block)

        await _pump(request, write, folder, min_free_bytes)
    return part


async def receive_form(
    request: Request, folder: Path, min_free_bytes: int, is_file: Callable[[str], bool]
) -> list[Part]:
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    if media_type.lower() != b"multipart/form-data":
        raise Problem("wrong_media_type", "Send the files as multipart/form-data, as curl's -F does.")
    form = _Form(folder, is_file)
    with disk_errors():
        try:
            parser = MultipartParser(parameters.get(b"boundary", b""), form.callbacks())
            await _pump(request, parser.write, folder, min_free_bytes)
        except FormParserError:
            raise Problem("malformed") from None
        finally:
            form.close_file()
    if not form.complete:
        raise Problem("malformed")
    return form.parts


async def _pump(request: Request, write: Callable[[bytes], object], folder: Path, min_free: int) -> None:
    def write_if_room(block: bytes) -> None:
        check_free(folder, min_free + len(block))
        write(block)

    declared = int(request.headers.get("content-length", 0))
    request.state.body_limit.check(declared)
    check_free(folder, min_free + declared)
    gathered = bytearray()
    async for chunk in request.stream():
        gathered += chunk
        if len(gathered) >= BLOCK_BYTES:
            await asyncio.to_thread(write_if_room, bytes(gathered))
            gathered.clear()
    await asyncio.to_thread(write_if_room, bytes(gathered))


class _Form:
    """What the parser calls as it meets each piece."""

    def __init__(self, folder: Path, is_file: Callable[[str], bool]) -> None:
        self.parts: list[Part] = []
        self.complete = False
        self._folder = folder
        self._is_file = is_file
        self._file: BinaryIO | None = None
        self._name, self._value, self._disposition = bytearray(), bytearray(), b""

    def callbacks(self) -> Any:
        return {
            "on_header_field": lambda data, start, end: self._name.extend(data[start:end]),
            "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
            "on_header_end": self._end_header,
            "on_headers_finished": self._begin_part,
            "on_part_data": lambda data, start, end: self._add(data[start:end]),
            "on_part_end": self.close_file,
            "on_end": lambda: setattr(self, "complete", True),
        }

    def close_file(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _end_header(self) -> None:
        if self._name.lower() == b"content-disposition":
            self._disposition = bytes(self._value)
        self._name.clear()
        self._value.clear()

    def _begin_part(self) -> None:
        if len(self.parts) == MAX_PARTS:
            raise LimitError(Fault(f"The form has more than {MAX_PARTS} parts.", "Send fewer."))
        _, given = parse_options_header(self._disposition)
        self._disposition = b""
        name, filename = (given.get(word, b"").decode(errors="replace") for word in (b"name", b"filename"))
        part = Part(name, filename)
        if part.filename or self._is_file(part.name):
            part.path = self._folder / str(len(self.parts))  # never a name that the sender chose
            self._file = part.path.open("wb")
        self.parts.append(part)

    def _add(self, data: bytes) -> None:
        part = self.parts[-1]
        part.digest.update(data)
        if self._file:
            self._file.write(data)
            return
        part.text += data
        if len(part.text) > MAX_FIELD_BYTES:
            cause = f"The field is longer than {MAX_FIELD_BYTES:,} bytes."
            raise LimitError(Fault(cause, "Shorten it.", place=f"form part {part.name}"))
