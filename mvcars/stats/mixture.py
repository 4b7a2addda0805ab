"""T given the auxiliaries: a mixture of the null and ten fixed alternatives, whose odds are learnt.

Arrays are alternatives (or parameters) by features, in single precision, which is ample for a ranking.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mvcars.stats.arrays import Floats, Rows

# Five sizes of change in standard errors, upwards and then downwards.
SHIFTS = np.array([1.5, 2.5, 3.7, 5.5, 9.0, -1.5, -2.5, -3.7, -5.5, -9.0])
SPREADS = np.tile([1.05, 1.1, 1.2, 1.6, 3.5], 2)
SIZES = len(SHIFTS) // 2
# An auxiliary may make a change likelier, likelier in one direction, or larger.
SHAPES = np.array([np.ones(len(SHIFTS)), np.sign(SHIFTS), np.tile(np.arange(SIZES) - 1, 2) / 2], np.float32)

# Changes are taken to be rare, and large ones rarer, until the data say otherwise. The belief counts as
# this many features while the sizes are fitted alone, and has this precision afterwards.
PRIOR_LOG_ODDS = np.array([-5, -5, -5.5, -7, -9.0])
PRIOR_FEATURES = 30
PRIOR_PRECISION = 0.15
# The bounds on a curve's prior variance: as good as flat, and as good as free.
VARIANCES = (1e-4, 10.0)
# Beyond this, T only says "certainly changed". The limit keeps the likelihood within single precision.
T_LIMIT = 10.0
# Twenty steps of either kind gave no more power than these.
EM_STEPS = 12
SCORING_STEPS = 8
HALVINGS = 6
# One Newton step cannot undo a family that has nearly all the say in a parameter.
MAX_LEVERAGE = 0.75

_BY_SIZE = np.tile(np.eye(SIZES, dtype=np.float32), 2)
_QUADRATIC = np.stack(
    [-np.log(SPREADS) - (SHIFTS / SPREADS) ** 2 / 2, SHIFTS / SPREADS**2, (1 - SPREADS**-2) / 2], axis=1
)


@dataclass(frozen=True)
class Prior:
    """For each coefficient, as shapes by basis functions."""

    curves: Rows  # the curve that it belongs to; those of one curve share a variance
    variances: Floats  # where that starts
    learnt: np.ndarray  # whether the data may change it
    temper: Floats  # the power to which the likelihood is raised


@dataclass(frozen=True)
class Fit:
    sizes: Floats  # the log odds of each size of change
    coefficients: Floats  # shapes by basis functions
    held_out: Floats  # what to add to a training feature's shapes to undo what its family taught the fit
    clear_changes: float  # the share of the features with more than the smallest change, from T alone


def log_likelihood_ratios(t: Floats) -> Floats:
    """Of each alternative to the null."""
    return _QUADRATIC @ np.stack([np.ones(len(t)), t, t * t])


def odds(sizes: Floats, shapes: Floats) -> Floats:
    """Of each alternative to the null, from the value of each shape."""
    return np.exp((SHAPES.T @ shapes + (sizes.astype(np.float32) @ _BY_SIZE)[:, None]).clip(-30, 20))


def fit_sizes(t: Floats, weights: Floats) -> Floats:
    """The log odds of each size from T alone, by EM, which is sure-footed far from the optimum."""
    by_size, sizes = (_BY_SIZE @ _ratios(t)).astype(float), np.exp(PRIOR_LOG_ODDS)
    for _ in range(EM_STEPS):
        null = weights / (1 + sizes @ by_size)
        changed = sizes * (by_size @ null) + PRIOR_FEATURES * np.exp(PRIOR_LOG_ODDS)
        sizes = changed / (2 * null.sum() + PRIOR_FEATURES)
    return np.log(sizes)


def fit(t: Floats, weights: Floats, basis: Floats, prior: Prior, families: Rows) -> Fit:
    """Penalised maximum likelihood by scoring steps. Each curve's variance follows its own evidence, so that
    a useless auxiliary shrinks away. `families` has one code, from 0, for features that share a parent."""
    likelihood = _Likelihood(t, weights, basis)
    curves, variances, temper = prior.curves.ravel(), prior.variances.ravel(), prior.temper.ravel()
    centre = np.r_[PRIOR_LOG_ODDS, np.zeros(len(curves))]
    theta = np.r_[fit_sizes(t, weights), centre[SIZES:]]
    either_way = 2 * np.exp(theta[:SIZES])
    value, slopes = likelihood.at(theta)
    for step in range(SCORING_STEPS):
        penalty = np.r_[np.full(SIZES, PRIOR_PRECISION), 1 / (temper * variances)]
        scores = likelihood.scores(slopes)
        inverse = np.linalg.inv(scores @ scores.T + np.diag(penalty))
        move = inverse @ (scores @ likelihood.root - penalty * (theta - centre))
        before = value - penalty @ (theta - centre) ** 2 / 2
        for halving in range(HALVINGS):
            trial = theta + move / 2**halving
            value, slopes = likelihood.at(trial)
            if value - penalty @ (trial - centre) ** 2 / 2 > before - 0.01:
                break
        theta = trial
        if 0 < step < SCORING_STEPS - 1:
            # MacKay's update: a curve's sum of squares over the parameters that the data have determined.
            determined = np.bincount(curves, (1 - penalty * np.diag(inverse))[SIZES:]).clip(1e-9)
            learnt = (np.bincount(curves, theta[SIZES:] ** 2) / determined).clip(*VARIANCES)
            variances = np.where(prior.learnt.ravel(), learnt[curves], variances)
    pull = _pull(likelihood.scores(slopes), likelihood.root, inverse.astype(np.float32), families)
    held_out = -np.einsum("sbf,bf->sf", pull[SIZES:].reshape(len(SHAPES), *basis.shape), basis)
    coefficients = theta[SIZES:].reshape(len(SHAPES), -1).astype(np.float32)
    return Fit(theta[:SIZES], coefficients, held_out, either_way[1:].sum() / (1 + either_way.sum()))


def _ratios(t: Floats) -> Floats:
    return np.exp(log_likelihood_ratios(t.clip(-T_LIMIT, T_LIMIT)).clip(-40).astype(np.float32))


class _Likelihood:
    def __init__(self, t: Floats, weights: Floats, basis: Floats) -> None:
        self.ratios, self.weights, self.basis = _ratios(t), weights, basis
        self.root = np.sqrt(weights).astype(np.float32)
        self._scores = np.empty((SIZES + len(SHAPES) * len(basis), len(t)), np.float32)

    def at(self, theta: Floats) -> tuple[float, Floats]:
        """Its log, and that's slope in each alternative's log odds for each feature."""
        before = odds(theta[:SIZES], theta[SIZES:].reshape(len(SHAPES), -1).astype(np.float32) @ self.basis)
        after = before * self.ratios
        total_before, total_after = 1 + before.sum(0), 1 + after.sum(0)
        return float(
            np.log(total_after / total_before) @ self.weights
        ), after / total_after - before / total_before

    def scores(self, slopes: Floats) -> Floats:
        """Each feature's gradient times the root of its weight. Their products sum to the information."""
        slopes = slopes * self.root
        np.matmul(_BY_SIZE, slopes, out=self._scores[:SIZES])
        by_shape = self._scores[SIZES:].reshape(len(SHAPES), *self.basis.shape)
        np.multiply((SHAPES @ slopes)[:, None], self.basis, out=by_shape)
        return self._scores


def _pull(scores: Floats, root: Floats, inverse: Floats, families: Rows) -> Floats:
    """How far each feature's family has moved the parameters, by one Newton step.

    Taking it off cross-fits with as many folds as families, at the cost of one fit, in no order of rows.
    """
    pull = inverse @ scores
    leverage = np.einsum("pf,pf->f", pull, scores)
    pull *= root
    if families.max() + 1 < len(families):
        member = sparse.csr_array((np.ones(len(families), np.float32), (families, np.arange(len(families)))))
        leverage, pull = (member @ leverage)[families], (member @ pull.T)[families].T
    return pull / (1 - np.minimum(leverage, MAX_LEVERAGE))
