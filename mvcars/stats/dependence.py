"""What the features' correlation does to a ranking learnt from them.

Real features move together, so any chance split of the samples looks like signal, and a learner amplifies
it. The ranking is therefore learnt from T less its part along the residuals' main factors, and as if from
fewer features. The test itself stays on the plain T.
"""

from dataclasses import dataclass

import numpy as np

from mvcars.stats.arrays import Floats, Rows, blocks, divide
from mvcars.stats.linear import Design
from mvcars.stats.moments import Fitted
from mvcars.stats.view import Matrix

MAX_FACTORS = 10
# Features needed for each factor taken out of T, or the regression would take the signal too.
FEATURES_PER_FACTOR = 50
# Enough samples to see the main factors; more would make the cost quadratic in them.
MAX_SAMPLES = 128
HUBER_STEPS = 8


@dataclass(frozen=True)
class Dependence:
    cleaned: Floats
    mean_square_correlation: float
    df: float


def residuals(matrix: Matrix, rows: Rows, design: Design) -> Floats:
    """Samples by features, with 0 where a value is missing."""
    parts = blocks(len(rows), len(design.treated))
    return np.hstack([Fitted.of(matrix, rows[part], design).residuals for part in parts])


def huber(loadings: Floats, response: Floats, weights: Floats) -> Floats:
    """Coefficients of a regression in which residuals beyond 1 count linearly."""
    robust = weights
    for _ in range(HUBER_STEPS):
        weighted = loadings * robust
        coefficients = np.linalg.lstsq(weighted @ loadings.T, weighted @ response, rcond=1e-10)[0]
        robust = weights / np.maximum(np.abs(response - coefficients @ loadings), 1)
    return coefficients


def dependence(errors: Floats, treated: np.ndarray, df: Floats, t: Floats, weights: Floats) -> Dependence:
    """From the residuals of some features, each of which stands for `weights` features."""
    measured = np.flatnonzero(errors.any(1))
    share = min(MAX_SAMPLES / max(len(measured), 1), 1)
    if share < 1:
        measured = measured[np.linspace(0, len(measured) - 1, MAX_SAMPLES).astype(np.intp)]
    errors, treated = errors[measured], treated[measured]
    for _ in range(2):
        # A noisier condition would pass for correlation, so each is brought to the same scale.
        squares = errors**2
        shares = squares @ divide(weights, squares.sum(0))
        scale = np.where(
            treated, *(shares[group].sum() / max(group.sum(), 1) for group in (treated, ~treated))
        )
        errors = errors * np.sqrt(divide(np.ones(1), scale))[:, None]
    errors *= np.sqrt(divide(np.ones(1), np.einsum("nf,nf->f", errors, errors)))
    gram = (errors * weights) @ errors.T
    total, dimensions = weights.sum(), max(float(df.max()) * share, 1.0)
    pairs = ((gram**2).sum() - weights @ weights) / (total**2 - weights @ weights)
    correlation = max((pairs * dimensions - 1) / max(dimensions - 1, 1), 0)
    factors = min(MAX_FACTORS, round(dimensions), len(t) // FEATURES_PER_FACTOR)
    if not factors:
        return Dependence(t, correlation, dimensions)
    loadings = np.linalg.eigh(gram)[1][:, -factors:].T @ errors
    return Dependence(t - huber(loadings, t, weights) @ loadings, correlation, dimensions)
