"""A text file's bytes, plain or gzipped, and the text that they stand for."""

import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np
from charset_normalizer import from_bytes
from isal import igzip, igzip_lib
from numpy.typing import NDArray

from mvcars.inputs.limits import Limits, check_expansion
from mvcars.inputs.source import Source
from mvcars.model.errors import Fault, InputError

# A file up to this size is unpacked once. A larger one is first measured, in pieces that fit the cache.
KEPT_BYTES = 32 * 2**20
PIECE_BYTES = 2**19
# What labs' computers write. A wider choice mistakes one Western code page for another.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]

_GZIP = b"\x1f\x8b"


@contextmanager
def unpacked(source: Source) -> Iterator[IO[Any]]:
    with source.path.open("rb") as file:
        try:
            yield igzip.open(file) if file.peek(2).startswith(_GZIP) else file
        except (igzip.BadGzipFile, EOFError, igzip_lib.IsalError) as error:  # type: ignore[misc]
            cause = f"The gzip file is damaged or cut short ({error})."
            raise InputError(Fault(cause, "Copy it again.", source.name)) from None


def first_bytes(source: Source, size: int) -> bytes:
    with unpacked(source) as stream:
        return bytes(stream.read(size))


def pieces(source: Source, start: bytes, limits: Limits) -> Iterator[NDArray[np.uint8]]:
    """The unpacked bytes, within the limits on time and expansion. `start` is the first KEPT_BYTES."""
    size, packed, began = 0, source.path.stat().st_size, time.monotonic()
    with io.BytesIO(start) if len(start) < KEPT_BYTES else unpacked(source) as stream:
        for piece in iter(partial(stream.read, PIECE_BYTES), b""):
            size += len(piece)
            check_expansion(size, packed, source.name)
            limits.check("seconds", time.monotonic() - began, source.name)
            yield np.frombuffer(piece, np.uint8)


def decoded(name: str, data: bytes) -> tuple[bytes, str]:
    """The text in UTF-8, and the encoding that it had."""
    # Numbers and names such as TNF-α look garbled to the library, so it is given no more than a byte-order
    # mark to judge by. Every byte must still be valid in the encoding.
    reading = from_bytes(
        data, steps=1, chunk_size=4, threshold=np.inf, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    if reading is None or "\0" in str(reading):
        fix = "Save it as TSV or CSV in UTF-8, as xlsx, or as Parquet. Of archives, only gzip is read."
        raise InputError(Fault("This is not a text file in a known encoding.", fix, name))
    return str(reading).encode(), reading.encoding
