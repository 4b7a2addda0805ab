"""Real tumours dealt into a design of any shape, with changes added where the design says."""

from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from benchmarks.scorecard.cohorts import complete_proteins
from benchmarks.scorecard.splits import COUPLING, EFFECT_SPREAD, following
from mvcars.arrays import Floats
from mvcars.simulate import Study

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
    options: dict[str, Any] = field(default_factory=dict)  # which ask mvcars for the test
    effect: float = 3.2  # the typical change, in standard errors
    changed: float = 0.1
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
        return Study(primary, rna, sheet, pd.Series(changed, primary.index), self.options)

    def _columns(self, *expressions: str) -> Floats:
        return np.stack([np.ones(len(self.sheet)) * self.sheet.eval(each) for each in expressions], axis=1)


def _is(column: str, *levels: str) -> tuple[str, ...]:
    return tuple(f"{column} == '{level}'" for level in levels)


def interaction(times: int, replicates: int, effect: float) -> Layout:
    levels = [f"t{number}" for number in range(times)]
    later = _is("time", *levels[1:])
    tested = tuple(f"{_TREATED[0]} and {time}" for time in later)
    options = {"condition": ["condition", "time"], "reference": None, "comparisons": "interaction"}
    return Layout(
        crossed(replicates, condition=_TWO, time=levels), tested, (*_TREATED, *later), options, effect
    )


def _visits(tested: tuple[str, ...], others: tuple[str, ...], comparison: str) -> Layout:
    """Five patients in each arm, seen three times."""
    sheet = crossed(5, condition=_TWO, time=["t0", "t1", "t2"])
    options = {"condition": ["condition", "time"], "reference": None, "subject": "unit"}
    return Layout(sheet, tested, others, options | {"comparisons": comparison}, 4, shared=("unit", 0.5))


_TWO, _TREATED = ["control", "treated"], _is("condition", "treated")
_FOUR = crossed(4, condition=[*_TWO, "x", "y"])

REFERENCE = Layout(_FOUR, _TREATED, _is("condition", "x", "y"), noisier="condition == 'y'")
NOISIER_GROUP = replace(
    REFERENCE,
    tested=_is("condition", "y"),
    others=_is("condition", "treated", "x"),
    options={"treatment": "y"},
)
SIX_GROUPS_OF_TWO = Layout(
    crossed(2, condition=[*_TWO, *"wxyz"]), _TREATED, _is("condition", *"wxyz"), {"treatment": "treated"}
)
FOUR_PAIRS = Layout(
    crossed(4, condition=_TWO), _TREATED, (), {"pair": "replicate"}, 4, shared=("replicate", 0.6)
)
ANY = Layout(_FOUR, _is("condition", "treated", "x", "y"), (), {"comparisons": "any"}, 4)
CONTRAST = Layout(
    _FOUR,
    _is("condition", "control"),
    ("(condition == 'treated') * 1 - (condition == 'x') * 1", "condition == 'y'"),
    {"comparisons": "(treated + x) / 2 - control"},
)
SLOPE = Layout(crossed(3, dose=[0, 1, 2, 4, 8]), ("dose",), (), {"slope": "dose", "reference": None})
MEASURED_THRICE = Layout(
    crossed(5, condition=_TWO, run=[1, 2, 3]), _TREATED, (), {"subject": "unit"}, shared=("unit", 0.85)
)
WITHIN_SUBJECTS = _visits(_is("time", "t2"), (*_TREATED, "time == 't1'"), "treated:t2 - treated:t0")
BETWEEN_SUBJECTS = _visits(
    _TREATED,
    _is("time", "t1", "t2"),
    "(treated:t0 + treated:t1 + treated:t2 - control:t0 - control:t1 - control:t2) / 3",
)
# Four plexes of five channels, of which 1, 4, 2 and 3 are treated.
_CHANNELS = crossed(5, plex=[1, 4, 2, 3])
_CHANNELS["condition"] = np.where(_CHANNELS["replicate"] < _CHANNELS["plex"], "treated", "control")
PLEXES = Layout(_CHANNELS, _TREATED, (), {"batch": "plex"}, 4)
