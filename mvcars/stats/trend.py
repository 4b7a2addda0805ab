"""Additive piecewise-linear trends across the features."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from mvcars.arrays import Floats, Mask, divide, quantiles
from mvcars.stats.constants import FEATURES_PER_PART

KNOTS = np.array([0.01, 0.3, 0.7, 0.99])
# Keeps the fit defined when predictors repeat each other.
RIDGE = 1e-8
# Knots closer than this differ by rounding alone.
SAME_KNOT = 1e-9
# A limit on work, which grows with the square of the facts that are fitted together.
MOST_FACTS = 8


def ramps(values: Floats, knots: Floats) -> Floats:
    """One row for each gap between knots, rising from 0 to 1 across it."""
    rising = values - knots[:-1, None]
    rising *= 1 / (knots[1:] - knots[:-1])[:, None]
    return rising.clip(0, 1, out=rising)


def hats(values: Floats, knots: Floats) -> Floats:
    """One row for each knot, which is 1 there and 0 at the others."""
    return -np.diff(ramps(values, knots), axis=0, prepend=1, append=0)


def knots_at(values: Floats, levels: Floats) -> Floats:
    """The distinct quantiles of the values that are known."""
    knots = quantiles(values, levels)
    return knots[are_distinct(knots)]


def are_distinct(knots: Floats) -> Mask:
    """Whether each is above the one before it."""
    return knots - np.concatenate([[-np.inf], knots[:-1]]) > SAME_KNOT


def fit_trend(response: Floats, weights: Floats, predictors: Sequence[Floats]) -> tuple[Floats, int]:
    """Fitted values, and the parameters spent. Where a predictor is NaN it has a level of its own."""
    if not weights.any():
        return np.zeros(len(response)), 0
    used = predictors[: int(np.count_nonzero(weights)) // FEATURES_PER_PART]
    basis = np.concatenate([np.ones((1, len(response))), *map(_basis, used)])
    weighted = basis * weights
    gram = weighted @ basis.T
    gram[1:, 1:] += RIDGE * gram[0, 0] * np.eye(len(gram) - 1)
    return np.linalg.solve(gram, weighted @ response) @ basis, len(basis)


def most_telling(facts: dict[str, Floats], weights: Floats, *responses: Floats) -> dict[str, Floats]:
    """All the facts if they are few, and else those whose own trends explain most of the responses.

    The best of many useless facts would look useful, so each must pass a chi-square test at 5% for them all.
    """
    if len(facts) <= MOST_FACTS:
        return facts
    count, found = np.count_nonzero(weights), []
    for name, values in facts.items() if count >= FEATURES_PER_PART else ():
        explained, df = np.sum([_explained(response, weights, values) for response in responses], axis=0)
        if df and special.chdtrc(df, count * explained) < 0.05 / len(facts):
            found.append((df - count * explained, name))
    return {name: facts[name] for _, name in sorted(found)[:MOST_FACTS]}


def _explained(response: Floats, weights: Floats, predictor: Floats) -> tuple[float, int]:
    """R² of the trend, and its degrees of freedom."""
    trend, parameters = fit_trend(response, weights, [predictor])
    mean = np.average(response, weights=weights)
    return float(divide(weights @ (trend - mean) ** 2, weights @ (response - mean) ** 2)), parameters - 1


def _basis(values: Floats) -> Floats:
    rising, unknown = ramps(values, knots_at(values, KNOTS)), np.isnan(values)
    return np.vstack([np.where(unknown, 0, rising), unknown]) if unknown.any() else rising
