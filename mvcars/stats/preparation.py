"""From a view's stored values to the centred, weighted matrix that is fitted."""

from dataclasses import dataclass, replace

import numpy as np

from mvcars.model.design import Design
from mvcars.stats import counts, normalize
from mvcars.stats.arrays import Mask, Rows, blocks
from mvcars.stats.constants import MODE_ERROR
from mvcars.stats.matrix import Matrix


@dataclass(frozen=True)
class Prepared:
    matrix: Matrix
    kept: Mask  # the rows that are neither set aside nor low in counts
    constant: Mask  # those with no two values that differ
    gaps: Rows  # how many values each row lacks
    anchors: Rows  # a sample of the informative rows that are covered best
    centring_error: float = 0.0  # what centring adds to an effect's variance, as a share of it

    @property
    def informative(self) -> Mask:
        return self.kept & ~self.constant


def prepare(raw: Matrix, kept: Mask, design: Design, centre: bool, controls: Rows | None = None) -> Prepared:
    """Counts are always brought to one library size, even when the samples are not otherwise centred."""
    if not len(raw.samples):
        return Prepared(
            raw, kept, np.ones(len(kept), bool), np.zeros(len(kept), np.intp), np.empty(0, np.intp)
        )
    gaps, constant = _survey(raw)
    matrix = raw
    if raw.counts:
        sizes = counts.library_sizes(raw, kept)
        kept = kept & counts.enough_counts(raw, sizes, design)
        if not centre:
            matrix = replace(raw, offsets=counts.library_offsets(raw, sizes))
    anchors = normalize.anchors(raw, np.flatnonzero(kept & ~constant), gaps)
    if centre:
        by = anchors if controls is None else normalize.anchors(raw, controls, gaps)
        matrix = replace(raw, offsets=normalize.offsets(raw, by, design, all_unchanged=controls is not None))
    if raw.counts and len(anchors):
        matrix = replace(matrix, precision=counts.precision(matrix, anchors, design))
    error = MODE_ERROR / max(len(anchors), 1) if centre and controls is None else 0.0
    return Prepared(matrix, kept, constant, gaps, anchors, error)


def _survey(raw: Matrix) -> tuple[Rows, Mask]:
    """How many values each row lacks, and whether it has no two that differ."""
    columns = raw.columns[raw.samples]
    gaps, constant = np.empty(len(raw.values), np.intp), np.empty(len(raw.values), bool)
    for block in blocks(len(gaps), len(columns)):
        values = raw.values[block].T[columns]
        gaps[block] = np.isnan(values).sum(0, np.int32)
        constant[block] = ~(np.fmax.reduce(values) > np.fmin.reduce(values))
    return gaps, constant
