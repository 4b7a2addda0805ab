"""Offsets that make the samples comparable, on the assumption that the commonest change is none."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mvcars.arrays import (
    SAMPLE_FEATURES,
    Floats,
    Mask,
    Rows,
    divide,
    median,
    row_medians,
)
from mvcars.model.design import Design
from mvcars.stats.fit import Solved
from mvcars.stats.iteration import until_settled
from mvcars.stats.linear import Projection
from mvcars.stats.matrix import Matrix
from mvcars.stats.moderation import rough_variance

# With fewer features than this seen in every sample, the best covered ones make up the number.
MIN_ANCHORS = 100
# What is learnt from the anchors is learnt from no more than about this many values.
ANCHOR_CELLS = 250_000
# The mode's error adds this, over the number of features, to T's variance: E ψ² / (E ψ')² for the kernel's
# score ψ(z) = z exp(-z² / 2) and a standard normal z.
MODE_ERROR = 8 / 3**1.5
# A limit on work: a group is aligned with this many others.
NEIGHBOURS = 5
# A step of the mode below this share of a standard error is the last.
SETTLED = 1e-7


def anchors(matrix: Matrix, rows: Rows, gaps: Rows) -> Rows:
    """Those of the rows that are seen in every sample. A sample that was loaded lightly lacks its weak
    features, so that a median over all that it has would be too high."""
    covered = rows[gaps[rows] <= np.sort(gaps[rows])[:MIN_ANCHORS].max(initial=0)]
    return matrix.thinned(covered, min(SAMPLE_FEATURES, max(ANCHOR_CELLS // len(matrix.columns), 1000)))


def offsets(matrix: Matrix, rows: Rows, design: Design, all_unchanged: bool) -> Floats:
    """The log2 to take off each sample, learnt from the given rows. They sum to zero.

    Within the model it is the median residual. Along each group and the slope, where the changes lie, it is
    the commonest change, which, unlike the median, stays put when a large minority of the features moves.
    """
    if not len(rows):
        return np.zeros(len(design.group))
    values, measured = matrix.read(rows), matrix.columns >= 0
    missing = np.isnan(values)
    np.putmask(values, missing, 0)
    # Subjects are left out of this model, so that a subject's loading is in the residuals.
    fixed = replace(design, blocks=None, block_shrinkage=0) if design.has_subjects else design
    projection = Projection.of(fixed, 1.0 - (missing if missing[measured].any() else missing[:, :1]))
    shift = _mean_offsets(values, projection.weights)
    values -= shift[:, None]
    residuals = projection.fit(values)[1]
    np.putmask(residuals, missing, np.nan)
    medians = row_medians(residuals)
    shift += medians
    values -= medians[:, None]

    fit = replace(Solved.by(projection, values), flat=matrix.flat_values(rows, design.group)).fit()
    variance = rough_variance(fit.squares.sum(0), fit.df.sum(0))

    def change_along(contrast: Floats) -> float:
        change = fit.estimate(contrast)
        error = np.sqrt(fit.leverage(change) * variance)
        if not (known := change.estimable & (error > 0)).any():
            return 0.0
        effects = change.value[known]
        return (
            float(median(effects))
            if all_unchanged or not fit.squares.any()
            else commonest(effects, error[known])
        )

    unit, along = np.eye(design.testable), np.zeros(design.testable)
    for group, others, weights in _neighbours(
        fit.coefficients[: design.groups], design.membership @ measured > 0
    ):
        along[group] = weights @ [along[other] + change_along(unit[group] - unit[other]) for other in others]
    along[design.groups :] = [change_along(slope) for slope in unit[design.groups :]]
    shift += design.matrix[:, : design.testable] @ along
    return measured * (shift - shift[measured].mean())


def _neighbours(levels: Floats, present: Mask) -> Iterator[tuple[int, Rows, Floats]]:
    """The groups in the order of Prim's tree, each with the most alike of those before it, and their weights.

    Aligning on these keeps a group that is unlike the rest, such as another tissue, from spoiling the offsets
    between the others. The error of a mode grows with the spread of the changes, and its weight falls so.
    """
    covariance = np.atleast_2d(np.cov(levels - levels.mean(0), bias=True))
    distances = np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance
    placed = np.arange(len(present)) == present.argmax()
    for _ in range(present.sum() - 1):
        between = np.where(np.outer(present & ~placed, placed), distances, np.inf)
        group = int(between.min(1).argmin())
        others = np.argsort(between[group])[: min(placed.sum(), NEIGHBOURS)]
        weights = np.maximum(between[group, others], 1e-12) ** -2.0
        placed[group] = True
        yield group, others, weights / weights.sum()


def _mean_offsets(values: Floats, seen: Floats) -> Floats:
    """A first guess: each sample's mean, less that of the levels of the features that it has."""
    if seen.shape[1] == 1:
        return values.mean(1)
    levels = divide(values.sum(0), seen.sum(0))
    return divide(values.sum(1) - seen @ levels, seen.sum(1))


def commonest(effect: Floats, error: Floats) -> float:
    """The mode of the effects: the middle of their densest half, moved to the nearest peak of a kernel
    density in which each effect's bandwidth is its standard error."""
    ordered, half = np.sort(effect), len(effect) // 2
    start = int(np.argmin(ordered[half:] - ordered[: len(ordered) - half]))
    centre, precision = float(ordered[start : start + half + 1].mean()), 1 / error
    squared, settled = precision**2, SETTLED * error.mean()
    for _ in until_settled("the commonest change"):
        z = (effect - centre) * precision
        near = np.exp(-0.5 * np.minimum(z * z, 600))
        pull, mass = near * z, near @ squared
        # Newton's step at a peak, and at most four times the mean shift's elsewhere.
        step = (pull @ precision) / max(mass - (pull * z) @ squared, mass / 4)
        centre += step
        if abs(step) < settled:
            break
    return centre
