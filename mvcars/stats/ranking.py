"""The default estimator: learn a ranking from the auxiliaries, then threshold it by the null law of T."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from mvcars.stats import curves, fdr, mixture
from mvcars.stats.arrays import Floats, Mask, Rows, blocks, quantiles
from mvcars.stats.curves import Basis, Covariate
from mvcars.stats.dependence import Dependence

# Below these there is too little to learn a ranking from, or to see how the features move together.
MIN_FEATURES = 200
MIN_DF = 4
# If BH finds nothing even at this level, a learner would find only noise.
NO_SIGNAL = 0.3
# No feature's odds pass this many times the mean, so that none is discovered on its auxiliaries alone.
ODDS_CAP = 50
# A T that is slightly too wide looks like many changes of the smallest size. So this share of those is
# counted as null, up to the second share of all features.
SMALL_AS_NULL = 0.6
MOST_AS_NULL = 0.04
# Among correlated features a wide T may be a factor and not change, so no larger share counts as changed.
# Without this limit, under 95% of the signs found in 6v6 real tumours were confirmed by the other tumours.
MOST_CHANGED = 0.2
# The curves, and the share that changed, are half trusted when they rest on this many changed features.
DOUBTED_CURVES = 14
DOUBTED_SHARE = 12
# With few residuals U is only nearly independent of T. The null share is raised by this over df³ for that.
NEARLY_INDEPENDENT = 6.0
# Many changes widen T by themselves, and dilute a burst of chance. They excuse this much of a wide null.
EXCUSED_WIDTH = 0.4
# Independent features seldom give a longer list than this when none changed.
SHORT_LIST = 3
# Where a boundary is traced along each covariate.
TRACE = special.ndtr(np.linspace(-3, 3, 41))


@dataclass(frozen=True)
class Effect:
    """What one covariate does to the odds, with the others at their average."""

    covariate: Covariate
    strength: float  # the root mean square of its part in the log odds
    values: Floats
    odds: Floats  # alternatives by values


@dataclass(frozen=True)
class Ranking:
    t_or: Floats
    q: Floats
    fallback: str | None = None  # why the q-values are BH's
    effects: Sequence[Effect] = field(default_factory=tuple)


def rank(
    t: Floats,
    bh_q: Floats,
    covariates: Sequence[Covariate],
    dependence: Dependence,
    families: Rows,
    biased: Mask,
    signed: bool,
) -> Ranking:
    """`families` groups the sampled features by parent. The `biased` features neither teach the ranking nor
    gain from it."""
    rows = dependence.rows
    if reason := _nothing_to_learn(bh_q, dependence):
        flat = mixture.odds(
            mixture.fit_sizes(t[rows], dependence.weights), np.zeros((len(mixture.SHAPES), 1), np.float32)
        )
        t_or = special.expit(-fdr.evidence(np.broadcast_to(flat, (len(flat), len(t))), t))
        return Ranking(t_or, bh_q, f"{reason}, so the q-values are those of Benjamini and Hochberg.")

    bases = [Basis.of(covariate.values) for covariate in covariates]

    def design(some: Rows | slice) -> Floats:
        parts = (basis.at(covariate.values[some]) for basis, covariate in zip(bases, covariates, strict=True))
        return np.concatenate([np.ones((1, len(t[some])), np.float32), *parts])

    training, weights = design(rows), dependence.weights * ~biased[rows]
    prior = curves.prior(covariates, bases, dependence.redundancy, signed)
    cleaned = dependence.clean(t)
    fit = mixture.fit(cleaned.t, weights, training, prior, families)
    trust = _trust(len(t) * fit.clear_changes, DOUBTED_CURVES * np.sqrt(1 + dependence.redundancy))
    shapes = np.empty((len(mixture.SHAPES), len(t)), np.float32)
    if len(rows) < len(t):
        for block in blocks(len(t), len(curves.KNOT_SCORES)):
            shapes[:, block] = fit.coefficients @ design(block)
    shapes[:, rows] = fit.coefficients @ training + fit.held_out
    shapes[:, biased] = 0
    shapes *= trust
    odds = mixture.odds(fit.sizes, shapes)
    ceiling = (ODDS_CAP * odds.mean(1, keepdims=True, dtype=float)).astype(np.float32)
    odds /= 1 + odds / ceiling
    evidence = fdr.evidence(odds, t)
    null_share, many = _null_share(odds, dependence)
    null_share[biased] = 1
    null_width = min(cleaned.null_width, cleaned.null_width ** (1 - EXCUSED_WIDTH * many))
    least = bh_q.min() * _within_chance(len(t), dependence)
    q = fdr.q_values(evidence, odds, null_share, null_width, least)

    effects, ends = [], np.cumsum([1, *map(len, bases)])
    for covariate, basis, own in zip(covariates, bases, map(slice, ends, ends[1:]), strict=True):
        part = (fit.coefficients[:2, own] @ training[own]) ** 2
        values = np.unique(quantiles(covariate.values[rows], TRACE))
        traced = mixture.odds(
            fit.sizes, trust * (fit.coefficients[:, own] @ basis.at(values) + fit.coefficients[:, :1])
        )
        strength = trust * float(np.sqrt(np.average(part.sum(0), weights=dependence.weights)))
        effects.append(Effect(covariate, strength, values, traced / (1 + traced / ceiling)))
    return Ranking(special.expit(-evidence), q, None, effects)


def _nothing_to_learn(bh_q: Floats, dependence: Dependence) -> str | None:
    if len(bh_q) < MIN_FEATURES:
        return f"With fewer than {MIN_FEATURES} features tested there is too little to learn a ranking from"
    if dependence.df < MIN_DF:
        return f"With fewer than {MIN_DF} residual degrees of freedom a learnt ranking cannot be trusted"
    if bh_q.min() > NO_SIGNAL:
        return "There is no sign of any change to learn a ranking from"
    return None


def _within_chance(features: int, dependence: Dependence) -> Floats:
    """For a list of each length, how nearly chance and a learnt ranking could make it out of nothing.

    They can make a short one, and among correlated features any. Such a list needs BH to find something too.
    """
    return np.minimum(dependence.correlated + SHORT_LIST / np.arange(1, features + 1), 1)


def _trust(changes: float, doubted: float) -> float:
    return float(changes**2 / (changes**2 + doubted**2))


def _null_share(odds: Floats, dependence: Dependence) -> tuple[Floats, float]:
    """The probability that a feature did not change, before its T is seen, erring on the high side; and how
    far, from 0 to 1, the changes are many enough to rely on."""
    total = odds.sum(0, dtype=float)
    small = (odds[0] + odds[mixture.SIZES]) / (1 + total)
    changed = total / (1 + total) - small * min(SMALL_AS_NULL, MOST_AS_NULL / small.mean())
    changed *= min(1, (1 - (1 - MOST_CHANGED) * dependence.correlated) / changed.mean())
    many = _trust(changed.sum(), DOUBTED_SHARE * (1 + dependence.redundancy))
    return np.minimum((1 - changed * many) * (1 + NEARLY_INDEPENDENT / dependence.df**3), 1), many
