"""One real population split at random, with changes added: the noise is real and the truth is known."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.scorecard.cohorts import Cohort, complete_proteins
from mvcars.arrays import Floats, Mask
from mvcars.simulate import Study
from mvcars.simulate.truth import CONTROL, TREATED

EFFECT_SPREAD = 0.9  # standard errors
COUPLING = 0.85  # a following parent's change over its feature's, as in MSI-H against MSS
_FOLLOWING = 0.7  # the share of changed genes that change in another view too
_COUPLING_SPREAD = 0.3


def following(changed: Mask, chance: float, coupling: float, rng: np.random.Generator) -> Floats:
    """Another view's change over the primary's. An unchanged gene has `chance` of changing there alone."""
    follows = rng.random(len(changed)) < np.where(changed, _FOLLOWING, chance)
    return follows * rng.normal(coupling, _COUPLING_SPREAD * bool(coupling), len(changed))


@dataclass(frozen=True)
class Split:
    """Changes are drawn for each gene, so all the sites of a protein change together."""

    sizes: tuple[int, int]  # treated, control
    changed: float = 0.0  # the share of the genes
    effect: float = 2.8  # the typical change, in standard errors
    coupling: float = COUPLING  # 0: the other views do not change
    rising: bool = False  # all changes are upwards
    along_factors: bool = False  # the changed genes are those that load most on a real factor
    parents_only: bool = False  # the other views change as they would, and the primary does not
    outlier: float = 1.0  # one treated sample strays this many times as far as it really does
    threshold: float = 0.0  # log2. Changes go beyond it, and a fifth of the other genes change up to it
    other_individuals: bool = False  # the other views are of as many other tumours
    cohort: Callable[[Path], Cohort] = complete_proteins

    def __call__(self, folder: Path, seed: int) -> Study:
        rng, cohort = np.random.default_rng(seed), self.cohort(folder)
        treated = np.repeat([True, False], self.sizes)
        drawn = rng.choice(cohort.primary.columns, (1 + self.other_individuals, len(treated)), replace=False)
        names = drawn[0]
        gene, genes = pd.factorize(cohort.parents)
        changed, size = self._changes(cohort, len(genes), rng)

        def shifted(view: pd.DataFrame, shift: Floats, samples: np.ndarray) -> pd.DataFrame:
            # Both conditions move and the mean stays, so that the level says nothing of the truth.
            return view[samples] + np.outer(shift * view.std(axis=1, ddof=0), treated - treated.mean())

        truth = changed[gene] & (not self.parents_only)
        primary = shifted(cohort.primary, truth * size[gene], names)
        if self.threshold:  # half of the changes within it lie on it, which is the hardest null
            within = (rng.random(len(gene)) < 0.2) * rng.uniform(-2, 2, len(gene)).clip(-1, 1)
            primary += self.threshold * np.outer(np.where(truth, np.sign(size[gene]), within), treated - 0.5)
        if self.outlier != 1:
            primary[names[0]] += (self.outlier - 1) * (cohort.primary[names[0]] - cohort.primary.mean(axis=1))
        views = {}
        for name, view in cohort.views.items():
            shift = pd.Series(size * following(changed, self.changed, self.coupling, rng), genes)
            views[name] = shifted(view, shift.reindex(view.index, fill_value=0).to_numpy(), drawn[-1])

        sheet = pd.DataFrame(
            {"condition": np.tile(np.where(treated, TREATED, CONTROL), len(drawn))}, drawn.ravel()
        )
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
        return changed, np.sign(pull) * rng.normal(self.effect, EFFECT_SPREAD, genes) * standard_error
