"""Array types and small helpers that reading and the statistics share."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

Floats = NDArray[np.floating[Any]]
Rows = NDArray[np.intp]
# In quotes, since SciPy loads `sparse` on first use, and a plain analysis does without it.
Sparse: TypeAlias = "scipy.sparse.csr_array"
Mask = NDArray[np.bool_]

# Cells in a block of work: enough to outweigh Python's share of the time, few enough to stay in the cache.
BLOCK_CELLS = 100_000
# Below this many features a block's time goes to Python, not to arithmetic.
MIN_BLOCK = 128
# What is common to the features (offsets, weights, factors, a ranking) is learnt from about this many.
SAMPLE_FEATURES = 5000
# The median absolute value of a standard normal.
NORMAL_MAD = 0.6745

# A decorator. Sums split among threads round differently, and no result may depend on the number of cores.
one_thread = threadpool_limits.wrap(limits=1, user_api="blas")


def blocks(features: int, width: int) -> Iterator[slice]:
    """Slices that cover the features in blocks of about BLOCK_CELLS."""
    step = max(BLOCK_CELLS // max(width, 1), MIN_BLOCK)
    return (slice(start, start + step) for start in range(0, max(features, 1), step))


def quantiles(values: Floats, levels: Floats) -> Floats:
    """Order statistics of the values that are not NaN. A sort is several times quicker than np.quantile."""
    ordered = np.sort(values)
    known = np.searchsorted(ordered, np.nan)
    return ordered[np.rint(levels * (known - 1)).astype(np.intp)]


def median(values: Floats) -> Floats:
    """The median along the last axis, of values with no NaN."""
    count = values.shape[-1]
    split = np.partition(values, count // 2)
    return (split[..., : (count + 1) // 2].max(-1) + split[..., count // 2]) / 2


def divide(top: Floats | Rows, bottom: Floats | Rows) -> Floats:
    """top / bottom, and 0 where the bottom is not positive."""
    return top / np.where(bottom > 0, bottom, np.inf)


def reciprocal(values: Floats | Rows) -> Floats:
    """1 / values, and 0 where they are not positive."""
    return 1 / np.where(values > 0, values, np.inf)


def row_medians(values: Floats) -> Floats:
    """The median of each row's values that are not NaN, and 0 for a row that has none."""
    if not (missing := np.isnan(values)).any():
        return median(values)
    ordered, known = np.sort(values), values.shape[1] - missing.sum(1, keepdims=True)
    middle = np.take_along_axis(ordered, np.hstack([(known - 1) // 2, known // 2]), 1)
    return np.nan_to_num(middle.mean(1))


def unit(values: Floats, axis: int) -> Floats:
    """A matrix whose vectors along the axis have length 1, or are 0."""
    lengths = np.sqrt(np.einsum("ij,ij->" + "ji"[axis], values, values))
    return values * np.expand_dims(reciprocal(lengths), axis)


def evenly(items: Rows, most: int) -> Rows:
    """Up to `most` of them, evenly spaced from the first to the last."""
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, most).astype(np.intp)]


def evenly_spaced(key: Floats, count: int) -> Rows:
    """The positions of up to `count` items, evenly spaced in the order of `key` and not in the input's."""
    return evenly(np.argsort(key), count)
