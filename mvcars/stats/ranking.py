"""The default estimator: learn a ranking from the auxiliaries, then threshold it by the null law of T."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from mvcars.arrays import SAMPLE_FEATURES, Floats, Mask, Rows, blocks
from mvcars.stats import fdr, mixture
from mvcars.stats.constants import EXPECTED_CURVE, FEATURES_PER_PART, MOST_ODDS, OTHER_CURVE, SHORT_LIST
from mvcars.stats.curves import KNOT_SCORES, Basis, Covariate
from mvcars.stats.dependence import Luck
from mvcars.stats.robust import bulk_width

# A ranking has about four parts: the sizes of the changes, and a curve for each shape.
MIN_FEATURES = 4 * FEATURES_PER_PART
# With fewer residual degrees of freedom, as in 2v2, they show nothing of how the features move together.
MIN_DF = 2.5
# The level at which the learnt ranking is set against BH. It is fixed, so that no q-value depends on alpha.
USUAL_ALPHA = 0.05


@dataclass(frozen=True)
class Candidates:
    """The tested features of one comparison."""

    t: Floats
    p: Floats
    bh_q: Floats
    covariates: Sequence[Covariate]
    signed: bool  # whether each of T's two tails has its own null law, so that a direction can be favoured
    absent: Mask  # tested by their missing values
    suspect: Mask  # with an effect that an artefact could give, and so not to be gained over BH
    families: Rows  # a code common to the children of one parent
    luck: Luck
    loadings: Callable[[Rows], Floats] | None  # on the factors that T can be cleaned of
    p_if_wider: Callable[[float, Rows], Floats]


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
    least_q: float = 0.0  # below this level, the whole list could be the luck of correlated features


def rank(features: Candidates) -> Ranking:
    t, luck = features.t, features.luck
    rows, weights, noise = _training_sample(t)
    sizes = mixture.fit_sizes(t[rows], weights)
    measured = weights * ~features.absent[rows] if not features.absent[rows].all() else weights
    bulk = bulk_width(t[rows], measured)
    all_null = _simes(features, luck.width_if_all_null(bulk))
    least_q = all_null * luck.matters
    if reason := _nothing_to_learn(features):
        return _as_bh(features, sizes, least_q, reason)

    model = _Model(features)
    training, response, explained = model.basis(rows), t[rows], None
    if features.loadings:
        cleaned, explained = luck.clean(
            response, measured, features.loadings(rows), model.normal_scores(rows)
        )
        response = np.where(features.absent[rows], response, cleaned)
    # Siblings share their auxiliaries and some of their noise, so each family teaches as much as one feature.
    teaching = weights / noise / np.bincount(features.families)[features.families[rows]]
    prior = model.prior(teaching.sum() / weights.sum())
    learnt = mixture.learn(response, teaching, training, prior, features.families[rows])

    trust = np.float32(luck.trust(bulk))
    flat, sizes = sizes, sizes + trust * learnt.resizing
    shapes = np.empty((len(mixture.SHAPES), len(t)), np.float32)
    for block in blocks(len(t), len(KNOT_SCORES)) if len(rows) < len(t) else ():
        shapes[:, block] = learnt.coefficients @ model.basis(block)
    shapes[:, rows] = learnt.coefficients @ training + learnt.held_out
    odds = _capped(mixture.odds(sizes, trust * shapes))
    evidence = fdr.evidence(odds, t)

    null_width, caution = luck.null_law(bulk, explained if features.signed else None)
    nulls = caution * fdr.null_counts(t / null_width, features.signed)
    if features.absent.any():  # their p-values are calibrated in the tail, and say nothing in the window
        nulls[:, features.absent] = 1 if features.absent.all() else nulls[:, ~features.absent].mean()
    effects = model.effects(sizes, trust * learnt.coefficients, weights, training)
    leak = sum(each.covariate.leak * min(each.strength, 1) ** 2 for each in effects)
    null_width = null_width * np.sqrt(1 + leak)
    order = np.argsort(-evidence)  # from here on, the strongest feature is first
    q = fdr.q_values(evidence[order], odds, nulls, null_width)
    # Even among independent features, a learnt ranking can make a short list out of nothing.
    short = all_null * np.minimum(luck.matters + SHORT_LIST / np.arange(1, len(t) + 1), 1)
    q = np.minimum.accumulate(np.maximum(q, short)[::-1])[::-1]
    t_or, q = _with_floors(special.expit(-evidence[order]), q, order, features)
    usual, found = (np.count_nonzero(each <= USUAL_ALPHA) for each in (np.maximum(features.bh_q, least_q), q))
    if usual - found > np.sqrt(usual):  # more than the noise of a count
        return _as_bh(features, flat, least_q, "The learnt ranking found clearly less than the plain one")
    return Ranking(t_or, q, None, effects, least_q)


class _Model:
    """The basis of the log odds: a constant, each covariate's functions, and whether a feature is absent."""

    def __init__(self, features: Candidates) -> None:
        self.features = features
        self.curves = [(each, Basis.of(each.values)) for each in features.covariates]
        self.flags = [features.absent] if features.absent.any() else []

    def basis(self, some: Rows | slice) -> Floats:
        parts = (basis.at(covariate.values[some]) for covariate, basis in self.curves)
        flags = (flag[None, some] for flag in self.flags)
        return np.concatenate([np.ones((1, len(self.features.t[some])), np.float32), *parts, *flags])

    def normal_scores(self, rows: Rows) -> Floats:
        scores = (basis.normal_scores(covariate.values[rows]) for covariate, basis in self.curves)
        return np.stack([np.ones(len(rows)), *scores])

    def prior(self, effective: float) -> mixture.Prior:
        """`effective` is the features' total weight in the fit, over their number."""
        features, shapes = self.features, np.arange(len(mixture.SHAPES))[:, None]
        owner = np.repeat(
            np.arange(len(self.curves) + 2), [1, *(len(b) for _, b in self.curves), len(self.flags)]
        )
        cleaned = features.loadings is not None
        changes = [True, *(covariate.is_change for covariate, _ in self.curves)]
        redundancy = np.array([*(features.luck.redundancy(cleaned and each) for each in changes), 0])[owner]
        # The sizes already hold the constant terms, but for a preference for one direction.
        free = np.where(shapes == 1, features.signed, owner > 0)
        # A change is expected to say which way a feature moves or, with no signs, whether. So is absence.
        expected = np.array([-1, *(int(features.signed) if each else -1 for each in changes[1:]), 0])[owner]
        variances = np.where(shapes == expected, EXPECTED_CURVE, OTHER_CURVE)
        return mixture.Prior(
            curves=owner * len(shapes) + shapes,
            variances=np.where(free, variances, 1e-9),
            learnt=free & (owner > 0),
            temper=np.broadcast_to(1 / (1 + effective * redundancy), free.shape),
        )

    def effects(self, sizes: Floats, coefficients: Floats, weights: Floats, training: Floats) -> list[Effect]:
        effects, ends = [], np.cumsum([1, *(len(basis) for _, basis in self.curves)])
        for (covariate, basis), own in zip(self.curves, map(slice, ends, ends[1:]), strict=True):
            part = ((coefficients[:2, own] @ training[own]) ** 2).sum(0)
            shapes = coefficients[:, own] @ basis.at(basis.trace) + coefficients[:, :1]
            strength = float(np.sqrt(part @ weights / weights.sum()))
            effects.append(Effect(covariate, strength, basis.trace, _capped(mixture.odds(sizes, shapes))))
        return effects


def _as_bh(features: Candidates, sizes: Floats, least_q: float, reason: str) -> Ranking:
    flat = mixture.odds(sizes, np.zeros((len(mixture.SHAPES), 1), np.float32))
    t_or = special.expit(-fdr.evidence(np.broadcast_to(flat, (len(flat), len(features.t))), features.t))
    fallback = f"{reason}, so the q-values are those of Benjamini and Hochberg."
    return Ranking(t_or, np.maximum(features.bh_q, least_q), fallback, least_q=least_q)


def _capped(odds: Floats) -> Floats:
    odds /= 1 + odds.sum(0) / np.float32(MOST_ODDS)
    return odds


def _nothing_to_learn(features: Candidates) -> str | None:
    if len(features.t) < MIN_FEATURES:
        return f"With fewer than {MIN_FEATURES} features tested there is too little to learn a ranking from"
    if features.luck.df < MIN_DF:
        return "With fewer than 3 residual degrees of freedom a learnt ranking cannot be trusted"
    return None


def _simes(features: Candidates, width: float) -> float:
    """Correlated features can make a long list out of nothing. So a list needs the hypothesis that nothing
    changed to be rejected first, by Simes's (1986) test, with the errors as wide as that hypothesis
    implies."""
    best = np.flatnonzero(features.bh_q <= max(0.5, features.bh_q.min()))  # the rest cannot matter
    p = np.sort(np.where(features.absent[best], features.p[best], features.p_if_wider(width, best)))
    return float(fdr.step_up(p * len(features.t))[0])


def _with_floors(t_or: Floats, q: Floats, order: Rows, features: Candidates) -> tuple[Floats, Floats]:
    """Take back the discoveries that would rest on the auxiliaries alone, or on a suspect effect.

    No q-value is under a tenth of its p-value. T_OR is raised to match, so that the two keep one order.
    They come in `order`, and go back in that of the features.
    """
    floor = np.maximum(features.suspect * features.bh_q, features.p / 10)[order]
    raised = np.flatnonzero(floor > q)
    t_or[raised] = np.interp(floor[raised], np.r_[q, 1], np.r_[t_or, 1])
    placed = np.empty((2, len(order)))
    placed[0, order], placed[1, order] = t_or, np.maximum(q, floor)
    return placed[0], placed[1]


def _training_sample(t: Floats) -> tuple[Rows, Floats, float]:
    """All the features, or a systematic sample in which those with a large T, which teach most, abound. Also
    how many features each stands for, and the factor by which sampling raises the variance of what is learnt.
    Their order does not depend on the input's."""
    order, wanted = np.argsort(np.abs(t)), max(SAMPLE_FEATURES, 30 * np.sqrt(len(t)))
    if len(t) <= wanted:
        return order, np.ones(len(t)), 1.0
    appeal = (1 + t[order] ** 2).clip(max=8)
    appeal *= np.sqrt(appeal)
    # The chances are in proportion to the appeal, but for the features that this would make more than
    # certain.
    scale = ((wanted - np.arange(len(t))[::-1]) / np.cumsum(appeal)).max()
    chance = (appeal * scale).clip(max=1)
    taken = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
    return order[taken], 1 / chance[taken], float(np.average(1 / chance, weights=appeal**2))
