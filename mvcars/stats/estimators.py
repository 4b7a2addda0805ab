"""The two estimators, from the measured moments to T_OR and the q-values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from mvcars.stats import adaptive
from mvcars.stats.arrays import Floats, Mask, Rows, median, select
from mvcars.stats.curves import Covariate
from mvcars.stats.factors import leftover_width
from mvcars.stats.kernel import kernel_estimate
from mvcars.stats.parents import Parent, parent_statistics, variance_predictors
from mvcars.stats.primary import Primary, primary_statistics, was_centred
from mvcars.stats.problem import Measured
from mvcars.stats.threshold import benjamini_hochberg

# Signs that values were lost more often in one condition, and that this has shifted the incomplete
# features: the gap in the share missing, and their median T towards the condition that lacks more.
MISSING_GAP = 0.02
SURVIVOR_SHIFT = 0.1


@dataclass(frozen=True)
class Estimate:
    primary: Primary
    parents: Mapping[str, Parent]
    bh_q: Floats
    ranking: adaptive.Ranking


def adaptive_estimate(measured: Measured) -> Estimate:
    primary, parents = _statistics(measured)
    bh_q = benjamini_hochberg(primary.p)
    covariates, biased = _covariates(measured, primary, parents), _survivors(measured, primary.t)
    ranking = adaptive.rank(primary.t, bh_q, covariates, measured.dependence, _kin(measured), biased)
    return Estimate(primary, parents, bh_q, ranking)


def published_estimate(measured: Measured) -> Estimate:
    """The paper's own T, R and S, with the first auxiliary view. The moderated t and BH stand beside them."""
    problem, matrix = measured.problem, measured.problem.primary.matrix
    primary, parents = _statistics(measured)
    x, z = matrix.read(np.flatnonzero(measured.tested))[matrix.samples].T, None
    first = next(iter(measured.families), None)
    if first is not None:
        family, view = measured.families[first], problem.parents[first][0]
        z = np.where(family.usable, view.matrix.read(family.rows.clip(0))[matrix.samples], np.nan).T
    found = kernel_estimate(x, problem.design.treated[matrix.samples], z)
    if first is not None:
        parents[first] = replace(parents[first], level=found.s)
    ranking = adaptive.Ranking(found.t_or, found.q_value)
    return Estimate(
        replace(primary, t=found.t, level=found.r), parents, benjamini_hochberg(primary.p), ranking
    )


ESTIMATORS = {"adaptive": adaptive_estimate, "kernel": published_estimate}


def _statistics(measured: Measured) -> tuple[Primary, dict[str, Parent]]:
    problem, families = measured.problem, measured.families
    predictors = list(measured.facts.values())
    for family in families.values():
        predictors += variance_predictors(family)
    primary = primary_statistics(
        measured.moments,
        predictors,
        problem.paired,
        measured.dependence.correlation,
        problem.primary.centring_error,
    )
    if problem.hidden_factors:
        primary = primary.widened(leftover_width(primary.t))
    return primary, {name: parent_statistics(primary, family) for name, family in families.items()}


def _covariates(measured: Measured, primary: Primary, parents: Mapping[str, Parent]) -> list[Covariate]:
    covariates = [] if was_centred(measured.moments) else [Covariate("R", primary.level)]
    for view, parent in parents.items():
        family = measured.families[view]
        if not was_centred(select(family.moments, family.usable)):
            covariates.append(Covariate("S", parent.level, view))
        covariates.append(Covariate("U", parent.change, view, is_change=True))
    covariates += [Covariate(name, values) for name, values in measured.facts.items()]
    return [c for c in covariates if not np.isnan(c.values[measured.dependence.rows]).all()]


def _survivors(measured: Measured, t: Floats) -> Mask:
    """The incomplete features, if their T is biased. Of a weak feature in a lightly loaded condition only the
    high values survive, which looks like a rise; a learner would find that pattern and amplify it."""
    incomplete = measured.moments.values.sum(0) < measured.problem.samples.sum()
    gap = measured.missing[1] - measured.missing[0]
    if abs(gap) > MISSING_GAP and incomplete.any() and np.sign(gap) * median(t[incomplete]) > SURVIVOR_SHIFT:
        return incomplete
    return np.zeros(len(t), bool)


def _kin(measured: Measured) -> Rows:
    """A code for each sampled feature, common to those that have one parent in the coarsest view."""
    rows = measured.dependence.rows
    codes = np.arange(len(rows))
    for family in measured.families.values():
        parents = np.where(family.usable[rows], family.rows[rows], -1 - np.arange(len(rows)))
        these = np.unique(parents, return_inverse=True)[1]
        codes = these if these.max() < codes.max() else codes
    return codes
