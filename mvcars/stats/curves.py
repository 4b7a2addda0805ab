"""The curves through which an auxiliary acts on the odds of a change, and what is expected of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from mvcars.stats.arrays import Floats, quantiles
from mvcars.stats.mixture import SHAPES, Prior
from mvcars.stats.trend import SAME_KNOT, ramps

# The normal scores of an auxiliary at which its curves may bend.
KNOT_SCORES = np.array([-2.6, -1.9, -1.3, -0.6, 0.6, 1.3, 1.9, 2.6])
# A curve is a random walk in the normal score, plus a line and a V whose slopes have this variance.
# Those two are what a parent that follows its child gives, and little evidence can find them.
SIMPLE_SHAPES = 0.5

# Starting variances of the curves for how likely, which way and how large a change is. A level mostly says
# whether a feature can change at all, and the parent's change says which way.
LEVEL_VARIANCES = (3.0, 0.1, 0.03)
CHANGE_VARIANCES = (0.5, 0.5, 0.03)
# The fixed variance of the overall preference for one direction. The sizes already hold the other constants.
CONSTANT_VARIANCES = (1e-6, 0.05, 1e-6)
# Levels follow the factors more closely than the parent's change does, so their chance links to T are larger.
LEVEL_DEPENDENCE = 16.0


@dataclass(frozen=True)
class Covariate:
    """An auxiliary statistic, with NaN where a feature lacks it."""

    name: str
    values: Floats
    view: str = ""  # where it is a parent's
    is_change: bool = False


@dataclass(frozen=True)
class Basis:
    """Functions of one covariate whose coefficients are independent and alike under the prior."""

    knots: Floats
    mixing: Floats
    centres: Floats
    has_unknown: bool

    @classmethod
    def of(cls, values: Floats) -> "Basis":
        knots = quantiles(values, special.ndtr(KNOT_SCORES))
        distinct = np.diff(knots, prepend=-np.inf) > SAME_KNOT
        scores = KNOT_SCORES[distinct]
        line, vee = np.diff(scores), np.diff(np.abs(scores))
        rises = np.diag(line) + SIMPLE_SHAPES * (np.outer(line, line) + np.outer(vee, vee))
        middles = (special.ndtr(scores[1:]) + special.ndtr(scores[:-1])) / 2
        return cls(knots[distinct], np.linalg.cholesky(rises).T, 1 - middles, bool(np.isnan(values).any()))

    def __len__(self) -> int:
        return len(self.centres) + self.has_unknown

    def at(self, values: Floats) -> Floats:
        """Functions by features. They average about 0, and are 0 where the covariate is unknown."""
        rows = self.mixing @ (ramps(values, self.knots) - self.centres[:, None])
        if self.has_unknown:
            unknown = np.isnan(values)
            rows = np.vstack([np.where(unknown, 0, rows), unknown])
        return rows.astype(np.float32)


def prior(covariates: Sequence[Covariate], bases: Sequence[Basis], redundancy: float, signed: bool) -> Prior:
    """For a constant followed by the bases. A feature counts as 1 / (1 + redundancy) independent ones."""
    owner = np.repeat(np.arange(len(bases) + 1), [1, *map(len, bases)])
    variances = [
        CONSTANT_VARIANCES,
        *(CHANGE_VARIANCES if c.is_change else LEVEL_VARIANCES for c in covariates),
    ]
    dependence = np.array([1, *(1 if c.is_change else LEVEL_DEPENDENCE for c in covariates)])
    across = np.ones((len(SHAPES), 1))
    free = np.array([[True], [signed], [True]])
    return Prior(
        curves=owner * len(SHAPES) + np.arange(len(SHAPES))[:, None],
        variances=np.where(free, np.array(variances)[owner].T, 1e-12),
        learnt=free & (owner > 0),
        temper=across / (1 + redundancy * dependence[owner]),
    )
