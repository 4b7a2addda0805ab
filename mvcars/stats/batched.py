"""Algebra on a small matrix for each feature. The features run along the last axis."""

import numpy as np

from mvcars.arrays import Floats, Mask

# A column is redundant for a feature when the earlier ones leave less than this share of its sum of squares.
REDUNDANT = 1e-9
# Larger matrices are inverted by halves, so that BLAS does the work.
LARGEST_SWEPT = 12


def invert(gram: Floats, whole: Floats) -> tuple[Floats, Mask]:
    """Invert each feature's matrix by the sweep operator (Goodnight 1979).

    A column that is redundant against its entry of `whole` gets zeros. Also says which columns were kept.
    """
    if len(gram) > LARGEST_SWEPT:
        half = len(gram) // 2
        first, kept = invert(gram[:half, :half], whole[:half])
        slopes = products(gram[half:, :half], first)
        second, rest = invert(gram[half:, half:] - products(slopes, gram[half:, :half]), whole[half:])
        mixed = -products(slopes.swapaxes(0, 1), second)
        first -= products(mixed, slopes.swapaxes(0, 1))
        halves = [np.hstack([first, mixed]), np.hstack([mixed.swapaxes(0, 1), second])]
        return np.vstack(halves), np.vstack([kept, rest])
    gram, kept = gram.copy(), np.empty(whole.shape, bool)
    for k in range(len(gram)):
        kept[k] = gram[k, k] > REDUNDANT * whole[k]
        reciprocal = kept[k] / np.where(kept[k], gram[k, k], 1)
        row = gram[k] * reciprocal
        gram -= gram[k][:, None] * row
        gram[k], gram[:, k], gram[k, k] = row, row, -reciprocal
    return np.negative(gram, out=gram), kept


def apply(matrices: Floats, vectors: Floats) -> Floats:
    """Each feature's matrix times its vector. Either may be one for all the features."""
    if matrices.shape[-1] == 1:
        return matrices[..., 0] @ vectors
    return np.einsum("ijf,jf->if", matrices, vectors)


def products(left: Floats, right: Floats) -> Floats:
    """Each feature's left @ right.T."""
    if len(left) * len(right) < 64:
        return np.einsum("ikf,jkf->ijf", left, right)
    stacked = np.ascontiguousarray(left.transpose(2, 0, 1)) @ np.ascontiguousarray(right.transpose(2, 1, 0))
    return np.ascontiguousarray(stacked.transpose(1, 2, 0))


def diagonals(matrices: Floats) -> Floats:
    return np.einsum("iif->if", matrices).copy()
