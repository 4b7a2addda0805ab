"""Gene sets: a score for each set in each sample, which is then tested as a feature is.

The scores are made without the tested effect, and their noise is measured between the samples. So the null
law allows for any correlation between a set's genes, as that of limma's fry does. A test that takes the genes
for independent finds hundreds of sets in a random split of real samples.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from mvcars.arrays import Floats, Rows, Sparse, divide, row_medians
from mvcars.model.design import Design
from mvcars.stats.dependence import Correlation
from mvcars.stats.fit import Fit
from mvcars.stats.matrix import Matrix
from mvcars.stats.moderation import Variances, moderate, rough_variance
from mvcars.stats.testing import Test, run_test

# Only this many sets take others in, which keeps the cost linear. Nobody reads further down a list.
MOST_HEADS = 1000
HEADS_AT_ONCE = 50
# Times that the quiet half is chosen, as in the concentration steps of least trimmed squares. The first
# choice still leans towards the median that it started from. A further one can only raise p-values.
TRIMMINGS = 2


@dataclass(frozen=True)
class Membership:
    """Sets of members, and the features that measure each. A member is a gene, or else a site."""

    features: Sparse  # members by features, 1 where the feature measures the member
    sets: Sparse  # sets by members. The weights of one protein's members in a set sum to 1
    protein: Rows  # a code for each member's

    @classmethod
    def of(cls, member: Rows, protein: Rows, sets: Sparse) -> "Membership":
        """From each feature's member (or -1), each member's protein, and what each set lists."""
        known = np.flatnonzero(member >= 0)
        features = scipy.sparse.csr_array(
            (np.ones(len(known)), (member[known], known)), (len(protein), len(member))
        )
        measured = np.diff(features.indptr) > 0
        sets = scipy.sparse.csr_array(
            (measured[sets.indices] * 1.0, sets.indices, sets.indptr), sets.shape, copy=True
        )
        sets.eliminate_zeros()
        if np.bincount(protein[measured]).max(initial=0) > 1:
            pairs = _owners(sets) * (protein.max() + 1) + protein[sets.indices]
            _, pair, count = np.unique(pairs, return_inverse=True, return_counts=True)
            sets.data /= count[pair]
        return cls(features, sets, protein)

    @cached_property
    def sizes(self) -> Rows:
        """In proteins."""
        return np.rint(self.sets.sum(1)).astype(np.intp)

    def among(self, kept: Rows) -> "Membership":
        return replace(self, sets=self.sets[kept])

    def scores(self, values: Floats) -> Floats:
        """The mean over each set's members of the mean over their features, leaving out what is NaN."""
        return _means(self.sets, _means(self.features, values))

    def of_members(self, values: Floats) -> Floats:
        """The mean over each member's features."""
        return _means(self.features, values[:, None])[:, 0]

    def capped(self, t: Floats, sign: Floats) -> "Membership":
        """With each set's strongest protein weighted down to its second, so that it cannot carry the set."""
        sets, starts, owner = self.sets.copy(), self.sets.indptr[:-1], _owners(self.sets)
        strength, protein = (
            (sign[owner] * self.of_members(t)[sets.indices]).clip(0),
            self.protein[sets.indices],
        )
        first = np.maximum.reduceat(strength, starts)
        strongest = protein == np.maximum.reduceat(protein * (strength == first[owner]), starts)[owner]
        second = np.maximum.reduceat(strength * ~strongest, starts)
        sets.data[strongest] *= np.where(first > 0, divide(second, first), 1)[owner[strongest]]
        return replace(self, sets=sets)

    def over_sets(self, values: Floats) -> Floats:
        """For each feature, the mean over the sets that hold it, and 0 if none does."""
        return self.features.T @ divide(values @ self.sets, self.sets.sum(0))


def null_residuals(fit: Fit, variances: Variances, contrast: Floats) -> Floats:
    """Features by samples: what is left of each value when all but the tested effect is fitted, in standard
    deviations, and NaN where there is no value or no test."""
    test = run_test(fit, replace(variances, scales=np.ones_like(variances.scales)), contrast)
    design, effect = fit.design, test.effect
    # The effect's influence is the direction in which it lies among the whitened values.
    along = divide(effect.value, fit.leverage(effect))
    left = along * fit.over_blocks(np.asarray, effect.influences)
    left += fit.residuals
    left /= np.sqrt(rough_variance(np.einsum("if,if->f", left, left), fit.df.sum(0) + test.rank))
    seen = fit.over_blocks(lambda projection: projection.weights > 0, fit.projections)
    if design.blocks is not None and design.has_subjects:  # put each subject's mean back into its samples
        spread = np.sqrt(1 / np.bincount(design.blocks) + 1 / design.block_shrinkage)
        left = left[: len(seen)] + (left[len(seen) :] * spread[:, None])[design.blocks]
    left[~(seen & test.estimable)] = np.nan
    return np.ascontiguousarray(left.T)


def shift_test(
    membership: Membership,
    residuals: Floats,
    t: Floats,
    design: Design,
    contrast: Floats,
    centring_error: float,
) -> tuple[Floats, Floats]:
    """Each set's p-value, which is NaN where its scores allow no test, and the sign of its shift.

    A set must pass as it is, and with its strongest protein capped. `t` is each feature's T.

    An error in centring the samples is common to all the features, so that a large set is most open to it.
    A set must therefore pass under each of these centrings, which fail in different ways:
    - the commonest change, as for the features. Its error does not show in the scatter within the groups;
    - each sample's median. It uses no labels, but real changes pull it along if most have one direction;
    - the median of the half of the features whose sets move least. Changes too weak to show in one gene
      pull both of the others along, and yet are plain in its sets.
    """
    test = _score_test(membership.scores(residuals), design, contrast, centring_error)
    p, sign = np.where(test.estimable, test.p, np.nan), np.where(test.t < 0, -1.0, 1.0)
    tested = ~np.isnan(residuals).all(1)
    scores, quiet = membership.capped(t, sign).scores(residuals), tested
    for _ in range(1 + TRIMMINGS if centring_error else 1):
        centre = row_medians(residuals[quiet].T) if centring_error else 0
        test = _score_test(scores - centre, design, contrast, 0)
        p = np.maximum(p, np.where(test.estimable & (test.t * sign > 0), test.p, 1))
        movement = membership.over_sets(np.where(test.estimable, test.t**2, 0))
        quiet = tested & (movement <= np.median(movement[tested]))
    return p, sign


def _score_test(scores: Floats, design: Design, contrast: Floats, centring_error: float) -> Test:
    """The t or F of each set's scores.

    A set's variance is not moderated: it depends on how closely the set's genes move together, and the other
    sets tell little of that. Only the ratios of the groups' variances are borrowed.
    """
    samples = scores.shape[1]
    fit = Fit.of(Matrix(scores, np.arange(samples), np.zeros(samples)), np.arange(len(scores)), design)
    variances = moderate(fit.squares, fit.df, [], Correlation.of(fit).mean_square, fit.design.has_subjects)
    df = fit.df.sum(0)
    own = divide((fit.squares / variances.scales[:, None]).sum(0), df)
    pooled = np.where(own > 0, own + centring_error, np.nan)
    return run_test(fit, replace(variances, pooled=pooled, df=df.clip(1)), contrast)


@dataclass(frozen=True)
class Standing:
    """Where each set's members stand among all the members."""

    stands_out: Floats  # the lead of its members' mean T, in standard errors of a random set's
    ranked: Sparse  # its members, the strongest first, with their ranks from 1 for the highest T
    leading: Sparse  # the first of those, which together give half of the set's T in its direction


def standing(membership: Membership, t: Floats, sign: Floats) -> Standing:
    """`t` is each feature's T, and `sign` each set's direction."""
    sets, t = membership.sets, membership.of_members(t)
    measured, size = t[~np.isnan(t)], membership.sizes.astype(float)
    error = measured.std() * np.sqrt(divide(len(measured) - size, size * (len(measured) - 1.0)))
    stands_out = divide(sign * (sets @ np.nan_to_num(t) / size - measured.mean()), error)

    rank, owner = np.argsort(np.argsort(-t, kind="stable")), _owners(sets)
    order = np.argsort(owner * 2 * len(t) + sign.astype(np.intp)[owner] * rank[sets.indices])
    members = sets.indices[order]
    parts = sets.data[order] * (sign[owner] * t[members]).clip(0)
    before = np.r_[0, np.cumsum(parts)]
    middle = (before[sets.indptr[:-1]] + before[sets.indptr[1:]]) / 2
    leads = (before[:-1] < middle[owner]) & (parts > 0)
    ends = np.r_[0, np.cumsum(leads)][sets.indptr]
    return Standing(
        stands_out,
        scipy.sparse.csr_array((rank[members] + 1, members, sets.indptr), sets.shape),
        scipy.sparse.csr_array((np.ones(ends[-1]), members[leads], ends), sets.shape),
    )


def fold(found: Standing, sign: Floats, order: Rows) -> Rows:
    """For each of the sets in `order`, the place there of the set that it repeats, or its own.

    Going down the list, a set takes in each later one of its direction whose leading members it mostly holds.
    """
    holds, led_by, sign = found.ranked[order].sign(), found.leading[order].T.tocsr(), sign[order]
    into, free, heads = np.arange(len(order)), np.ones(len(order), bool), 0
    needed = led_by.sum(0) / 2
    while heads < MOST_HEADS and len(block := np.flatnonzero(free)[: min(HEADS_AT_ONCE, MOST_HEADS - heads)]):
        repeats = ((holds[block] @ led_by).toarray() > needed) & (sign[block, None] == sign)
        for head, its_repeats in zip(block, repeats, strict=True):
            if free[head]:
                taken = free & its_repeats
                into[taken], free[taken], free[head], heads = head, False, False, heads + 1
    return into


def _owners(matrix: Sparse) -> Rows:
    """The row of each entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def _means(weights: Sparse, values: Floats) -> Floats:
    seen = ~np.isnan(values)
    total = weights @ seen.astype(float)
    return (weights @ np.where(seen, values, 0)) / np.where(total > 0, total, np.nan)
