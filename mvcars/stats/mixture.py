"""T given the auxiliaries: a mixture of the null and ten fixed alternatives, whose odds are learnt."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from mvcars.stats.arrays import Floats, Rows

# Five sizes of change in standard errors, upwards and then downwards.
SHIFTS = np.array([1.5, 2.5, 3.7, 5.5, 9.0, -1.5, -2.5, -3.7, -5.5, -9.0])
SPREADS = np.tile([1.05, 1.1, 1.2, 1.6, 3.5], 2)
SIZES = len(SHIFTS) // 2
_SIGN, _SIZE = np.sign(SHIFTS), np.tile(np.arange(SIZES) - 1.0, 2) / 2
# An auxiliary may make a change likelier, likelier one way, larger, or larger one way.
SHAPES = np.stack([np.ones(len(SHIFTS)), _SIGN, _SIZE, _SIGN * _SIZE]).astype(np.float32)
_BY_SIZE = np.tile(np.eye(SIZES, dtype=np.float32), 2)
_QUADRATIC = np.stack(
    [-np.log(SPREADS) - (SHIFTS / SPREADS) ** 2 / 2, SHIFTS / SPREADS**2, (1 - SPREADS**-2) / 2], 1
)

# Changes are taken to be rare, and large ones rarer, until the data say otherwise.
PRIOR_LOG_ODDS = np.array([-5, -5, -5.5, -7, -9.0])
PRIOR_PRECISION = 0.15
# Beyond this, T only says "certainly changed"; the limit keeps the likelihood within single precision.
T_LIMIT = 10.0
STEPS = 8
SIGN_PENALTY = 4.0
HYPER = 0.0
HYPER_SCALE = 10.0
START = 1.0


@dataclass(frozen=True)
class Fit:
    sizes: Floats  # the log odds of each size of change
    curves: Floats  # shapes by basis functions
    # What to add to each training feature's shapes to undo what its family taught the fit.
    held_out: Floats
    evidence: float  # the tempered gain in log likelihood that the curves bring to features held out


def log_likelihood_ratios(t: Floats) -> Floats:
    """Of each alternative (rows) to the null."""
    return _QUADRATIC @ np.stack([np.ones(len(t)), t, t * t])


def log_odds(sizes: Floats, shapes: Floats) -> Floats:
    """Of each alternative (rows) to the null, from the value of each shape."""
    return (SHAPES.T @ shapes + (sizes.astype(np.float32) @ _BY_SIZE)[:, None]).clip(-30, 20)


def fit(
    t: Floats, basis: Floats, groups: Rows, weights: Floats, families: Rows, temper: float, scales: Floats
) -> Fit:
    """Penalised maximum likelihood by scoring steps. Row 0 of the basis is constant; `groups` says which
    curve each row belongs to. Each curve's penalty is set by its own evidence (Wood and Fasiolo 2017)."""
    ratios = np.exp(log_likelihood_ratios(t.clip(-T_LIMIT, T_LIMIT)).clip(-40)).astype(np.float32)
    root, count, width = np.sqrt(weights).astype(np.float32), len(t), len(basis)
    rooted = basis * root
    curve = (groups + (groups.max() + 1) * np.arange(len(SHAPES))[:, None]).ravel()
    constant = np.tile(groups == 0, len(SHAPES))
    fixed = np.repeat([1e6, SIGN_PENALTY, 1e6, 1e6], width) / temper
    typical = np.zeros(curve.max() + 1)
    typical[curve] = scales.ravel()
    variances = typical * START
    prior = np.r_[PRIOR_LOG_ODDS, np.zeros(len(curve))]
    theta, scores = prior.copy(), np.empty((len(prior), count), np.float32)

    def likelihood(theta: Floats, extra: Floats | float = 0.0) -> tuple[float, Floats]:
        odds = np.exp(
            log_odds(theta[:SIZES], theta[SIZES:].reshape(-1, width).astype(np.float32) @ basis + extra)
        )
        joint = odds * ratios
        before, after = 1 + odds.sum(0), 1 + joint.sum(0)
        return float(np.log(after / before) @ weights), joint / after - odds / before

    # The sizes alone first, by EM, which is sure-footed far from the optimum.
    by_size = (_BY_SIZE @ ratios).astype(float)
    for _ in range(12):
        odds = np.exp(theta[:SIZES])
        share = weights / (1 + odds @ by_size)
        theta[:SIZES] = np.log(
            (odds * (by_size @ share) + np.exp(PRIOR_LOG_ODDS) * 30) / (2 * share.sum() + 30)
        )

    value, gradient = likelihood(theta)
    flat = value
    for step in range(STEPS):
        penalty = np.r_[
            np.full(SIZES, PRIOR_PRECISION), np.where(constant, fixed, 1 / (temper * variances[curve]))
        ]
        by_shape = SHAPES @ gradient
        np.multiply(_BY_SIZE @ gradient, root, out=scores[:SIZES])
        np.multiply(by_shape[:, None], rooted, out=scores[SIZES:].reshape(len(SHAPES), width, count))
        inverse = linalg.inv(scores @ scores.T + np.diag(penalty), assume_a="pos", check_finite=False)
        move = inverse @ (scores @ root - penalty * (theta - prior))
        best = value - penalty @ (theta - prior) ** 2 / 2
        for _ in range(6):
            value, gradient = likelihood(theta + move)
            if value - penalty @ (theta + move - prior) ** 2 / 2 >= best - 1e-3:
                break
            move /= 2
        theta = theta + move
        if 1 <= step < STEPS - 1:
            used = np.bincount(curve, (1 - penalty * np.diag(inverse))[SIZES:]).clip(1e-9)
            variances = (
                (np.bincount(curve, theta[SIZES:] ** 2) + HYPER * typical / HYPER_SCALE * used)
                / (used * (1 + HYPER))
            ).clip(1e-3, 10)

    np.multiply(_BY_SIZE @ gradient, root, out=scores[:SIZES])
    np.multiply((SHAPES @ gradient)[:, None], rooted, out=scores[SIZES:].reshape(len(SHAPES), width, count))
    influence = _influence(scores * root, scores, inverse.astype(np.float32), families)[SIZES:]
    held_out = -np.einsum("sbf,bf->sf", influence.reshape(len(SHAPES), width, count), basis)
    evidence = temper * (likelihood(theta, held_out)[0] - flat)
    return Fit(theta[:SIZES], theta[SIZES:].reshape(-1, width).astype(np.float32), held_out, evidence)


def _influence(gradients: Floats, scores: Floats, inverse: Floats, families: Rows) -> Floats:
    """How far the parameters would move back without each feature's family: one Newton step."""
    from scipy import sparse

    if np.bincount(families).max() > 1:
        member = sparse.csr_array((np.ones(len(families), np.float32), (families, np.arange(len(families)))))
        leverage = (member @ np.einsum("pf,pf->f", inverse @ scores, scores))[families]
        pull = inverse @ (member @ gradients.T)[families].T
    else:
        pull = inverse @ gradients
        leverage = (
            np.einsum("pf,pf->f", pull, gradients)
            * (scores[0] != 0)
            * np.square(scores[0] / np.where(gradients[0] == 0, 1, gradients[0])) ** 0.5
        )
    return pull / (1 - np.minimum(leverage, 0.75))
