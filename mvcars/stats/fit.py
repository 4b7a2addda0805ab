"""The one fit of a view: every feature's coefficients and residuals. It knows of no hypothesis."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mvcars.model.design import Design
from mvcars.stats.arrays import Floats, Mask, Rows, blocks, divide
from mvcars.stats.linear import Projection, strata
from mvcars.stats.matrix import Matrix

# Sums of squares below this share of the squared level are rounding error.
ROUNDING = 1e-22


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
        solved = cls.by(Projection(design, matrix.weights(rows, missing)), values)
        solved = replace(solved, flat=matrix.flat_values(rows, design.group))
        if matrix.precision is None:
            return solved
        expected = values - divide(solved.residuals[: len(values)], solved.projection.root)
        return solved.reweighted(solved.weights * matrix.precision.at(expected + matrix.offsets[:, None]))

    def reweighted(self, weights: Floats) -> "Solved":
        if weights is self.weights or (weights == self.weights).all():
            return self
        return replace(Solved.by(Projection(self.projection.design, weights), self.values), flat=self.flat)

    def minus(self, other: "Solved") -> "Solved":
        """The fit of the difference from values that have the same weights."""
        coefficients, residuals = self.coefficients - other.coefficients, self.residuals - other.residuals
        return Solved(self.values - other.values, self.projection, coefficients, residuals)

    def wide(self, values: np.ndarray) -> np.ndarray:
        """Values that may be common to the block, for each of its features."""
        return np.broadcast_to(values, (*values.shape[:-1], self.values.shape[1]))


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
        fitting = Fitting()
        for part in blocks(len(rows), len(design.group)):
            fitting.add(Solved.of(matrix, rows[part], design))
        return fitting.finish()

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

    @cached_property
    def strata(self) -> Floats:
        return strata(self.design)

    def estimate(self, contrast: Floats) -> Estimate:
        """Of a contrast of the testable columns: a vector, or columns by features."""
        contrast = contrast.reshape(len(contrast), -1)
        own = [contrast if contrast.shape[1] == 1 else contrast[:, part] for part in self.parts]
        estimable = self.over_blocks(Projection.can_estimate, self.projections, own)
        influences = list(map(Projection.influence, self.projections, own))
        return Estimate((contrast * self.coefficients).sum(0), estimable, influences)

    def level(self) -> Estimate:
        influences = [projection.influence_on_mean() for projection in self.projections]
        return Estimate(self.mean, np.ones(len(self.mean), bool), influences)

    def overlap(self, one: Estimate, other: Estimate) -> Floats:
        """Strata by features. Times each stratum's variance, these sum to the estimates' covariance."""
        return self.over_blocks(lambda a, b: self.strata @ (a * b), one.influences, other.influences)

    def leverage(self, estimate: Estimate) -> Floats:
        """The estimate's variance, if every stratum's is 1."""
        return self.over_blocks(lambda a: np.einsum("if,if->f", a, a), estimate.influences)

    def over_blocks(self, function: Callable[..., np.ndarray], *arguments: list) -> np.ndarray:
        """Join the function's results for each block, each of which may be common to that block."""
        results = map(function, *arguments)
        return np.concatenate(
            [
                np.broadcast_to(result, (*result.shape[:-1], part.stop - part.start))
                for result, part in zip(results, self.parts, strict=True)
            ],
            axis=-1,
        )


class Fitting:
    """Gathers a Fit block by block, so that no more than a block's values are held at once."""

    def __init__(self, keep_residuals: bool = True) -> None:
        self._kept = slice(None if keep_residuals else 0)
        self._projections: list[Projection] = []
        self._arrays: list[tuple[Floats, ...]] = []

    def add(self, block: Solved) -> None:
        design, by_stratum = block.projection.design, strata(block.projection.design)
        totals = block.wide(design.membership @ block.weights)
        sums = block.projection.sums(design.membership, block.values)
        residuals, df = block.residuals, block.projection.residual_df()
        if block.flat is not None:
            counted = np.pad(~block.flat, [(0, len(df) - len(block.flat)), (0, 0)], constant_values=True)
            residuals, df = residuals * counted, df * counted
        squares, df = by_stratum @ residuals**2, block.wide((by_stratum @ df).round(6).clip(0))
        squares *= (squares > ROUNDING * divide(sums**2, totals).sum(0)) & (df > 0)
        self._projections.append(block.projection)
        self._arrays.append(
            (block.coefficients, residuals[self._kept].astype(np.float32), squares, df, totals, sums)
        )

    def finish(self) -> Fit:
        ends = np.cumsum([0, *(arrays[0].shape[1] for arrays in self._arrays)]).tolist()
        joined = (np.concatenate(arrays, -1) for arrays in zip(*self._arrays, strict=True))
        return Fit(self._projections[0].design, self._projections, list(map(slice, ends, ends[1:])), *joined)
