"""What the residuals say of the samples: which are clearly bad, and how alike one subject's are."""

from dataclasses import replace

import numpy as np

from mvcars.arrays import Floats, Rows, divide
from mvcars.model.design import Design
from mvcars.stats.constants import BAD_SAMPLE
from mvcars.stats.fit import Fit, Solved
from mvcars.stats.iteration import until_settled
from mvcars.stats.matrix import Matrix
from mvcars.stats.moderation import log_scales, log_variances, rough_variance

# Both are settled when a step changes no variance by more than this share.
SETTLED = 0.01
# The least and the most correlation between one subject's samples that is modelled.
CORRELATIONS = (1e-3, 1 - 1e-6)


def subject_shrinkage(matrix: Matrix, rows: Rows, design: Design) -> float:
    """λ, the noise variance over that of the subjects' effects, common to all the features.

    At the right value the two strata's whitened residuals have one scale in the typical feature. The
    correlation within a subject is 1 / (1 + λ): limma's consensus correlation (Smyth, Michaud and Scott
    2005).
    """
    assert design.blocks is not None
    size, (most, least) = np.bincount(design.blocks).mean(), (1 / each - 1 for each in CORRELATIONS)
    shrinkage = 1.0
    for step in until_settled("the correlation within subjects"):
        fit = Fit.of(matrix, rows, replace(design, block_shrinkage=shrinkage))
        squares, df = (each.reshape(2, design.groups, -1).sum(1) for each in (fit.squares, fit.df))
        if not squares[0].any():
            return least if df[0].any() else 1.0
        within, between = log_scales(*log_variances(squares, df))[0]
        # A subject's mean has variance 1/size + 1/λ, which has come out this many times too small.
        wanted = np.exp(between - within) * (1 / size + 1 / shrinkage) - 1 / size
        before, wanted = shrinkage, float(1 / np.clip(wanted, 1 / most, 1 / least))
        shrinkage *= (wanted / before) ** (
            1 / (1 + step // 4)
        )  # ever shorter steps cannot go round in circles
        if abs(np.log((1 / size + 1 / shrinkage) / (1 / size + 1 / before))) < SETTLED:
            break
    return shrinkage


def sample_weights(matrix: Matrix, rows: Rows, design: Design) -> Floats | None:
    """1 for each sample but the clearly bad, which get the reciprocal of their relative variance.

    Weights for all the samples, as limma's arrayWeights gives, would break the FDR. Features are correlated,
    so two samples of three may lie close by luck, and would then pass for precise.
    """
    solved, samples = Solved.of(matrix, rows, design), len(design.group)
    given, variances = solved.weights, np.ones(samples)
    for step in until_settled("the samples' variances"):
        residuals = solved.residuals[:samples]
        df = np.broadcast_to(solved.projection.residual_df()[:samples], residuals.shape)
        # A sample that was only loaded differently, and not centred, is not a bad one.
        squares = (df > 0) * (residuals - residuals.mean(1, keepdims=True)) ** 2
        observed = divide(squares @ (1 / rough_variance(squares.sum(0), df.sum(0))), df.sum(1))
        known = (df.mean(1) > 0.1) & (observed > 0)
        if not known.any():
            return None
        change = np.where(known, observed / np.median(observed[known]), 1)
        variances = np.clip(variances * change, 1 / BAD_SAMPLE, 1e6)
        excess = variances / _typical(variances, known, design.group)
        # The first residuals show at least the root of a sample's excess, unless it has only one partner.
        if excess.max() < (BAD_SAMPLE**0.5 if step == 0 else 0):
            return None
        if np.abs(np.log(change))[variances > 1 / BAD_SAMPLE].max() < SETTLED:
            break
        solved = solved.reweighted(given / variances[:, None])
    # Of three samples, two often lie close by luck, and the third is then all that shows the group's real
    # spread.
    sizes = np.bincount(design.group, matrix.columns >= 0)[design.group]
    bad = excess > np.where(sizes > 3, BAD_SAMPLE, BAD_SAMPLE**2)
    return np.where(bad, 1 / excess, 1) if bad.any() else None


def _typical(variances: Floats, known: np.ndarray, group: Rows) -> Floats:
    """The median variance of the study or, if that is more, of the sample's group, which may be a noisy
    one."""
    by_group = [np.median(variances[group == each]) for each in range(group.max() + 1)]
    return np.maximum(np.take(by_group, group), np.median(variances[known]))
