"""Splitting a stored multipart body into its parts."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, parse_options_header

from mvcars.jobs.failures import Refused
from mvcars.jobs.store import check_free, disk_errors
from mvcars.model.errors import Fault, LimitError

MAX_PARTS = 1000
BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Part:
    name: str
    filename: str  # empty for a field
    path: Path  # never a name that the sender chose

    def digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def split(body: Path, content_type: str, min_free_bytes: int) -> list[Part]:
    """The parts, in order, each in a file beside the body, which is removed."""
    parts: list[Part] = []
    ended: list[bool] = []

    def keep(part: Field | File) -> None:
        if len(parts) == MAX_PARTS:
            raise LimitError(Fault(f"The form has more than {MAX_PARTS} parts.", "Send fewer."))
        path, filename = body.with_name(str(len(parts))), b""
        if isinstance(part, File):
            if part.in_memory:
                part.flush_to_disk()
            part.close()
            Path(os.fsdecode(part.actual_file_name or b"")).rename(path)
            filename = part.file_name or b""
        else:
            path.write_bytes(part.value or b"")
        parts.append(
            Part((part.field_name or b"").decode(errors="replace"), filename.decode(errors="replace"), path)
        )

    boundary = parse_options_header(content_type)[1].get(b"boundary")
    config = {"UPLOAD_DIR": str(body.parent), "UPLOAD_DELETE_TMP": False}
    try:
        parser = FormParser(
            "multipart/form-data", keep, keep, lambda: ended.append(True), boundary, config=config
        )
        with disk_errors(), body.open("rb") as file:
            check_free(body.parent, min_free_bytes + body.stat().st_size)
            while block := file.read(BLOCK_BYTES):
                parser.write(block)
    except FormParserError:
        raise Refused("malformed") from None
    if not ended:
        raise Refused("malformed")
    body.unlink()
    return parts
