"""The one fit of a view: every feature's coefficients and residuals. It knows of no hypothesis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from mvcars.arrays import Floats, Mask, Rows, blocks, divide
from mvcars.model.design import Design
from mvcars.stats.linear import Projection
from mvcars.stats.matrix import Matrix

# Sums of squares below this share of the squared level are rounding error.
ROUNDING = 1e-22
# Blocks that become one. It limits the memory of an F-test, which works on a block's values at once.
MOST_JOINED = 8


@dataclass(frozen=True)
class Solved:
    """A block of features, fitted."""

    values: Floats  # samples by features; 0 where missing
    projection: Projection
    coefficients: Floats  # of the testable columns
    residuals: Floats  # whitened
    flat: Mask | None = None  # samples by features: the values whose residuals do not count

    @property
    def weights(self) -> Floats:
        return self.projection.weights

    @classmethod
    def by(cls, projection: Projection, values: Floats) -> "Solved":
        return cls(values, projection, *projection.fit(values))

    @classmethod
    def of(cls, matrix: Matrix, rows: Rows, design: Design) -> "Solved":
        values = matrix.read(rows)
        missing = np.isnan(values)
        if missing.any():
            np.putmask(values, missing, 0)
        solved = cls.by(Projection.of(design, matrix.weights(rows, missing)), values)
        solved = replace(solved, flat=matrix.flat_values(rows, design.group))
        if matrix.precision is None:
            return solved
        expected = values - divide(solved.residuals[: len(values)], solved.projection.root)
        return solved.reweighted(solved.weights * matrix.precision.at(expected + matrix.offsets[:, None]))

    def reweighted(self, weights: Floats) -> "Solved":
        if weights is self.weights or (weights == self.weights).all():
            return self
        return replace(Solved.by(Projection.of(self.projection.design, weights), self.values), flat=self.flat)

    @cached_property
    def squares(self) -> Floats:
        return self.products(self)

    def products(self, other: "Solved") -> Floats:
        """Of the residuals, summed by stratum."""
        return self.projection.strata @ (self.residuals * other.residuals)

    @cached_property
    def sums(self) -> Floats:
        return self.projection.sums(self.projection.design.membership, self.values)

    def fit(self, keep_residuals: bool = False) -> "Fit":
        """The little that is kept of the block."""
        counted, df = self, self.projection.residual_df()
        if self.flat is not None:
            counts = np.pad(~self.flat, [(0, len(df) - len(self.flat)), (0, 0)], constant_values=True)
            counted, df = replace(self, residuals=self.residuals * counts), df * counts
        fit = Fit.of_block(self.projection, self.coefficients, counted.squares, df, self.sums)
        return replace(fit, residuals=counted.residuals.astype(np.float32)) if keep_residuals else fit


@dataclass(frozen=True)
class Estimate:
    """A linear function of each feature's values."""

    value: Floats
    estimable: Mask
    influences: list[Floats]  # for each block; see Projection.influence


@dataclass(frozen=True)
class Fit:
    """Arrays have the features along their last axis."""

    design: Design
    projections: list[Projection]  # for each block of features; they hold the unscaled covariances
    parts: list[slice]  # the features of each block
    coefficients: Floats  # of the testable columns
    residuals: Floats  # whitened, in single precision; none for a second view
    squares: Floats  # residual sums of squares, by stratum
    df: Floats  # their degrees of freedom
    totals: Floats  # the sum of the weights, by group
    sums: Floats  # and that of the weighted values

    @classmethod
    def of(cls, matrix: Matrix, rows: Rows, design: Design) -> "Fit":
        parts = blocks(len(rows), len(design.group))
        return joined([[Solved.of(matrix, rows[part], design).fit(keep_residuals=True)] for part in parts])[0]

    @classmethod
    def of_block(
        cls, projection: Projection, coefficients: Floats, squares: Floats, df: Floats, sums: Floats
    ) -> "Fit":
        """With no residuals. `df` is by whitened row."""
        design, features = projection.design, sums.shape[1]
        totals = np.broadcast_to(design.membership @ projection.weights, sums.shape)
        df = np.broadcast_to((projection.strata @ df).round(6).clip(0), squares.shape)
        squares = squares * ((squares > ROUNDING * divide(sums**2, totals).sum(0)) & (df > 0))
        residuals = np.empty((0, features), np.float32)
        return cls(
            design, [projection], [slice(0, features)], coefficients, residuals, squares, df, totals, sums
        )

    @cached_property
    def mean(self) -> Floats:
        return divide(self.sums.sum(0), self.totals.sum(0))

    def balanced_mean(self, scales: Floats) -> Floats:
        """The mean with each group weighted by its precision. Unlike the plain mean, it is uncorrelated with
        the groups' differences when one is noisier. `scales` are the strata's variances."""
        return (
            self.mean
            if self.design.has_subjects
            else divide(1 / scales @ self.sums, 1 / scales @ self.totals)
        )

    @property
    def strata(self) -> Floats:
        return self.projections[0].strata

    def estimate(self, contrast: Floats) -> Estimate:
        """Of a contrast of the testable columns: a vector, or columns by features."""
        contrast = contrast.reshape(len(contrast), -1)
        own = [contrast if contrast.shape[1] == 1 else contrast[:, part] for part in self.parts]
        estimable = self.over_blocks(Projection.can_estimate, self.projections, own)
        influences = list(map(Projection.influence, self.projections, own))
        return Estimate((contrast * self.coefficients).sum(0), estimable, influences)

    @cached_property
    def level(self) -> Estimate:
        influences = [projection.influence_on_mean() for projection in self.projections]
        return Estimate(self.mean, np.ones(len(self.mean), bool), influences)

    def overlap(self, one: Estimate, other: Estimate) -> Floats:
        """Strata by features. Times each stratum's variance, these sum to the estimates' covariance."""
        return self.over_blocks(lambda a, b: self.strata @ (a * b), one.influences, other.influences)

    @cached_property
    def level_overlap(self) -> Floats:
        return self.overlap(self.level, self.level)

    def leverage(self, estimate: Estimate) -> Floats:
        """The estimate's variance, if every stratum's is 1."""
        return self.over_blocks(lambda a: np.einsum("if,if->f", a, a), estimate.influences)

    def over_blocks(self, function: Callable[..., np.ndarray], *arguments: list) -> np.ndarray:
        """Join the function's results for each block, each of which may be common to that block."""
        results = list(map(function, *arguments))
        whole = np.empty((*results[0].shape[:-1], self.parts[-1].stop), results[0].dtype)
        for result, part in zip(results, self.parts, strict=True):
            whole[..., part] = result
        return whole


def joined(by_block: Sequence[Sequence[Fit]]) -> list[Fit]:
    """From each block's fits of several views, each view's whole fit. They all get the same `parts`, since
    their estimates meet block by block. Neighbours become one block where no view's projection changes."""
    shared = [[fit.projections[0] for fit in fits] for fits in by_block]
    firsts = [at for at in range(len(shared)) if at % MOST_JOINED == 0 or shared[at] != shared[at - 1]]
    starts = np.cumsum([0, *(fits[0].parts[0].stop for fits in by_block)])[[*firsts, -1]].tolist()
    parts = list(map(slice, starts, starts[1:]))
    wholes = []
    for fits in zip(*by_block, strict=True):
        arrays = map(attrgetter("coefficients", "residuals", "squares", "df", "totals", "sums"), fits)
        whole = (np.concatenate(each, -1) for each in zip(*arrays, strict=True))
        wholes.append(Fit(fits[0].design, [fits[at].projections[0] for at in firsts], parts, *whole))
    return wholes
