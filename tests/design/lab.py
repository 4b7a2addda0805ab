"""Small studies of any design, with known effects."""

from itertools import product

import numpy as np
import pandas as pd

FEATURES, CHANGED, NOISE = 400, 40, 0.3


def crossed(replicates, **factors):
    """A sheet with every combination of the factors' levels, each given as words."""
    cells = [cell for cell in product(*map(str.split, factors.values())) for _ in range(replicates)]
    return pd.DataFrame(cells, [f"s{at:03}" for at in range(len(cells))], list(factors))


def measure(sheet, effect=0.0, noise=NOISE, seed=0, **spreads):
    """Log2 values. The first features move by each sample's `effect`, half of them up and half down.

    Each further argument names a column of the sheet, and the spread of its values' effects on every feature.
    """
    rng = np.random.default_rng(seed)
    values = np.linspace(20, 26, FEATURES)[np.random.default_rng(0).permutation(FEATURES), None]
    values = values + rng.normal(size=(FEATURES, len(sheet))) * np.asarray(noise)
    values[:CHANGED] += np.outer(np.resize([1, -1], CHANGED), effect)
    for name, spread in spreads.items():
        codes = pd.factorize(sheet[name])[0]
        values += rng.normal(0, spread, (FEATURES, codes.max() + 1))[:, codes]
    return pd.DataFrame(values, [f"f{at}" for at in range(FEATURES)], sheet.index)


def with_gaps(values):
    return values.mask(np.random.default_rng(1).random(values.shape) < 0.1)


def as_counts(values):
    counts = np.random.default_rng(1).poisson(2 ** (values - 14))
    return pd.DataFrame(counts, values.index, values.columns)


def found(comparison):
    """How many of the changed features were discovered, and how many of the others."""
    discovery = comparison.table["discovery"].to_numpy()
    return discovery[:CHANGED].sum(), discovery[CHANGED:].sum()


def mean_effect(comparison):
    return np.nanmean(comparison.table["log2_fold_change"].to_numpy()[:CHANGED] * np.resize([1, -1], CHANGED))
