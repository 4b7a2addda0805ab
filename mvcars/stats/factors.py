"""Hidden factors: covariates learnt from the data, in the manner of RUV-4."""

import numpy as np

from mvcars.stats.arrays import Floats, Rows, divide, select
from mvcars.stats.dependence import FEATURES_PER_FACTOR, bulk_width, huber, sample
from mvcars.stats.linear import Design
from mvcars.stats.moderation import rough_variance
from mvcars.stats.moments import measure, residuals
from mvcars.stats.view import Matrix

# On splits of a tumour cohort, more factors than this share of the residual dimensions cost FDR.
SHARE_OF_DF = 0.25
MAX_FACTORS = 20
# What the factors leave widens T's bulk more than its tails, so errors grow by this power of the width.
WIDENING = 0.7


def hidden_factors(matrix: Matrix, rows: Rows, design: Design, centred: bool) -> Floats:
    """Samples by factors. The residuals give each factor within the conditions. Its difference between them
    is what best explains the effects, by a robust regression, since most features are taken not to change."""
    moments, _ = measure(matrix, rows, design)
    usable = moments.estimable & (moments.squares.sum(0) > 0)
    rows, moments = rows[usable], select(moments, usable)
    count = min(
        int(SHARE_OF_DF * moments.df.sum(0).max(initial=0)), MAX_FACTORS, len(rows) // FEATURES_PER_FACTOR
    )
    if not count:
        return np.empty((len(design.treated), 0))
    taken, weights = sample(moments)
    squares, df, leverage = (sums.sum(0)[taken] for sums in (moments.squares, moments.df, moments.leverage))
    errors = residuals(matrix, rows[taken], design)
    within = np.linalg.eigh((errors * weights * df / squares) @ errors.T)[1][:, -count:]
    loadings = within.T @ errors
    rest = rough_variance((squares - (loadings**2).sum(0)).clip(0), (df - count).clip(1))
    scale = divide(np.ones(1), np.sqrt(rest * leverage))
    # Where the samples are to be centred, a shift that all features share is left for the centring.
    terms = np.vstack([loadings, np.ones((int(centred), len(taken)))])
    between = huber(terms * scale, moments.effect[taken] * scale, weights)[:count]
    return within + np.outer(design.treated, between)


def leftover_width(z: Floats) -> float:
    """The factor by which to widen the standard errors, from the bulk of the z-scores.

    Factors fitted to the residuals leave those too small, and miss what lies along the contrast alone.
    """
    return max(bulk_width(z, np.ones(len(z))), 1) ** WIDENING
