"""The steps of one comparison, in order: moments, statistics, ranking, q-values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from mvcars.stats import adaptive, statistics
from mvcars.stats.arrays import Floats, Mask, Rows, median, select
from mvcars.stats.curves import Covariate
from mvcars.stats.dependence import Dependence
from mvcars.stats.kernel import kernel_estimate
from mvcars.stats.linear import Design
from mvcars.stats.moments import Moments, Shared, measure
from mvcars.stats.statistics import Parent, Primary
from mvcars.stats.threshold import benjamini_hochberg
from mvcars.stats.view import Matrix

# Signs that values were lost more often in one condition, and that this has shifted the incomplete
# features: the gap in the share missing, and their median T towards the condition that lacks more.
MISSING_GAP = 0.02
SURVIVOR_SHIFT = 0.1


class NothingToTest(Exception):
    """No feature has enough values that vary."""


@dataclass(frozen=True)
class Problem:
    """What is to be compared. Row numbers of parents, and facts, cover all the primary view's rows."""

    design: Design
    primary: Matrix
    candidates: Mask  # the primary rows that may be tested
    parents: Mapping[str, tuple[Matrix, Rows]]
    facts: Mapping[str, Floats]
    min_values: int


@dataclass(frozen=True)
class Family:
    """The tested features' parents in one view."""

    rows: Rows
    usable: Mask
    moments: Moments
    shared: Shared


@dataclass(frozen=True)
class Measured:
    problem: Problem
    everything: Moments  # of every row
    tested: Mask
    moments: Moments  # of the tested rows, as is all that follows
    families: Mapping[str, Family]
    dependence: Dependence

    @classmethod
    def of(cls, problem: Problem) -> "Measured":
        rows = np.arange(len(problem.candidates))
        x, others = measure(problem.primary, rows, problem.design, list(problem.parents.values()))
        enough = (x.values.min(0) >= problem.min_values) & x.estimable & (x.df.sum(0) > 0.5)
        tested = problem.candidates & enough & x.varies
        families = {}
        for (name, (_, parent_rows)), (z, both) in zip(problem.parents.items(), others, strict=True):
            usable = (parent_rows >= 0) & z.estimable & (z.squares.sum(0) > 0)
            families[name] = Family(
                parent_rows[tested], usable[tested], select(z, tested), select(both, tested)
            )
        moments = select(x, tested)
        if not (moments.squares > 0).any():
            raise NothingToTest
        return cls(
            problem,
            x,
            tested,
            moments,
            families,
            Dependence.of(problem.primary, np.flatnonzero(tested), problem.design, moments),
        )

    def alone(self) -> "Measured":
        """The same without the auxiliary views."""
        return replace(self, families={})


@dataclass(frozen=True)
class Estimate:
    primary: Primary
    parents: Mapping[str, Parent]
    bh_q: Floats
    ranking: adaptive.Ranking


def statistics_of(measured: Measured) -> tuple[Primary, dict[str, Parent]]:
    problem, families = measured.problem, measured.families
    predictors = [values[measured.tested] for values in problem.facts.values()]
    for family in families.values():
        predictors += statistics.variance_predictors(family.moments, family.shared, family.usable)
    primary = statistics.primary_statistics(
        measured.moments, predictors, problem.design.pairs is not None, measured.dependence.correlation
    )
    return primary, {
        name: statistics.parent_statistics(primary, family.moments, family.shared, family.usable)
        for name, family in families.items()
    }


def adaptive_estimate(measured: Measured) -> Estimate:
    primary, parents = statistics_of(measured)
    bh_q = benjamini_hochberg(primary.p)
    covariates = _covariates(measured, primary, parents)
    biased = _survivors(measured, primary.t)
    ranking = adaptive.rank(primary.t, bh_q, covariates, measured.dependence, _kin(measured), biased)
    return Estimate(primary, parents, bh_q, ranking)


def published_estimate(measured: Measured) -> Estimate:
    """The paper's own T, R and S, with the first auxiliary view. The moderated t and BH stand beside them."""
    problem, samples = measured.problem, measured.problem.primary.samples
    primary, parents = statistics_of(measured)
    x, z = problem.primary.read(np.flatnonzero(measured.tested))[samples].T, None
    first = next(iter(measured.families), None)
    if first is not None:
        rows = measured.families[first].rows
        z = np.where(rows >= 0, problem.parents[first][0].read(rows.clip(0))[samples], np.nan).T
    found = kernel_estimate(x, problem.design.treated[samples], z)
    if first is not None:
        parents[first] = replace(parents[first], level=found.s)
    ranking = adaptive.Ranking(found.t_or, found.q_value)
    return Estimate(
        replace(primary, t=found.t, level=found.r), parents, benjamini_hochberg(primary.p), ranking
    )


ESTIMATORS = {"adaptive": adaptive_estimate, "kernel": published_estimate}


def _covariates(measured: Measured, primary: Primary, parents: Mapping[str, Parent]) -> list[Covariate]:
    covariates = [] if statistics.was_centred(measured.moments) else [Covariate("R", primary.level)]
    for view, parent in parents.items():
        family = measured.families[view]
        if not statistics.was_centred(select(family.moments, family.usable)):
            covariates.append(Covariate("S", parent.level, view))
        covariates.append(Covariate("U", parent.change, view, is_change=True))
    covariates += [
        Covariate(name, values[measured.tested]) for name, values in measured.problem.facts.items()
    ]
    return [c for c in covariates if not np.isnan(c.values[measured.dependence.rows]).all()]


def _survivors(measured: Measured, t: Floats) -> Mask:
    """The incomplete features, if their T is biased. Of a weak feature in a lightly loaded condition only the
    high values survive, which looks like a rise; a learner would find that pattern and amplify it."""
    problem, values = measured.problem, measured.moments.values
    samples = problem.design.conditions[:, problem.primary.samples].sum(1)
    incomplete = (values < samples[:, None]).any(0)
    reference, treatment = measured.everything.values.mean(1) / samples
    gap = reference - treatment
    return incomplete & (
        abs(gap) > MISSING_GAP and incomplete.any() and np.sign(gap) * median(t[incomplete]) > SURVIVOR_SHIFT
    )


def _kin(measured: Measured) -> Rows:
    """A code for each sampled feature, common to those that have one parent in the coarsest view."""
    rows = measured.dependence.rows
    codes = np.arange(len(rows))
    for family in measured.families.values():
        parents = np.where(family.usable[rows], family.rows[rows], -1 - np.arange(len(rows)))
        these = np.unique(parents, return_inverse=True)[1]
        codes = these if these.max() < codes.max() else codes
    return codes
