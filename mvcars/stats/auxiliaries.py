"""The auxiliaries that the primary view gives by itself: the level R, and the other groups' contrasts V.

One rule builds every auxiliary: take a linear summary of the data, and subtract its regression on the effect
that is tested. With normal errors, what is left is independent of T wherever that effect is zero.
"""

import numpy as np

from mvcars.arrays import (
    NORMAL_MAD,
    SAMPLE_FEATURES,
    Floats,
    Mask,
    divide,
    evenly_spaced,
    median,
    reciprocal,
)
from mvcars.stats import student
from mvcars.stats.constants import BAD_SAMPLE
from mvcars.stats.fit import Estimate, Fit
from mvcars.stats.linear import Projection
from mvcars.stats.moderation import Variances
from mvcars.stats.testing import Test

# The leading components of the other contrasts that serve as auxiliaries.
COMPONENTS = 2
# Means that vary between features by less than this share of their standard error were centred beforehand.
CENTRED = 0.85


def level(fit: Fit, variances: Variances, test: Test) -> Floats:
    """R, on the data's own scale."""
    return fit.mean - _covariance(fit, variances, fit.level, test.effect) / test.leverage * test.effect.value


def level_leak(fit: Fit, variances: Variances, test: Test) -> float:
    """By what share T's variance is too large where R stands out.

    An error in the strata's ratios leaves R correlated with T, either way. That matters as far as R's spread
    is noise, which it is where most levels are zero, and hardly at all for abundances.
    """
    if variances.tiers:
        return 0.0
    mean, known = fit.level, test.estimable
    noise, levels = (fit.level_overlap * variances.ratios).sum(0)[known], mean.value[known]
    parts = fit.overlap(mean, test.effect) * variances.ratios
    squares = 2 * ((variances.doubt * parts**2).sum(0) / test.leverage)[known] / noise
    spread = (median(np.abs(levels - median(levels))) / NORMAL_MAD) ** 2
    # Given R's normal score z, T's variance is 1 + correlation² · (z² - 1), and z² is about 3 where R stands
    # out.
    return float(2 * median(squares) * divide(median(noise * variances.pooled[known]), spread).clip(max=1))


def other_contrasts(fit: Fit, variances: Variances, test: Test, tested: Floats) -> list[Floats]:
    """V: z-scores of the main ways in which the groups differ, apart from the `tested` contrasts."""
    found = []
    for contrast in _leading_contrasts(fit, variances, tested):
        other = fit.estimate(contrast)
        slope = _covariance(fit, variances, other, test.effect) / test.leverage
        left = _covariance(fit, variances, other, other) - slope**2 * test.leverage
        error = np.sqrt(np.where(other.estimable & (left > 0), left, np.nan) * test.null_variance(variances))
        found.append(student.rough_z_scores((other.value - slope * test.effect.value) / error, variances.df))
    return found


def was_centred(fit: Fit, rows: Mask) -> bool:
    """Whether each row was centred, on all the samples or on one group. Its level then only repeats T."""
    filled = fit.squares.any(1) | (not fit.design.has_subjects)  # some groups have no subjects of their own
    known = np.flatnonzero(rows & fit.squares.any(0) & fit.squares[filled].all(0))
    if not len(known):
        return False
    known = known[evenly_spaced(fit.squares.sum(0)[known], SAMPLE_FEATURES // 10)]
    sizes = fit.design.membership.sum(1, keepdims=True)
    means, variances = fit.coefficients[: fit.design.groups, known], divide(fit.squares, fit.df)[:, known]
    if fit.design.blocks is not None:  # the groups' coefficients are then relative to one of them
        means = means - (sizes * means).sum(0) / sizes.sum() + fit.mean[known]
    if fit.design.has_subjects:
        variances = variances[filled].mean(0) * np.ones_like(sizes)
    errors = np.vstack([variances / sizes, (variances * sizes).sum(0) / sizes.sum() ** 2])
    means = np.vstack([means, fit.mean[known]])
    return bool(median((means - median(means)[:, None]) ** 2 / errors).min() < (CENTRED * NORMAL_MAD) ** 2)


def _covariance(fit: Fit, variances: Variances, one: Estimate, other: Estimate) -> Floats:
    return (fit.overlap(one, other) * variances.ratios).sum(0)


def _leading_contrasts(fit: Fit, variances: Variances, tested: Floats) -> Floats:
    """Contrasts that are uncorrelated with the tested ones and each other, and along which features vary
    most."""
    design = fit.design
    if design.testable - 1 <= len(tested):
        return np.empty((0, design.testable))
    complete = Projection.of(design, np.ones((len(design.group), 1)))
    unit, scales = np.eye(design.testable), variances.scales[: design.groups]
    influence = complete.influence(unit)
    covariance = influence.T @ influence
    # A contrast has weights that sum to 0 over the groups, and must be one that the design can estimate.
    is_group = np.arange(design.testable) < design.groups
    # A group with almost no noise may be a pool of the other samples. It then holds their errors, and would
    # give T away.
    pools = (BAD_SAMPLE * scales < np.median(scales)) & ~tested[:, : design.groups].any(0)
    constraints = np.vstack(
        [is_group, tested @ covariance, complete.aliased(unit), unit[np.flatnonzero(pools)]]
    )
    free = np.linalg.svd(constraints).Vh[np.linalg.matrix_rank(constraints, rtol=1e-9) :]
    if not len(free):
        return free
    free = np.linalg.solve(np.linalg.cholesky(free @ covariance @ free.T), free)
    df = fit.df.sum(0)
    scores = free @ fit.coefficients * np.sqrt((df > df.max() - 0.5) * reciprocal(variances.pooled))
    # No feature counts for more than a typical large change, so that a few huge ones do not set the axes.
    scores /= np.sqrt(len(free) + (scores**2).sum(0))
    axes = np.linalg.eigh(scores @ scores.T).eigenvectors.T[::-1][:COMPONENTS] @ free
    return axes * np.sign(np.take_along_axis(axes, np.abs(axes).round(9).argmax(1, keepdims=True), 1))
