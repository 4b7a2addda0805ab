"""What counts need: a filter, and precision weights in the manner of voom (Law et al. 2014)."""

import numpy as np

from mvcars.arrays import Floats, Mask, Rows, blocks, median
from mvcars.model.design import Design
from mvcars.stats.fit import Fit
from mvcars.stats.matrix import Matrix, Precision
from mvcars.stats.trend import hats

# A feature is tested when as many samples as the smallest group has would hold this many counts
# in a library of the median size. It is edgeR's rule, and it never looks at which samples those are.
MIN_COUNT = 10
# The curve of variance against level bends most among the low counts.
CURVE_KNOTS = np.array([0, 0.05, 0.15, 0.3, 0.5, 0.75, 0.98])
CURVE_POINTS = 256


def library_sizes(matrix: Matrix, kept: Mask) -> Floats:
    """For each sample that the view measured."""
    return np.nansum(matrix.values, 0, where=kept[:, None])[matrix.columns[matrix.samples]]


def library_offsets(matrix: Matrix, sizes: Floats) -> Floats:
    offsets = np.zeros(len(matrix.columns))
    offsets[matrix.samples] = _log_sizes(sizes)
    return offsets


def _log_sizes(totals: Floats) -> Floats:
    logs = np.log2(totals + 1)
    return logs - logs.mean()


def enough_counts(matrix: Matrix, sizes: Floats, design: Design) -> Mask:
    columns = matrix.columns[matrix.samples]
    needed = np.maximum(MIN_COUNT * sizes / max(float(median(sizes)), 1), 1)
    groups = np.bincount(design.group[matrix.samples])
    samples = float(groups[groups > 0].min())
    # Large groups need not all express the feature.
    samples = min(samples, 10 + 0.7 * (samples - 10))
    parts = blocks(len(matrix.values), len(columns))
    return np.concatenate([(matrix.values[part][:, columns] >= needed).sum(1) >= samples for part in parts])


def precision(matrix: Matrix, rows: Rows, design: Design) -> Precision | None:
    """Weights that are the reciprocal of the typical variance at each expected log count."""
    fit = Fit.of(matrix, rows, design)
    squares, df = fit.squares.sum(0), fit.df.sum(0)
    known = (squares > 0) & (df > 0)
    level = fit.mean[known]
    if len(level) < 10 * len(CURVE_KNOTS):
        return None
    grid, step = np.linspace(level.min(), level.max() + 1, CURVE_POINTS, retstep=True)
    knots = np.unique(np.quantile(level, CURVE_KNOTS))
    basis, root_sd = hats(level, knots), (squares[known] / df[known]) ** 0.25
    heights = np.linalg.lstsq(basis @ basis.T, basis @ root_sd, rcond=None)[0]
    curve = np.interp(grid, knots, heights).clip(root_sd.mean() / 4)
    return Precision(grid[0], float(step), (root_sd.mean() / curve) ** 4)
