"""The curves through which an auxiliary acts on the odds of a change, and what is expected of them."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mvcars.arrays import Floats, quantiles
from mvcars.stats.trend import are_distinct, ramps

# The normal scores of an auxiliary at which its curves may bend.
KNOT_SCORES = np.array([-2.6, -1.9, -1.3, -0.6, 0.6, 1.3, 1.9, 2.6])
# And those at which a figure traces them.
TRACE_SCORES = np.linspace(-3, 3, 41)
_LEVELS = special.ndtr(np.r_[KNOT_SCORES, TRACE_SCORES])


@dataclass(frozen=True)
class Covariate:
    """An auxiliary statistic, with NaN where a feature lacks it."""

    name: str
    values: Floats
    view: str = ""  # where it is a parent's
    # A change is drawn afresh with each split of the samples. A level or a fact is not: it goes with the same
    # factors in every split, so that cleaning T does not remove its chance links to T.
    is_change: bool = False
    leak: float = 0.0  # what its remaining link to T adds to T's variance, where a ranking relies on it


@dataclass(frozen=True)
class Basis:
    """Functions of one covariate whose coefficients are independent and alike under the prior.

    A curve is a random walk in the covariate's normal score, plus a line and a V. Those two are what a parent
    that follows its child gives, and little evidence can find them. An unknown value has a level of its own.
    """

    knots: Floats
    scores: Floats  # of the knots
    centres: Floats  # the mean of the ramp between each two knots
    mixing: Floats
    has_unknown: bool
    trace: Floats  # the covariate's distinct values at TRACE_SCORES

    @classmethod
    def of(cls, values: Floats) -> "Basis":
        knots, trace = np.split(quantiles(values, _LEVELS), [len(KNOT_SCORES)])
        distinct = are_distinct(knots)
        # Knots that tie share the mean of their scores, so that no direction is favoured.
        scores = np.bincount(distinct.cumsum(), KNOT_SCORES)[1:] / np.bincount(distinct.cumsum())[1:]
        line, vee = np.diff(scores), np.diff(np.abs(scores))
        rises = np.diag(line) + (np.outer(line, line) + np.outer(vee, vee)) / 2
        centres = 1 - (special.ndtr(scores[1:]) + special.ndtr(scores[:-1])) / 2
        mixing, unknown = np.linalg.cholesky(rises).T.astype(np.float32), bool(np.isnan(values).any())
        centres, trace = centres[:, None].astype(np.float32), trace[are_distinct(trace)]
        return cls(knots[distinct], scores, centres, mixing, unknown, trace)

    def __len__(self) -> int:
        return len(self.mixing) + self.has_unknown

    def at(self, values: Floats) -> Floats:
        """Functions by features. They average about 0, and are 0 where the covariate is unknown."""
        rows = self.mixing @ (ramps(values, self.knots).astype(np.float32) - self.centres)
        if self.has_unknown:
            unknown = np.isnan(values)
            rows = np.vstack([np.where(unknown, 0, rows), unknown])
        return rows

    def normal_scores(self, values: Floats) -> Floats:
        """0 where the covariate is unknown."""
        return np.nan_to_num(np.interp(values, self.knots, self.scores))
