"""T and its auxiliaries R, S and U.

One rule builds each auxiliary: take a linear summary of the data, and subtract its regression on the
feature's effect. What is left is independent of T where the feature did not change.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvcars.stats import student
from mvcars.stats.arrays import NORMAL_MAD, Floats, Mask, divide, median, select, spread_out
from mvcars.stats.moderation import (
    Test,
    condition_variances,
    excess_spread,
    log_variances,
    moderate,
    moderated_variance,
    variance_ratio,
)
from mvcars.stats.moments import Moments, Shared
from mvcars.stats.trend import fit_trend

# Means that vary between features by less than this share of their standard error were centred beforehand.
CENTRED = 0.85
SHRINK = 1.0
COMMON = 1000


@dataclass(frozen=True)
class Primary:
    effect: Floats
    test: Test
    p: Floats
    t: Floats  # as a z-score
    level: Floats  # R


@dataclass(frozen=True)
class Parent:
    level: Floats  # S
    change: Floats  # U


def variance_predictors(z: Moments, both: Shared, usable: Mask) -> list[Floats]:
    """What a parent says of its child's variance without looking at the child's: its own noise and level."""
    xx, xz, zz, df = (sums.sum(0) for sums in (both.xx, both.xz, both.zz, both.df))
    # The part of the parent's residuals that follows the child's would count the child's twice.
    explained = np.where(df > 1.5, divide(xz**2, xx), 0)
    logs, precision = log_variances((z.squares.sum(0) - explained) * usable, z.df.sum(0) - (df > 1.5))
    return [np.where(precision > 0, logs, np.nan), np.where(usable, z.mean, np.nan)]


def _level(x: Moments, ratios: Floats) -> Floats:
    """R: the mean, less its regression on the effect, given the conditions' variances."""
    return x.mean - (ratios[1] - ratios[0]) / (x.weight.sum(0) * (x.leverage * ratios).sum(0)) * x.effect


def primary_statistics(x: Moments, predictors: Sequence[Floats], paired: bool, correlation: float) -> Primary:
    ratio = variance_ratio(x.squares, x.df, paired)
    # With each feature's own ratio, the noise of that would carry a large effect into the variance's trend.
    doubt = COMMON * correlation * (2 / x.df.mean(1).clip(1)).sum()
    trend = _level(
        x, condition_variances(ratio.common * divide(np.full(1, ratio.common**2), ratio.common**2 + doubt))
    )
    test = moderate(x.squares, x.df, x.leverage, ratio, [trend, *predictors])
    t = x.effect / test.standard_error
    p = student.p_values(t, test.df)
    return Primary(x.effect, test, p, student.z_scores(t, test.df, p), _level(x, test.ratios))


def parent_statistics(x: Primary, z: Moments, both: Shared, usable: Mask) -> Parent:
    """S, and U as a moderated analysis-of-covariance t turned into a z-score. NaN where there is no parent."""
    if not usable.any():
        return Parent(*np.full((2, len(usable)), np.nan))
    z, both, test, effect = select(z, usable), select(both, usable), select(x.test, usable), x.effect[usable]
    ratios, df = test.ratios, both.df.sum(0)
    xx, zz = (both.xx / ratios).sum(0), both.zz.sum(0)
    # The feature's variance if it did not change, when its effect is one more residual.
    null_variance = (test.df * test.variance + effect**2 / test.leverage) / (test.df + 1)

    # Slopes of the parent on the feature, in each condition: the feature's own, plus the common difference.
    correlations = divide(both.xz, np.sqrt(both.xx * both.zz))
    weights = (both.df > 0.5) * both.df
    common = divide((correlations * weights).sum(1), weights.sum(1))
    slopes = common[:, None] * np.sqrt(divide(zz, xx) / ratios)
    slopes += divide(((both.xz - slopes * both.xx) / ratios).sum(0), xx)
    fitted = df > 0.5
    raw = np.log((xx + effect**2 / test.leverage + 0.1 * null_variance) / (df + 1.1))
    squares = z.squares.sum(0) - (slopes * (2 * both.xz - slopes * both.xx)).sum(0)
    rest, rest_df = moderated_variance(
        squares.clip(0) * (z.df.sum(0) - fitted > 0.5),
        (z.df.sum(0) - fitted).clip(0),
        [z.mean, raw],
    )
    slope_variance = divide(np.ones(1), xx)
    if SHRINK:
        unit = np.sqrt(rest / null_variance)
        own = (slopes * np.sqrt(ratios) * both.xx / ratios).sum(0) * slope_variance / unit
        precision = xx / null_variance
        if np.count_nonzero(precision) > 50:
            trend, parameters = fit_trend(
                own, precision / (1 + 0.2 * precision) * (x.p[usable] > 0.01), [raw, z.mean]
            )
            between = excess_spread(own - trend, precision, parameters) / SHRINK
            keep = between * precision / (1 + between * precision)
            slopes += (1 - keep) * (trend - own) * unit / np.sqrt(ratios)
            slope_variance = between / (1 + between * precision) / null_variance

    covariances = slopes * ratios
    level = z.mean - (covariances * both.mean_overlap).sum(0) / test.leverage * effect
    slope = (covariances * both.effect_overlap).sum(0) / test.leverage
    reach = (np.sqrt(ratios) * both.effect_overlap).sum(0) / test.leverage
    # The parent's effect varies with the feature's noise also in samples that the feature's effect did not use.
    unseen = ((slopes * covariances * z.leverage).sum(0) - slope**2 * test.leverage).clip(0)
    variance = rest * (z.leverage.sum(0) + (reach * effect) ** 2 * slope_variance) + unseen * null_variance
    change = student.rough_z_scores((z.effect - slope * effect) / np.sqrt(variance), rest_df)
    return Parent(spread_out(level, usable), spread_out(change, usable))


def beyond_parent(x: Primary, both: Shared, usable: Mask, paired: bool) -> tuple[Floats, Floats]:
    """The effect on the feature's ratio to its parent, and its p-value."""
    usable = usable & both.estimable & (both.df.sum(0) > 0.5)
    if not usable.any():
        return np.full(len(usable), np.nan), np.full(len(usable), np.nan)
    both = select(both, usable)
    total = both.xx + both.zz
    squares = total - 2 * both.xz
    squares *= squares > 1e-12 * total
    test = moderate(
        squares, both.df, both.leverage, variance_ratio(squares, both.df, paired), [x.level[usable]]
    )
    p = student.p_values(both.difference / test.standard_error, test.df)
    return spread_out(both.difference, usable), spread_out(p, usable)


def was_centred(view: Moments) -> bool:
    """Whether each row was centred, on all samples or on one condition. Its level then repeats T."""
    known = (view.squares > 0).all(0) & (view.df > 0.5).all(0)
    if not known.any():
        return False
    view = select(view, known)
    variances = view.squares / view.df
    means = np.vstack([view.means, view.mean])
    errors = np.sqrt(
        np.vstack([variances / view.weight, (variances * view.weight).sum(0) / view.weight.sum(0) ** 2])
    )
    return bool(median(np.abs(means - median(means)[:, None]) / errors).min() < CENTRED * NORMAL_MAD)
