"""Student's t for many degrees of freedom at once."""

import numpy as np
from scipy import special

from mvcars.stats.arrays import Floats

SMALLEST_P = 1e-300


def p_values(t: Floats, df: Floats) -> Floats:
    """Two-sided."""
    return 2 * special.stdtr(df, -np.abs(t))


def z_scores(t: Floats, df: Floats, p: Floats) -> Floats:
    """The normal scores that have these p-values. Where those underflow, the order of the t's is kept."""
    return np.where(p > SMALLEST_P, np.copysign(normal_sizes(p), t), rough_z_scores(t, df))


def normal_sizes(p: Floats) -> Floats:
    """The size of a standard normal that has this two-sided p-value."""
    return np.abs(special.ndtri(np.maximum(p, SMALLEST_P) / 2))


def rough_z_scores(t: Floats, df: Floats) -> Floats:
    """Wallace's approximation, at a tenth of the cost: within 2% from three degrees of freedom up."""
    return np.copysign(np.sqrt(df * np.log1p(t**2 / df)) * (8 * df + 1) / (8 * df + 3), t)


def critical_values(df: Floats, level: float) -> Floats:
    """The half-width of a confidence interval in standard errors, interpolated in 1 / df."""
    grid = np.linspace(1 / df.max(), 1 / df.min(), 200)
    return np.exp(np.interp(1 / df, grid, np.log(special.stdtrit(1 / grid, (1 + level) / 2))))
