"""The steps of one comparison, in order: moments, statistics, ranking, q-values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from mvcars.stats import adaptive, statistics
from mvcars.stats.arrays import Floats, Mask, Rows, select
from mvcars.stats.dependence import dependence, residuals
from mvcars.stats.linear import Design
from mvcars.stats.moments import Moments, Shared, measure
from mvcars.stats.statistics import Parent, Primary
from mvcars.stats.threshold import benjamini_hochberg
from mvcars.stats.view import Matrix

HOOK = None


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
        return cls(problem, x, tested, select(x, tested), families)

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
    primary = statistics.primary_statistics(measured.moments, predictors, problem.design.pairs is not None)
    return primary, {
        name: statistics.parent_statistics(primary, family.moments, family.shared, family.usable)
        for name, family in families.items()
    }


def estimate(measured: Measured) -> Estimate:
    problem = measured.problem
    primary, parents = statistics_of(measured)
    bh_q = benjamini_hochberg(primary.p)
    auxiliaries = {}
    if not statistics.was_centred(measured.moments):
        auxiliaries["R", ""] = primary.level
    for name, parent in parents.items():
        family = measured.families[name]
        if family.usable.any():
            if not statistics.was_centred(select(family.moments, family.usable)):
                auxiliaries["S", name] = parent.level
            auxiliaries["U", name] = parent.change
    auxiliaries |= {("fact", name): values[measured.tested] for name, values in problem.facts.items()}
    sample = adaptive.training_sample(primary.t)
    errors = residuals(problem.primary, np.flatnonzero(measured.tested)[sample.rows], problem.design)
    df = measured.moments.df.sum(0)[sample.rows]
    shared = dependence(errors, problem.design.treated, df, primary.t[sample.rows], sample.weights)
    kin = _kin(measured, sample.rows)
    if HOOK:
        HOOK(locals())
    ranking = adaptive.rank(primary.t, auxiliaries, sample, kin, shared)
    if bh_q.min() > 0.3 or len(bh_q) < 200:
        ranking = replace(ranking, q=bh_q)
    return Estimate(primary, parents, bh_q, ranking)


def _kin(measured: Measured, rows: Rows) -> Rows:
    """A code for each of these features, common to those that have one parent in the coarsest view."""
    codes = np.arange(len(rows))
    for family in measured.families.values():
        parents = np.where(family.usable[rows], family.rows[rows], -1 - np.arange(len(rows)))
        these = np.unique(parents, return_inverse=True)[1]
        codes = these if these.max() < codes.max() else codes
    return codes
