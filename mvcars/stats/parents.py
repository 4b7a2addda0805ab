"""What a feature's parent gives: its level S, its change U, a guess at the variance, the change beyond it."""

from dataclasses import dataclass

import numpy as np

from mvcars.stats import student
from mvcars.stats.arrays import Floats, Mask, Rows, divide, select, spread_out
from mvcars.stats.moderation import (
    TYPICAL_SPREAD,
    excess_spread,
    log_variances,
    moderate,
    moderated_variance,
    variance_ratio,
)
from mvcars.stats.moments import Moments, Shared
from mvcars.stats.primary import Primary
from mvcars.stats.trend import FEATURES_PER_PREDICTOR, fit_trend

# When less than this share of a sum of squares is left, the parent is a copy of its child.
COPY = 1e-10
# The slopes' prior describes features that did not change, so it is fitted to p-values above this.
LIKELY_NULL = 0.01


@dataclass(frozen=True)
class Family:
    """The tested features' parents in one view."""

    rows: Rows
    usable: Mask  # where there is one, and its effect can be estimated
    moments: Moments
    shared: Shared


@dataclass(frozen=True)
class Parent:
    """NaN where there is no usable parent."""

    level: Floats  # S, on the view's own scale
    change: Floats  # U, as a z-score


def variance_predictors(family: Family) -> list[Floats]:
    """The parent's noise and level. Noise that follows the child's is left out, or it would count twice."""
    z, both = family.moments, family.shared
    fitted = both.df.sum(0) > 1.5
    rest = _left(z.squares.sum(0), fitted * divide(both.xz.sum(0) ** 2, both.xx.sum(0)))
    logs, precision = log_variances(rest * family.usable, z.df.sum(0) - fitted)
    return [np.where(precision > 0, logs, np.nan), np.where(family.usable, z.mean, np.nan)]


def parent_statistics(x: Primary, family: Family) -> Parent:
    """U is the parent's effect less what the child's effect predicts of it, over that prediction's error."""
    usable = family.usable
    if not usable.any():
        return Parent(*np.full((2, len(usable)), np.nan))
    z, both, test = select(family.moments, usable), select(family.shared, usable), select(x.test, usable)
    effect, ratios, xx = x.effect[usable], test.ratios, (both.xx / test.ratios).sum(0)
    # U must be independent of T where the child did not change, and there its effect is one more residual.
    # A large null T means that both variances came out too small, which would else make U large too.
    extra = effect**2 / test.leverage
    null_variance = (test.df * test.variance + extra) / (test.df + 1)
    predictors = [np.log((xx + extra + 0.1 * null_variance) / (both.df.sum(0) + 1.1)), z.mean]

    slopes = _slopes(both, ratios)
    rest_df = (z.df.sum(0) - (xx > 0)).clip(0)
    rest = _left(z.squares.sum(0), (slopes * (2 * both.xz - slopes * both.xx)).sum(0)) * (rest_df > 0.5)
    rest, rest_df = moderated_variance(rest, rest_df, predictors)

    # Slopes in units of the two noises are much alike across features, and few samples fix each one badly.
    unit, precision = np.sqrt(rest / null_variance), xx / null_variance
    own = divide((slopes * both.xx / np.sqrt(ratios)).sum(0), xx) / unit
    shrunk, uncertainty = _shrink(own, precision, x.p[usable] > LIKELY_NULL, predictors)
    slopes += np.nan_to_num((shrunk - own) * unit) / np.sqrt(ratios)

    covariances = slopes * ratios
    level = z.mean - (covariances * both.mean_overlap).sum(0) / test.leverage * effect
    slope = (covariances * both.effect_overlap).sum(0) / test.leverage
    reach = (np.sqrt(ratios) * both.effect_overlap).sum(0) / test.leverage * effect
    # The parent follows its child's noise also in the samples that the child's effect says nothing about.
    unseen = ((slopes * covariances * z.leverage).sum(0) - slope**2 * test.leverage).clip(0) * null_variance
    variance = rest * (z.leverage.sum(0) + reach**2 * uncertainty / null_variance) + unseen
    change = student.rough_z_scores((z.effect - slope * effect) / np.sqrt(variance), rest_df)
    return Parent(spread_out(level, usable), spread_out(change, usable))


def beyond_parent(x: Primary, family: Family, paired: bool) -> tuple[Floats, Floats]:
    """The effect on the log ratio of a feature to its parent, and its moderated p-value."""
    usable = family.usable & family.shared.estimable & (family.shared.df.sum(0) > 0.5)
    if not usable.any():
        return np.full(len(usable), np.nan), np.full(len(usable), np.nan)
    both = select(family.shared, usable)
    squares = _left(both.xx + both.zz, 2 * both.xz)
    test = moderate(
        squares, both.df, both.leverage, variance_ratio(squares, both.df, paired), [x.level[usable]]
    )
    p = student.p_values(both.difference / test.standard_error, test.df)
    return spread_out(both.difference, usable), spread_out(p, usable)


def _left(total: Floats, explained: Floats) -> Floats:
    return np.where(total - explained > COPY * total, total - explained, 0)


def _slopes(both: Shared, ratios: Floats) -> Floats:
    """Of the parent on its child in each condition: the pooled slope, plus a departure from it that, in units
    of the two noises, is common to all features."""
    xx, xz = both.xx / ratios, both.xz / ratios
    shares, pooled = divide(xx, xx.sum(0)), divide(xz.sum(0), xx.sum(0))
    rest = _left(both.zz.sum(0), (pooled * (2 * both.xz - pooled * both.xx)).sum(0))
    unit, weights = np.sqrt(divide(rest, xx.sum(0))), both.df.sum(0) * (rest > 0)
    departures = divide(divide(xz - pooled * xx, unit * xx.sum(0)) @ weights, shares @ weights)
    return pooled + unit * (departures[:, None] - departures @ shares)


def _shrink(own: Floats, precision: Floats, typical: Mask, predictors: list[Floats]) -> tuple[Floats, Floats]:
    """Posterior means and variances, under a normal prior around a trend of the typical features."""
    weights = typical * precision / (1 + TYPICAL_SPREAD * precision)
    if np.count_nonzero(weights) < FEATURES_PER_PREDICTOR or np.isnan(own).any():
        return own, divide(np.ones(1), precision)
    trend, parameters = fit_trend(own, weights, predictors)
    between = excess_spread(own - trend, precision, parameters)
    uncertainty = between / (1 + between * precision)
    return trend + uncertainty * precision * (own - trend), uncertainty
