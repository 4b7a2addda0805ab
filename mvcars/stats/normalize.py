"""Offsets that make the samples comparable, on the assumption that the commonest change is none."""

import numpy as np

from mvcars.stats.arrays import NORMAL_MAD, Floats, Rows, blocks, divide, median
from mvcars.stats.linear import Design, Projection
from mvcars.stats.view import Matrix

# With fewer features seen in every sample, the best covered ones make up the number.
MIN_ANCHORS = 100
# The width of the window around the commonest change, in each feature's standard errors.
WINDOW = 0.9
# Degrees of freedom given to the typical variance when a feature's standard error sets its window.
TYPICAL_DF = 4


def anchors(matrix: Matrix, rows: Rows) -> Rows:
    """The rows seen in every sample. A sample that was loaded lightly lacks its weak features, so that a
    median over what it has would be too high."""
    columns = matrix.columns[matrix.samples]
    absent = np.isnan(matrix.values)
    if not absent.any():
        return rows
    gaps = absent[:, columns].sum(1)[rows]
    allowed = np.sort(gaps)[:MIN_ANCHORS].max(initial=0)
    return rows[gaps <= min(allowed, len(columns) - 2)]


def offsets(matrix: Matrix, rows: Rows, design: Design, all_unchanged: bool = False) -> Floats:
    """The log2 to take off each sample, learnt from the given rows. They sum to zero.

    Within a condition it is the median of ratios. Between the conditions it is the commonest change, which,
    unlike the median, stays put when a large minority of the features moves one way.
    """
    result, samples = np.zeros(len(design.treated)), matrix.samples
    if not len(rows) or not len(samples):
        return result
    design = design.take(samples)
    values = np.empty((len(samples), len(rows)))
    for block in blocks(len(rows), len(samples)):
        values[:, block] = matrix.read(rows[block])[samples]
    seen = ~np.isnan(values)
    shift = np.zeros(len(samples))
    for group in (np.flatnonzero(~design.treated), np.flatnonzero(design.treated)):
        shift[group] = _median_ratios(values[group], seen[group])
    values -= shift[:, None]
    effect, error = _contrast(values, seen, design)
    if len(effect):
        shift += design.treated * (median(effect) if all_unchanged else commonest(effect, error))
    result[samples] = shift - shift.mean()
    return result


def _median_ratios(values: Floats, seen: np.ndarray) -> Floats:
    if not len(values):
        return np.empty(0)
    if seen.all():
        values -= values.mean(0)
        return median(values)
    # Features that different samples lack have means that depend on the offsets, so alternate.
    shift = np.zeros(len(values))
    for _ in range(4):
        centred = values - shift[:, None]
        centred -= divide(np.nansum(centred, 0), seen.sum(0))
        shift += [median(row[known]) if known.any() else 0 for row, known in zip(centred, seen, strict=True)]
    return shift


def _contrast(values: Floats, seen: np.ndarray, design: Design) -> tuple[Floats, Floats]:
    """The effects that can be estimated, with rough standard errors."""
    common = Projection(design, np.ones((len(values), 1))) if seen.all() else None
    parts = []
    for block in blocks(values.shape[1], len(values)):
        projection = common or Projection(design, seen[:, block].astype(float))
        effect, residuals = projection.fit(values[:, block] if common else np.nan_to_num(values[:, block]))
        squares = (
            (projection.weights * residuals**2).sum(0)
            if common is None
            else np.einsum("nf,nf->f", residuals, residuals)
        )
        leverage = (projection.weights * projection.contrast**2).sum(0) * projection.estimable
        parts.append(np.broadcast_arrays(effect, squares, projection.df.sum(0), leverage))
    effect, squares, df, leverage = np.concatenate(parts, 1)
    # A feature that never varies says nothing about the loading, and many of them would be the commonest.
    varies = squares > 1e-20 * squares.mean()
    usable = (leverage > 0) & (varies if varies.any() else True)
    effect, squares, df, leverage = effect[usable], squares[usable], df[usable], leverage[usable]
    typical = median(divide(squares, df)) if varies.any() and usable.any() else 1.0
    return effect, np.sqrt(leverage * (squares + TYPICAL_DF * typical) / (df + TYPICAL_DF))


def commonest(effect: Floats, error: Floats) -> float:
    """The mode of the effects: the middle of their densest half, moved to the nearest peak of a smooth density."""
    ordered, half = np.sort(effect), len(effect) // 2
    start = int(np.argmin(ordered[half:] - ordered[: len(ordered) - half]))
    centre = float(ordered[start : start + half + 1].mean())
    precision = 1 / (WINDOW * error)
    squared = precision**2
    for _ in range(100):
        z = (effect - centre) * precision
        square = z * z
        near = np.exp(-0.5 * np.minimum(square, 600))
        slope, mass = (near * z) @ precision, near @ squared
        # Newton's step at a peak, and at most four times the mean shift's elsewhere.
        step = slope / max(mass - (near * square) @ squared, mass / 4)
        centre += step
        if abs(step) < 1e-7 * NORMAL_MAD * error.mean():
            break
    return centre
