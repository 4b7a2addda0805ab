"""Whether each sample's profile in one view is most like its own in another."""

import numpy as np
from numpy.typing import NDArray

from mvcars.model.dataset import Auxiliary, View

# A first look takes about this many values of each view. A second, made only on suspicion, takes more.
GLANCE_VALUES = 40_000
GLANCE_FEATURES = 500  # at the least
CLOSE_FEATURES = 10_000
# Only this many samples are compared with each other, so that the cost is linear in their number.
MOST_SUSPECTS = 200
# With less to go on, the check says nothing.
FEWEST_FEATURES = 30
FEWEST_SAMPLES = 3
# With fewer samples, weights learnt from the labels favour those labels and hide a swap.
SAMPLES_TO_WEIGH = 40
# Samples that are merely alike are each other's best match by chance in about half of all studies. So a
# pair must fit better crossed than as labelled by this many standard errors, and fit at least this share
# as well as a typical sample fits itself.
STANDARD_ERRORS = 3
TYPICAL_SHARE = 0.5

Grid = NDArray[np.floating]


def swapped_samples(primary: View, auxiliary: Auxiliary) -> list[tuple[str, str]]:
    """The pairs of samples that each correlate best with the other, over the features and their parents."""
    samples = sorted(set(primary.samples).intersection(auxiliary.view.samples))
    linked = np.flatnonzero(auxiliary.parent_rows >= 0)
    if len(samples) < FEWEST_SAMPLES or len(linked) < FEWEST_FEATURES:
        return []
    close = _spaced(linked, CLOSE_FEATURES)
    # Features that a few samples all have are the ones that most samples have.
    few = sum(primary.values[:, primary.samples.index(sample)][close] for sample in samples[:FEWEST_SAMPLES])
    common = close[~np.isnan(few)]
    features = max(GLANCE_VALUES / len(samples), GLANCE_FEATURES)
    for rows in (_spaced(common if len(common) >= features else close, features), close):
        ours, theirs, error = _weighted_profiles(primary, auxiliary, rows, samples)
        own = np.einsum("sf,sf->s", ours, theirs)
        # Some views move against each other; most samples are labelled rightly and give the sign.
        typical = np.median(own)
        sign = -1 if typical < 0 else 1
        # Both samples of a swapped pair match themselves poorly.
        suspects = np.sort(np.argsort(sign * own, kind="stable")[:MOST_SUSPECTS])
        fit = sign * (ours[suspects] @ theirs[suspects].T)
        gain = (fit - fit.diagonal()[:, None]) / error
        # Chance alone gives the best of all the pairs about this gain.
        if (gain + gain.T).max() < np.sqrt(8 * np.log(len(samples))):
            return []
        if len(rows) == len(close):
            break
    best = fit.argmax(axis=1)
    sure = (gain > STANDARD_ERRORS) & (fit > TYPICAL_SHARE * abs(typical))
    pairs = np.argwhere(np.triu(sure & sure.T))
    names = [samples[at] for at in suspects]
    return [(names[one], names[two]) for one, two in pairs if best[one] == two and best[two] == one]


def _spaced(rows: NDArray[np.intp], about: float) -> NDArray[np.intp]:
    return rows[:: max(round(len(rows) / about), 1)]


def _weighted_profiles(
    primary: View, auxiliary: Auxiliary, rows: NDArray[np.intp], samples: list[str]
) -> tuple[Grid, Grid, float]:
    """Profiles whose products are correlations; and the standard error of a difference of two."""
    ours = _profiles(primary, rows, samples)
    theirs = _profiles(auxiliary.view, auxiliary.parent_rows[rows], samples)
    weights = np.ones(len(rows), np.float32)
    if len(samples) >= SAMPLES_TO_WEIGH:
        # Features that track their parents tell the samples apart best.
        weights = np.abs(np.einsum("sf,sf->f", ours, theirs)) + np.finfo(np.float32).eps
    roots = np.sqrt(weights)
    error = float(np.sqrt(2) * np.linalg.norm(weights) / weights.sum())
    return _unit(ours * roots, axis=1), _unit(theirs * roots, axis=1), error


def _profiles(view: View, rows: NDArray[np.intp], samples: list[str]) -> Grid:
    """Samples by features, each feature standardised, and 0 where missing."""
    column = {sample: at for at, sample in enumerate(view.samples)}
    values = view.values.T.take(rows, axis=1)
    values = np.log2(values + 1) if view.counts else values
    grid = values.astype(np.float32)[[column[sample] for sample in samples]]
    absent = np.isnan(grid)
    grid[absent] = 0
    sizes = [np.maximum(grid.shape[axis] - absent.sum(axis, np.float32, keepdims=True), 1) for axis in (0, 1)]
    # Features are centred, then samples (their loading), then features again.
    for axis in (0, 1, 0):
        grid -= grid.sum(axis, keepdims=True) / sizes[axis]
        grid[absent] = 0
    return _unit(grid, axis=0)


def _unit(values: Grid, axis: int) -> Grid:
    lengths = np.sqrt(np.einsum("sf,sf->" + "fs"[axis], values, values))
    return values / np.expand_dims(np.where(lengths > 0, lengths, 1), axis)
