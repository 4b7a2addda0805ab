"""Whether a feature is seen more often in one condition."""

import numpy as np
from scipy import special

from mvcars.arrays import Floats, Rows


def fisher_p_values(seen: Rows, samples: Rows) -> Floats:
    """Fisher's exact two-sided test. `seen` has a row for each condition, which has `samples` samples."""
    first, second = samples
    codes = seen[0] * (second + 1) + seen[1]
    totals = np.flatnonzero(np.bincount(seen.sum(0)))
    table = np.ones((first + 1) * (second + 1))
    factorials = special.gammaln(np.arange(first + second + 1) + 1)
    # One distribution for each total that occurs: at most as many as there are samples.
    for total in totals:
        a = np.arange(max(0, total - second), min(first, total) + 1)
        logs = -(
            factorials[a] + factorials[first - a] + factorials[total - a] + factorials[second - total + a]
        )
        mass = np.exp(logs - logs.max())
        ordered = np.sort(mass)
        sums = np.cumsum(ordered)
        table[a * (second + 1) + total - a] = (
            sums[np.searchsorted(ordered, mass * (1 + 1e-7), "right") - 1] / sums[-1]
        )
    return table[codes]
