"""T given the auxiliaries: a mixture of the null and ten fixed alternatives, whose odds are learnt.

    log odds of alternative k = its size's term + Σ over shapes s of SHAPES[s, k] · (coefficients[s] @ basis)

Arrays are alternatives (or parameters) by features, in single precision, which is ample for a ranking.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mvcars.stats.arrays import Floats, Mask, Rows
from mvcars.stats.iteration import until_settled

# Five sizes of change in standard errors, upwards and then downwards.
SHIFTS = np.array([1.5, 2.5, 3.7, 5.5, 9.0, -1.5, -2.5, -3.7, -5.5, -9.0])
SPREADS = np.tile([1.05, 1.1, 1.2, 1.6, 3.5], 2)
SIZES = len(SHIFTS) // 2
# An auxiliary may make a change likelier, likelier in one direction, or larger.
SHAPES = np.array([np.ones(len(SHIFTS)), np.sign(SHIFTS), np.tile(np.arange(SIZES) - 1, 2) / 2], np.float32)

# A weak prior on the sizes' log odds, which keeps them finite: changes are rare, and large ones rarer.
PRIOR_LOG_ODDS = np.array([-5, -5, -5.5, -7, -9.0])
PRIOR_PRECISION = 0.15
# Beyond this, T only says "certainly changed". The limit keeps the likelihood within single precision.
T_LIMIT = 10.0
# A fit is settled when a step would add less than this to twice the log posterior.
SETTLED = 0.3

_BY_SIZE = np.tile(np.eye(SIZES, dtype=np.float32), 2)
_QUADRATIC = np.stack(
    [-np.log(SPREADS) - (SHIFTS / SPREADS) ** 2 / 2, SHIFTS / SPREADS**2, (1 - SPREADS**-2) / 2], axis=1
)


@dataclass(frozen=True)
class Prior:
    """Normal, with mean 0, for each coefficient. Arrays are shapes by basis functions."""

    curves: Rows  # the curve that it belongs to; those of one curve share a variance
    variances: Floats  # before the curve's own evidence
    learnt: Mask  # whether that evidence may change it
    temper: Floats  # the power to which the likelihood is raised: the reciprocal of a design effect


@dataclass(frozen=True)
class Learnt:
    coefficients: Floats  # shapes by basis functions
    held_out: Floats  # what to add to a training feature's shapes to undo what its family taught the fit


def log_likelihood_ratios(t: Floats) -> Floats:
    """Of each alternative to the null."""
    return _QUADRATIC @ np.stack([np.ones(len(t)), t, t * t])


def odds(sizes: Floats, shapes: Floats) -> Floats:
    """Of each alternative to the null, from the value of each shape."""
    return np.exp((SHAPES.T @ shapes + (sizes.astype(np.float32) @ _BY_SIZE)[:, None]).clip(-30, 20))


def fit_sizes(t: Floats, weights: Floats) -> Floats:
    """The posterior mode of the sizes' log odds from T alone, by Newton's method on T in narrow bins."""
    counts = np.bincount(np.rint(np.abs(t).clip(max=T_LIMIT) * 50).astype(np.intp), weights)
    ratios = (_BY_SIZE @ _ratios(np.arange(len(counts)) / 50)).astype(float)

    def log_posterior(sizes: Floats) -> float:
        likelihood = counts @ np.log((1 + np.exp(sizes) @ ratios) / (1 + 2 * np.exp(sizes).sum()))
        return float(likelihood - PRIOR_PRECISION * ((sizes - PRIOR_LOG_ODDS) ** 2).sum() / 2)

    sizes = np.full(SIZES, -4.0)
    for _ in until_settled("the sizes of the changes"):
        each = np.exp(sizes)[:, None]
        scores = each * ratios / (1 + each.T @ ratios) - 2 * each / (1 + 2 * each.sum())
        gradient = scores @ counts - PRIOR_PRECISION * (sizes - PRIOR_LOG_ODDS)
        move = np.linalg.solve((scores * counts) @ scores.T + PRIOR_PRECISION * np.eye(SIZES), gradient)
        step, before = move / max(np.abs(move).max(), 1), log_posterior(sizes)
        while log_posterior(sizes + step) < before and np.abs(step).max() > 1e-6:
            step /= 2
        sizes = sizes + step
        if gradient @ step < SETTLED / 10:
            break
    return sizes


def learn(t: Floats, weights: Floats, basis: Floats, prior: Prior, families: Rows) -> Learnt:
    """The posterior mode of the coefficients, by Fisher scoring with the scores' own cross-products (Berndt
    et al. 1974). `families` has one code, from 0, for features that share a parent."""
    likelihood = _Likelihood(t, weights, basis)
    curves, expected, temper = prior.curves.ravel(), prior.variances.ravel(), prior.temper.ravel()
    centre, variances = np.r_[PRIOR_LOG_ODDS, np.zeros(len(curves))], expected
    theta = np.r_[fit_sizes(t, weights), centre[SIZES:]]
    value, slopes = likelihood.at(theta)
    for step in until_settled("the ranking"):
        penalty = np.r_[np.full(SIZES, PRIOR_PRECISION), 1 / (temper * variances)]
        scores = likelihood.scores(slopes)
        inverse = np.linalg.inv(scores @ scores.T + np.diag(penalty))
        gradient = scores @ likelihood.root - penalty * (theta - centre)
        move = inverse @ gradient
        before = value - penalty @ (theta - centre) ** 2 / 2
        # Halve the step until it gains. One that cannot gain anything worth having ends the fit.
        while gradient @ move > SETTLED:
            value, slopes = likelihood.at(theta + move)
            if value - penalty @ (theta + move - centre) ** 2 / 2 > before:
                break
            move /= 2
        else:
            break
        theta = theta + move
        if step:
            # MacKay's (1992) update: a curve's sum of squares over the coefficients that the data have fixed.
            # The expected variance counts as one more. A useless auxiliary thus shrinks away.
            fixed = np.bincount(curves, (1 - penalty * np.diag(inverse))[SIZES:]).clip(0)[curves]
            learnt = (np.bincount(curves, theta[SIZES:] ** 2)[curves] + expected) / (fixed + 1)
            variances = np.where(prior.learnt.ravel(), learnt, expected)
    pull = _pull(scores, likelihood.root, inverse.astype(np.float32), families)
    held_out = -np.einsum("sbf,bf->sf", pull[SIZES:].reshape(len(SHAPES), *basis.shape), basis)
    return Learnt(theta[SIZES:].reshape(len(SHAPES), -1).astype(np.float32), held_out)


def _ratios(t: Floats) -> Floats:
    return np.exp(log_likelihood_ratios(t.clip(-T_LIMIT, T_LIMIT)).clip(-40).astype(np.float32))


class _Likelihood:
    def __init__(self, t: Floats, weights: Floats, basis: Floats) -> None:
        self.ratios, self.weights, self.basis = _ratios(t), weights, basis
        self.root = np.sqrt(weights).astype(np.float32)
        self._scores = np.empty((SIZES + len(SHAPES) * len(basis), len(t)), np.float32)

    def at(self, theta: Floats) -> tuple[float, Floats]:
        """The log-likelihood, and its gradient in each alternative's log odds (alternatives by features)."""
        before = odds(theta[:SIZES], theta[SIZES:].reshape(len(SHAPES), -1).astype(np.float32) @ self.basis)
        after = before * self.ratios
        total_before, total_after = 1 + before.sum(0), 1 + after.sum(0)
        value = float(np.log(total_after / total_before) @ self.weights)
        return value, after / total_after - before / total_before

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
    # A family with over half the say in a parameter is beyond one step, which would overshoot.
    return pull / (1 - np.minimum(leverage, 0.5))
