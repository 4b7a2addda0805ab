"""Samples of a second view that are other samples of the primary view than their names say.

U takes out the noise that a parent shares with its child, sample by sample. If the names do not pair the
samples, that noise stays in U, U follows T, and the FDR breaks. The shared noise also gives such samples
away: their residuals correlate with those of their true twin.
"""

import numpy as np

from mvcars.arrays import Floats, Rows, evenly, unit
from mvcars.model.design import Design
from mvcars.stats.constants import CHANCE, FEATURES_PER_PART
from mvcars.stats.fit import Solved
from mvcars.stats.matrix import Matrix

# One sample's match is beyond chance at this many standard errors, since there are many samples to try.
CLEAR = 3.0
# Limits on work.
MAX_FEATURES = 1500
AT_ONCE = 300  # samples


def find_twins(primary: Matrix, rows: Rows, view: Matrix, parents: Rows, design: Design) -> dict[int, int]:
    """For each sample of the view that is astray, the primary's sample that it matches. Samples are the
    design's.

    `rows` are the primary's to go by. `parents` has the view's row for every primary row, or -1.
    """
    rows = rows[parents[rows] >= 0]
    rows = rows[np.argsort(primary.rough_levels(rows))]
    # Siblings would repeat their parent's values, so the first stands for them.
    rows = rows[np.sort(np.unique(parents[rows], return_index=True)[1])]
    ours, theirs = primary.samples, view.samples
    if len(rows) < FEATURES_PER_PART or len(theirs) < 3:
        return {}
    rows = np.sort(evenly(rows, MAX_FEATURES))
    groups = Design(design.group, design.slope, design.covariates[:, :0])
    x, z = _profiles(primary, rows, groups), _profiles(view, parents[rows], groups)
    own, twins, x = np.einsum("if,if->i", z, x), dict[int, int](), x[ours]
    # A sample that matches itself well is not astray. So the worst are tried first, until a batch has none.
    worst_first = theirs[np.argsort(np.abs(own[theirs]))]
    for batch in np.array_split(worst_first, -(-len(theirs) // AT_ONCE)):
        if not (found := _astray(batch, z[batch] @ x.T, own[batch], ours, design)):
            break
        twins |= found
    return dict(sorted(twins.items()))


def _astray(theirs: Rows, similarity: Floats, own: Floats, ours: Rows, design: Design) -> dict[int, int]:
    """`similarity` is of their samples by ours, and `own` is that of each with its namesake."""
    sign = np.sign(np.einsum("ij,ij,ij->", similarity, similarity, similarity))  # the views may be opposed
    similarity *= sign
    best, twin = similarity.max(1), ours[similarity.argmax(1)]
    # Unrelated samples match and oppose each other alike, so the worst match shows what chance gives the
    # best.
    excess = best + similarity.min(1)
    # Residuals of one group oppose each other, so the other groups give the spread.
    unrelated = (
        design.group[twin][:, None] != design.group[ours] if design.groups > 1 else similarity < best[:, None]
    )
    spread = np.sqrt(np.mean(similarity[unrelated] ** 2)) if unrelated.any() else np.inf
    suspect = sign * own < best / 2
    together = excess[suspect].sum() > CHANCE * spread * np.sqrt(suspect.sum())
    astray = suspect & (together | (excess > CLEAR * spread))
    return dict(zip(theirs[astray].tolist(), twin[astray].tolist(), strict=True))


def _profiles(matrix: Matrix, rows: Rows, design: Design) -> Floats:
    """Residuals with every feature on one scale, and each sample's centred and of unit length."""
    residuals = unit(Solved.of(matrix, rows, design).residuals.astype(np.float32), axis=0)
    return unit(residuals - residuals.mean(1, keepdims=True), axis=1)
