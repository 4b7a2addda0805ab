"""What to simulate, and the law of the means that follows from it."""

from dataclasses import dataclass
from math import inf, sqrt
from typing import Literal

import numpy as np

from mvcars.arrays import Floats

# A feature and its parent have four means, kept in the order: feature in the treated samples, feature in
# the controls, parent in the treated, parent in the controls. These are directions among the four.
_TREATED, _CONTROL = np.eye(4)[:2]
_LEVEL, _PARENT_LEVEL = np.array([[1.0, 1, 0, 0], [0, 0, 1, 1]])
# A change moves both conditions, half each way. Otherwise the level would give the truth away.
_CHANGE, _PARENT_CHANGE = np.array([[0.5, -0.5, 0, 0], [0, 0, 0.5, -0.5]])

PROTEIN_LEVEL, RNA_LEVEL = 24.0, 6.0  # the usual log2 intensity and log2 expression
_NOISE_SD = {"abundance": 0.4, "sparse": 1.0}  # between replicates; 0.4 is usual for log2 intensities


@dataclass(frozen=True)
class Setting:
    """A two-view experiment. Each pair of values is (treated, control).

    With `means="abundance"` the values are log abundances, of which none is zero, and most parents follow
    their feature's change. `"sparse"` is the model of Yu, Bien and Witten (2018): most means are zero, and
    a feature can be present only where its parent is.
    """

    means: Literal["abundance", "sparse"] = "abundance"
    features: int = 8000
    sizes: tuple[int, int] = (10, 10)
    changed: float = 0.1  # the share of the features whose mean differs
    effect: float = 2.6  # the typical change, in standard errors
    coupling: float = 1.0  # scales the parents' changes (abundance only): 0 is useless, below 0 contrary
    noise: tuple[float, float] = (1.0, 1.0)  # scales the primary view's errors
    correlation: tuple[float, float] = (0.5, 0.5)  # of a feature's errors with its parent's
    variance_df: float = 6  # of the inverse chi-square law of the variances; infinite makes them equal
    ratio_spread: float = 0.0  # the standard deviation, over features, of log(treated sd / control sd)
    tail_df: float = inf  # finite for Student's t errors
    factor_share: float = 0.0  # the share of the errors' variance that all features have in common
    counts: Literal["primary", "auxiliary"] | None = None  # the view to give as negative binomial counts

    @property
    def noise_sd(self) -> float:
        return _NOISE_SD[self.means]

    @property
    def typical_change(self) -> float:
        variance = sum(scale**2 / size for scale, size in zip(self.noise, self.sizes, strict=True))
        return self.effect * self.noise_sd * sqrt(variance)


@dataclass(frozen=True)
class Kind:
    """A kind of feature. Its four means are `centre` plus a standard normal multiple of each direction."""

    share: float
    changed: bool
    centre: Floats
    directions: Floats


def kinds(setting: Setting) -> list[Kind]:
    """The Gaussian mixture from which the means are drawn."""
    build = _sparse_kinds if setting.means == "sparse" else _abundance_kinds
    return [kind for kind in build(setting) if kind.share > 0]


def _sparse_kinds(setting: Setting) -> list[Kind]:
    size, decoys = setting.typical_change, 0.04

    def present(share: float, changed: bool, where: Floats, height: float) -> Kind:
        centre = size * (height * where + 1.2 * _PARENT_LEVEL)
        return Kind(share, changed, centre, 0.2 * size * np.array([where, _PARENT_LEVEL]))

    return [
        Kind(1 - setting.changed - 2 * decoys, False, np.zeros(4), np.zeros((1, 4))),
        present(decoys, False, np.zeros(4), 0),  # the parent alone
        present(decoys, False, _LEVEL, 0.5),  # the feature too, alike in both conditions
        present(setting.changed / 2, True, _TREATED, 1),
        present(setting.changed / 2, True, _CONTROL, 1),
    ]


def _abundance_kinds(setting: Setting) -> list[Kind]:
    own = setting.typical_change * _CHANGE
    parent = setting.typical_change * setting.coupling * _PARENT_CHANGE
    levels = [2 * _LEVEL + _PARENT_LEVEL, 1.5 * _PARENT_LEVEL]
    unchanged = 1 - setting.changed
    movers = [
        (0.1 * unchanged, False, 1.2 * parent, [0.4 * parent]),  # the parent alone
        (0.7 * setting.changed, True, own + 1.4 * parent, [0.35 * (own + parent), 0.3 * parent]),  # both
        (0.3 * setting.changed, True, own, [0.35 * own]),  # the feature alone
    ]
    centre = PROTEIN_LEVEL * _LEVEL + RNA_LEVEL * _PARENT_LEVEL
    return [Kind(0.9 * unchanged, False, centre, np.array(levels))] + [
        Kind(share / 2, changed, centre + sign * move, np.array(levels + scatter))
        for share, changed, move, scatter in movers
        for sign in (1, -1)
    ]
