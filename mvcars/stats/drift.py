"""A protein's peptides as each other's negative controls.

Peptides of one protein change alike, so how far each differs from its protein is null in every comparison.
Those differences should vary between the groups as much as between replicates. Where they vary more, the runs
have drifted, and the drift is in the proteins too. Where less, the replicates overstate the noise.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from mvcars.arrays import Floats, divide, median
from mvcars.model.design import Design
from mvcars.stats.constants import CHANCE, FEATURES_PER_PART
from mvcars.stats.fit import Fit
from mvcars.stats.matrix import Matrix
from mvcars.stats.moderation import Variances, moderate
from mvcars.stats.testing import run_test

# The standard deviation of the log of the median of n squared normal variables is this over √n.
MEDIAN_ERROR = 2.33


@dataclass(frozen=True)
class Disagreement:
    """The fit of some peptides, each less its protein."""

    fit: Fit
    variances: Variances

    @classmethod
    def of(cls, residuals: Matrix, design: Design, correlation: float) -> "Disagreement":
        fit = Fit.of(residuals, np.arange(len(residuals.values)), design)
        return cls(fit, moderate(fit.squares, fit.df, [], correlation, design.has_subjects))

    def correct(self, proteins: Fit, variances: Variances, noise: Floats, contrast: Floats) -> Variances:
        """The proteins' variances for this contrast. `noise` is the part of each that is its peptides'.

        That part is multiplied by the peptides' ratio. Real changes can only raise the ratio, and so they do
        the proteins' own, so the variance is raised by no more than either.
        """
        share = divide(noise, variances.pooled).clip(max=1)
        factor = 1 + share * (_ratio(self.fit, self.variances, contrast) - 1)
        most = max(_ratio(proteins, variances, contrast), 1)
        return replace(variances, pooled=variances.pooled * factor.clip(max=most))


def _ratio(fit: Fit, variances: Variances, contrast: Floats) -> float:
    """The typical F over its null value, moved towards 1 by as much as chance explains."""
    test = run_test(fit, variances, contrast)
    known = np.flatnonzero(test.estimable & fit.squares.any(0))
    if len(known) < FEATURES_PER_PART:
        return 1.0
    rank, df = test.rank[known], test.df[known]
    f = (test.effect.value[known] / test.error[known]) ** 2 / rank
    log = np.log(median(f).clip(1e-6) / special.fdtri(median(rank), median(df), 0.5))
    return float(np.exp(np.sign(log) * max(abs(log) - CHANCE * MEDIAN_ERROR / np.sqrt(len(known)), 0)))
