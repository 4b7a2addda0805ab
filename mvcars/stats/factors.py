"""Hidden factors: covariates learnt from the data, in the manner of RUV-4 (Gagnon-Bartsch et al. 2013)."""

import numpy as np

from mvcars.stats.arrays import Floats, Rows, divide
from mvcars.stats.dependence import FEATURES_PER_FACTOR, huber
from mvcars.stats.linear import Design
from mvcars.stats.moments import Fitted
from mvcars.stats.view import Matrix

SHARE_OF_DF = 0.4
MAX_FACTORS = 20


def hidden_factors(matrix: Matrix, rows: Rows, design: Design) -> Floats:
    """Samples by factors. The residuals give each factor within the conditions. Its difference between them
    is what best explains the effects, by a robust regression, since most features are taken not to change."""
    fitted = Fitted.of(matrix, rows, design)
    moments = fitted.moments()
    df = moments.df.sum(0)
    count = min(int(SHARE_OF_DF * df.max(initial=0)), MAX_FACTORS, len(rows) // FEATURES_PER_FACTOR)
    if not count:
        return np.empty((len(design.treated), 0))
    scale = np.sqrt(divide(df, moments.squares.sum(0)))
    errors = fitted.residuals * scale
    within = np.linalg.eigh(errors @ errors.T)[1][:, -count:]
    loadings = within.T @ fitted.residuals
    rest = np.sqrt((moments.squares.sum(0) - (loadings**2).sum(0)).clip(0) / np.maximum(df - count, 1))
    error = np.sqrt(
        (rest**2 * (df - count) + 4 * np.median(rest) ** 2) / (df - count + 4) * moments.leverage.sum(0)
    )
    scale = divide(np.ones(1), error) * moments.estimable
    between = huber(
        np.vstack([loadings, np.ones(len(rows))]) * scale, moments.effect * scale, np.ones(len(rows))
    )
    return within + np.outer(design.treated, between[:-1])
