"""Weighted least squares for many features at once, each with its own weights.

Arrays are samples by features. A missing value has weight 0. Where all features have the same weights,
those are a single column, and the work that depends on them alone is done once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from mvcars.stats.arrays import Floats, Mask, Rows, divide

# A column is redundant for a feature when the earlier ones leave less than this share of its sum of squares.
REDUNDANT = 1e-9


@dataclass(frozen=True)
class Design:
    """The model: a level (or one for each pair), the covariates, and the treatment's effect."""

    treated: Mask
    covariates: Floats  # samples by columns
    pairs: Rows | None = None

    @classmethod
    def two_groups(cls, treated: Mask) -> "Design":
        return cls(treated, np.empty((len(treated), 0)))

    @cached_property
    def conditions(self) -> Floats:
        """Sums over the reference and the treated samples, as a matrix of two rows."""
        return np.stack([~self.treated, self.treated]).astype(float)

    @cached_property
    def columns(self) -> Floats:
        """The model matrix without the pairs. The treatment is last, so that it is found redundant."""
        centred = self.covariates - self.covariates.sum(0) / max(len(self.treated), 1)
        level = np.ones((len(self.treated), int(self.pairs is None)))
        return np.column_stack([level, centred, self.treated])

    @cached_property
    def products(self) -> Floats:
        """Each sample's outer product of its row of the model matrix, flattened."""
        return np.einsum("ni,nj->ijn", self.columns, self.columns).reshape(self.columns.shape[1] ** 2, -1)

    @cached_property
    def membership(self) -> sparse.csr_array:
        """Sums over each pair, as a matrix."""
        samples = np.arange(len(self.treated))
        return sparse.csr_array((np.ones(len(samples)), (self.pairs, samples)))


class Projection:
    """A design solved for given weights, ready to fit any values that have those weights."""

    def __init__(self, design: Design, weights: Floats) -> None:
        self.design, self.weights = design, weights
        x, size = design.columns, design.columns.shape[1]
        gram = (design.products @ weights).reshape(size, size, -1)
        whole = np.einsum("iif->if", gram).copy()
        self.values = design.conditions @ (weights > 0)  # in each condition
        if design.pairs is not None:
            self._pair_weight = design.membership @ weights
            self._per_pair = divide(np.ones(1), self._pair_weight)
            sums = np.stack([design.membership @ (weights * column[:, None]) for column in x.T])
            gram -= np.einsum("ipf,jpf->ijf", sums * self._per_pair, sums)
        self._inverse, kept = _invert(gram, whole)
        self.estimable: Mask = kept[-1]
        # The effect is the sum of contrast * weights * values.
        self.contrast = self._within_pairs(x @ self._inverse[-1])
        self.df = self._residual_df(kept.sum(0))

    def fit(self, values: Floats) -> tuple[Floats, Floats]:
        """The effect and the unweighted residuals. Values must be finite, even where the weight is 0."""
        x, values = self.design.columns, self._within_pairs(values)
        if self.weights.shape[1] == 1:
            coefficients = (self._inverse[..., 0] @ (x * self.weights).T) @ values
        else:
            coefficients = np.einsum("ijf,jf->if", self._inverse, x.T @ (self.weights * values))
        return coefficients[-1], values - self._within_pairs(x @ coefficients)

    def _within_pairs(self, values: Floats) -> Floats:
        if self.design.pairs is None:
            return values
        return values - (self.design.membership @ (self.weights * values) * self._per_pair)[self.design.pairs]

    def _residual_df(self, rank: Floats) -> Floats:
        """The residual degrees of freedom that fall to each condition."""
        if self.design.pairs is not None:
            return np.tile((self.values.sum(0) - rank - (self._pair_weight > 0).sum(0)) / 2, (2, 1))
        treated = (self.design.products * self.design.treated) @ self.weights
        leverage = np.einsum("if,if->f", self._inverse.reshape(treated.shape), treated)
        return np.round(self.values - [rank - leverage, leverage], 6).clip(0)


def _invert(gram: Floats, whole: Floats) -> tuple[Floats, Mask]:
    """Invert each feature's matrix in place by the sweep operator, passing over its redundant columns."""
    kept = np.empty(whole.shape, bool)
    for k in range(len(gram)):
        kept[k] = gram[k, k] > REDUNDANT * whole[k]
        reciprocal = kept[k] / np.where(kept[k], gram[k, k], 1)
        row = gram[k] * reciprocal
        gram -= gram[k][:, None] * row
        gram[k], gram[:, k], gram[k, k] = row, row, -reciprocal
    return -gram, kept
