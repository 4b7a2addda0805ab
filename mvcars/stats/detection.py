"""Missing values as evidence: the test of a feature that a whole group lacks.

A value is lost with probability π, where

    logit π = a_group + b · level + c · (share lost) + k · log2(peptides)

and the level and the share lost are those of the feature in the other groups where it is seen. The peptides
count only after a rollup. Replicates share their gaps, so the number that a group loses is beta-binomial
around π. The curve is learnt from the groups in which a feature was seen at least once, which no real on/off
change can touch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from mvcars.arrays import Floats, Mask, Rows, blocks, divide
from mvcars.model.design import Design
from mvcars.stats.constants import SHARED_GAPS
from mvcars.stats.iteration import until_settled
from mvcars.stats.matrix import Matrix

# A limit on work.
MAX_SAMPLES = 64
# Levels are pooled into this many classes to fit the curve.
CLASSES = 32
# Where few values are missing the curve rests on this prior, for b (per log2), c, k and the log of the
# beta's precision. Each has a standard deviation of 1.
PRIOR = np.array([-1.0, 1.0, 0.0, np.log(SHARED_GAPS)])
INTERCEPT_SPREAD = 5.0
# Gaps are not about level where the odds of a loss fall by less than a tenth for each doubling.
FLAT = -0.1
# Nor where two samples have the same gaps, to this correlation, as the channels of one TMT plex do.
SAME_GAPS = 0.95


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
        possible, means = seen.copy(), np.zeros(seen.shape)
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
    flakiness: float  # c
    by_peptides: Floats  # k · log2(peptides) for each row, and 0 where their number is typical or unknown
    precision: float  # of the beta distribution: small where replicates share their gaps
    centre: float
    lowest: float  # the lowest level that was seen

    @classmethod
    def of(cls, coverage: Coverage, rows: Mask, steady: Mask, peptides: Floats) -> "DetectionCurve | None":
        """None where the gaps in these rows are not about level. It is learnt from the `steady` ones.
        `peptides` is the log2 of each row's number of them over the typical one."""
        seen, possible, means = coverage.seen[:, rows], coverage.possible[:, rows], coverage.means[:, rows]
        lost = (possible - seen) * (seen > 0)
        elsewhere = (seen + lost).sum(0) - (seen + lost)
        teaches = (seen > 0) & (possible > 1) & (elsewhere > 0) & steady[rows]
        if not teaches.any():
            return None
        level = divide((seen * means).sum(0) - seen * means, seen.sum(0) - seen)[teaches]
        flaky = divide(lost.sum(0) - lost, elsewhere)[teaches]
        centre, low, step = float(np.median(level)), level.min(), max(np.ptp(level) / CLASSES, 1e-9)
        group, feature = np.nonzero(teaches)
        doublings = peptides[rows][feature] - peptides.min()
        cells = np.rint([group, (level - low) / step, 6 * flaky, doublings, possible[teaches], seen[teaches]])
        shape = cells.max(1).astype(int) + 1
        codes, counts = np.unique(np.ravel_multi_index(tuple(cells.astype(int)), shape), return_counts=True)
        group, levels, sixths, doublings, sizes, found = np.unravel_index(codes, shape)
        columns = np.vstack(
            [
                group == np.arange(len(seen))[:, None],
                low + step * levels - centre,
                sixths / 6,
                doublings + peptides.min(),
            ]
        )
        *intercepts, slope, flakiness, k, log_precision = _fit_curve(columns, sizes, found, counts)
        curve = cls(np.array(intercepts), slope, flakiness, k * peptides, np.exp(log_precision), centre, low)
        return curve if slope < FLAT else None

    def survival_bias(self, rows: Rows, level: Floats, variance: Floats) -> Floats:
        """Groups by features: by how much the values that are seen exceed their mean. By Stein's lemma it is
        the variance times the slope of the log chance of being seen."""
        odds = self.intercepts[:, None] + self.slope * (level - self.centre) + self.by_peptides[rows]
        return -self.slope * variance * special.expit(odds)

    def all_lost(self, level: Floats, rows: Rows, flaky: Floats, sizes: Rows, groups: Mask) -> Floats:
        """The chance that these groups lose all their values, whose numbers are `sizes` (groups by
        features)."""
        odds = self.intercepts[groups, None] + self.slope * (level - self.centre) + self.flakiness * flaky
        odds += self.by_peptides[rows]
        a, b = self.precision * special.expit(np.stack([odds, -odds]))
        return np.exp(_log_beta_binomial(sizes, 0 * sizes, a, b).sum(0))


def has_plexes(matrix: Matrix, rows: Rows, design: Design) -> bool:
    """Whether the gaps in these rows come by plex, named in the sheet or not. A few features that a whole
    group lacks, among complete ones, are no sign of that."""
    samples = matrix.samples[np.argsort(design.group[matrix.samples], kind="stable")][:MAX_SAMPLES]
    lost = np.isnan(matrix.values.T[matrix.columns[samples]]).take(rows, 1).astype(np.float32)
    lost = lost[(lost.mean(1) > 0.01) & (lost.mean(1) < 1)]
    return len(lost) > 1 and bool(np.triu(np.corrcoef(lost, dtype=np.float32), 1).max() > SAME_GAPS)


def absence_test(
    curve: DetectionCurve, coverage: Coverage, rows: Rows, contrast: Floats, least: float
) -> Absence:
    """For those of the rows that lack groups on one side of the contrast, and have all the others.

    A feature's *chance* is that of losing those groups at the level that the null hypothesis implies. Few
    features could ever have a small one, so as a p-value it would be far too cautious (Tarone 1990). Summed
    over every feature that could, it gives the number of absences at least as surprising, and of the same
    sign, that the null expects. Twice that, over the number of absences, is a p-value with which the FDR
    comes out right.
    """
    involved = np.flatnonzero(contrast[: len(coverage.seen)])
    weights = contrast[involved]
    cells = np.ix_(involved, rows)
    seen, possible, means = coverage.seen[cells], coverage.possible[cells], coverage.means[cells]
    empty, found = seen == 0, []
    possibilities: dict[float, list[Floats]] = {1: [], -1: []}  # by the effect's sign
    # Either side as a whole, and any other set of groups on one side that some feature lacks.
    patterns = np.column_stack([weights < 0, weights > 0, empty[:, empty.any(0)]])
    for lost in np.unique(patterns, axis=1).T:
        if np.ptp(np.sign(weights[lost])):
            continue
        lacking = weights[lost].sum()
        able = np.flatnonzero(~empty[~lost].any(0) & (possible[lost] > 0).all(0))
        level = weights[~lost] @ means[~lost][:, able] / -lacking  # at which the contrast would be 0
        flaky = 1 - seen[~lost][:, able].sum(0) / possible[~lost][:, able].sum(0)
        sizes, groups = possible[lost][:, able], np.isin(np.arange(len(coverage.seen)), involved[lost])
        chances = curve.all_lost(level - least / abs(lacking), rows[able], flaky, sizes, groups)
        possibilities[-np.sign(lacking)].append(chances)
        absent = empty[lost][:, able].all(0)
        chance = partial(
            curve.all_lost,
            rows=rows[able[absent]],
            flaky=flaky[absent],
            sizes=sizes[:, absent],
            groups=groups,
        )
        falls = (_fall(chance, level[absent], curve.lowest, odds) * abs(lacking) for odds in (0.5, 0.025))
        signs = np.full(absent.sum(), -np.sign(lacking))
        found.append(np.stack([able[absent], chances[absent], signs, *falls]))
    places, chances, signs, *bounds = np.hstack(found)
    expected = np.empty(len(places))
    for sign, some in possibilities.items():
        ordered, own = np.sort(np.concatenate(some)), signs == sign
        expected[own] = np.cumsum(ordered)[np.searchsorted(ordered, chances[own] * (1 + 1e-9), "right") - 1]
    p = 2 * expected / max(len(places), 1)
    # Just under 1 and still in order, so that no tie is left for the order of the rows to break.
    return Absence(places.astype(np.intp), np.minimum(p, 1 - 1e-6 / (1 + p)), signs, *bounds)


def any_absence(curve: DetectionCurve, coverage: Coverage, rows: Rows) -> Floats:
    """For the null that all the groups are alike: the chance that so many of them are empty, whichever."""
    seen, possible = coverage.seen[:, rows], coverage.possible[:, rows]
    level = divide((seen * coverage.means[:, rows]).sum(0), seen.sum(0))
    empty, flaky = (seen == 0) & (possible > 0), 1 - divide(seen.sum(0), (possible * (seen > 0)).sum(0))
    # Groups may share their gaps too, so one empty group is all that counts.
    each = [
        curve.all_lost(level, rows, flaky, possible[[k]], np.arange(len(seen)) == k) for k in range(len(seen))
    ]
    return np.minimum((possible > 0).sum(0) * np.where(empty, each, 1).min(0), 1)


def _fall(chance: Callable[[Floats], Floats], level: Floats, lowest: float, wanted: float) -> Floats:
    """How far the level must fall, though not below any that was seen, for the chance to reach `wanted`."""
    low, high = np.minimum(lowest, level), level
    while (high - low).max(initial=0) > 0.01:
        middle = (low + high) / 2
        likely = chance(middle) > wanted
        low, high = np.where(likely, middle, low), np.where(likely, high, middle)
    return level - high


def _log_beta_binomial(lost: Rows, seen: Rows, a: Floats, b: Floats) -> Floats:
    """The log chance of one particular pattern of lost and seen values."""
    a, b = a.clip(1e-300), b.clip(1e-300)
    return special.betaln(a + lost, b + seen) - special.betaln(a, b)


def _fit_curve(columns: Floats, sizes: Rows, seen: Rows, counts: Rows) -> Floats:
    """The posterior mode of the coefficients and the log precision, given that at least one value was
    seen."""
    groups = len(columns) + 1 - len(PRIOR)
    centre = np.r_[np.zeros(groups), PRIOR]
    penalty = np.r_[np.full(groups, INTERCEPT_SPREAD**-2), np.ones(len(PRIOR))]
    if sizes.max() <= 3:  # so few values cannot tell shared gaps from a misfit of the curve
        penalty[-1] = 1e6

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
