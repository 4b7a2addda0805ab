"""Real tumours dealt into a design of any shape, with changes added where the design says."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.scorecard.cohorts import complete_proteins
from benchmarks.scorecard.splits import COUPLING, EFFECT_SPREAD, following
from mvcars.simulate import Study
from mvcars.stats.arrays import Floats

_OTHER_EFFECTS = 0.15  # the share of the genes that have each effect that is not tested
_OTHER_EFFECT_SD = 1.5  # standard deviations


def crossed(replicates: int, **factors: list) -> pd.DataFrame:
    """Every combination of the levels. A `unit` is one replicate of one level of the first factor."""
    sheet = pd.DataFrame(product(*factors.values(), range(replicates)), columns=[*factors, "replicate"])
    return sheet.assign(unit=sheet.groupby([next(iter(factors)), "replicate"]).ngroup())


@dataclass(frozen=True)
class Layout:
    """Effects are written as `DataFrame.eval` expressions of the sheet."""

    sheet: pd.DataFrame
    tested: tuple[str, ...]  # a changed gene has a random mixture of these
    others: tuple[str, ...] = ()  # effects that the hypothesis allows. They are there in the null row too
    changed: float = 0.1
    effect: float = 3.2  # the typical change, in standard errors
    noisier: str = "0"  # these samples stray twice as far
    shared: tuple[str, float] | None = None  # a column, and the typical correlation of samples alike in it

    def __call__(self, folder: Path, seed: int) -> Study:
        rng, cohort = np.random.default_rng(seed), complete_proteins(folder)
        sheet = self.sheet.rename("s{}".format)
        genes, count = len(cohort.primary), len(sheet)
        column, correlation = self.shared or ("replicate", 0.0)
        unit = pd.factorize(sheet[column])[0]
        tumours = rng.permutation(cohort.primary.shape[1])
        own, common = tumours[:count], tumours[count + unit]
        stray = 1 + self._columns(self.noisier)[:, 0]

        others = self._columns("1", *self.others)
        tested = np.linalg.qr(np.hstack([others, self._columns(*self.tested)])).Q[:, others.shape[1] :]
        covariance = np.where(unit[:, None] == unit, correlation, 0) + (1 - correlation) * np.eye(count)
        tested *= np.sqrt(np.diag(tested.T @ (covariance * np.outer(stray, stray)) @ tested))

        changed = rng.random(genes) < self.changed
        direction = rng.standard_normal((genes, tested.shape[1]))
        size = rng.normal(self.effect, EFFECT_SPREAD, genes) / np.linalg.norm(direction, axis=1)
        change = size[:, None] * direction @ tested.T
        # A gene that changes is likelier to have the other effects too, so that they say something of it.
        affected = rng.random((genes, len(self.others))) < _OTHER_EFFECTS * (1 + 3 * changed[:, None])
        rest = affected * rng.normal(0, _OTHER_EFFECT_SD, affected.shape) @ (others - others.mean(0))[:, 1:].T

        def dealt(view: pd.DataFrame, shift: Floats) -> pd.DataFrame:
            """A sample is one tumour or, with `shared`, a blend of its own and its unit's, gene by gene."""
            mean, values = view.to_numpy().mean(axis=1, keepdims=True), view.to_numpy()
            share = special.expit(special.logit(correlation) + rng.standard_normal((genes, 1)))
            noise = np.sqrt(1 - share) * (values - mean)[:, own] + np.sqrt(share) * (values - mean)[:, common]
            values = mean + noise * stray + shift * values.std(axis=1, keepdims=True)
            return pd.DataFrame(values, view.index, sheet.index)

        primary = dealt(cohort.primary, changed[:, None] * change + rest)
        follows = following(changed, self.changed, COUPLING, rng)[:, None]
        rna = dealt(cohort.views["rna"], follows * change + COUPLING * rest)
        return Study(primary, rna, sheet, pd.Series(changed, primary.index))

    def _columns(self, *expressions: str) -> Floats:
        return np.stack([np.ones(len(self.sheet)) * self.sheet.eval(each) for each in expressions], axis=1)
