"""Array types and small helpers that the statistics share."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Record = TypeVar("Record")

# Cells in a block of work: enough to outweigh Python's share of the time, few enough to stay in the cache.
BLOCK_CELLS = 200_000
# Below this many features a block's time goes to Python, not to arithmetic.
MIN_BLOCK = 128
# The median absolute value of a standard normal.
NORMAL_MAD = 0.6745


def blocks(features: int, width: int) -> Iterator[slice]:
    """Slices that cover the features in blocks of about BLOCK_CELLS."""
    step = max(BLOCK_CELLS // max(width, 1), MIN_BLOCK)
    return (slice(start, start + step) for start in range(0, max(features, 1), step))


def join(parts: list[Record]) -> Record:
    """One dataclass from several whose fields are arrays with the features along the last axis."""
    first: Any = parts[0]
    return replace(
        first, **{f.name: np.concatenate([getattr(p, f.name) for p in parts], -1) for f in fields(first)}
    )


def select(record: Record, keep: Mask) -> Record:
    """The same dataclass for some of the features."""
    whole: Any = record
    if keep.all():
        return record
    return replace(whole, **{f.name: getattr(whole, f.name).compress(keep, -1) for f in fields(whole)})


def spread_out(values: Floats, keep: Mask) -> Floats:
    """The values of the kept features in their places among all, with NaN for the others."""
    if keep.all():
        return values
    full = np.full(len(keep), np.nan)
    full[keep] = values
    return full


def quantiles(values: Floats, levels: Floats) -> Floats:
    """Order statistics of the values that are not NaN. A sort is several times quicker than np.quantile."""
    ordered = np.sort(values)
    known = np.searchsorted(ordered, np.nan)
    return ordered[np.rint(levels * (known - 1)).astype(np.intp)]


def median(values: Floats) -> Floats:
    """The median along the last axis, of values with no NaN."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def divide(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, and 0 where the bottom is not positive."""
    return top / np.where(bottom > 0, bottom, np.inf)
