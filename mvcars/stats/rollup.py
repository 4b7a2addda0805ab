"""From peptides or precursors to proteins: a robust, weighted two-way fit within each protein.

    log2 intensity = the protein's level in the sample + the peptide's response + noise

The fit never sees the sample sheet, so it cannot favour any comparison.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import scipy

from mvcars.arrays import (
    SAMPLE_FEATURES,
    Floats,
    Mask,
    Rows,
    Sparse,
    divide,
    evenly_spaced,
    median,
    reciprocal,
    row_medians,
)
from mvcars.stats.iteration import until_settled
from mvcars.stats.moderation import moderated_variance

# Residuals beyond this many standard deviations lose weight: Huber's constant for 95% efficiency.
HUBER = 1.345
# A protein is settled when a step moves none of its levels by more than this share of its standard error.
SETTLED = 0.02
# Proteins are fitted in parts of about this many values, which stay in the cache.
PART_CELLS = 500_000


@dataclass(frozen=True)
class Grouping:
    """Children to parents."""

    parent: Rows  # of each child, from 0
    parents: int

    @cached_property
    def _members(self) -> Sparse:
        starts = np.r_[0, np.bincount(self.parent, minlength=self.parents).cumsum()]
        members = np.ones(len(self.parent), np.float32), np.argsort(self.parent, kind="stable"), starts
        return scipy.sparse.csr_array(members, (self.parents, len(self.parent)))

    def parts(self, width: int) -> Iterator[tuple[Rows, "Grouping"]]:
        """Runs of parents whose children's values fit in the cache: those children, and their grouping."""
        starts, children = self._members.indptr, self._members.indices
        firsts = np.unique(starts[:-1] // (PART_CELLS // width + 1), return_index=True)[1]
        for first, end in pairwise([*firsts, self.parents]):
            rows = children[starts[first] : starts[end]].astype(np.intp)
            yield rows, Grouping(self.parent[rows] - first, int(end - first))

    def sum(self, values: np.ndarray) -> Floats:
        return self._members @ values

    def among(self, kept: Mask) -> tuple["Grouping", Mask]:
        """The grouping of the kept parents' children alone, and which children those are."""
        children = kept[self.parent]
        return Grouping((np.cumsum(kept) - 1)[self.parent[children]], int(kept.sum())), children


@dataclass(frozen=True)
class RolledUp:
    levels: Floats  # proteins by samples; NaN where no peptide was seen
    weights: Floats  # of each level, about 1 for the protein's typical one
    noise: Floats  # the variance of that typical level, from the scatter of the peptides
    seen: Floats  # how many peptides each level rests on
    residuals: Floats  # of some well covered peptides; NaN where one is missing or its protein's only one


def roll_up(values: Floats, proteins: Grouping) -> RolledUp:
    """`values` are log2, peptides by samples."""
    fits = [_TwoWay(values[rows], grouping) for rows, grouping in proteins.parts(values.shape[1])]
    for fit in fits:
        fit.settle()
    # A peptide's variance is learnt from its disagreement with the protein's other peptides.
    squares, df, response, checks = (
        np.concatenate(each) for each in zip(*(f.scatter() for f in fits), strict=True)
    )
    weights = 1 / np.nan_to_num(moderated_variance(squares, df, [response])[0], nan=1.0)
    some = np.flatnonzero(checks >= max(np.sort(checks)[-SAMPLE_FEATURES:][0], 1))
    chosen = np.isin(np.arange(len(checks)), some[evenly_spaced(response[some], SAMPLE_FEATURES)])

    parts, ends = [], np.cumsum([0, *(len(fit.response) for fit in fits)])
    for fit, rows in zip(fits, map(slice, ends, ends[1:]), strict=True):
        fit.settle(weights[rows])
        parts.append((*fit.outcome(weights[rows]), fit.sightings, fit.checked_residuals(chosen[rows])))
    levels, variances, sightings, residuals = (
        np.concatenate(each, dtype=float) for each in zip(*parts, strict=True)
    )
    # The peptides' scatter is only part of a protein's noise: all of them share the rest, which is taken to
    # be as large as that of the typical protein's level.
    noise = row_medians(np.where(variances > 0, variances, np.nan))
    shared = median(noise[noise > 0]) if noise.any() else 1.0
    return RolledUp(levels, (noise[:, None] + shared) / (variances + shared), noise, sightings, residuals)


class _TwoWay:
    """The fit of a few proteins. Its residuals are small, so that single precision is ample for them."""

    def __init__(self, values: Floats, proteins: Grouping) -> None:
        self.proteins, self.seen = proteins, ~np.isnan(values)
        values = np.where(self.seen, values, 0)
        self.response = divide(values.sum(1), self.seen.sum(1))
        self.levels = np.zeros((proteins.parents, values.shape[1]))
        self.residuals = (values - self.response[:, None]).astype(np.float32)  # any number where not seen
        self.sightings = proteins.sum(self.seen.astype(np.float32))

    def settle(self, weights: Floats | None = None) -> None:
        """Alternate between the levels and the responses, leaving each protein alone once it has settled.

        With the peptides' `weights` the fit is robust too.
        """
        proteins, left, seen = self.proteins, self.residuals, self.seen
        rows, own = np.arange(len(left)), np.arange(proteins.parents)
        for _ in until_settled("the rollup"):
            used = seen.astype(np.float32) if weights is None else _robust(weights[rows], left, seen)
            total = proteins.sum(used)
            step = divide(proteins.sum(used * left), total)
            left -= step[proteins.parent]
            shift = divide(np.einsum("ij,ij->i", used, left), np.einsum("ij->i", used))
            left -= shift[:, None]
            self.levels[own] += step
            self.response[rows] += shift
            if not (moving := (step**2 * total).max(1) > SETTLED**2).all():
                proteins, children = proteins.among(moving)
                self.residuals[rows[~children]] = left[~children]
                rows, own, left, seen = rows[children], own[moving], left[children], seen[children]
            if not len(rows):
                break
        self.residuals[rows] = left

    def scatter(self) -> tuple[Floats, Floats, Floats, Rows]:
        """Each peptide's sum of squares, its degrees of freedom, its response, and in how many samples there
        is another peptide to check it against."""
        counts, others = self.seen.sum(1), (1 - 1 / self.sightings.clip(1))[self.proteins.parent] * self.seen
        squares = (self.residuals**2 * self.seen).sum(1, dtype=float)
        df = others.sum(1, dtype=float) * (1 - 1 / counts.clip(1))
        return squares, df, np.where(counts > 0, self.response, np.nan), np.count_nonzero(others, axis=1)

    def outcome(self, weights: Floats) -> tuple[Floats, Floats]:
        """The proteins' levels, each being that of its mean peptide, and their variances."""
        total, known = self.proteins.sum(_robust(weights, self.residuals, self.seen)), self.seen.any(1)
        typical = divide(
            self.proteins.sum(self.response * known), self.proteins.sum(np.asarray(known, float))
        )
        return np.where(total > 0, self.levels + typical[:, None], np.nan), reciprocal(total)

    def checked_residuals(self, rows: Mask) -> Floats:
        checked = self.seen[rows] & (self.sightings[self.proteins.parent[rows]] > 1)
        return np.where(checked, self.residuals[rows], np.nan)


def _robust(weights: Floats, residuals: Floats, seen: Mask) -> Floats:
    """Each value's weight: its peptide's, times Huber's."""
    weights = weights[:, None].astype(np.float32)
    limit, used = HUBER / np.sqrt(weights), np.abs(residuals)
    np.divide(weights * limit, np.maximum(used, limit, out=used), out=used)
    used *= seen
    return used
