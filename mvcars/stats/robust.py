"""Summaries of z-scores that a minority of large ones does not move."""

import numpy as np
from scipy import special

from mvcars.arrays import NORMAL_MAD, Floats
from mvcars.stats.iteration import until_settled

# The bulk is what lies within this many of its widths.
BULK = 2.0
SETTLED = 1e-3


def bulk_width(z: Floats, weights: Floats) -> float:
    """The standard deviation of the normal bulk, allowing for a share in the tails."""
    order = np.argsort(np.abs(z))
    sizes, below, share = np.abs(z[order]), np.cumsum(weights[order]) / weights.sum(), 1.0
    for _ in until_settled("the width of T"):
        width = np.interp(share / 2, below, sizes) / NORMAL_MAD
        before, share = (
            share,
            min(np.interp(BULK * width, sizes, below) / (2 * special.ndtr(BULK) - 1), share),
        )
        if before - share < SETTLED:
            break
    return float(width)


def huber(terms: Floats, response: Floats, weights: Floats) -> Floats:
    """Coefficients of a regression in which residuals beyond 1 count linearly. `terms` has a row for each."""
    terms = terms.astype(float, copy=False)
    robust, ridge, fitted = weights, 1e-9 * np.eye(len(terms)), 0 * response
    for _ in until_settled("a robust regression"):
        weighted = terms * robust
        gram = weighted @ terms.T
        coefficients = np.linalg.solve(gram + ridge * (gram.max() or 1), weighted @ response)
        before, fitted = fitted, coefficients @ terms
        if (moved := fitted - before) @ moved < 10 * SETTLED**2 * len(moved):
            break
        robust = weights / np.maximum(np.abs(response - fitted), 1)
    return coefficients
