"""From a view's stored values to the centred matrix that the statistics read."""

from dataclasses import replace

import numpy as np

from mvcars.stats import counts, normalize
from mvcars.stats.arrays import Mask, Rows
from mvcars.stats.linear import Design
from mvcars.stats.view import Matrix


def prepare(
    raw: Matrix, usable: Mask, design: Design, centre: bool, controls: Rows | None = None
) -> tuple[Matrix, Mask]:
    """The matrix with its offsets and weights, and which of the usable rows hold enough counts.

    Counts are always brought to one library size, even when the samples are not otherwise centred.
    """
    if raw.counts:
        usable = usable & counts.enough_counts(raw, design)
    rows = np.flatnonzero(usable)
    if centre:
        anchors = normalize.anchors(raw, rows if controls is None else controls)
        matrix = replace(raw, offsets=normalize.offsets(raw, anchors, design, controls is not None))
    else:
        matrix = replace(raw, offsets=counts.library_offsets(raw)) if raw.counts else raw
    if raw.counts:
        matrix = replace(matrix, precision=counts.precision(matrix, rows, design))
    return matrix, usable
