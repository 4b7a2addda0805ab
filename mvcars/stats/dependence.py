"""How the features move together, and what that means for a ranking learnt from them.

Real features are correlated, so any chance split of the samples looks like signal, and a learner amplifies
it. The ranking is therefore learnt from a cleaned T, and as if from fewer features. The test itself stays
on the plain T, since real biology also lies along the factors.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mvcars.stats.arrays import NORMAL_MAD, Floats, Rows, divide, evenly_spaced
from mvcars.stats.constants import SAMPLE_FEATURES
from mvcars.stats.fit import Fit

MAX_FACTORS = 10
# Features needed for each factor taken out of T, or the regression would take the signal too.
FEATURES_PER_FACTOR = 50
# Enough samples to see the main factors; more would make the cost quadratic in them.
MAX_SAMPLES = 64
HUBER_STEPS = 8
# The bulk of T is what lies within this many of its widths.
BULK = 2.0
BULK_STEPS = 5
# Cleaning leaves this share of ρ², and UNSEEN / df³ more, since few residuals show the factors badly.
# These and the next two were set on random splits of a tumour cohort.
LEFT_BY_CLEANING = 0.1
UNSEEN = 25.0
# The usual width of a cleaned T where nothing changed.
CLEANED_WIDTH = 0.9
# A bulk that is wider by the first of these standard errors may be biology, and by the second surely is.
BEYOND_CHANCE = (2.5, 5.5)
# Correlated null features are all wide in one study and all narrow in the next, and false discoveries come in
# bursts. Within these bounds, the null law follows this power of the width. To follow it all would take
# real biology along the factors for chance.
NULL_WIDTHS = (0.8, 1.3)
FOLLOWED = 0.4


@dataclass(frozen=True)
class Correlation:
    """How the residuals of a fit move together."""

    rows: Rows  # the whitened rows that it was measured on
    scale: Floats  # of each, which brings the strata to one size
    factors: Floats  # factors by those rows
    mean_square: float  # of the correlation between two features, ρ²
    df: float  # the dimensions of those rows

    @classmethod
    def of(cls, fit: Fit, strata: slice = slice(None)) -> "Correlation":
        every = np.flatnonzero(fit.strata[strata].any(0))
        rows = every[np.linspace(0, len(every) - 1, min(len(every), MAX_SAMPLES)).astype(np.intp)]
        squares, df = fit.squares[strata].sum(0), fit.df[strata].sum(0)
        known = np.flatnonzero((squares > 0) & (df >= np.median(df)))
        errors = fit.residuals[:, known[evenly_spaced(squares[known], SAMPLE_FEATURES)]][rows].astype(float)
        scale = _equalising(errors, fit.strata[:, rows])
        errors = _unit(errors * scale[:, None])
        gram, count = errors @ errors.T, errors.shape[1]
        df = max(float(df.max()) * len(rows) / len(every), 1.0)
        products = ((gram**2).sum() - count) / max(count**2 - count, 1)
        # Independent residuals in df dimensions have a mean square product of 1 / df.
        mean_square = max((products * df - 1) / max(df - 1, 1), 0)
        factors = min(MAX_FACTORS, round(df), count // FEATURES_PER_FACTOR)
        return cls(rows, scale, np.linalg.eigh(gram)[1][:, len(gram) - factors :].T, float(mean_square), df)

    def loadings(self, fit: Fit, features: Rows) -> Floats:
        return self.factors @ _unit(fit.residuals[:, features][self.rows] * self.scale[:, None])


@dataclass(frozen=True)
class Dependence:
    rows: Rows  # a sample of the tested features, in an order that does not depend on the input's
    weights: Floats  # how many features each stands for
    loadings: Floats  # factors by sampled features
    correlation: float  # the mean square correlation between features, ρ²
    df: float  # the dimensions of the residuals in which it was measured

    @property
    def redundancy(self) -> float:
        """How many further features each one repeats, once T is cleaned."""
        return self.weights.sum() * self.correlation * (LEFT_BY_CLEANING + UNSEEN / self.df**3)

    @property
    def correlated(self) -> float:
        """From 0 for independent features towards 1."""
        return self.redundancy / (1 + self.redundancy)

    def clean(self, t: Floats) -> "Cleaned":
        """Take out of T its part along the factors, and the width that chance explains.

        A factor that happens to lie along the contrast is missing from the residuals, and shows only as a
        wide bulk of T. That width is taken out, unless it is far beyond what chance gives.
        """
        t = t[self.rows]
        along = huber(self.loadings, t, self.weights) @ self.loadings if len(self.loadings) else 0 * t
        rest = t - along
        bulk = bulk_width(rest, self.weights)
        excess = np.log(max(bulk / CLEANED_WIDTH, 1))
        chance = np.sqrt(self.correlation * (LEFT_BY_CLEANING**2 + 2 * UNSEEN / self.df**3))
        by_chance = np.interp(excess, np.multiply(BEYOND_CHANCE, chance + 1e-9), [1, 0])
        width = np.sqrt(np.average(along**2, weights=self.weights) + min(bulk, 1) ** 2)
        width = np.clip(width, NULL_WIDTHS[0], NULL_WIDTHS[1] ** by_chance)
        return Cleaned(rest / np.exp(excess * by_chance), width ** (FOLLOWED * self.correlated))


@dataclass(frozen=True)
class Cleaned:
    t: Floats  # of the sampled features
    null_width: float  # the standard deviation to assume for the plain T of the unchanged features


def bulk_width(z: Floats, weights: Floats) -> float:
    """The standard deviation of the normal bulk of some z-scores, allowing for a share in the tails."""
    order = np.argsort(np.abs(z))
    sizes, below, share = np.abs(z[order]), np.cumsum(weights[order]) / weights.sum(), 1.0
    for _ in range(BULK_STEPS):
        width = np.interp(share / 2, below, sizes) / NORMAL_MAD
        share = min(np.interp(BULK * width, sizes, below) / (2 * special.ndtr(BULK) - 1), 1)
    return float(width)


def huber(loadings: Floats, response: Floats, weights: Floats) -> Floats:
    """Coefficients of a regression in which residuals beyond 1 count linearly."""
    robust, ridge = weights, 1e-9 * np.eye(len(loadings))
    for _ in range(HUBER_STEPS):
        weighted = loadings * robust
        gram = weighted @ loadings.T
        coefficients = np.linalg.solve(gram + ridge * gram.max(), weighted @ response)
        robust = weights / np.maximum(np.abs(response - coefficients @ loadings), 1)
    return coefficients


def sample(t: Floats) -> tuple[Rows, Floats]:
    """All the features, or a systematic sample in which those with a large t, which teach most, abound."""
    t = np.abs(t)
    order, wanted = np.argsort(t), max(SAMPLE_FEATURES, 30 * np.sqrt(len(t)))
    if len(t) <= wanted:
        return order, np.ones(len(t))
    appeal = (1 + t[order] ** 2).clip(max=8) ** 1.5
    chance = (appeal * wanted / appeal.sum()).clip(max=1)
    for _ in range(3):  # Hand what the certain features cannot use to the others.
        chance = (chance * wanted / chance.sum()).clip(max=1)
    taken = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
    return order[taken], 1 / chance[taken]


def _equalising(errors: Floats, strata: Floats) -> Floats:
    """For each row, what brings its stratum to the others' scale. A noisier one would pass for correlation."""
    squares, scale = errors**2, np.ones(len(errors))
    for _ in range(2):
        shares = scale * (squares @ divide(np.ones(1), scale @ squares))
        scale *= divide(strata.sum(1), strata @ shares) @ strata
    return np.sqrt(scale)


def _unit(errors: Floats) -> Floats:
    return divide(errors, np.sqrt((errors**2).sum(0)))
