"""The linear model of a study, and the questions that are put to it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["difference", "contrast", "slope", "joint"]


@dataclass(frozen=True, eq=False)
class Design:
    """value = the group's mean + slope + covariates + the block's effect + noise.

    The model matrix has a column for each group, then the slope, then the covariates. Blocks have no columns:
    they are swept out sample by sample, so that a thousand pairs cost no more than three.
    """

    group: NDArray[np.intp]  # each sample's, from 0
    slope: NDArray[np.float64]  # samples by one column, or by none
    covariates: NDArray[np.float64]  # samples by columns
    blocks: NDArray[np.intp] | None = None  # each sample's pair, batch or subject, from 0
    # The noise variance over the variance of the blocks' effects. At 0 the effects are fixed, as those of
    # pairs and batches are. Above 0 they are random: the blocks are subjects.
    block_shrinkage: float = 0.0

    @classmethod
    def of_groups(cls, group: NDArray[np.intp]) -> "Design":
        return cls(group, *np.empty((2, len(group), 0)))

    @cached_property
    def groups(self) -> int:
        return int(self.group.max()) + 1

    @property
    def testable(self) -> int:
        """How many leading columns a hypothesis may speak of: the groups and the slope."""
        return self.groups + self.slope.shape[1]

    @property
    def has_subjects(self) -> bool:
        return self.block_shrinkage > 0

    @cached_property
    def membership(self) -> NDArray[np.float64]:
        """Groups by samples, 1 where the sample is in the group."""
        return (self.group == np.arange(self.groups)[:, None]).astype(float)

    @cached_property
    def matrix(self) -> NDArray[np.float64]:
        """Samples by columns. Numbers are centred, so a group's coefficient is its level at their means."""
        spread = self.covariates.std(0)  # their units matter to nothing but the rounding
        numbers = np.hstack([self.slope, self.covariates / np.where(spread > 0, spread, 1)])
        return np.hstack([self.membership.T, numbers - numbers.mean(0)])


@dataclass(frozen=True)
class Hypothesis:
    """That contrast @ coefficients = 0. One row gives a t-test, and several an F-test."""

    name: str
    kind: Kind
    definition: str
    contrast: NDArray[np.float64]  # rows by the design's testable columns

    @property
    def has_sides(self) -> bool:
        """Whether it sets some groups (the treatment) against others (the reference)."""
        return self.kind in ("difference", "contrast")

    @property
    def involved(self) -> NDArray[np.bool_]:
        """For each testable column."""
        return np.abs(self.contrast).max(axis=0) > 0

    @property
    def sides(self) -> NDArray[np.bool_]:
        """Two rows: the groups that are subtracted, and those that are added."""
        return np.stack([self.contrast[0] < 0, self.contrast[0] > 0]) & self.has_sides
