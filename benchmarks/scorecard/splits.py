"""One real population split at random, with changes added: the noise is real and the truth is known."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.scorecard.cohorts import Cohort, complete_proteins
from mvcars.simulate import Study
from mvcars.simulate.study import CONTROL, TREATED
from mvcars.stats.arrays import Floats, Mask

_EFFECT_SPREAD = 0.9  # standard errors
_FOLLOWING = 0.7  # the share of changed genes that change in another view too
_COUPLING_SPREAD = 0.3


@dataclass(frozen=True)
class Split:
    """Changes are drawn for each gene, so all the sites of a protein change together."""

    sizes: tuple[int, int]  # treated, control
    changed: float = 0.0  # the share of the genes
    effect: float = 2.8  # the typical change, in standard errors
    coupling: float = 0.85  # a following parent's change over its feature's, as in MSI-H against MSS
    rising: bool = False  # all changes are upwards
    along_factors: bool = False  # the changed genes are those that load most on a real factor
    parents_only: bool = False  # the other views change as they would, and the primary does not
    outlier: float = 1.0  # one treated sample strays this many times as far as it really does
    cohort: Callable[[Path], Cohort] = complete_proteins

    def draw(self, folder: Path, rng: np.random.Generator) -> Study:
        cohort = self.cohort(folder)
        treated = np.repeat([True, False], self.sizes)
        names = rng.choice(cohort.primary.columns, len(treated), replace=False)
        gene, genes = pd.factorize(cohort.parents)
        changed, size = self._changes(cohort, len(genes), rng)

        def shifted(view: pd.DataFrame, shift: Floats) -> pd.DataFrame:
            # Both conditions move and the mean stays, so that the level says nothing of the truth.
            return view[names] + np.outer(shift * view.std(axis=1, ddof=0), treated - treated.mean())

        truth = changed[gene] & (not self.parents_only)
        primary = shifted(cohort.primary, truth * size[gene])
        if self.outlier != 1:
            primary[names[0]] += (self.outlier - 1) * (cohort.primary[names[0]] - cohort.primary.mean(axis=1))
        views = {}
        for name, view in cohort.views.items():
            follows = rng.random(len(genes)) < np.where(changed, _FOLLOWING, self.changed)
            shift = pd.Series(follows * size * rng.normal(self.coupling, _COUPLING_SPREAD, len(genes)), genes)
            views[name] = shifted(view, shift.reindex(view.index, fill_value=0).to_numpy())

        sheet = pd.DataFrame({"condition": np.where(treated, TREATED, CONTROL)}, names)
        study = Study(primary, next(iter(views.values())), sheet, pd.Series(truth, primary.index))
        if len(views) > 1:
            return study.with_options(auxiliary=views, parents=dict.fromkeys(views, cohort.parents))
        return study if len(genes) == len(gene) else study.with_options(parents=cohort.parents)

    def _changes(self, cohort: Cohort, genes: int, rng: np.random.Generator) -> tuple[Mask, Floats]:
        """Which genes change, and the size in standard deviations that each one's change would have."""
        if self.along_factors:
            pull = cohort.factor_loadings @ rng.standard_normal(cohort.factor_loadings.shape[1])
            changed = np.abs(pull) > np.quantile(np.abs(pull), 1 - self.changed)
        else:
            pull = np.ones(genes) if self.rising else rng.standard_normal(genes)
            changed = rng.random(genes) < self.changed
        standard_error = np.sqrt(1 / self.sizes[0] + 1 / self.sizes[1])
        return changed, np.sign(pull) * rng.normal(self.effect, _EFFECT_SPREAD, genes) * standard_error
