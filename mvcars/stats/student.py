"""Student's t for many degrees of freedom at once."""

import numpy as np
from scipy import special

from mvcars.arrays import Floats

SMALLEST_P = 1e-300
FEWEST_DF = 6
# In 1 / df, for critical values.
GRID_STEP = 0.001
MOST_STEPS = 200


def p_and_z(t: Floats, df: Floats) -> tuple[Floats, Floats]:
    """The two-sided p-values, and the normal scores that have them.

    Hill's (1970) expansion gives p to a millionth of itself at a fifth of the cost, but for a far tail or
    very few degrees of freedom. Those are computed exactly.
    """
    ratio, a = t * t / df, np.maximum(df, FEWEST_DF) - 0.5
    y, b = a * np.log1p(ratio), 48 * a * a
    z = (((((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b) + y + 3) / b + 1) * np.sqrt(y)
    p, hard = 2 * special.ndtr(-z), np.flatnonzero((ratio > 1) | (df < FEWEST_DF))
    p[hard] = 2 * special.stdtr(df[hard], -np.abs(t[hard]))
    z[hard] = z_scores(np.abs(t[hard]), df[hard], p[hard])
    return p, np.copysign(z, t)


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
    low, high = 1 / df.max(), 1 / df.min()
    grid = np.linspace(low, high, min(2 + int((high - low) / GRID_STEP), MOST_STEPS))
    return np.exp(np.interp(1 / df, grid, np.log(special.stdtrit(1 / grid, (1 + level) / 2))))
