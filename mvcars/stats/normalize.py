"""Offsets that make the samples comparable, on the assumption that the commonest change is none."""

from dataclasses import replace

import numpy as np

from mvcars.stats.arrays import Floats, Rows, blocks, divide, median
from mvcars.stats.linear import Design
from mvcars.stats.moderation import rough_variance
from mvcars.stats.moments import measure
from mvcars.stats.view import Matrix

# With fewer features than this seen in every sample, the best covered ones make up the number.
MIN_ANCHORS = 100
# The width of the window around the commonest change, in each feature's standard errors.
WINDOW = 0.9
# The commonest change is less sure than a median, and the residuals do not show that. In simulations it adds
# this, over the number of features, to T's variance.
MODE_ERROR = 2.0
POLISH_STEPS = 4
MODE_STEPS = 100
# A step of the mode below this share of a standard error is the last.
SETTLED = 1e-7


def anchors(rows: Rows, gaps: Rows) -> Rows:
    """Those of the rows that are seen in every sample. A sample that was loaded lightly lacks its weak
    features, so that a median over all that it has would be too high."""
    return rows[gaps[rows] <= np.sort(gaps[rows])[:MIN_ANCHORS].max(initial=0)]


def offsets(matrix: Matrix, rows: Rows, design: Design, all_unchanged: bool) -> Floats:
    """The log2 to take off each sample, learnt from the given rows. They sum to zero.

    Within a condition it is the median of ratios. Between the conditions it is the commonest change, which,
    unlike the median, stays put when a large minority of the features moves one way.
    """
    shift, measured = np.zeros(len(design.treated)), matrix.columns >= 0
    if not len(rows):
        return shift
    for condition in (measured & ~design.treated, measured & design.treated):
        if condition.any():
            part = Matrix(matrix.values, matrix.columns[condition], shift[condition], matrix.counts)
            shift[condition] = _median_ratios(
                np.hstack([part.read(rows[b]) for b in blocks(len(rows), len(shift))])
            )
    moments, _ = measure(replace(matrix, offsets=shift), rows, design)
    effect, squares, df, leverage = (
        values[moments.estimable]
        for values in (moments.effect, moments.squares.sum(0), moments.df.sum(0), moments.leverage.sum(0))
    )
    if all_unchanged or not squares.any():
        shift += design.treated * (median(effect) if len(effect) else 0)
    else:
        shift += design.treated * commonest(effect, np.sqrt(leverage * rough_variance(squares, df)))
    return measured * (shift - shift[measured].mean())


def _median_ratios(values: Floats) -> Floats:
    seen = ~np.isnan(values)
    if seen.all():
        values -= values.mean(0)
        return median(values)
    # Features that different samples lack have means that depend on the offsets, so alternate.
    shift = np.zeros(len(values))
    for _ in range(POLISH_STEPS):
        centred = values - shift[:, None]
        centred -= divide(np.nansum(centred, 0), seen.sum(0))
        rows = zip(centred, seen, strict=True)
        shift += np.array([median(row[known]) if known.any() else 0 for row, known in rows])
    return shift


def commonest(effect: Floats, error: Floats) -> float:
    """The mode of the effects: the middle of their densest half, moved to the nearest peak of density."""
    ordered, half = np.sort(effect), len(effect) // 2
    start = int(np.argmin(ordered[half:] - ordered[: len(ordered) - half]))
    centre, precision = float(ordered[start : start + half + 1].mean()), 1 / (WINDOW * error)
    squared, settled = precision**2, SETTLED * error.mean()
    for _ in range(MODE_STEPS):
        z = (effect - centre) * precision
        near = np.exp(-0.5 * np.minimum(z * z, 600))
        pull, mass = near * z, near @ squared
        # Newton's step at a peak, and at most four times the mean shift's elsewhere.
        step = (pull @ precision) / max(mass - (pull * z) @ squared, mass / 4)
        centre += step
        if abs(step) < settled:
            break
    return centre
