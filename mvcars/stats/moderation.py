"""Each feature's variance, borrowing from the other features (Smyth 2004) and from its other strata.

The variance of stratum k of feature f is σ²_f · c_k · r_fk:
- σ²_f has an inverse-gamma prior around a trend, as in limma;
- c_k is the stratum's scale over all the features, so that a noisier group keeps its own;
- r_fk is the feature's own departure from that, with an inverse-gamma prior around 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from mvcars.arrays import Floats, divide, median, reciprocal
from mvcars.model.design import Design
from mvcars.stats.constants import DUPLICATE_SPREAD
from mvcars.stats.trend import fit_trend

# Variances below this share of the median come from rounded or tied values; limma has the same floor.
VARIANCE_FLOOR = 1e-5
# Degrees of freedom are looked up to this fraction of one.
DF_STEPS = 16
# The variance of the log of an inverse-gamma variable, for each number of degrees of freedom.
PRIOR_DFS = np.geomspace(1e5, 0.05, 400)
PRIOR_SPREADS = special.polygamma(1, PRIOR_DFS / 2)
# About the prior degrees of freedom that real data have. It only evens out weights, and enters no test.
TYPICAL_PRIOR_DF = 6
TYPICAL_SPREAD = float(special.polygamma(1, TYPICAL_PRIOR_DF / 2))


@dataclass(frozen=True)
class Variances:
    pooled: Floats  # σ², the posterior value
    df: Floats  # its degrees of freedom, the prior's included
    scales: Floats  # c, for each stratum
    departures: Floats  # r, strata by features
    shares: Floats  # each stratum's share of the feature's residual degrees of freedom
    doubt: Floats  # half the variance of the log of c · r: the reciprocal of its degrees of freedom
    # With subjects, `shares` and `doubt` are those of two tiers, within and between, and these hold each
    # tier's groups.
    tiers: tuple["Strata", ...] = ()

    @cached_property
    def ratios(self) -> Floats:
        """Each stratum's variance over `pooled`."""
        return self.scales[:, None] * self.departures

    def df_for(self, shares: Floats) -> Floats:
        """The degrees of freedom of a variance to which the strata give these shares (Satterthwaite 1946).

        An error in a stratum's ratio matters only as far as its share differs from that of the residuals.
        Without any borrowing, these are Welch's degrees of freedom.
        """
        inside = 0.0
        if self.tiers:
            parts = shares.reshape(len(self.tiers), -1, shares.shape[1])
            for part, tier in zip(parts, self.tiers, strict=True):
                inside += ((part - part.sum(0) * tier.shares) ** 2 * tier.doubt).sum(0)
            shares = parts.sum(1)
        return 1 / (1 / self.df + inside + ((shares - self.shares) ** 2 * self.doubt).sum(0))


@dataclass(frozen=True)
class Strata:
    """All of `Variances` that needs no trend."""

    squares: Floats  # pooled over the strata, each on its scale
    df: Floats
    scales: Floats
    departures: Floats
    shares: Floats
    doubt: Floats
    tiers: tuple["Strata", ...] = ()

    @classmethod
    def of(cls, squares: Floats, df: Floats, correlation: float, subjects: bool = False) -> "Strata":
        """From sums of squares by stratum. `correlation` is the features' mean square correlation."""
        if subjects:
            tiers = (2, -1, df.shape[1])
            return cls._in_tiers(squares.reshape(tiers), df.reshape(tiers), correlation)
        df = df * squares.any(1, keepdims=True)  # replicates that are exact copies say nothing of the noise
        scales, scale_doubt, departure_df = _common_model(squares, df, correlation)
        squares, total = squares / scales[:, None], df.sum(0)
        shares = divide(df, total)
        own_df = divide(squares, squares.sum(0)) * total + df * ~squares.any(0)
        departures = (departure_df + own_df) / (departure_df + df)
        departures /= np.where(total > 0, (shares * departures).sum(0), 1)
        return cls(
            squares.sum(0), total, scales, departures, shares, 1 / (departure_df + df) + scale_doubt[:, None]
        )

    @classmethod
    def _in_tiers(cls, squares: Floats, df: Floats, correlation: float) -> "Strata":
        """A feature's variances within and between subjects differ far more than its groups' do, so each kind
        of departure has a prior of its own. The shrinkage has already fitted the tiers' scales."""
        tiers = tuple(cls.of(*each, correlation) for each in zip(squares, df, strict=True))
        whole = cls.of(np.stack([t.squares for t in tiers]), np.stack([t.df for t in tiers]), 0.0)
        return replace(
            whole,
            scales=np.concatenate([t.scales * scale for t, scale in zip(tiers, whole.scales, strict=True)]),
            departures=np.vstack([t.departures * r for t, r in zip(tiers, whole.departures, strict=True)]),
            tiers=tiers,
        )

    def moderated(self, predictors: Sequence[Floats]) -> Variances:
        pooled, df = moderated_variance(self.squares, self.df, predictors)
        return Variances(pooled, df, self.scales, self.departures, self.shares, self.doubt, self.tiers)


def moderate(
    squares: Floats, df: Floats, predictors: Sequence[Floats], correlation: float, subjects: bool = False
) -> Variances:
    return Strata.of(squares, df, correlation, subjects).moderated(predictors)


def unmixed(variances: Variances, design: Design) -> Variances:
    """Sweeping out a block's mean mixes its samples' noise, so a quiet group makes the others look quieter
    too.

    In a block of k samples, a residual's variance is (1 - 2/k) of its own sample's plus 1/k² of every
    sample's. Solving that gives the groups' own scales, but for what the blocks cannot tell apart, as within
    pairs.
    """
    if design.blocks is None:
        return variances
    counts = np.stack([np.bincount(design.blocks, members) for members in design.membership])
    sizes = counts.sum(0).clip(1)
    mixing = np.diag(counts @ (1 - 2 / sizes)) + counts / sizes**2 @ counts.T
    mixing, scales = divide(mixing, mixing.sum(1, keepdims=True)), variances.scales.copy()
    seen = scales[: design.groups]
    own = seen + np.linalg.lstsq(mixing, seen - mixing @ seen, rcond=0.25)[0]
    scales[: design.groups] = np.maximum(own, seen / 4)
    return replace(variances, scales=scales)


def moderated_variance(squares: Floats, df: Floats, predictors: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Posterior variances and their degrees of freedom, under a prior that follows the predictors."""
    logs, precision = log_variances(squares, df)
    if not precision.any():
        return np.full(len(df), np.nan), df + 1
    trend, parameters = fit_trend(logs, precision / (1 + TYPICAL_SPREAD * precision), predictors)
    prior_df = _df_of(
        excess_spread(logs - trend, precision, parameters) + DUPLICATE_SPREAD * (df.max() < 2.5)
    )
    prior = np.exp(trend + special.digamma(prior_df / 2) - np.log(prior_df / 2))
    return (prior_df * prior + squares) / (prior_df + df), prior_df + df


def typical_variance(squares: Floats, df: Floats) -> float:
    """The median over the features that have one."""
    known = (squares > 0) & (df > 0.5)
    return float(median(squares[known] / df[known])) if known.any() else 1.0


def rough_variance(squares: Floats, df: Floats) -> Floats:
    """Variances shrunk by a fixed amount, where only a scale is wanted and no test."""
    return (squares + TYPICAL_PRIOR_DF * typical_variance(squares, df)) / (df + TYPICAL_PRIOR_DF)


def log_variances(squares: Floats, df: Floats) -> tuple[Floats, Floats]:
    """Unbiased estimates of the log variances, and their precision, which is 0 where there is no estimate."""
    known = (squares > 0) & (df > 0.25)
    if not known.any():
        return np.zeros(squares.shape), np.zeros(squares.shape)
    steps = np.rint(df * DF_STEPS).astype(np.intp).clip(1)
    low = steps.min()
    half = np.arange(low, steps.max() + 1) / (2 * DF_STEPS)
    variances = divide(squares, df)
    logs = np.log(np.maximum(variances, VARIANCE_FLOOR * median(variances[known])))
    steps -= low
    return logs + (np.log(half) - special.digamma(half))[steps], known / special.zeta(2, half)[steps]


def excess_spread(residuals: Floats, precision: Floats, parameters: int) -> float:
    """The variance between features that is left when their sampling noise is taken off."""
    count = np.count_nonzero(precision)
    if count <= parameters:
        return np.inf
    squares, noise = residuals**2 * count / (count - parameters), reciprocal(precision)
    excess = 0.0
    for _ in range(2):  # the two-step estimator of DerSimonian and Kacker (2007)
        weights = (precision / (1 + excess * precision)) ** 2
        excess = max(float(weights @ (squares - noise) / weights.sum()), 0)
    # Few features can look alike by chance. Half a standard error more keeps a small panel's prior modest.
    return excess + np.sqrt(0.5 / weights.sum())


def log_scales(logs: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """Fit log variance = stratum + feature by weighted least squares. Returns the strata's terms, which sum
    to 0, and the residuals."""
    shares = divide(precision, precision.sum(0))
    centred = logs - (shares * logs).sum(0)
    normal = np.diag(precision.sum(1)) - precision @ shares.T
    terms = np.linalg.lstsq(normal, (precision * centred).sum(1), rcond=1e-9)[0]
    return terms, centred - terms[:, None] + terms @ shares


def _common_model(squares: Floats, df: Floats, correlation: float) -> tuple[Floats, Floats, float]:
    """The scales c, half the variance of their logs, and the prior degrees of freedom of the departures r."""
    logs, precision = log_variances(squares, df)
    terms, residuals = log_scales(logs, precision)
    total = precision.sum(0)
    freedom = (np.count_nonzero(precision, axis=0) - 1).clip(0).sum()
    if not freedom:
        return np.ones(len(df)), np.zeros(len(df)), float(PRIOR_DFS[0])
    # DerSimonian and Laird's (1986) estimate of the variance of log r, plus half its standard error.
    excess = max((precision * residuals**2).sum() - freedom, 0) + np.sqrt(freedom / 2)
    spread = excess / (total - divide((precision**2).sum(0), total)).sum()
    # Correlated features share their luck: a few samples that happen to lie close make all the variances
    # small. So c has a sampling error however many features there are, and is shrunk as far as that explains.
    information = precision.sum(1)
    luck = reciprocal(information) + divide(np.full(1, 2 * correlation), df.max(1))
    observed, by_luck = terms @ terms / max(int(np.count_nonzero(information)) - 1, 1), float(luck.mean())
    real = max(float(observed) - by_luck, by_luck)
    kept = real / (real + luck) * (information > 0)
    return np.exp(kept * terms), real * (1 - kept) / 2, _df_of(spread)


def _df_of(spread: float) -> float:
    return float(np.interp(spread, PRIOR_SPREADS, PRIOR_DFS))
