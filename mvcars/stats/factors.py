"""Hidden factors: covariates learnt from the data, in the manner of RUV-4 (Gagnon-Bartsch et al. 2013)."""

import numpy as np

from mvcars.arrays import Floats, Rows, divide, reciprocal
from mvcars.model.design import Design
from mvcars.stats.constants import FEATURES_PER_PART, HIDDEN_SHARE
from mvcars.stats.fit import Fit
from mvcars.stats.matrix import Matrix
from mvcars.stats.moderation import rough_variance
from mvcars.stats.robust import bulk_width, huber

# A limit on work.
MAX_FACTORS = 20


def hidden_factors(matrix: Matrix, rows: Rows, design: Design, centred: bool) -> Floats:
    """Samples by factors. The residuals give each factor within the groups. Its part along a group or the
    slope is what best explains those effects, by a robust regression, since most features are taken not to
    change."""
    if design.has_subjects:
        design = Design(design.group, design.slope, design.covariates)
    fit = Fit.of(matrix, rows, design)
    squares, df = fit.squares.sum(0), fit.df.sum(0)
    count = min(int(HIDDEN_SHARE * df.max(initial=0)), MAX_FACTORS, len(rows) // FEATURES_PER_PART)
    if not count:
        return np.empty((len(design.group), 0))
    errors = fit.residuals.astype(float)
    factors = np.linalg.eigh((errors * divide(df, squares)) @ errors.T).eigenvectors[:, -count:]
    loadings = factors.T @ errors
    rest = rough_variance((squares - (loadings**2).sum(0)).clip(0), (df - count).clip(1))
    # Where the samples are to be centred, a shift that all features share is left for the centring.
    terms = np.vstack([loadings, np.ones((int(centred), len(rows)))])
    is_group = np.arange(design.testable) < design.groups
    for column, contrast in enumerate(np.eye(design.testable)):
        change = fit.estimate(contrast - is_group[column] * is_group / design.groups)
        scale = change.estimable * reciprocal(np.sqrt(rest * fit.leverage(change)))
        if scale.any():
            between = huber(terms * scale, change.value * scale, np.ones(len(rows)))[:count]
            factors = factors + np.outer(design.matrix[:, column], between)
    return factors


def leftover_width(z: Floats) -> float:
    """The factor by which to widen the standard errors, from the bulk of the z-scores.

    Factors fitted to the residuals leave those too small, and miss what lies along the contrast alone.
    """
    return max(bulk_width(z, np.ones(len(z))), 1)
