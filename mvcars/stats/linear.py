"""Generalised least squares for many features at once, each with its own weights.

Arrays are samples by features, and a missing value has weight 0. Where all the features have the same
weights, those are a single column, and the work that depends on them alone is done once.

One factor of the design is *absorbed*: its levels' means are swept out, so that they cost no algebra however
many there are. It is the blocks or the groups. The rest of the model is a few dense columns.

Residuals are *whitened*: they are independent and of equal variance under the model. They fall into
*strata*, which later get variances of their own. The strata are the groups. With subjects there are as many
again, for the subjects' means (one more row for each subject), each in its first group.
"""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import scipy

from mvcars.arrays import BLOCK_CELLS, Floats, Mask, Rows, divide, reciprocal
from mvcars.model.design import Design
from mvcars.stats.batched import apply, diagonals, invert, products

# A contrast can be estimated when less than this share of it lies in directions that the data do not fix.
ALIASED = 1e-6


def _strata(design: Design) -> Floats:
    """Strata by whitened rows, 1 where the row is in the stratum."""
    if design.blocks is None or not design.has_subjects:
        return design.membership
    first = np.full(design.blocks.max() + 1, design.groups)
    np.minimum.at(first, design.blocks, design.group)
    return (np.r_[design.group, design.groups + first] == np.arange(2 * design.groups)[:, None]).astype(float)


class _Layout:
    """A design as an absorbed factor and dense columns, with the operators that sum over the samples."""

    def __init__(self, design: Design, by_group: bool) -> None:
        self.factor, self.columns = design.group, design.matrix[:, design.groups :]
        if design.blocks is not None and by_group:
            self.columns = np.hstack([self.columns, np.eye(design.blocks.max() + 1)[design.blocks, 1:]])
        elif design.blocks is not None:
            self.factor, self.columns = design.blocks, design.matrix
        self.strata = _strata(design)
        self.levels = _indicators(self.factor)
        self.columns_by_level = _row_products(self.columns.T, self.levels)

    @cached_property
    def column_pairs(self) -> Any:
        return _row_products(self.columns.T, self.columns.T)


_layout = lru_cache(maxsize=8)(_Layout)


class Projection:
    """A design solved for given weights, ready to fit any values that have those weights.

    With W a level's total weight and λ the design's shrinkage, the level's mean has variance 1/W + 1/λ. So
    the information about the columns is that within the levels, plus the levels' means with precision
    Wλ / (W + λ), which is none unless they are subjects.
    """

    def __init__(self, design: Design, weights: Floats) -> None:
        self.design, self.weights, self.root = design, weights, np.sqrt(weights)
        self._by_group = design.blocks is None or (
            weights.shape[1] > 1 and not design.has_subjects and design.blocks.max() + 1 < design.groups
        )
        self._layout = layout = _layout(design, self._by_group)
        self.strata = layout.strata
        x, shrinkage = layout.columns, design.block_shrinkage
        size, features = x.shape[1], weights.shape[1]
        self.total = layout.levels @ weights
        self._per_weight = reciprocal(self.total)
        self._precision = divide(self.total * shrinkage, self.total + shrinkage)
        self._means = (layout.columns_by_level @ weights).reshape(size, *self.total.shape) * self._per_weight
        gram = x.T @ (weights * x) if features == 1 else layout.column_pairs @ weights
        gram = gram.reshape(size, size, features)
        whole = diagonals(gram)
        gram -= products(self._means * (self.total - self._precision), self._means)
        self._inverse, kept = invert(gram, whole)
        # Whether each column of the model matrix adds to the blocks and to the columns before it.
        self.independent = np.vstack([self.total > 0, kept]) if self._by_group else kept
        # It maps a contrast of the columns to its part that the data do not fix.
        self._aliases = None if kept.all() else np.eye(size)[..., None] - products(gram, self._inverse)

    @staticmethod
    def of(design: Design, weights: Floats) -> "Projection":
        """Complete blocks of features have the same weights, and get the same projection."""
        return _common(design, weights.tobytes()) if weights.shape[1] == 1 else Projection(design, weights)

    def fit(self, values: Floats) -> tuple[Floats, Floats]:
        """The testable coefficients, and the whitened residuals. Values must be finite, even at weight 0."""
        x, slopes = self._layout.columns, values[:0]
        if x.size:
            swept = self._level_means(values) * (1 - self._precision * self._per_weight)
            slopes = apply(self._inverse, self.sums(x.T, values - swept[self._layout.factor]))
            values = values - x @ slopes
        means = self._level_means(values)
        coefficients = np.vstack([means, slopes]) if self._by_group else slopes
        return coefficients[: self.design.testable], self._whiten(values, means)

    def sums(self, operator: Any, values: Floats) -> Floats:
        """operator @ (weights * values)."""
        if self.weights.shape[1] == 1:
            return (operator * self.weights.T) @ values
        return operator @ (self.weights * values)

    def influence(self, contrast: Floats) -> Floats:
        """How each whitened error moves the estimate of a contrast (testable columns by features, or by one).

        The covariance of two estimates is the inner product of their influences, scaled by the variances.
        """
        parts = []
        if self._layout.columns.size:
            direction = self._layout.columns @ apply(self._inverse, self._on_columns(contrast))
            parts.append(self._whiten(direction, self._level_means(direction)))
        if self._by_group:
            parts.append(self.root * (contrast[: self.design.groups] * self._per_weight)[self.design.group])
        return sum(parts[1:], parts[0])

    def influence_on_mean(self) -> Floats:
        """The same for the weighted mean of all the values."""
        share = reciprocal(self.total.sum(0))
        if not self.design.has_subjects:
            return self.root * share
        return np.vstack([0 * self.root, divide(self.total, np.sqrt(self._precision)) * share])

    def aliased(self, contrast: Floats) -> Floats:
        """The part of a contrast that the data do not fix."""
        parts = [np.zeros((1, max(contrast.shape[1], self.weights.shape[1])))]
        if self._by_group and not self.total.all():
            parts.append(contrast[: self.design.groups] * (self.total == 0))
        if self._aliases is not None:
            parts.append(apply(self._aliases, self._on_columns(contrast)))
        return np.vstack(parts)

    def can_estimate(self, contrast: Floats) -> Mask:
        return np.abs(self.aliased(contrast)).max(0) <= ALIASED * np.abs(contrast).max(0)

    def residual_df(self) -> Floats:
        """For each whitened row, one less its leverage."""
        layout, features = self._layout, self.weights.shape[1]
        x, solved = layout.columns, products(self._inverse, self._means.swapaxes(0, 1))
        of_means = (self._means * solved).sum(0)
        leverage = (of_means + self._per_weight)[layout.factor]
        if x.size:
            leverage -= 2 * (layout.columns_by_level.T @ solved.reshape(-1, features))
            leverage += (
                (x @ self._inverse[..., 0] * x).sum(1, keepdims=True)
                if features == 1
                else layout.column_pairs.T @ self._inverse.reshape(-1, features)
            )
        within = (self.weights > 0) - self.weights * leverage
        between = (self.total > 0) - self._precision * of_means
        return np.vstack([within, between]) if self.design.has_subjects else within

    def _level_means(self, values: Floats) -> Floats:
        return self.sums(self._layout.levels, values) * self._per_weight

    def _whiten(self, values: Floats, means: Floats) -> Floats:
        within = means[self._layout.factor]
        np.subtract(values, within, out=within)
        if self.root.shape[1] > 1 or (self.root != 1).any():
            within *= self.root
        return np.vstack([within, np.sqrt(self._precision) * means]) if self.design.has_subjects else within

    def _on_columns(self, contrast: Floats) -> Floats:
        """An absorbed group's coefficient is its mean, less what its means of the columns account for."""
        groups = self.design.groups * self._by_group
        own = np.zeros((len(self._means), contrast.shape[1]))
        own[: len(contrast) - groups] = contrast[groups:]
        return own - apply(self._means, contrast[:groups]) if groups else own


@lru_cache(maxsize=8)
def _common(design: Design, weights: bytes) -> Projection:
    return Projection(design, np.frombuffer(weights)[:, None])


def _indicators(codes: Rows) -> Any:
    """Levels by samples: an array or, where there are many levels, a sparse one."""
    if codes.max() < 32:
        return (codes == np.arange(codes.max() + 1)[:, None]).astype(float)
    return scipy.sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _row_products(left: Floats, right: Any) -> Any:
    """Each row of `left` times each row of `right`. Most of them are zero in a large design."""
    if not len(left):
        return left
    if isinstance(right, np.ndarray) and len(left) * right.size <= BLOCK_CELLS:
        return (left[:, None] * right).reshape(-1, left.shape[1])
    right = scipy.sparse.csr_array(right)
    stacked = scipy.sparse.vstack([right * row for row in left], "csr")
    stacked.eliminate_zeros()
    return stacked
