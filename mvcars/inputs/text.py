"""Columns of text. They are Arrow arrays, so that a million ids cost no Python loop."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Text: TypeAlias = pa.LargeStringArray

_PUNCTUATION = re.compile(r"[\W_]")


def as_text(cells: pa.Array | pa.ChunkedArray) -> Text:
    """Cells of any type as text with no outer spaces. A missing one is empty."""
    text = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
    text = text.fill_null("") if text.null_count else text
    if isinstance(text, pa.ChunkedArray):
        return text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
    return text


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


def to_index(text: Text) -> pd.Index:
    return pd.Index(pd.array(text, dtype="str"), copy=False)


def to_frame(columns: Mapping[str, Text], rows: int) -> pd.DataFrame:
    arrays = {name: pd.array(text, dtype="str") for name, text in columns.items()}
    return pd.DataFrame(arrays, pd.RangeIndex(rows), copy=False)


def dotted(name: str) -> str:
    """A name in lower case with dots for punctuation, which is the same before and after R rewrites it."""
    return _PUNCTUATION.sub(".", name.lower())


def squeezed(name: str) -> str:
    """A heading's letters and digits, so that `Sample ID`, `sample_id` and `Sample.ID` are one."""
    return _PUNCTUATION.sub("", name.lower())


def find_heading(header: Iterable[str], names: Iterable[str]) -> int | None:
    """The column with the first of these names that the header has, however it is punctuated."""
    columns: dict[str, int] = {}
    for column, heading in enumerate(header):
        columns.setdefault(squeezed(heading), column)
    return next((columns[key] for key in map(squeezed, names) if key in columns), None)
