"""Draws one study from a setting."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mvcars.arrays import Floats
from mvcars.simulate.setting import PROTEIN_LEVEL, RNA_LEVEL, Kind, Setting, kinds
from mvcars.simulate.truth import Seed, Study

_FACTORS = 5
_TYPICAL_COUNT = 100  # reads of a gene at the typical level
_DEPTH_SPREAD = 0.3  # of the log library sizes: most lie within a factor of two of the mean


@dataclass(frozen=True, kw_only=True)
class Simulation(Study):
    """A study, with what only an oracle knows of it."""

    setting: Setting
    means: Floats  # features by the four true means, in the order of `Kind`
    covariances: Floats  # for each feature, the 4 x 4 covariance of its four sample means


def draw(setting: Setting, seed: Seed = 0) -> Simulation:
    """A study with no missing values, the treated samples first. The same seed gives the same study."""
    rng = np.random.default_rng(seed)
    mixture = kinds(setting)
    kind = rng.choice(len(mixture), setting.features, p=[each.share for each in mixture])
    means = _means(mixture, kind, rng)
    group = np.repeat([0, 1], setting.sizes)

    tilt = np.outer(rng.normal(0, setting.ratio_spread, setting.features), [0.5, -0.5])
    x_sd = _feature_sd(setting, rng) * np.exp(tilt) * setting.noise
    z_sd = _feature_sd(setting, rng) * np.ones(2)
    x_error, independent = _standard_errors(setting, rng)
    correlation = np.array(setting.correlation)[group]
    z_error = correlation * x_error + np.sqrt(1 - correlation**2) * independent

    def view(name: str, mean: Floats, sd: Floats, error: Floats, level: float) -> Floats:
        if setting.counts == name:
            return _negative_binomial(mean[:, group] - level, sd[:, group], error, rng)
        return mean[:, group] + sd[:, group] * error

    scale_option = {"primary": "scale", "auxiliary": "auxiliary_scale"}
    return Simulation.of(
        view("primary", means[:, :2], x_sd, x_error, PROTEIN_LEVEL),
        view("auxiliary", means[:, 2:], z_sd, z_error, RNA_LEVEL),
        treated=group == 0,
        truth=np.array([each.changed for each in mixture])[kind],
        options={scale_option[setting.counts]: "counts"} if setting.counts else {},
        setting=setting,
        means=means,
        covariances=_covariances(setting, np.hstack([x_sd, z_sd])),
    )


def _means(mixture: list[Kind], kind: np.ndarray, rng: np.random.Generator) -> Floats:
    means = np.empty((len(kind), 4))
    for index, each in enumerate(mixture):
        (rows,) = np.nonzero(kind == index)
        means[rows] = each.centre + rng.standard_normal((len(rows), len(each.directions))) @ each.directions
    return means


def _unit_chi_square(df: float, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    return rng.chisquare(df, shape) / df if np.isfinite(df) else np.ones(shape)


def _feature_sd(setting: Setting, rng: np.random.Generator) -> Floats:
    return setting.noise_sd / np.sqrt(_unit_chi_square(setting.variance_df, (setting.features, 1), rng))


def _standard_errors(setting: Setting, rng: np.random.Generator) -> Floats:
    """Two uncorrelated matrices of errors with variance 1, which load alike on their factors."""
    shape = (2, setting.features, sum(setting.sizes))
    errors = rng.standard_normal(shape)
    if np.isfinite(setting.tail_df):
        errors *= np.sqrt((1 - 2 / setting.tail_df) / _unit_chi_square(setting.tail_df, shape, rng))
    if not setting.factor_share:
        return errors
    loadings = rng.standard_normal((setting.features, _FACTORS))
    loadings *= np.sqrt(setting.factor_share / np.sum(loadings**2, axis=1, keepdims=True))
    scores = rng.standard_normal((2, _FACTORS, shape[2]))
    return np.sqrt(1 - setting.factor_share) * errors + loadings @ scores


def _negative_binomial(log2_mean: Floats, sd: Floats, error: Floats, rng: np.random.Generator) -> Floats:
    """Poisson counts of a gamma rate. The rate is a quantile of the error, so the views stay correlated."""
    shape = (sd * np.log(2)) ** -2
    rate = special.gammaincinv(shape, special.ndtr(error)) / shape
    depth = rng.lognormal(0, _DEPTH_SPREAD, error.shape[1])
    return rng.poisson(_TYPICAL_COUNT * depth * 2**log2_mean * rate).astype(float)


def _covariances(setting: Setting, sd: Floats) -> Floats:
    correlations = np.eye(4) + np.kron([[0, 1], [1, 0]], np.diag(setting.correlation))
    standard_errors = sd / np.sqrt(np.tile(setting.sizes, 2))
    return correlations * standard_errors[:, :, None] * standard_errors[:, None, :]
