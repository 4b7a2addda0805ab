"""What a feature's parent gives: its level S, its change U, and a guess at the feature's variance.

The parent z and its child x were measured on the same samples, so their errors are correlated:
z = slope · x + rest. S and U are the parent's level and effect, less what the child's effect predicts of
them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvcars.arrays import Floats, Mask, Rows, blocks, divide, reciprocal
from mvcars.model.design import Design
from mvcars.stats import student
from mvcars.stats.constants import FEATURES_PER_PART
from mvcars.stats.fit import Fit, Solved, joined
from mvcars.stats.matrix import Matrix
from mvcars.stats.moderation import (
    TYPICAL_SPREAD,
    Variances,
    excess_spread,
    log_variances,
    moderated_variance,
)
from mvcars.stats.testing import Test
from mvcars.stats.trend import fit_trend

# When less than this share of a sum of squares is left, the parent is a copy of its child.
COPY = 1e-10


@dataclass(frozen=True)
class Family:
    """The fitted features' parents in one view."""

    rows: Rows  # each one's row in that view; -1 where it has no parent that varies
    fit: Fit
    # On the samples that both measured: the fit of the child less its parent, and the residuals' sums of
    # squares and products by stratum.
    ratio: Fit
    xx: Floats
    xz: Floats
    zz: Floats

    @property
    def present(self) -> Mask:
        return (self.rows >= 0) & self.fit.squares.any(0)


@dataclass(frozen=True)
class Parent:
    """NaN where a feature has no parent, or the parent's values cannot give the contrast."""

    effect: Floats
    level: Floats  # S, on the view's own scale
    change: Floats  # U, as a z-score


def fit_families(
    primary: Matrix, rows: Rows, design: Design, views: Sequence[tuple[Matrix, Rows]]
) -> tuple[Fit, list[Family]]:
    """Fit the primary view's rows, and in each other view their parents' rows."""
    fits, products = [], []
    for part in blocks(len(rows), len(design.group)):
        x = Solved.of(primary, rows[part], design)
        beside = [_beside(x, Solved.of(view, its[part].clip(0), design)) for view, its in views]
        fits.append([x.fit(keep_residuals=True), *(fit for pair, _ in beside for fit in pair)])
        products.append([sums for _, sums in beside])
    own, *others = joined(fits)
    by_view = zip(views, others[::2], others[1::2], zip(*products, strict=True), strict=True)
    return own, [Family(its, fit, ratio, *np.concatenate(sums, -1)) for (_, its), fit, ratio, sums in by_view]


def _beside(child: Solved, parent: Solved) -> tuple[list[Fit], Floats]:
    """One block of a `Family`: the parents' and the ratios' fits, and the residuals' products."""
    x = child.reweighted(divide(2 * child.weights * parent.weights, child.weights + parent.weights))
    same = np.array_equal(parent.weights, x.weights)
    z = parent if same else Solved.by(x.projection, parent.values)
    xx, xz, zz, df = x.squares, x.products(z), z.squares, x.projection.residual_df()
    ratio = Fit.of_block(
        x.projection, x.coefficients - z.coefficients, _left(xx + zz, 2 * xz), df, x.sums - z.sums
    )
    return [parent.fit(), ratio], np.stack([xx, xz, zz])


def variance_predictors(family: Family) -> list[Floats]:
    """The parent's noise and level. Noise that follows the child's is left out, or it would count twice."""
    fitted, present = family.ratio.df.sum(0) > 1.5, family.present
    explained = fitted * divide(family.xz.sum(0) ** 2, family.xx.sum(0))
    rest = _left(family.fit.squares.sum(0), explained) * present
    logs, precision = log_variances(rest, family.fit.df.sum(0) - fitted)
    return [np.where(precision > 0, logs, np.nan), np.where(present, family.fit.mean, np.nan)]


def parent_statistics(family: Family, variances: Variances, test: Test) -> Parent:
    """U is the t of an analysis of covariance, with the slope and the variance moderated.

    Every prior depends on the child only through its null variance, so that none gives T away.
    """
    z = family.fit
    effect = z.estimate(test.contrast)
    present = family.present & effect.estimable
    usable = present & test.estimable
    if not usable.any():
        return Parent(*np.full((3, len(usable)), np.nan))
    ratios, null_variance = variances.ratios, test.null_variance(variances)
    xx, level = (family.xx / ratios).sum(0), np.where(usable, z.mean, np.nan)
    null_squares = xx + test.effect.value**2 / test.leverage + 0.1 * null_variance
    noise = np.log(null_squares / (family.ratio.df.sum(0) + test.rank + 0.1))
    predictors = [np.where(usable, noise, np.nan), level]

    slopes = _slopes(family, ratios, usable)
    rest_df = (z.df.sum(0) - (xx > 0)).clip(0)
    rest = _left(z.squares.sum(0), (slopes * (2 * family.xz - slopes * family.xx)).sum(0))
    rest, rest_df = moderated_variance(rest * (usable & (rest_df > 0.5)), rest_df, predictors)

    # Slopes in units of the two noises are much alike across features, and few samples fix each one badly.
    unit, precision = np.sqrt(rest / null_variance), usable * xx / null_variance
    own = divide((slopes * family.xx / np.sqrt(ratios)).sum(0), xx) / unit
    shrunk, uncertainty = _shrink(own, precision, test.p > 0.01, predictors)
    slopes += np.nan_to_num((shrunk - own) * unit) / np.sqrt(ratios)

    covariances, scaled = slopes * ratios, test.effect.value / test.leverage
    overlap, own_overlap = z.overlap(test.effect, effect), z.overlap(effect, effect)
    predicted = (covariances * overlap).sum(0)
    # The parent follows its child's noise also in the samples that the child's effect says nothing about.
    unseen = ((slopes * covariances * own_overlap).sum(0) - predicted**2 / test.leverage).clip(0)
    reach = (np.sqrt(ratios) * overlap).sum(0) * scaled
    variance = rest * (own_overlap.sum(0) + reach**2 * uncertainty / null_variance) + unseen * null_variance
    error = np.sqrt(np.where(usable & (variance > 0), variance, np.nan))
    return Parent(
        effect=np.where(present, effect.value, np.nan),
        level=level - (covariances * z.overlap(test.effect, z.level)).sum(0) * scaled,
        change=student.rough_z_scores((effect.value - predicted * scaled) / error, rest_df),
    )


def _left(total: Floats, explained: Floats) -> Floats:
    return np.where(total - explained > COPY * total, total - explained, 0)


def _slopes(family: Family, ratios: Floats, usable: Mask) -> Floats:
    """Of the parent on its child in each stratum: the pooled slope, plus a departure from it that, in units
    of the two noises, is common to all the features."""
    xx, xz = family.xx / ratios, family.xz / ratios
    shares, pooled = divide(xx, xx.sum(0)), divide(xz.sum(0), xx.sum(0))
    rest = _left(family.zz.sum(0), (pooled * (2 * family.xz - pooled * family.xx)).sum(0))
    unit, weights = np.sqrt(divide(rest, xx.sum(0))), family.ratio.df.sum(0) * (usable & (rest > 0))
    departures = divide(divide(xz - pooled * xx, unit * xx.sum(0)) @ weights, shares @ weights)
    return pooled + unit * (departures[:, None] - departures @ shares)


def _shrink(own: Floats, precision: Floats, typical: Mask, predictors: list[Floats]) -> tuple[Floats, Floats]:
    """Posterior means and variances, under a normal prior around a trend of the features that look
    unchanged."""
    weights = typical * precision / (1 + TYPICAL_SPREAD * precision)
    if np.count_nonzero(weights) < FEATURES_PER_PART or np.isnan(own).any():
        return own, reciprocal(precision)
    trend, parameters = fit_trend(own, weights, predictors)
    between = excess_spread(own - trend, precision, parameters)
    uncertainty = between / (1 + between * precision)
    return trend + uncertainty * precision * (own - trend), uncertainty
