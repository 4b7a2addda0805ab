"""From a ranking to q-values.

An estimated T_OR is no exact probability, so its running mean is not trusted. The false discoveries to expect
at a threshold are counted from T's null law instead:

    Σ over features and signs of  Pr₀(T passes the feature's boundary) · 1{T is in the window} / Pr₀(window)

A null feature is counted once on average, and a changed one can only add to the sum. This is the weighted
procedure of Benjamini and Hochberg with Storey's estimate of the null share (Ignatiadis and Huber 2021).
"""

from functools import cache

import numpy as np
from scipy import special

from mvcars.arrays import Floats, blocks
from mvcars.stats.mixture import log_likelihood_ratios

# Features are pooled into this many classes of like odds. A tail's mass is nearly linear in the odds,
# so a class's mean odds stand for its members to a fraction of a percent.
CLASSES = 48
# The T at which the odds are compared, near where thresholds fall.
TYPICAL_T = 3.0
# Dense where decisions are made, and on to where a normal tail underflows.
T_GRID = np.r_[np.arange(0, 8, 0.1), np.arange(8, 40, 0.2)]
THRESHOLDS = 160
# The values of T that vote for a feature's being null, for the upper tail.
WINDOW = (-0.75, 0.25)


def step_up(expected: Floats) -> Floats:
    """q-values from the expected false discoveries at each feature's threshold, strongest feature first."""
    return np.minimum.accumulate((expected / np.arange(1, len(expected) + 1))[::-1])[::-1].clip(max=1)


def benjamini_hochberg(p: Floats) -> Floats:
    order, q = np.argsort(p), np.empty(len(p))
    q[order] = step_up(p[order] * len(p))
    return q


def evidence(odds: Floats, t: Floats) -> Floats:
    """The log posterior odds of a change, log(1 / T_OR - 1). `odds` is alternatives by features."""
    result = np.empty(len(t))
    for block in blocks(len(t), len(odds)):
        logs = log_likelihood_ratios(t[block])
        top = logs.max(0)
        logs -= top
        ratios = np.exp(logs.astype(np.float32).clip(-50))
        result[block] = top + np.log(np.einsum("kf,kf->f", odds[:, block], ratios))
    return result


def _evidence_curves(odds: Floats, sign: int) -> Floats:
    """For each column of odds, the most evidence reached on the way from 0 to each point of sign * T_GRID."""
    top, ratios = _ratios_on_grid(sign)
    return np.maximum.accumulate(top + np.log(odds.T @ ratios), axis=1)


@cache
def _ratios_on_grid(sign: int) -> tuple[Floats, Floats]:
    """The log of the largest likelihood ratio at each point, and each alternative's over that."""
    logs = log_likelihood_ratios(sign * T_GRID)
    return logs.max(0), np.exp((logs - logs.max(0)).clip(-200))


def null_counts(t: Floats, signed: bool) -> Floats:
    """For the upper and the lower tail, each feature's unbiased vote for being null: 1{window} / Pr₀(window).

    The window lies mostly on the other side of 0, where a feature that moves towards this tail seldom falls.
    """
    low, high = WINDOW if signed else (-0.5, 0.5)
    toward = np.stack([t, -t])
    return ((toward > low) & (toward < high)) / (special.ndtr(high) - special.ndtr(low))


def q_values(found: Floats, odds: Floats, nulls: Floats, null_width: float = 1.0) -> Floats:
    """For the evidence `found`, strongest first. The prior odds and the `null_counts` may be in any order.

    `null_width` is T's standard deviation under the null. No more features are taken for null than there are.
    """
    # Evenly spaced near the null and ever wider beyond, where the log of a tail is linear in the evidence.
    low, high = found[-1], min(found[0], T_GRID[-1] ** 2 / 2)
    thresholds = low + 2 * np.sinh(np.linspace(0, np.arcsinh(max(high - low, 1) / 2), THRESHOLDS))
    expected = np.zeros((2, THRESHOLDS))  # by the null counts, and if every feature were null
    for sign, votes in zip((1, -1), nulls, strict=True):
        typical = np.log(
            np.exp(log_likelihood_ratios(np.array([sign * TYPICAL_T])))[:, 0].astype(odds.dtype) @ odds
        )
        member = ((typical - typical.min()) * ((CLASSES - 1) / max(np.ptp(typical), 1e-3))).astype(np.intp)
        sizes = np.bincount(member)
        used = sizes > 0
        pooled = np.stack([np.bincount(member, row)[used] for row in odds]) / sizes[used]
        crossings = np.stack(
            [np.interp(thresholds, curve, T_GRID) for curve in _evidence_curves(pooled, sign)]
        )
        expected += np.stack([np.bincount(member, votes), sizes])[:, used] @ special.ndtr(
            -crossings / null_width
        )
    # A few features may all miss the window by chance, so at least one feature's worth counts as null.
    count = np.clip(expected[0], expected[1] / len(found), expected[1]).clip(1e-300)
    return step_up(np.exp(np.interp(found, thresholds, np.log(count))))


def boundary(odds: Floats, least_evidence: float, sign: int) -> Floats:
    """For each column of odds, the first T of this sign at which a feature has that much evidence."""
    top, ratios = _ratios_on_grid(sign)
    sums = odds.T @ ratios
    reached = sums >= np.exp(np.minimum(least_evidence - top, 700))
    reached[:, -1] = True
    after = reached.argmax(1).clip(1)
    low, high = (top[each] + np.log(sums[np.arange(len(sums)), each]) for each in (after - 1, after))
    share = np.clip((least_evidence - low) / np.maximum(high - low, 1e-12), 0, 1)
    return sign * (T_GRID[after - 1] + share * (T_GRID[after] - T_GRID[after - 1]))
