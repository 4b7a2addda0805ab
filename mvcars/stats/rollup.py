"""From peptides or precursors to proteins: a robust, weighted two-way fit within each protein.

    log2 intensity = the protein's level in the sample + the peptide's response + noise

The fit never sees the sample sheet, so it cannot favour any comparison.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from mvcars.stats.arrays import Floats, Mask, Rows, Sparse, divide, reciprocal
from mvcars.stats.iteration import until_settled
from mvcars.stats.moderation import moderated_variance

# Residuals beyond this many standard deviations lose weight: Huber's constant for 95% efficiency.
HUBER = 1.345
# A protein is settled when a step moves none of its levels by more than this share of its standard error.
SETTLED = 0.02


@dataclass(frozen=True)
class Grouping:
    """Children to parents."""

    parent: Rows  # of each child, from 0
    parents: int

    @cached_property
    def _members(self) -> Sparse:
        children = len(self.parent)
        return scipy.sparse.csr_array(
            (np.ones(children), (self.parent, np.arange(children))), (self.parents, children)
        )

    def sum(self, values: np.ndarray) -> Floats:
        return self._members @ values

    def among(self, kept: Mask) -> tuple["Grouping", Mask]:
        """The grouping of the kept parents' children alone, and which children those are."""
        children = kept[self.parent]
        return Grouping((np.cumsum(kept) - 1)[self.parent[children]], int(kept.sum())), children


@dataclass(frozen=True)
class RolledUp:
    levels: Floats  # proteins by samples; NaN where no peptide was seen
    variances: Floats  # of each level, from the scatter of its peptides


def roll_up(values: Floats, proteins: Grouping) -> RolledUp:
    """`values` are log2, peptides by samples."""
    seen = ~np.isnan(values)
    values = np.where(seen, values, 0)
    response = divide(values.sum(1), seen.sum(1))
    levels, response = _two_way(values, seen.astype(float), response, proteins, robust=False)

    # A peptide's variance is learnt from its disagreement with the protein's other peptides.
    present = proteins.sum(seen.astype(float))[proteins.parent]
    squares = (seen * (values - response[:, None] - levels[proteins.parent]) ** 2).sum(1)
    df = divide(seen * (present - 1), present).sum(1) * (1 - 1 / seen.sum(1).clip(1))
    variance = moderated_variance(squares, df, [np.where(seen.any(1), response, np.nan)])[0]
    weights = seen / np.nan_to_num(variance, nan=1.0)[:, None]
    levels, response = _two_way(values, weights, response, proteins, robust=True)

    total = proteins.sum(_robust(weights, values - response[:, None] - levels[proteins.parent]))
    # A protein's level is that of its mean peptide.
    typical = divide(proteins.sum(response * seen.any(1)), proteins.sum(seen.any(1).astype(float)))
    return RolledUp(np.where(total > 0, levels + typical[:, None], np.nan), reciprocal(total))


def _robust(weights: Floats, residuals: Floats) -> Floats:
    return weights / np.maximum(np.abs(residuals) * np.sqrt(weights) / HUBER, 1)


def _two_way(
    values: Floats, weights: Floats, response: Floats, proteins: Grouping, robust: bool
) -> tuple[Floats, Floats]:
    """Alternate between the levels and the responses, leaving each protein alone once it has settled."""
    response, levels = response.copy(), np.zeros((proteins.parents, values.shape[1]))
    rows, own, used = np.arange(len(values)), np.arange(proteins.parents), weights
    for _ in until_settled("the rollup"):
        total = proteins.sum(used)
        fitted = divide(proteins.sum(used * (values - response[rows, None])), total)
        moving = ((fitted - levels[own]) ** 2 * total).max(1) > SETTLED**2
        levels[own] = fitted
        left = values - fitted[proteins.parent]
        response[rows] = divide((used * left).sum(1), used.sum(1))
        if not moving.any():
            break
        proteins, children = proteins.among(moving)
        rows, own, values, weights = rows[children], own[moving], values[children], weights[children]
        used = _robust(weights, left[children] - response[rows, None]) if robust else weights
    return levels, response
