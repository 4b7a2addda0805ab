"""Generalised least squares for many features at once, each with its own weights.

Arrays are samples by features, and a missing value has weight 0. Where all the features have the same
weights, those are a single column, and the work that depends on them alone is done once.

Residuals are *whitened*: they are independent and of equal variance under the model. They fall into
*strata*, which later get variances of their own. The strata are the groups. With subjects there are as many
again, for the subjects' means (one more row for each subject), each in its first group.
"""

import numpy as np
from scipy import sparse

from mvcars.model.design import Design
from mvcars.stats.arrays import Floats, Mask, divide

# A column is redundant for a feature when the earlier ones leave less than this share of its sum of squares.
REDUNDANT = 1e-9
# A contrast can be estimated when less than this share of it lies in directions that the data do not fix.
ALIASED = 1e-6


def strata(design: Design) -> Floats:
    """Strata by whitened rows, 1 where the row is in the stratum."""
    if design.blocks is None or not design.has_subjects:
        return design.membership
    first = np.full(design.blocks.max() + 1, design.groups)
    np.minimum.at(first, design.blocks, design.group)
    return (np.r_[design.group, design.groups + first] == np.arange(2 * design.groups)[:, None]).astype(float)


class Projection:
    """A design solved for given weights, ready to fit any values that have those weights.

    With W a block's total weight and λ the design's shrinkage, the block's mean has variance 1/W + 1/λ. So
    the information about the coefficients is that within the blocks, plus the blocks' means with precision Wλ
    / (W + λ), which is none for fixed blocks.
    """

    def __init__(self, design: Design, weights: Floats) -> None:
        self.design, self.weights, self.root = design, weights, np.sqrt(weights)
        x, size = design.matrix, design.matrix.shape[1]
        if weights.shape[1] == 1:
            gram = (x.T @ (weights * x))[..., None]
        else:
            gram = (design.products @ weights).reshape(size, size, -1)
        whole = np.einsum("iif->if", gram).copy()
        means = None
        if design.blocks is not None:
            samples, shrinkage = np.arange(len(x)), design.block_shrinkage
            self._sum = sparse.csr_array((np.ones(len(x)), (design.blocks, samples)))
            self._total = self._sum @ weights
            self._per_weight = divide(np.ones(1), self._total)
            self._precision = divide(self._total * shrinkage, self._total + shrinkage)
            means = np.stack([self._block_means(column[:, None]) for column in x.T])
            gram -= _products(means * (self._total - self._precision), means)
        # The unscaled covariance of the coefficients, and whether each column adds to those before it.
        self.inverse, self.independent = invert(gram.copy(), whole)
        # It maps a contrast to its part that the data do not fix.
        self._aliases = None
        if not self.independent.all():
            self._aliases = np.eye(size, design.testable)[..., None] - _products(
                gram, self.inverse[: design.testable]
            )
        self.df = self._residual_df(means)

    def coefficients(self, values: Floats) -> Floats:
        """Columns by features. Values must be finite, even where the weight is 0."""
        if self.design.blocks is not None:
            swept = self._block_means(values) * (1 - self._precision * self._per_weight)
            values = values - swept[self.design.blocks]
        if self.weights.shape[1] == 1:
            return (self.inverse[..., 0] @ (self.design.matrix * self.weights).T) @ values
        return _apply(self.inverse, self.design.matrix.T @ (self.weights * values))

    def whiten(self, values: Floats) -> Floats:
        if self.design.blocks is None:
            return self.root * values
        means = self._block_means(values)
        within = self.root * (values - means[self.design.blocks])
        return np.vstack([within, np.sqrt(self._precision) * means]) if self.design.has_subjects else within

    def influence(self, contrast: Floats) -> Floats:
        """How each whitened error moves the estimate of a contrast (testable columns by features, or by one).

        The covariance of two estimates is the inner product of their influences, scaled by the variances.
        """
        return self.whiten(self.design.matrix @ _apply(self.inverse[:, : len(contrast)], contrast))

    def influence_on_mean(self) -> Floats:
        """The same for the weighted mean of all the values."""
        share = divide(np.ones(1), self.weights.sum(0))
        if not self.design.has_subjects:
            return self.root * share
        return np.vstack([0 * self.root, divide(self._total, np.sqrt(self._precision)) * share])

    def aliased(self, contrast: Floats) -> Floats:
        """The part of a contrast that the data do not fix."""
        return np.zeros((1, contrast.shape[1])) if self._aliases is None else _apply(self._aliases, contrast)

    def can_estimate(self, contrast: Floats) -> Mask:
        return np.abs(self.aliased(contrast)).max(0) <= ALIASED * np.abs(contrast).max(0)

    def _block_means(self, values: Floats) -> Floats:
        return self._sum @ (self.weights * values) * self._per_weight

    def _residual_df(self, means: Floats | None) -> Floats:
        """For each whitened row, one less its leverage. `means` are the blocks' means of the columns."""
        x, blocks = self.design.matrix, self.design.blocks
        if self.weights.shape[1] == 1:
            leverage = (x @ self.inverse[..., 0] * x).sum(1, keepdims=True)
        else:
            leverage = self.design.products.T @ self.inverse.reshape(len(self.design.products), -1)
        if means is None:
            return (self.weights > 0) - self.weights * leverage
        solved = _products(self.inverse, means.swapaxes(0, 1))
        of_means = (means * solved).sum(0)
        leverage += (of_means + self._per_weight)[blocks]
        for column, by_block in zip(x.T, solved, strict=True):
            leverage -= 2 * column[:, None] * by_block[blocks]
        within = (self.weights > 0) - self.weights * leverage
        between = (self._total > 0) - self._precision * of_means
        return np.vstack([within, between]) if self.design.has_subjects else within


def invert(gram: Floats, whole: Floats) -> tuple[Floats, Mask]:
    """Invert each feature's matrix in place by the sweep operator (Goodnight 1979).

    A column that is redundant against its entry of `whole` gets zeros. Also says which columns were kept.
    """
    kept = np.empty(whole.shape, bool)
    for k in range(len(gram)):
        kept[k] = gram[k, k] > REDUNDANT * whole[k]
        reciprocal = kept[k] / np.where(kept[k], gram[k, k], 1)
        row = gram[k] * reciprocal
        gram -= gram[k][:, None] * row
        gram[k], gram[:, k], gram[k, k] = row, row, -reciprocal
    return np.negative(gram, out=gram), kept


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    """Each feature's matrix times its vector. Either may be one for all the features."""
    if matrices.shape[-1] == 1:
        return matrices[..., 0] @ vectors
    return np.einsum("ijf,jf->if", matrices, vectors)


def _products(left: Floats, right: Floats) -> Floats:
    """Each feature's left @ right.T."""
    if len(left) * len(right) < 64:
        return np.einsum("ikf,jkf->ijf", left, right)
    stacked = np.ascontiguousarray(left.transpose(2, 0, 1)) @ np.ascontiguousarray(right.transpose(2, 1, 0))
    return np.ascontiguousarray(stacked.transpose(1, 2, 0))
