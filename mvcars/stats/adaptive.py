"""The default estimator: learn a ranking from the auxiliaries, then threshold it by the null law of T."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from mvcars.stats import mixture, threshold
from mvcars.stats.arrays import Floats, Rows, blocks, quantiles
from mvcars.stats.dependence import Dependence
from mvcars.stats.trend import SAME_KNOT, ramps

# The normal scores of an auxiliary at which its curves may bend.
KNOT_SCORES = np.array([-2.6, -1.9, -1.3, -0.6, 0.6, 1.3, 1.9, 2.6])
# No feature's odds go far beyond this many times the mean, so that none is discovered on its auxiliaries alone.
ODDS_CAP = 20
TRAINING_FEATURES = 3000
SMALL_NULL = 1.0
TEMPER = 1.0


@dataclass(frozen=True)
class Sample:
    """The features that the ranking is learnt from, and how many features each stands for."""

    rows: Rows
    weights: Floats


@dataclass(frozen=True)
class Curve:
    """The basis functions of one auxiliary."""

    knots: Floats
    heights: Floats
    centres: Floats
    has_unknown: bool

    @classmethod
    def of(cls, values: Floats) -> "Curve":
        levels = special.ndtr(KNOT_SCORES)
        knots = quantiles(values, levels)
        distinct = np.diff(knots, prepend=-np.inf) > SAME_KNOT
        levels, scores = levels[distinct], KNOT_SCORES[distinct]
        centres = 1 - (levels[1:] + levels[:-1]) / 2
        return cls(knots[distinct], np.sqrt(np.diff(scores)), centres, bool(np.isnan(values).any()))

    def basis(self, values: Floats) -> Floats:
        rows = (ramps(values, self.knots) - self.centres[:, None]) * self.heights[:, None]
        if self.has_unknown:
            unknown = np.isnan(values)
            rows = np.vstack([np.where(unknown, 0, rows), unknown])
        return rows


@dataclass(frozen=True)
class Ranking:
    t_or: Floats
    q: Floats
    evidence: float


def training_sample(t: Floats) -> Sample:
    """All the features, or a systematic sample in which those with a large T, who teach most, are likelier."""
    order = np.argsort(t)
    wanted = max(TRAINING_FEATURES, 30 * np.sqrt(len(t)))
    if len(t) <= wanted:
        return Sample(order, np.ones(len(t)))
    appeal = (1 + t[order] ** 2).clip(max=8) ** 1.5
    chance = appeal * wanted / appeal.sum()
    chance = chance.clip(max=1)
    taken = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
    return Sample(order[taken], 1 / chance[taken])


def rank(
    t: Floats, auxiliaries: Mapping[str, Floats], sample: Sample, families: Rows, shared: Dependence
) -> Ranking:
    curves = {name: Curve.of(values) for name, values in auxiliaries.items()}

    def basis(rows: Rows | slice) -> list[Floats]:
        return [
            np.ones((1, len(t[rows]))),
            *(curve.basis(auxiliaries[name][rows]) for name, curve in curves.items()),
        ]

    parts = basis(sample.rows)
    groups = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    temper = 1 / (1 + TEMPER * len(t) * shared.mean_square_correlation * (0.1 + 4 / shared.df**2))
    scales = np.ones((4, len(groups)))
    fit = mixture.fit(
        shared.cleaned,
        np.concatenate(parts, dtype=np.float32),
        groups,
        sample.weights,
        families,
        temper,
        scales,
    )
    shapes = np.hstack(
        [fit.curves @ np.concatenate(basis(block), dtype=np.float32) for block in blocks(len(t), 8)]
    )
    shapes[:, sample.rows] += fit.held_out
    odds = np.exp(mixture.log_odds(fit.sizes, shapes))
    odds /= 1 + odds / (ODDS_CAP * odds.mean(1, keepdims=True, dtype=float)).astype(np.float32)
    null_share = (1 + SMALL_NULL * (odds[0] + odds[mixture.SIZES])) / (1 + odds.sum(0))
    found = threshold.evidence(odds, t)
    return Ranking(special.expit(-found), threshold.q_values(found, odds, null_share), fit.evidence)
