"""From a view's stored values to the centred, weighted matrix that is fitted."""

from dataclasses import dataclass, replace

import numpy as np

from mvcars.model.design import Design
from mvcars.stats import counts, normalize
from mvcars.stats.arrays import Mask, Rows, blocks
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
    samples = raw.samples[np.argsort(design.group[raw.samples], kind="stable")]
    groups, starts = np.unique(design.group[samples], return_index=True)
    gaps, constant = np.zeros(len(raw.values), np.intp), np.empty(len(raw.values), bool)
    flat = np.zeros((design.groups, len(gaps)), bool)
    for block in blocks(len(gaps), len(samples)):
        extremes = []
        for group, values in zip(
            groups, np.split(raw.values[block].T[raw.columns[samples]], starts[1:]), strict=True
        ):
            lost, low, high = (
                np.isnan(values).sum(0, np.int32),
                np.fmin.reduce(values),
                np.fmax.reduce(values),
            )
            gaps[block] += lost
            flat[group, block] = (high <= 1 if raw.counts else high == low) & (
                len(values) - lost >= np.clip(len(values), 2, 3)
            )
            extremes += [low, high]
        constant[block] = ~(np.fmax.reduce(extremes) > np.fmin.reduce(extremes))
    return gaps, constant, flat
