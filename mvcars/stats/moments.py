"""One pass over the data, which leaves a few sums for each feature. Everything later works on those.

Fields of two rows hold the reference condition and then the treatment.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvcars.stats.arrays import Floats, Mask, Rows, blocks, divide, join
from mvcars.stats.linear import Design, Projection
from mvcars.stats.view import Matrix

# Sums of squares below this share of the squared level are rounding error.
ROUNDING = 1e-22


@dataclass(frozen=True)
class Moments:
    effect: Floats  # treatment minus reference
    estimable: Mask
    means: Floats  # two rows
    weight: Floats  # two rows: the sum of the weights
    values: Floats  # two rows: how many there are
    squares: Floats  # two rows: residual sums of squares
    df: Floats  # two rows
    leverage: Floats  # two rows: the effect's variance is the sum of these times the conditions' variances

    @property
    def mean(self) -> Floats:
        return divide((self.means * self.weight).sum(0), self.weight.sum(0))


@dataclass(frozen=True)
class Shared:
    """A feature (x) and its parent (z), fitted on the samples in which both were measured."""

    xx: Floats
    xz: Floats
    zz: Floats
    df: Floats
    leverage: Floats
    difference: Floats  # the feature's effect less the parent's
    estimable: Mask
    # Times each condition's covariance of x and z, these sum to the covariance of the feature's effect with
    effect_overlap: Floats  # the parent's effect
    mean_overlap: Floats  # and the parent's mean.


class Fitted:
    """A block of features, fitted."""

    def __init__(self, values: Floats, projection: Projection) -> None:
        self.values, self.projection = values, projection
        self.weights = projection.weights
        self.root = np.sqrt(self.weights)
        self.effect, self.residuals = projection.fit(values)
        self.residuals *= self.root
        self.contrast = projection.contrast * self.root

    @classmethod
    def of(cls, matrix: Matrix, rows: Rows, design: Design) -> "Fitted":
        values = matrix.read(rows)
        missing = np.isnan(values)
        same = (missing == missing[:, :1]).all()
        np.putmask(values, missing, 0)
        fitted = cls(values, Projection(design, 1.0 - (missing[:, :1] if same else missing)))
        if matrix.precision is None:
            return fitted
        weights = matrix.precision.at(values - fitted.residuals + matrix.offsets[:, None])
        return cls(values, Projection(design, weights * fitted.weights))

    def sums(self, terms: Floats) -> Floats:
        return self.wide(self.projection.design.conditions @ terms)

    def wide(self, values: np.ndarray) -> np.ndarray:
        """Values that may be common to the block, for each of its features."""
        return values if values.shape[-1] == len(self.effect) else values.repeat(len(self.effect), -1)

    def reweighted(self, weights: Floats) -> "Fitted":
        if weights is self.weights or (weights == self.weights).all():
            return self
        return Fitted(self.values, Projection(self.projection.design, weights))

    def moments(self) -> Moments:
        weight, squares = self.sums(self.weights), self.sums(self.residuals**2)
        means = divide(self.sums(self.weights * self.values), weight)
        return Moments(
            effect=self.effect,
            estimable=self.wide(self.projection.estimable),
            means=means,
            weight=weight,
            values=self.wide(self.projection.values),
            squares=squares * (squares > ROUNDING * weight * means**2),
            df=self.wide(self.projection.df),
            leverage=self.sums(self.contrast**2),
        )


def _shared(x: Fitted, z: Fitted) -> Shared:
    weights = divide(2 * x.weights * z.weights, x.weights + z.weights)
    x_both = x.reweighted(weights)
    z_both = (
        z
        if z.weights.shape == weights.shape and (z.weights == weights).all()
        else Fitted(z.values, x_both.projection)
    )
    return Shared(
        xx=x.sums(x_both.residuals**2),
        xz=x.sums(x_both.residuals * z_both.residuals),
        zz=x.sums(z_both.residuals**2),
        df=x.wide(x_both.projection.df),
        leverage=x.sums(x_both.contrast**2),
        difference=x_both.effect - z_both.effect,
        estimable=x.wide(x_both.projection.estimable),
        effect_overlap=x.sums(x.contrast * z.contrast),
        mean_overlap=divide(x.sums(x.contrast * z.root), z.weights.sum(0)),
    )


def measure(
    primary: Matrix, rows: Rows, design: Design, parents: Sequence[tuple[Matrix, Rows]] = ()
) -> tuple[Moments, list[tuple[Moments, Shared]]]:
    """The moments of the given rows, and of their parents' in each other view (-1 for no parent)."""
    own: list[Moments] = []
    others: list[list[Moments]] = [[] for _ in parents]
    shared: list[list[Shared]] = [[] for _ in parents]
    for block in blocks(len(rows), len(design.treated)):
        x = Fitted.of(primary, rows[block], design)
        own.append(x.moments())
        for k, (matrix, parent_rows) in enumerate(parents):
            z = Fitted.of(matrix, parent_rows[block].clip(0), design)
            others[k].append(z.moments())
            shared[k].append(_shared(x, z))
    return join(own), [(join(z), join(both)) for z, both in zip(others, shared, strict=True)]


def residuals(matrix: Matrix, rows: Rows, design: Design) -> Floats:
    """Samples by features, on the scale of a value of unit weight, and 0 where there is no value."""
    parts = blocks(len(rows), len(design.treated))
    return np.hstack([Fitted.of(matrix, rows[part], design).residuals for part in parts])
