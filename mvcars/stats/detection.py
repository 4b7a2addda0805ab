"""Missing values as evidence: the test of a feature that a whole group lacks.

A value is lost with probability π, where logit π = a_group + b · level. Replicates share their gaps, so the
number lost in a group is beta-binomial around π. The curve is learnt from the groups in which a feature was
seen at least once, which no real on/off change can touch. The p-value is the chance of losing every value at
the level that the null hypothesis implies.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from mvcars.model.design import Design
from mvcars.stats.arrays import Floats, Mask, Rows, blocks, divide
from mvcars.stats.iteration import until_settled
from mvcars.stats.matrix import Matrix

# Levels are pooled into this many classes to fit the curve.
CLASSES = 32
# Where few values are missing the curve rests on this prior, for b (per log2) and the log of the beta's
# precision. Each has a standard deviation of 1.
PRIOR = np.array([-0.7, 1.5])
INTERCEPT_SPREAD = 5.0
# Gaps are not about level where the odds of a loss fall by less than a tenth for each doubling.
FLAT = -0.1
# Nor where whole groups are lost in over 1% of the features, and this many times as often as single values.
WHOLESALE = 4


@dataclass(frozen=True)
class Coverage:
    """Groups by features."""

    seen: Rows
    possible: Rows  # the samples, less those of batches that lack the feature altogether
    means: Floats  # of the centred values that were seen

    @classmethod
    def of(cls, matrix: Matrix, gaps: Rows, design: Design, batches: Sequence[Rows]) -> "Coverage":
        members = design.membership * (matrix.columns >= 0)
        seen = np.repeat(members.sum(1, keepdims=True).astype(np.int32), len(gaps), axis=1)
        possible, means = seen.copy(), np.zeros(seen.shape, np.float32)
        for part in blocks(len(gaps), len(design.group)) if gaps.any() else ():
            values = matrix.read(np.arange(len(gaps))[part])
            present = ~np.isnan(values)
            seen[:, part] = members @ present
            means[:, part] = divide(members @ np.where(present, values, 0), seen[:, part])
            run = np.ones(present.shape, bool)
            for batch in batches:
                order = np.argsort(batch)
                starts = np.flatnonzero(np.diff(batch[order], prepend=-1))
                run &= np.logical_or.reduceat(present[order], starts)[batch]
            possible[:, part] = members @ run
        return cls(seen, possible, means)


@dataclass(frozen=True)
class Absence:
    """The tests of the features that some group lacks."""

    rows: Rows  # positions among the features that were offered
    p: Floats
    sign: Floats  # of the effect
    bound: Floats  # the least size of effect at which losing every value is as likely as not
    sure_bound: Floats  # the least that the data allow, with 97.5% confidence

    @classmethod
    def none(cls) -> "Absence":
        return cls(np.empty(0, np.intp), *np.empty((4, 0)))


@dataclass(frozen=True)
class DetectionCurve:
    intercepts: Floats  # a, for each group, at the level `centre`
    slope: float  # b
    precision: float  # of the beta distribution: small where replicates share their gaps
    centre: float
    lowest: float  # the lowest level that was seen

    @classmethod
    def of(cls, coverage: Coverage, rows: Mask) -> "DetectionCurve | None":
        """None where the gaps are not about level."""
        seen, possible, means = coverage.seen[:, rows], coverage.possible[:, rows], coverage.means[:, rows]
        whole, partial = ((possible > 0) & (seen == 0)).sum(), ((seen > 0) & (seen < possible)).sum()
        if not whole or whole > max(WHOLESALE * partial, 0.01 * rows.sum()):
            return None
        group, feature = np.nonzero((seen > 0) & (possible > 1))
        if not len(group):
            return None
        level = means[group, feature].astype(float)
        centre, (low, high) = float(np.median(level)), (level.min(), level.max())
        step = max((high - low) / CLASSES, 1e-9)
        cells = np.stack(
            [group, np.rint((level - low) / step), possible[group, feature], seen[group, feature]]
        )
        shape = cells.max(1).astype(int) + 1
        codes, counts = np.unique(np.ravel_multi_index(tuple(cells.astype(int)), shape), return_counts=True)
        group, classes, sizes, found = np.unravel_index(codes, shape)
        *intercepts, slope, log_precision = _fit_curve(
            group, low + step * classes - centre, sizes, found, counts, len(seen)
        )
        return cls(np.array(intercepts), slope, np.exp(log_precision), centre, low) if slope < FLAT else None

    def all_lost(self, level: Floats, lost: Floats, seen: Floats, missed: Floats) -> Floats:
        """The log chance that groups (by features) lose these numbers of values, which are all they have.

        Gaps may be shared within a group, or within a feature, which `seen` and `missed` values elsewhere then
        show to be a flaky one. The larger of the two chances is taken.
        """
        odds = self.intercepts[:, None] + self.slope * (level - self.centre)
        a, b = self.precision * special.expit(odds), self.precision * special.expit(-odds)
        apart = _log_beta_binomial(lost, 0 * lost, a, b).sum(0)
        a, b = (divide((each * lost).sum(0), lost.sum(0)) for each in (a, b))
        return np.maximum(apart, _log_beta_binomial(lost.sum(0), 0 * seen, a + missed, b + seen))


def absence_test(
    curve: DetectionCurve, coverage: Coverage, rows: Rows, contrast: Floats, least: float
) -> Absence:
    """For those of the rows that lack groups on one side of the contrast, and have all the others."""
    weights = contrast[: len(coverage.seen), None]
    seen, possible = (counts[:, rows] * (weights != 0) for counts in (coverage.seen, coverage.possible))
    empty = (seen == 0) & (weights != 0)
    lacking = (weights * empty).sum(0)
    one_side = (np.abs(lacking) > np.abs(weights * empty).sum(0) - 1e-9) & empty.any(0)
    one_side &= ((possible > 0) | ~empty).all(0)
    rows, seen, possible, empty, lacking = (
        each[..., one_side] for each in (rows, seen, possible, empty, lacking)
    )
    # The level of the empty groups at which the contrast would be 0.
    level = -(weights * ~empty * coverage.means[:, rows]).sum(0) / lacking
    counts = possible * empty, seen.sum(0), ((possible - seen) * ~empty).sum(0)
    p = np.minimum(2 * np.exp(curve.all_lost(level - least / np.abs(lacking), *counts)), 1)

    def fall(chance: float) -> Floats:
        """How far the level must fall, but not below any that was seen, for the loss to have this chance."""
        low, high = np.minimum(curve.lowest, level), level
        for _ in range(12):
            middle = (low + high) / 2
            likely = curve.all_lost(middle, *counts) > np.log(chance)
            low, high = np.where(likely, middle, low), np.where(likely, high, middle)
        return (level - high) * np.abs(lacking)

    return Absence(np.flatnonzero(one_side), p, -np.sign(lacking), fall(0.5), fall(0.025))


def any_absence(curve: DetectionCurve, coverage: Coverage, rows: Rows) -> Floats:
    """For the null that all the groups are alike: the chance that any such set of them is empty."""
    seen, possible = coverage.seen[:, rows], coverage.possible[:, rows]
    level = divide((seen * coverage.means[:, rows]).sum(0), seen.sum(0))
    empty, groups = (seen == 0) & (possible > 0), (possible > 0).sum(0)
    chance = curve.all_lost(level, possible * empty, seen.sum(0), ((possible - seen) * ~empty).sum(0))
    return np.minimum(special.comb(groups, empty.sum(0)) * np.exp(chance), 1)


def _log_beta_binomial(lost: Floats, seen: Floats, a: Floats, b: Floats) -> Floats:
    """The log chance of one particular pattern of lost and seen values."""
    a, b = a.clip(1e-300), b.clip(1e-300)
    return special.betaln(a + lost, b + seen) - special.betaln(a, b)


def _fit_curve(group: Rows, level: Floats, sizes: Rows, seen: Rows, counts: Rows, groups: int) -> Floats:
    """The posterior mode of the intercepts, the slope and the log precision, given at least one value seen."""
    centre = np.r_[np.zeros(groups), PRIOR]
    penalty = np.r_[np.full(groups, INTERCEPT_SPREAD**-2), np.ones(2)]
    columns = np.vstack([group == np.arange(groups)[:, None], level])

    def log_likelihood(odds: Floats, log_precision: float) -> Floats:
        a, b = np.exp(log_precision) * special.expit(np.stack([odds, -odds]).clip(-25, 12))
        return _log_beta_binomial(sizes - seen, seen, a, b) - np.log(
            -np.expm1(_log_beta_binomial(sizes, 0 * seen, a, b))
        )

    def objective(theta: Floats) -> float:
        return float(
            counts @ log_likelihood(theta[:-1] @ columns, theta[-1]) - penalty @ (theta - centre) ** 2 / 2
        )

    theta, h = np.r_[np.full(groups, -2.0), PRIOR], 1e-3
    for _ in until_settled("the detection curve"):
        # Newton's method, with each cell's derivatives in its log odds and the log precision by differences.
        odds = theta[:-1] @ columns
        at = counts * np.array(
            [[log_likelihood(odds + i, theta[-1] + j) for j in (-h, 0, h)] for i in (-h, 0, h)]
        )
        gradient = np.r_[columns @ (at[2, 1] - at[0, 1]), (at[1, 2] - at[1, 0]).sum()] / (2 * h)
        mixed = columns @ (at[2, 2] - at[2, 0] - at[0, 2] + at[0, 0]) / 4
        hessian = np.block(
            [
                [columns * (at[2, 1] - 2 * at[1, 1] + at[0, 1]) @ columns.T, mixed[:, None]],
                [mixed, (at[1, 2] - 2 * at[1, 1] + at[1, 0]).sum()],
            ]
        )
        curvature, axes = np.linalg.eigh(np.diag(penalty) - hessian / h**2)
        step = axes @ (axes.T @ (gradient - penalty * (theta - centre)) / np.abs(curvature))
        step, before = step / max(np.abs(step).max(), 1), objective(theta)
        while not objective(theta + step) >= before and np.abs(step).max() > 1e-6:
            step /= 2
        theta = theta + step
        if np.abs(step).max() < 1e-4:
            break
    return theta
