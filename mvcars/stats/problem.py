"""What is to be compared, and what one pass over the data makes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from mvcars.stats.arrays import Floats, Mask, Rows, select
from mvcars.stats.dependence import Dependence
from mvcars.stats.linear import Design
from mvcars.stats.moments import Moments, measure
from mvcars.stats.parents import Family
from mvcars.stats.preparation import Prepared


class NothingToTest(Exception):
    """No feature has enough values that vary."""


@dataclass(frozen=True)
class Problem:
    design: Design
    primary: Prepared
    parents: Mapping[str, tuple[Prepared, Rows]]  # each view, and in it every primary row's parent or -1
    facts: Mapping[str, Floats]  # for every primary row
    min_values: int
    hidden_factors: int = 0  # how many of the design's covariates were learnt from the data

    @property
    def paired(self) -> bool:
        return self.design.pairs is not None

    @property
    def samples(self) -> Rows:
        """How many the primary view has in each condition."""
        return np.bincount(self.design.treated[self.primary.matrix.samples], minlength=2)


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
        matrix, design = problem.primary.matrix, problem.design
        parents = [(view.matrix, rows) for view, rows in problem.parents.values()]
        x, others = measure(matrix, np.arange(len(matrix.values)), design, parents)
        enough = (x.values.min(0) >= problem.min_values) & x.estimable & (x.df.sum(0) > 0.5)
        tested = problem.primary.informative & enough
        moments = select(x, tested)
        if not (moments.squares > 0).any():
            raise NothingToTest
        families = {}
        for (name, (view, rows)), (z, both) in zip(problem.parents.items(), others, strict=True):
            usable = (rows >= 0) & view.informative[rows] & z.estimable & (z.squares.sum(0) > 0)
            families[name] = Family(rows[tested], usable[tested], select(z, tested), select(both, tested))
        dependence = Dependence.of(matrix, np.flatnonzero(tested), design, moments)
        return cls(problem, x, tested, moments, families, dependence)

    @property
    def facts(self) -> dict[str, Floats]:
        return {name: values[self.tested] for name, values in self.problem.facts.items()}

    @property
    def missing(self) -> Floats:
        """The share of the primary view's values that each condition lacks."""
        return 1 - self.everything.values.mean(1) / self.problem.samples

    def alone(self) -> "Measured":
        """The same without the auxiliary views."""
        return replace(self, families={})
