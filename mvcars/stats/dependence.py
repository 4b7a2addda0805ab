"""How the features move together, and what that means for a ranking learnt from them.

Real features are correlated, so any chance split of the samples looks like signal, and a learner amplifies
it. The ranking is therefore learnt from a cleaned T, and as if from fewer features. The test itself stays
on the plain T, since real biology also lies along the factors.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mvcars.stats.arrays import NORMAL_MAD, Floats, Mask, Rows, divide
from mvcars.stats.linear import Design
from mvcars.stats.moderation import rough_variance
from mvcars.stats.moments import Moments, residuals
from mvcars.stats.view import Matrix

# Up to this many features all are learnt from. Beyond, the sample grows with the root of their number.
SAMPLE_FEATURES = 5000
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
class Dependence:
    rows: Rows  # a sample of the tested features, in an order that does not depend on the input's
    weights: Floats  # how many features each stands for
    loadings: Floats  # factors by sampled features
    correlation: float  # the mean square correlation between features, ρ²
    df: float  # the dimensions of the residuals in which it was measured

    @classmethod
    def of(cls, matrix: Matrix, tested: Rows, design: Design, moments: Moments) -> "Dependence":
        rows, weights = sample(moments)
        samples = matrix.samples
        share = min(MAX_SAMPLES / len(samples), 1)
        samples = samples[np.linspace(0, len(samples) - 1, min(len(samples), MAX_SAMPLES)).astype(np.intp)]
        errors = _standardised(
            residuals(matrix, tested[rows], design)[samples], design.treated[samples], weights
        )
        gram = (errors * weights) @ errors.T
        df = max(float(moments.df.sum(0).max()) * share, 1.0)
        alone = weights @ weights
        products = ((gram**2).sum() - alone) / max(weights.sum() ** 2 - alone, 1)
        # Independent residuals in df dimensions have a mean square product of 1 / df.
        correlation = max((products * df - 1) / max(df - 1, 1), 0)
        factors = min(MAX_FACTORS, round(df), len(rows) // FEATURES_PER_FACTOR)
        loadings = np.linalg.eigh(gram)[1][:, len(gram) - factors :].T @ errors
        return cls(rows, weights, loadings, float(correlation), df)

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


def sample(moments: Moments) -> tuple[Rows, Floats]:
    """All the features, or a systematic sample in which those with a large t, which teach most, abound."""
    variance = rough_variance(moments.squares.sum(0), moments.df.sum(0))
    t = divide(np.abs(moments.effect), np.sqrt(variance * moments.leverage.sum(0)))
    order, wanted = np.argsort(t), max(SAMPLE_FEATURES, 30 * np.sqrt(len(t)))
    if len(t) <= wanted:
        return order, np.ones(len(t))
    appeal = (1 + t[order] ** 2).clip(max=8) ** 1.5
    chance = (appeal * wanted / appeal.sum()).clip(max=1)
    for _ in range(3):  # Hand what the certain features cannot use to the others.
        chance = (chance * wanted / chance.sum()).clip(max=1)
    taken = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
    return order[taken], 1 / chance[taken]


def _standardised(errors: Floats, treated: Mask, weights: Floats) -> Floats:
    """Each feature's residuals at unit length. A noisier condition would pass for correlation, so the two are
    first brought to one scale."""
    squares, scale = errors**2, np.ones(len(errors))
    conditions = np.stack([~treated, treated]).astype(float)
    for _ in range(2):
        shares = scale * (squares @ divide(weights, scale @ squares))
        scale *= divide(conditions.sum(1), conditions @ shares) @ conditions
    return errors * np.sqrt(scale)[:, None] * np.sqrt(divide(np.ones(1), scale @ squares))
