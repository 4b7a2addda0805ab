"""The moderated t or F of one hypothesis, and T: the same evidence as a z-score."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import special

from mvcars.arrays import Floats, Mask, Rows, divide
from mvcars.model.design import Design
from mvcars.stats import student
from mvcars.stats.batched import diagonals, invert
from mvcars.stats.fit import Estimate, Fit
from mvcars.stats.linear import Projection
from mvcars.stats.moderation import Variances

# A direction that a feature's values do not fix is given this variance, which takes it out of an F-test.
UNKNOWN = 1e6
# A feature with no residuals, such as one value against one, cannot show that a value is wild. Its t gets the
# heaviest tails that still have a variance.
UNCHECKED_DF = 3


@dataclass(frozen=True)
class Test:
    """Numbers mean nothing where `estimable` is false.

    An F-test has one contrast for each feature too: the direction in which it departs from the null. Under
    the null that direction is independent of F, so the auxiliaries can be built on it as for a t-test.
    """

    contrast: Floats  # testable columns, by features for an F-test
    effect: Estimate
    estimable: Mask
    leverage: Floats  # the effect's variance over the feature's pooled variance
    shares: Floats  # each stratum's share of that
    error: Floats  # the effect's standard error
    df: Floats
    rank: Floats  # how many coefficients are tested
    least: float  # the largest effect that the null allows
    joint: bool

    @property
    def p(self) -> Floats:
        return self._p_and_t[0]

    @property
    def t(self) -> Floats:
        """T. Under the null it is standard normal or, for an F-test, the size of a standard normal."""
        return self._p_and_t[1]

    @cached_property
    def _p_and_t(self) -> tuple[Floats, Floats]:
        return self.if_wider(1.0)

    def if_wider(self, factor: float, some: Rows | slice = slice(None)) -> tuple[Floats, Floats]:
        """The p-values and T, with the standard errors multiplied."""
        effect, error, df = self.effect.value[some], factor * self.error[some], self.df[some]
        if not (self.joint or self.least):
            return student.p_and_z(effect / error, df)
        t, margin = np.abs(effect) / error, self.least / error
        if self.joint:
            p = special.fdtrc(self.rank[some], df, t**2 / self.rank[some])
        else:
            p = np.minimum(special.stdtr(df, margin - t) + special.stdtr(df, -margin - t), 1)
        return p, np.copysign(student.z_scores(t - margin, df, p), effect)

    def null_variance(self, variances: Variances) -> Floats:
        """The feature's variance with its effect counted as more residuals, which it is under the null.

        It is then independent of T, by Basu's theorem. The usual variance is not: it is small when T is
        large.
        """
        return (variances.df * variances.pooled + self.effect.value**2 / self.leverage) / (
            variances.df + self.rank
        )


def run_test(fit: Fit, variances: Variances, contrast: Floats, least: float = 0.0) -> Test:
    """With `least`, the null is that the effect is no larger than that (McCarthy and Smyth 2009)."""
    joint = len(contrast) > 1
    if joint:
        direction, by_stratum = _departure(fit, variances.scales, contrast)
        rank = by_stratum.sum(0).round()
        by_stratum *= rank > 0  # or its rounding errors would pass for a variance
    else:
        direction, rank = contrast[0], np.ones(len(fit.mean))
    effect = fit.estimate(direction)
    parts = fit.overlap(effect, effect) * variances.ratios
    estimable = (rank > 0 if joint else effect.estimable) & (variances.pooled > 0)
    leverage = np.where(parts.any(0), parts.sum(0), 1)
    if joint:
        parts = by_stratum * variances.departures / rank.clip(1)
    shares = divide(parts, parts.sum(0))
    error, df = np.sqrt(variances.pooled * np.where(parts.any(0), parts.sum(0), 1)), variances.df_for(shares)
    df = np.where(fit.df.sum(0) < 0.5, np.minimum(df, UNCHECKED_DF), df)
    return Test(direction, effect, estimable, leverage, shares, error, df, rank.clip(1), least, joint)


def _departure(fit: Fit, scales: Floats, contrast: Floats) -> tuple[Floats, Floats]:
    """For estimates b with unscaled covariance V: the contrast whose value is √(b'V⁻¹b), and each stratum's
    part of the trace of V⁻¹V, which sums to the number of coefficients that the feature's values fix."""
    design = fit.design
    if design.blocks is None and design.matrix.shape[1] == design.groups:
        return _departure_of_means(fit, scales, contrast)
    estimates = [(contrast @ fit.coefficients[:, part]) for part in fit.parts]
    solve = partial(_solve_block, contrast, fit.strata, scales)
    solved = fit.over_blocks(solve, fit.projections, estimates)
    return contrast.T @ solved[: len(contrast)], solved[len(contrast) :]


def _departure_of_means(fit: Fit, scales: Floats, contrast: Floats) -> tuple[Floats, Floats]:
    """With nothing but groups in the model, their means are independent. b'V⁻¹b is then the sum of squares
    that is left when the null is fitted to them, and no matrix of the groups' size is needed."""
    groups = len(scales)
    allowed = np.linalg.svd(np.vstack([contrast, np.ones(groups)])).Vh[len(contrast) + 1 :]
    null = Design(np.zeros(groups, np.intp), np.empty((groups, 0)), allowed.T)

    def solve(block: Projection, part: slice) -> Floats:
        projection = Projection(null, block.total / scales[:, None])
        left = projection.fit(fit.coefficients[:, part])[1]
        direction = divide(projection.root * left, np.sqrt((left**2).sum(0)))
        return np.stack(np.broadcast_arrays(direction, projection.residual_df()))

    direction, traces = fit.over_blocks(solve, fit.projections, fit.parts)
    return direction, traces


def _solve_block(
    contrast: Floats, strata: Floats, scales: Floats, projection: Projection, b: Floats
) -> Floats:
    rows = contrast[..., None]
    influences = np.stack([projection.influence(row) for row in rows]) * np.sqrt(scales @ strata)[:, None]
    aliased = np.stack([projection.aliased(row) for row in rows])
    # Features by coefficients by whitened rows, which is the order in which matmul stacks.
    influences, aliased = (np.ascontiguousarray(each.transpose(2, 0, 1)) for each in (influences, aliased))
    covariance = np.ascontiguousarray((influences @ influences.mT + UNKNOWN * aliased @ aliased.mT).T)
    precision, _ = invert(covariance, diagonals(covariance))
    traces = strata @ (np.ascontiguousarray(precision.T) @ influences * influences).sum(1).T
    direction = np.einsum("ijf,jf->if", precision, b)
    direction = divide(direction, np.sqrt((direction * b).sum(0).clip(0)))
    return np.vstack([direction, np.broadcast_to(traces, (len(traces), b.shape[1]))])
