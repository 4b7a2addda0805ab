"""From a view's stored values to the centred, weighted matrix that is fitted."""

from dataclasses import dataclass, replace

import numpy as np

from mvcars.arrays import Mask, Rows, blocks
from mvcars.model.design import Design
from mvcars.stats import counts, normalize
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
    gaps, constant, flat = _survey(raw, design)
    matrix = raw = replace(raw, flat=flat if flat.any() else None)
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
    error = normalize.MODE_ERROR / max(len(anchors), 1) if centre and controls is None else 0.0
    return Prepared(matrix, kept, constant, gaps, anchors, error)


def _survey(raw: Matrix, design: Design) -> tuple[Rows, Mask, Mask]:
    """How many values each row lacks; whether it has no two that differ; and `Matrix.flat`."""
    gaps, flat = np.zeros(len(raw.values), np.intp), np.zeros((design.groups, len(raw.values)), bool)
    lowest, highest = np.full((2, len(gaps)), np.nan)
    for group in np.unique(design.group[raw.samples]):
        columns = raw.columns[(design.group == group) & (raw.columns >= 0)]
        enough = min(max(len(columns), 2), 3)
        for block in blocks(len(gaps), len(columns)):
            values = raw.values[block].T[columns]
            low, high, missing = np.fmin.reduce(values), np.fmax.reduce(values), np.isnan(values)
            lost = missing.sum(0, np.int32) if missing.any() else 0
            gaps[block] += lost
            flat[group, block] = (high <= 1 if raw.counts else high == low) & (len(columns) - lost >= enough)
            lowest[block], highest[block] = np.fmin(lowest[block], low), np.fmax(highest[block], high)
    return gaps, ~(highest > lowest), flat
