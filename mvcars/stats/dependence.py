"""How the features move together, and what that can do to T by chance.

Each residual is a sum of common factors and its own noise. In any one study the factors' means differ between
the groups by chance, so the null features' T are wide or narrow together and follow the auxiliaries a little
(Efron 2007). One number sets the size of all that: ρ², the mean square correlation between two features.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvcars.arrays import (
    SAMPLE_FEATURES,
    Floats,
    Mask,
    Rows,
    blocks,
    divide,
    evenly,
    evenly_spaced,
    median,
    reciprocal,
    unit,
)
from mvcars.stats.constants import BEYOND_CHANCE, CHANCE, FEATURES_PER_PART, FOLLOWED, UNSEEN
from mvcars.stats.fit import Fit
from mvcars.stats.robust import bulk_width, huber

# Limits on work: more would make the cost quadratic in the samples.
MAX_FACTORS = 10
MAX_ROWS = 64


@dataclass(frozen=True)
class Correlation:
    """How the residuals of a fit move together."""

    fit: Fit
    rows: Rows  # the whitened rows that it was measured on
    scale: Floats  # of each, as a column, which brings the strata to one size
    axes: Floats  # those rows by the leading principal components
    varies: Mask  # for each feature, whether its residuals are more than rounding error
    mean_square: float  # ρ²
    df: float  # the dimensions of those rows

    @classmethod
    def of(cls, fit: Fit, strata: slice = slice(None)) -> "Correlation":
        every = np.flatnonzero(fit.strata[strata].any(0))
        rows = evenly(every, MAX_ROWS)
        squares, df = fit.squares[strata].sum(0), fit.df[strata].sum(0)
        known = np.flatnonzero((squares > 0) & (df >= median(df[squares > 0])))
        errors = fit.residuals[rows].take(known[evenly_spaced(squares[known], SAMPLE_FEATURES)], 1)
        scale = _equalising(errors, fit.strata[:, rows])[:, None]
        errors = unit(errors * scale, axis=0)
        gram, count = (errors @ errors.T).astype(float), errors.shape[1]
        df = max(float(df.max()) * len(rows) / len(every), 1.0)
        products = ((gram**2).sum() - count) / max(count**2 - count, 1)
        # Independent residuals in df dimensions have a mean square product of 1 / df.
        mean_square = max((products * df - 1) / max(df - 1, 1), 0)
        factors = min(MAX_FACTORS, round(df), count // FEATURES_PER_PART)
        axes = np.linalg.eigh(gram).eigenvectors[:, len(gram) - factors :]
        return cls(fit, rows, scale, axes, squares > 0, float(mean_square), df)

    @cached_property
    def loadings(self) -> Floats:
        """Factors by features. They are worked out in double precision, lest a row's place show in them."""
        loadings = np.empty((self.axes.shape[1], len(self.varies)), np.float32)
        for block in blocks(len(self.varies), len(self.rows)):
            errors = self.fit.residuals[self.rows, block] * self.scale.astype(float)
            loadings[:, block] = self.axes.T @ unit(errors, axis=0)
        loadings[:, ~self.varies] = 0
        return loadings


@dataclass(frozen=True)
class Luck:
    """What the correlation can do to one comparison of so many features."""

    features: int
    mean_square: float  # ρ²
    df: float

    @property
    def unseen(self) -> float:
        """The share of the common factors that the residuals do not show, so that cleaning leaves them in
        T."""
        return min(UNSEEN / self.df, 1)

    def redundancy(self, cleaned: bool) -> float:
        """How many further features each one repeats: the design effect of a sum over them, less 1."""
        return self.features * self.mean_square * (self.unseen if cleaned else 1)

    @property
    def matters(self) -> float:
        """From 0 for independent features towards 1."""
        return self.redundancy(True) / (1 + self.redundancy(True))

    @property
    def reach(self) -> float:
        """How much wider than 1 chance can make the null T. The mean of T² has variance 2ρ²."""
        return float(CHANCE * np.sqrt(self.mean_square / 2))

    def clean(self, t: Floats, weights: Floats, loadings: Floats, scores: Floats) -> tuple[Floats, float]:
        """T without what chance may have put there, to learn from; and the width that the factors explain.

        Its robust regression on the factors goes. So does that on the auxiliaries' normal `scores`, but only
        as far as chance could give it. The test stays on the plain T, since real changes lie
        along the factors too.
        """
        along = huber(loadings, t, weights) @ loadings if len(loadings) else 0 * t
        rest, most = t - along, CHANCE * np.sqrt(self.mean_square)
        width = np.sqrt(np.average(along**2, weights=weights) + min(bulk_width(rest, weights), 1) ** 2)
        return rest - huber(scores, rest, weights).clip(-most, most) @ scores, float(width)

    def trust(self, bulk: float) -> float:
        """The share of the learnt curves that is kept, since the unseen factors may have taught the rest.

        A bulk that is just as wide as chance can make it suggests that one of them lies along the contrast,
        and they then count double.
        """
        suspicion = np.interp(bulk, 1 + self.reach * np.array([0, 1, BEYOND_CHANCE]), [0, 1, 0])
        return float(max(1 - self.matters * self.unseen * (1 + suspicion), 0))

    def null_law(self, bulk: float, explained: float | None) -> tuple[float, float]:
        """The null T's standard deviation, and the factor that keeps the count of null features from being
        too low. The first follows part of the `explained` width, and the second allows for the rest."""
        # A bulk far beyond chance's reach shows real change. First the width stops being followed, since real
        # changes lie along the factors too. Then the margin goes: with most features changed, any count of
        # the null ones is too high already.
        ends = 1 + self.reach * BEYOND_CHANCE ** np.arange(3)
        widest, margin = (np.interp(bulk, ends[k : k + 2], [self.reach, 0]) for k in range(2))
        followed = 0 if explained is None else FOLLOWED * self.matters
        width = np.clip(explained or 1, 1 / (1 + self.reach), 1 + widest)
        return float(width**followed), float(1 + margin - followed * widest)

    def width_if_all_null(self, bulk: float) -> float:
        """If nothing changed, the contrast is one more residual dimension. It then shows by how much the
        others understate the variance that the features share."""
        return float(((self.df + max(bulk, 1) ** 2) / (self.df + 1)) ** (self.matters / 2))


def _equalising(errors: Floats, strata: Floats) -> Floats:
    """For each row, what brings its stratum to the others' scale. A noisier one would pass for
    correlation."""
    squares, scale = errors**2, np.ones(len(errors), errors.dtype)
    for _ in range(2):  # the second pass allows for the first's change to each feature's length
        shares = scale * (squares @ reciprocal(scale @ squares))
        scale *= divide(strata.sum(1), strata @ shares) @ strata
    return np.sqrt(scale)
