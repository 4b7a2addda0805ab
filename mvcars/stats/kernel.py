"""The published estimator of CARS: T_OR from kernel densities, and the running-mean rule.

The statistics are those of Yu, Bien and Witten (2018), the estimator is that of Cai, Sun and Wang (2019,
JRSS B 81, 187), and the share of changes is estimated as by Jin and Cai (2007, JASA 102, 495). It assumes
independent features and many samples. On real noise its FDR is far above α.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # loads ndimage on first use, which most runs never reach

from mvcars.arrays import NORMAL_MAD, Floats, Mask, blocks, divide
from mvcars.stats import student

# Features whose local fdr on T alone is at least this stand in for the unchanged ones (Cai et al.'s τ).
SCREEN = 0.9
# Statistics further than this many standard deviations from their median are moved in to that distance,
# so that one wild value cannot stretch the grid.
REACH = 10
# The grid has about this many cells, with between 1 and 8 of them to a bandwidth along each axis.
GRID_CELLS = 300_000
CELLS_PER_BANDWIDTH = (1, 8)
# The least variance of a feature within a condition, as a share of the typical one. κ needs it above 0.
VARIANCE_FLOOR = 1e-8
# Where the null probability of passing the screen is integrated. The normal has 2e-9 of its mass beyond.
NULL_GRID = np.linspace(-6, 6, 2401)


@dataclass(frozen=True)
class KernelEstimate:
    t: Floats  # treatment minus reference, standard normal where there is no change
    r: Floats
    s: Floats  # NaN for a feature whose parent lacks two values in a condition
    t_or: Floats
    q_value: Floats  # the running mean of T_OR


def kernel_estimate(x: Floats, treated: Mask, z: Floats | None = None) -> KernelEstimate:
    """Multi-view CARS as published, in time linear in the features.

    `x` is features by samples, with NaN where missing and at least two values in each condition. `z` holds
    each feature's parent in the same shape. A feature with no parent gets its T_OR from T and R alone.
    """
    t, r, s = _statistics(x, treated, z)
    alone, pass_rate = _screen(t)
    t_or = np.empty(len(t))
    has_parent = ~np.isnan(s)
    if not has_parent.all():
        t_or[:] = _oracle_statistic(np.stack([t, r]), alone, pass_rate)
    if has_parent.any():
        points = np.stack([t, r, s])[:, has_parent]
        t_or[has_parent] = _oracle_statistic(points, alone[has_parent], pass_rate)
    return KernelEstimate(t, r, s, t_or, running_mean(t_or))


def running_mean(t_or: Floats) -> Floats:
    """For each value, the mean of those that are no larger: the FDR that T_OR claims for that threshold."""
    _, place, ties = np.unique(t_or, return_inverse=True, return_counts=True)
    return (np.bincount(place, t_or).cumsum() / ties.cumsum())[place]


class _Means(NamedTuple):
    """One condition's means of the features and parents, with those means' variances and covariance."""

    x: Floats
    x_variance: Floats
    x_df: Floats
    z: Floats
    z_variance: Floats
    covariance: Floats


def _statistics(x: Floats, treated: Mask, z: Floats | None) -> tuple[Floats, Floats, Floats]:
    def means(group: Mask) -> _Means:
        parts = (
            _means(x[rows][:, group], None if z is None else z[rows][:, group]) for rows in blocks(*x.shape)
        )
        return _Means(*map(np.concatenate, zip(*parts, strict=True)))

    one, two = means(treated), means(~treated)
    total = one.x_variance + two.x_variance
    floor = VARIANCE_FLOOR * (np.median(total) or total.max() or 1.0)
    first, second = np.maximum(one.x_variance, floor), np.maximum(two.x_variance, floor)
    welch = (one.x - two.x) / np.sqrt(first + second)
    df = (first + second) ** 2 / (first**2 / one.x_df + second**2 / two.x_df)
    t = student.p_and_z(welch, df)[1]

    kappa = first / second
    r = (one.x + kappa * two.x) / np.sqrt(first + kappa**2 * second)

    # The weights (1, ξ) as an angle, which stays finite where the second covariance is 0. Where both are,
    # any weights keep S independent of T.
    angle = np.arctan2(one.covariance * np.copysign(1, two.covariance), np.abs(two.covariance))
    angle[(one.covariance == 0) & (two.covariance == 0)] = np.pi / 4
    a, b = np.cos(angle), np.sin(angle)
    variance = a**2 * one.z_variance + b**2 * two.z_variance
    return t, r, (a * one.z + b * two.z) / np.sqrt(np.where(variance > 0, variance, np.nan))


def _means(x: Floats, z: Floats | None) -> _Means:
    x_mean, x_variance, x_count, x_residuals = _centre(x)
    if z is None:
        unknown = np.full(len(x), np.nan)
        return _Means(x_mean, x_variance, x_count - 1, unknown, unknown, unknown)
    z_mean, z_variance, z_count, z_residuals = _centre(z)
    shared = np.count_nonzero(~np.isnan(x + z), axis=1)
    tau = divide(np.vecdot(x_residuals, z_residuals), shared - 1.0)
    return _Means(
        x_mean, x_variance, x_count - 1, z_mean, z_variance, tau * divide(shared, x_count * z_count)
    )


def _centre(values: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each row's mean, the variance of that mean (NaN from under two values), count and residuals."""
    seen = ~np.isnan(values)
    count = seen.sum(axis=1, dtype=float)
    # Measured from one of its own values, a constant row has residuals of exactly 0.
    origin = np.fmax.reduce(values, axis=1, keepdims=True)
    offsets = np.where(seen, values - origin, 0)
    mean = divide(offsets.sum(axis=1), count)
    residuals = (offsets - mean[:, None]) * seen
    variance = np.vecdot(residuals, residuals) / np.where(count > 1, count * (count - 1), np.nan)
    return origin[:, 0] + mean, variance, count, residuals


def changed_share(t: Floats) -> float:
    """Jin and Cai's estimate, from how much faster than the null's the characteristic function of T falls."""
    sizes, counts = np.unique(np.round(np.abs(t), 2), return_counts=True)
    frequencies = np.linspace(0, np.sqrt(np.log(len(t))), 200)
    ratio = np.cos(np.outer(frequencies, sizes)) @ counts / len(t) * np.exp(frequencies**2 / 2)
    # For each highest frequency, the mean of the ratio below it, under weights that fall linearly to 0.
    index = np.arange(len(frequencies))
    weights = np.maximum(index[:, None] - index + 1, 0)
    return float(np.clip(1 - (weights @ ratio / weights.sum(axis=1)).min(), 0, 1))


def _screen(t: Floats) -> tuple[Floats, float]:
    """Each feature's local fdr on T alone, and the chance that an unchanged feature passes the screen."""
    bandwidth = 0.9 * _spread(t[None, :]) * len(t) ** -0.2  # Silverman's rule
    grid = _Grid(t[None, :], bandwidth)
    null_share, density = 1 - changed_share(t), grid.smoothed() / len(t)
    local_fdr = null_share * _normal_density(t) / grid.at_points(density)
    passes = null_share * _normal_density(NULL_GRID) >= SCREEN * np.interp(
        NULL_GRID, grid.axis(0), density, 0, 0
    )
    return np.minimum(local_fdr, 1), float(np.average(passes, weights=_normal_density(NULL_GRID)))


def _oracle_statistic(points: Floats, alone: Floats, pass_rate: float) -> Floats:
    """f₀(t) q*(r, s) / f(t, r, s), for points that are T and then the auxiliaries, by features."""
    t = points[0]
    screened, leading = alone >= SCREEN, points[:, np.abs(t) >= NORMAL_MAD]  # the latter have p ≤ 0.5
    if not pass_rate or not screened.any() or leading.shape[1] < 2:
        return alone  # no feature shows what the auxiliaries look like without a change, or with one
    # The normal-reference rule, on the features that may have changed.
    bandwidths = 1.06 * _spread(leading) * leading.shape[1] ** (-1 / (4 + len(points)))
    joint, auxiliary = _Grid(points, bandwidths), _Grid(points[1:], bandwidths[1:])
    unchanged = auxiliary.at_points(auxiliary.smoothed(screened)) / pass_rate
    return np.minimum(_normal_density(t) * unchanged / joint.at_points(joint.smoothed()), 1)


def _normal_density(t: Floats) -> Floats:
    return np.exp(-(t**2) / 2) / np.sqrt(2 * np.pi)


def _spread(points: Floats) -> Floats:
    """Each row's standard deviation, or what its quartiles imply if that is less. 1 if it has none."""
    low, high = np.quantile(points, [0.25, 0.75], axis=1)
    spread = np.minimum(points.std(axis=1), np.where(high > low, (high - low) / (2 * NORMAL_MAD), np.inf))
    return np.where(spread > 0, spread, 1)


class _Grid:
    """Sums of product Gaussian kernels, by sharing each point among the corners of its cell in a grid."""

    def __init__(self, points: Floats, bandwidths: Floats) -> None:
        centre, reach = np.median(points, axis=1, keepdims=True), REACH * _spread(points)[:, None]
        points = points.clip(centre - reach, centre + reach)
        self.origin = points.min(axis=1)
        in_bandwidths = (points - self.origin[:, None]) / bandwidths[:, None]
        volume = np.prod(in_bandwidths.max(axis=1) + 1)
        self.resolution = np.clip((GRID_CELLS / volume) ** (1 / len(points)), *CELLS_PER_BANDWIDTH)
        self.steps = bandwidths / self.resolution
        self.places = in_bandwidths * self.resolution
        self.shape = tuple(self.places.max(axis=1).astype(int) + 2)

    def axis(self, dimension: int) -> Floats:
        return self.origin[dimension] + self.steps[dimension] * np.arange(self.shape[dimension])

    def smoothed(self, chosen: Mask | slice = slice(None)) -> Floats:
        """The sum of the chosen points' kernels at every node."""
        beyond, below = np.modf(self.places[:, chosen])
        mass = np.zeros(np.prod(self.shape))
        for corner in np.ndindex((2,) * len(self.shape)):
            side = np.array(corner)[:, None]
            nodes = np.ravel_multi_index(tuple(below.astype(int) + side), self.shape)
            np.add.at(mass, nodes, np.where(side, beyond, 1 - beyond).prod(axis=0))
        # Sharing a point among corners, and interpolating back, each add a sixth of a squared step.
        width = np.sqrt(self.resolution**2 - 1 / 3)
        return (
            scipy.ndimage.gaussian_filter(mass.reshape(self.shape), width, mode="constant")
            / self.steps.prod()
        )

    def at_points(self, nodes: Floats) -> Floats:
        return scipy.ndimage.map_coordinates(nodes, self.places, order=1)
