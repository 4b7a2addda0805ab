"""Sets of samples that are much closer to each other than to any other: copies, and repeated injections.

The distance between two samples is the mean square of their difference, over features that are each scaled
to about unit variance. Two injections of one sample differ by the technical variance alone, and two animals
by the technical and the biological, so a ratio of distances r is an intraclass correlation of 1 - 1/r.
Nothing here knows the conditions: `mvcars.design.independence` judges the sets against a job's groups.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from mvcars.arrays import row_medians
from mvcars.model.dataset import Alike, Likeness, View

# A set is kept if every other sample is this many times as far away as its own are.
GAP = 2
# A distance over m features has a relative error of about sqrt(2 / m): 6% at the most features used.
FEATURES = 500
FEWEST_FEATURES = 10
# Under this many reads a count is mostly sampling noise, which replicates of any kind have.
FEWEST_READS = 10
# Distances below this are lost in rounding.
FLOOR = 1e-5
LARGEST_SET = 24
# More samples than this are compared in overlapping blocks, so that the cost stays linear.
BLOCK = 512

Grid = NDArray[np.float32]


def find_likeness(view: View) -> Likeness:
    profiles = _profiles(view)
    if profiles is None:
        return Likeness()
    sets: dict[tuple[str, ...], Alike] = {}
    least = np.full(len(profiles), np.nan)
    for block in _blocks(profiles):
        distances, shared = _distances(profiles[block])
        nearest = np.sort(distances, axis=1)[:, : LARGEST_SET + 2]  # a row's first is the sample itself
        least[block] = np.fmin(least[block], nearest[:, 1])
        for members in _sets(distances, nearest):
            own, size = nearest[members], len(members)
            inside = float(own[:, 1:size].mean())
            names = tuple(sorted(view.samples[at] for at in block[members]))
            features = int(shared[np.ix_(members, members)].min())
            sets.setdefault(names, Alike(names, inside, float(own[:, size].mean()) / inside, features))
    known = {name: far for name, far in zip(view.samples, least.tolist(), strict=True) if sets and far > 0}
    return Likeness(tuple(sets[names] for names in sorted(sets)), known)


def _profiles(view: View) -> Grid | None:
    """Samples by well-measured features, less each sample's loading, and with each feature standardised."""
    values = np.array(view.values.T[:, :: max(len(view.values) // (2 * FEATURES), 1)], order="C")
    if view.counts:
        values = np.log2(np.where(values >= FEWEST_READS, values, np.nan))
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    usable = np.flatnonzero(high > low)
    if len(usable) < FEWEST_FEATURES or len(values) < 3:
        return None
    gaps = np.isnan(values).sum(axis=0)
    best = usable[np.argsort(gaps[usable], kind="stable")[:FEATURES]]
    # Between 0 and 1, single precision is enough.
    grid = ((values.take(best, axis=1) - low[best]) / (high - low)[best].max()).astype(np.float32)
    absent, sizes = np.isnan(grid), len(grid) - gaps[best].astype(np.float32)
    grid -= row_medians(np.ascontiguousarray(grid.T))
    grid -= row_medians(grid)[:, None]
    grid[absent] = 0
    grid -= grid.sum(axis=0) / sizes
    grid[absent] = 0
    variances = np.einsum("sf,sf->f", grid, grid) / sizes
    # Halfway to the typical variance, or a feature on which a few animals happen to agree would weigh most.
    deviations = np.sqrt((variances + np.median(variances)) / 2)
    grid /= np.where(deviations > 0, deviations, 1)
    grid[absent] = np.nan
    return grid


def _blocks(profiles: Grid) -> list[NDArray[np.intp]]:
    """Samples that are alike are near each other along any direction, such as the sum of the features."""
    if len(profiles) <= BLOCK:
        return [np.arange(len(profiles))]
    order = np.argsort(np.nansum(profiles, axis=1), kind="stable")
    return [order[start : start + BLOCK] for start in range(0, len(order) - BLOCK // 2, BLOCK // 2)]


def _distances(profiles: Grid) -> tuple[Grid, Grid]:
    """The distances, and the number of features behind each."""
    absent = np.isnan(profiles)
    present, values = (~absent).astype(np.float32), np.where(absent, 0, profiles)
    shared, squares = present @ present.T, np.square(values) @ present.T
    distances = np.maximum((squares + squares.T - 2 * (values @ values.T)) / np.maximum(shared, 1), FLOOR)
    distances[shared < FEWEST_FEATURES] = np.nan
    np.fill_diagonal(distances, 0)
    return distances, shared


def _sets(distances: Grid, nearest: Grid) -> list[list[int]]:
    """Each sample proposes its neighbours up to any gap, and a set stands if all its members propose it."""
    proposed = Counter(
        tuple(np.flatnonzero(distances[sample] <= nearest[sample, last + 1]).tolist())
        for sample, last in np.argwhere(nearest[:, 2:] >= GAP * nearest[:, 1:-1])
    )
    return [list(members) for members, votes in proposed.items() if votes == len(members)]
