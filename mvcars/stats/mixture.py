"""T given the auxiliaries: a mixture of the null and ten fixed alternatives, whose odds are learnt.

    log odds of alternative k = its size's term + Σ over shapes s of SHAPES[s, k] · (coefficients[s] @ basis)

Arrays are alternatives (or parameters) by features, in single precision, which is ample for a ranking.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import scipy

from mvcars.arrays import Floats, Mask, Rows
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
# Bins in each unit of T.
BINS = 25
# A fit is settled when a step would add less than this to twice the log posterior, plus this share of what
# the curves have added to the log-likelihood.
SETTLED = 0.3
SETTLED_SHARE = 0.01
# The information, which is most of the work, is computed again when the steps since have added this much.
STALE = 10.0
# In log odds.
LONGEST_STEP = 4.0

_PRIOR_PRECISIONS = np.full(SIZES, PRIOR_PRECISION)
_BY_SIZE = np.tile(np.eye(SIZES, dtype=np.float32), 2)
_TERMS = np.vstack([_BY_SIZE, SHAPES])
_SHAPES_BY_TERMS = (SHAPES[:, None] * _TERMS).reshape(-1, len(SHIFTS))
_LOWER = np.tril_indices(len(SHAPES))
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
    resizing: Floats  # what the curves add to the sizes' log odds, which are then those of an average feature
    coefficients: Floats  # shapes by basis functions
    held_out: Floats  # what to add to a training feature's shapes to undo what its family taught the fit


def log_likelihood_ratios(t: Floats) -> Floats:
    """Of each alternative to the null."""
    return _QUADRATIC @ np.stack([np.ones(len(t)), t, t * t])


def odds(sizes: Floats, shapes: Floats) -> Floats:
    """Of each alternative to the null, from the value of each shape."""
    logs = SHAPES.T @ shapes
    logs += (sizes.astype(np.float32) @ _BY_SIZE)[:, None]
    return np.exp(logs.clip(-30, 20, out=logs), out=logs)


def fit_sizes(t: Floats, weights: Floats) -> Floats:
    """The posterior mode of the sizes' log odds from T alone, by Newton's method on T in narrow bins."""
    counts = np.bincount(np.rint(np.abs(t).clip(max=T_LIMIT) * BINS).astype(np.intp), weights)
    ratios, total = _binned_ratios()[:, : len(counts)], counts.sum()
    penalty = _PRIOR_PRECISIONS

    def log_posterior(sizes: Floats) -> float:
        likelihood = counts @ np.log1p(np.exp(sizes) @ ratios) - total * np.log1p(2 * np.exp(sizes).sum())
        return float(likelihood - penalty @ (sizes - PRIOR_LOG_ODDS) ** 2 / 2)

    # The start is one step of the EM algorithm.
    each = np.exp(PRIOR_LOG_ODDS + 2)
    sizes = np.log((each * (ratios @ (counts / (1 + each @ ratios))) + each) / (2 * total + 1))
    value = log_posterior(sizes)
    for _ in until_settled("the sizes of the changes"):
        each = np.exp(sizes)
        before, after = 2 * each / (1 + 2 * each.sum()), each[:, None] * ratios / (1 + each @ ratios)
        excess = after @ counts - total * before
        information = (after * counts) @ after.T - total * np.outer(before, before) - np.diag(excess)
        gradient = excess - penalty * (sizes - PRIOR_LOG_ODDS)
        move = np.linalg.solve(_positive(information, penalty) + np.diag(penalty), gradient)
        step, last = _shortened(move), value
        while (value := log_posterior(sizes + step)) < last and np.abs(step).max() > 1e-6:
            step /= 2
        sizes = sizes + step
        if gradient @ step < SETTLED / 10:
            break
    return sizes


def learn(t: Floats, weights: Floats, basis: Floats, prior: Prior, families: Rows) -> Learnt:
    """The posterior mode of the coefficients, by Newton's method. Features that share a parent have
    one code in `families`."""
    ratios, weights = _ratios(t), weights.astype(np.float32)
    curves, expected, temper = prior.curves.ravel(), prior.variances.ravel(), prior.temper.ravel()
    centre, variances = np.r_[PRIOR_LOG_ODDS, np.zeros(len(curves))], expected
    start = fit_sizes(t, weights)
    here = _Likelihood(np.r_[start, centre[SIZES:]], ratios, weights, basis)
    flat, gain = here.value, np.inf
    for _ in until_settled("the ranking"):
        theta, penalty = here.theta, np.concatenate([_PRIOR_PRECISIONS, 1 / (temper * variances)])
        if gain > STALE:
            information, gain = _positive(here.information(), penalty), 0.0
        inverse = np.linalg.inv(information + np.diag(penalty))
        gradient = here.gradient() - penalty * (theta - centre)
        move, before = _shortened(inverse @ gradient), here.value - penalty @ (theta - centre) ** 2 / 2
        # Halve the step until it gains. One that cannot gain anything worth having ends the fit.
        while gradient @ move > SETTLED + SETTLED_SHARE * (here.value - flat):
            there = _Likelihood(theta + move, ratios, weights, basis)
            if there.value - penalty @ (there.theta - centre) ** 2 / 2 > before:
                break
            move /= 2
        else:
            break
        here, gain = there, gain + gradient @ move
        # MacKay's (1992) update: a curve's sum of squares over the coefficients that the data have fixed.
        # The expected variance counts as one more. A useless auxiliary thus shrinks away.
        fixed = np.bincount(curves, (1 - penalty * np.diag(inverse))[SIZES:]).clip(0)[curves]
        learnt = (np.bincount(curves, here.theta[SIZES:] ** 2)[curves] + expected) / (fixed + 1)
        variances = np.where(prior.learnt.ravel(), learnt, expected)
    pull = _pull(here.scores(), weights, inverse.astype(np.float32), families)
    held_out = -np.einsum("sbf,bf->sf", pull[SIZES:].reshape(len(SHAPES), *basis.shape), basis)
    return Learnt(here.theta[:SIZES] - start, here.coefficients, held_out)


def _ratios(t: Floats) -> Floats:
    return np.exp(log_likelihood_ratios(t.clip(-T_LIMIT, T_LIMIT)).clip(-40).astype(np.float32))


@cache
def _binned_ratios() -> Floats:
    """Sizes by the bins of |T|."""
    return (_BY_SIZE @ _ratios(np.arange(T_LIMIT * BINS + 1) / BINS)).astype(float)


def _shortened(move: Floats) -> Floats:
    """Far from the mode, Newton's step overshoots. Its length is the same in any basis of the curves."""
    return move / max(float(np.sqrt(move @ move)) / LONGEST_STEP, 1)


def _positive(information: Floats, penalty: Floats) -> Floats:
    """A mixture's likelihood need not be concave. Where it curves the wrong way, the size of that curvature
    is taken (Dauphin et al. 2014), in units of the prior's."""
    root = np.sqrt(penalty)[:, None]
    sizes, axes = np.linalg.eigh(information / root / root.T)
    return (root * axes * np.abs(sizes)) @ (root * axes).T


class _Likelihood:
    """The log-likelihood and its derivatives at `theta`: the sizes' log odds, and then the coefficients.

    Each alternative's log odds are linear in the sizes and shapes, which are its terms. A feature's score is
    their mean given T less that before it. The information is their covariance before T less that given it
    (Louis 1982).
    """

    def __init__(self, theta: Floats, ratios: Floats, weights: Floats, basis: Floats) -> None:
        self.theta, self.weights, self.basis = theta, weights, basis
        self.coefficients = theta[SIZES:].reshape(len(SHAPES), -1).astype(np.float32)
        before = odds(theta[:SIZES], self.coefficients @ basis)
        after = before * ratios
        total_before, total_after = 1 + before.sum(0), 1 + after.sum(0)
        self.value = float((np.log(total_after / total_before) * weights).sum(dtype=float))
        before /= total_before
        after /= total_after
        # Each alternative's chance given T, and by how much T has moved it.
        self.after, self.shift = after, np.subtract(after, before, out=before)

    @cached_property
    def _slopes(self) -> Floats:
        """The scores of the terms."""
        return _TERMS @ self.shift

    def gradient(self) -> Floats:
        slopes = self._slopes * self.weights
        return np.concatenate([slopes[:SIZES].sum(1), (self.basis @ slopes[SIZES:].T).T.ravel()])

    def scores(self) -> Floats:
        """Each feature's part of the gradient, before its weight."""
        slopes, scores = self._slopes, np.empty((len(self.theta), len(self.weights)), np.float32)
        scores[:SIZES] = slopes[:SIZES]
        np.multiply(slopes[SIZES:, None], self.basis, out=scores[SIZES:].reshape(-1, *self.basis.shape))
        return scores

    def information(self) -> Floats:
        """With s the terms' scores and m their mean halfway between before and after T, a feature's is
        ms' + sm', less the shift in the mean of the terms' products."""
        basis, shapes, width = self.basis, len(SHAPES), len(self.basis)
        middle, shift = _TERMS @ self.after - self._slopes / 2, self.shift * self.weights
        slopes = self._slopes * self.weights
        # For every feature, the entry of each shape with each term.
        own = middle[SIZES:, None] * slopes
        own += slopes[SIZES:, None] * middle
        own -= (_SHAPES_BY_TERMS @ shift).reshape(own.shape)
        sizes = middle[:SIZES] @ slopes[:SIZES].T
        mixed = basis @ own[:, :SIZES].reshape(shapes * SIZES, -1).T
        lower = (own[:, SIZES:][_LOWER][:, None] * basis).reshape(-1, basis.shape[1]) @ basis.T
        curves = np.empty((shapes, shapes, width, width))
        curves[_LOWER] = curves[_LOWER[::-1]] = lower.reshape(-1, width, width)
        result = np.empty((len(self.theta), len(self.theta)))
        result[:SIZES, :SIZES] = sizes + sizes.T - np.diag(slopes[:SIZES].sum(1))
        result[SIZES:, :SIZES] = mixed.reshape(width, shapes, SIZES).swapaxes(0, 1).reshape(-1, SIZES)
        result[:SIZES, SIZES:] = result[SIZES:, :SIZES].T
        result[SIZES:, SIZES:] = curves.swapaxes(1, 2).reshape(shapes * width, -1)
        return result


def _pull(scores: Floats, weights: Floats, inverse: Floats, families: Rows) -> Floats:
    """How far each feature's family has moved the parameters, by one Newton step.

    Taking it off cross-fits with as many folds as families, at the cost of one fit, in no order of rows.
    """
    pull = inverse @ scores
    pull *= weights
    leverage = np.einsum("pf,pf->f", pull, scores)
    if np.bincount(families).max() > 1:
        families = np.unique(families, return_inverse=True)[1]
        members = (np.ones(len(families), np.float32), (families, np.arange(len(families))))
        member = scipy.sparse.csr_array(members)
        leverage, pull = (member @ leverage)[families], (member @ pull.T)[families].T
    # A family with over half the say in a parameter is beyond one step, which would overshoot.
    pull /= 1 - np.minimum(leverage, 0.5)
    return pull
