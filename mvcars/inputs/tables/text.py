"""Columns of text. They are Arrow arrays, so that a million ids cost no Python loop."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mvcars.model.findings import EXAMPLES, listed

Text: TypeAlias = pa.LargeStringArray

_PUNCTUATION = re.compile(r"[\W_]")
_STR = pd.StringDtype("pyarrow", na_value=np.nan)
_KEEP_BYTES = np.array([2 ** (8 * length) - 1 for length in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def as_text(cells: pa.Array | pa.ChunkedArray, *, trim: bool = True) -> Text:
    """Cells of any type as text with no outer spaces. A missing one is empty."""
    text = cells if cells.type == pa.large_string() else cells.cast(pa.large_string())
    if isinstance(text, pa.ChunkedArray):
        text = text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
    text = text.fill_null("") if text.null_count else text
    # As signed bytes, every kind of space is at most 32. Most ids have none, and need no copy.
    spaced = trim and utf8_bytes(text)[0].view(np.int8).min(initial=127) <= ord(" ")
    return pc.utf8_trim_whitespace(text) if spaced else text


def from_strings(strings: Iterable[str | None]) -> Text:
    return pa.array(strings, pa.large_string())


def mask(flags: pa.Array | pa.ChunkedArray) -> NDArray[np.bool_]:
    """An Arrow condition as a NumPy one, false where it is null."""
    return np.asarray(flags.fill_null(False) if flags.null_count else flags)


def is_empty(text: Text) -> NDArray[np.bool_]:
    return np.asarray(pc.binary_length(text)) == 0


def empty_as_null(text: Text) -> Text:
    return pc.if_else(is_empty(text), None, text)


def positions(wanted: Text, among: Text) -> NDArray[np.intp]:
    """Where each wanted name first stands among the others, or -1."""
    return np.asarray(pc.index_in(wanted, among, skip_nulls=True).fill_null(-1), np.intp)


def utf8_bytes(text: Text) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """All the cells' bytes end to end, and where each cell starts and the last one ends."""
    _, offsets, characters = text.buffers()
    bounds = np.frombuffer(offsets, np.int64)[text.offset :][: len(text) + 1]
    own = np.frombuffer(characters or b"", np.uint8)[bounds[0] : bounds[-1]]
    return own, bounds - bounds[0] if bounds[0] else bounds


def _words(characters: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """The eight bytes from each position on, as a number. Numbers sift ids ten times as fast as text."""
    return np.ndarray(len(characters) + 1, "<u8", np.append(characters, np.zeros(8, np.uint8)), strides=(1,))


def repeated(text: Text) -> list[str]:
    """The texts that stand more than once, sorted."""
    characters, bounds = utf8_bytes(text)
    words, starts, lengths = _words(characters), bounds[:-1], np.diff(bounds)
    keys = words.take(starts) & _KEEP_BYTES.take(lengths, mode="clip")
    if lengths.max(initial=0) > 8:
        keys += words.take(bounds[1:] - 8, mode="clip") * (lengths > 8) * _MIXER
    # Texts that differ in their first or last eight bytes differ, and that is nearly always all of them.
    keys.sort()
    if (keys[1:] != keys[:-1]).all():
        return []
    texts, counts = pc.value_counts(text).flatten()
    return sorted(texts.filter(pc.greater(counts, 1)).to_pylist())


def matching(text: pa.Array | pa.ChunkedArray, pattern: str) -> NDArray[np.bool_]:
    return mask(pc.match_substring_regex(text, pattern))


def rows_holding(text: Text, pattern: str) -> NDArray[np.intp]:
    """The cells that hold a rare pattern, whose only anchor is `$`. One search of all their bytes is far
    quicker than a search of each, and mostly shows that there are none."""
    whole = pa.array([utf8_bytes(text)[0].data], pa.large_binary())
    found = matching(whole, pattern.replace("$", ""))[0]
    return np.flatnonzero(matching(text, pattern)) if found else np.empty(0, np.intp)


def has_any(text: pa.Array | pa.ChunkedArray, part: str) -> bool:
    return bool(pc.any(pc.match_substring(text, part)).as_py())


def joined(*parts: Text | str, between: str = "") -> Text:
    """The parts end to end, in each row."""
    texts = (
        pa.scalar(part, pa.large_string()) if isinstance(part, str) else part for part in (*parts, between)
    )
    return pc.binary_join_element_wise(*texts)


def examples(names: Text) -> str:
    """The first few names, for a message."""
    return listed(pc.unique(empty_as_null(names).drop_null())[:EXAMPLES].to_pylist())


def to_index(text: Text) -> pd.Index:
    return pd.Index(to_pandas(text), copy=False)


def to_frame(columns: Mapping[str, Text], rows: int) -> pd.DataFrame:
    arrays = {name: to_pandas(text) for name, text in columns.items()}
    return pd.DataFrame(arrays, pd.RangeIndex(rows), copy=False)


def to_pandas(text: Text) -> pd.arrays.ArrowStringArray:
    return pd.arrays.ArrowStringArray(text, dtype=_STR)  # type: ignore[call-arg]


def folded(name: str) -> str:
    """A name in one case and Unicode form."""
    return unicodedata.normalize("NFKC", name).casefold()


@lru_cache(maxsize=4096)
def squeezed(name: str) -> str:
    """A heading's letters and digits, so that `Sample ID`, `sample_id` and `Sample.ID` are one."""
    return _PUNCTUATION.sub("", name.lower())


def heading_counter(*names: str) -> Callable[[list[str]], int]:
    """A function that counts how many of these headings a row has."""
    known = set(map(squeezed, names))
    return lambda words: len(known.intersection(map(squeezed, words)))


def find_heading(header: Iterable[str], names: Iterable[str]) -> int | None:
    """The column with the first of these names that the header has, however it is punctuated."""
    columns: dict[str, int] = {}
    for column, heading in enumerate(header):
        if heading:
            columns.setdefault(squeezed(heading), column)
    return next((columns[key] for key in map(squeezed, names) if key in columns), None)
