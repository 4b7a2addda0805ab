"""The moderated t-test (Smyth 2004), with a trended prior and a variance of its own in each condition."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from mvcars.stats.arrays import Floats, divide, median
from mvcars.stats.trend import fit_trend

# Variances below this share of the median come from rounded or tied values; limma has the same floor.
VARIANCE_FLOOR = 1e-5
# Degrees of freedom are looked up to this fraction of one.
DF_STEPS = 16
# With two degrees of freedom, real noise looks more alike between features than it is: on splits of a tumour
# cohort the variance of the log variances came out this much too low.
DUPLICATE_ALLOWANCE = 0.15
# A ratio fitted to a feature's own residuals makes their pooled variance too small. This multiple of the
# ratio's uncertainty restores T's unit variance in simulations.
OVERFIT = 0.2
# The typical variance of the log variances between features, which evens out the weights in a trend.
TYPICAL_SPREAD = 0.3
# About the prior degrees of freedom that real data have.
ROUGH_PRIOR_DF = 4
PRIOR_DFS = np.geomspace(1e5, 0.05, 400)
PRIOR_SPREADS = special.polygamma(1, PRIOR_DFS / 2)


@dataclass(frozen=True)
class Test:
    variance: Floats  # of one value of unit weight, midway between the conditions on the log scale
    df: Floats
    ratios: Floats  # two rows: each condition's variance over `variance`
    leverage: Floats  # the effect's variance over `variance`

    @property
    def standard_error(self) -> Floats:
        return np.sqrt(self.variance * self.leverage)

    def inflated(self, factor: float) -> "Test":
        """The same with its variances multiplied."""
        return replace(self, variance=self.variance * factor)


def typical_variance(squares: Floats, df: Floats) -> float:
    """The median over the features that have one."""
    known = (squares > 0) & (df > 0.5)
    return float(median(squares[known] / df[known])) if known.any() else 1.0


def rough_variance(squares: Floats, df: Floats) -> Floats:
    """Variances shrunk by a fixed amount, where only a scale is wanted and no test."""
    return (squares + ROUGH_PRIOR_DF * typical_variance(squares, df)) / (df + ROUGH_PRIOR_DF)


def log_variances(squares: Floats, df: Floats) -> tuple[Floats, Floats]:
    """Unbiased estimates of the log variances, and their precision, which is 0 where there is no estimate."""
    known = (squares > 0) & (df > 0.5)
    if not known.any():
        return np.zeros(squares.shape), np.zeros(squares.shape)
    steps = np.rint(df * DF_STEPS).astype(np.intp).clip(1)
    low = steps.min()
    half = np.arange(low, steps.max() + 1) / (2 * DF_STEPS)
    logs = np.log(np.maximum(divide(squares, df), VARIANCE_FLOOR * typical_variance(squares, df)))
    steps -= low
    return logs + (np.log(half) - special.digamma(half))[steps], known / special.polygamma(1, half)[steps]


def excess_spread(residuals: Floats, precision: Floats, parameters: int) -> float:
    """The variance between features that is left when their sampling noise is taken off."""
    count = np.count_nonzero(precision)
    if count <= parameters:
        return np.inf
    squares, noise = residuals**2 * count / (count - parameters), divide(np.ones(1), precision)
    excess = 0.0
    for _ in range(2):
        weights = (precision / (1 + excess * precision)) ** 2
        excess = max(float(weights @ (squares - noise) / weights.sum()), 0)
    # Few features can look alike by chance. Half a standard error more keeps a small panel's prior modest.
    return excess + np.sqrt(0.5 / weights.sum())


def moderated_variance(squares: Floats, df: Floats, predictors: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Posterior variances and their degrees of freedom, under a prior that follows the predictors."""
    logs, precision = log_variances(squares, df)
    if not precision.any():
        return np.full(len(df), np.nan), df
    trend, parameters = fit_trend(logs, precision / (1 + TYPICAL_SPREAD * precision), predictors)
    spread = excess_spread(logs - trend, precision, parameters) + DUPLICATE_ALLOWANCE * np.mean(df < 2.5)
    prior_df = np.interp(spread, PRIOR_SPREADS, PRIOR_DFS)
    prior = np.exp(trend + special.digamma(prior_df / 2) - np.log(prior_df / 2))
    return (prior_df * prior + squares) / (prior_df + df), prior_df + df


@dataclass(frozen=True)
class Ratio:
    """The log of the treatment's variance over the reference's."""

    common: float
    own: Floats  # each feature's, shrunk to the common one
    unknown: Floats  # the variance of that
    trusted: Floats  # the weight that the feature's own values had in it


def variance_ratio(squares: Floats, df: Floats, paired: bool) -> Ratio:
    """Within pairs the conditions' variances cannot be told apart, and are taken to be equal."""
    logs, precisions = log_variances(squares, df)
    raw, precision = logs[1] - logs[0], divide(precisions[0] * precisions[1], precisions.sum(0))
    if paired or np.count_nonzero(precision) < 2:
        return Ratio(0.0, *np.zeros((3, len(raw))))
    common = float(precision @ raw / precision.sum())
    between = excess_spread(raw - common, precision, 1)
    unknown = between / (1 + between * precision)
    # The log of a variance from two values is so skewed that following it would only bias the pooled one.
    trusted = unknown * precision * (df.min(0) > 1.5)
    return Ratio(common, common + trusted * (raw - common), unknown, trusted)


def condition_variances(log_ratio: Floats) -> Floats:
    """Two rows: each condition's variance over their geometric mean."""
    half = np.exp(log_ratio / 2)
    return np.stack([1 / half, half])


def moderate(
    squares: Floats, df: Floats, leverage: Floats, ratio: Ratio, predictors: Sequence[Floats]
) -> Test:
    """The error of each feature's effect."""
    total, ratios = df.sum(0), condition_variances(ratio.own)
    variance, posterior_df = moderated_variance((squares / ratios).sum(0), total, predictors)
    parts = leverage * ratios * np.exp(OVERFIT * ratio.unknown * ratio.trusted)
    # An error in the ratio matters as far as a condition's share of the effect's variance differs from its
    # share of the residuals. Satterthwaite's rule turns that into lost degrees of freedom.
    imbalance = parts[0] / parts.sum(0) - divide(df[0], total)
    return Test(variance, 1 / (1 / posterior_df + imbalance**2 * ratio.unknown / 2), ratios, parts.sum(0))
