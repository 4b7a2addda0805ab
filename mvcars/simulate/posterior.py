"""The oracle statistic of a simulated study (Yu, Bien and Witten 2018, equation 6)."""

import numpy as np
from scipy import special

from mvcars.arrays import Floats
from mvcars.simulate.setting import kinds
from mvcars.simulate.simulation import Simulation


def oracle(study: Simulation, statistics: str = "TRSU") -> Floats:
    """Pr(no change | the named statistics) for each feature, from the law that drew the study.

    It is exact for a study as `draw` returns it, with Gaussian errors. No rule on those statistics finds
    more changes at the same marginal FDR than a threshold on it.
    """
    weights = statistic_weights(study.covariances, statistics)
    observed = sample_means(study)
    mixture = kinds(study.setting)
    log_joint = np.empty((len(observed), len(mixture)))
    for index, kind in enumerate(mixture):
        covariance = weights @ (study.covariances + kind.directions.T @ kind.directions) @ weights.mT
        root = np.linalg.cholesky(covariance)
        whitened = np.linalg.solve(root, weights @ (observed - kind.centre)[:, :, None])[:, :, 0]
        log_density = -np.sum(whitened**2 / 2 + np.log(np.linalg.diagonal(root)), axis=1)
        log_joint[:, index] = np.log(kind.share) + log_density
    posterior = special.softmax(log_joint, axis=1)
    return np.minimum(posterior[:, [not kind.changed for kind in mixture]].sum(axis=1), 1)


def sample_means(study: Simulation) -> Floats:
    """Features by the four observed means."""
    views, groups = (study.primary, study.auxiliary), (study.treated, ~study.treated)
    return np.column_stack([view.to_numpy()[:, group].mean(axis=1) for view in views for group in groups])


def statistic_weights(covariances: Floats, statistics: str) -> Floats:
    """Features by statistics by 4: each of T, R, S and U as weights on the four means, up to scale."""
    contrast = np.array([1.0, -1, 0, 0])
    # The covariance of each mean with the primary contrast; R, S and U are all built to have none.
    x_treated, x_control, z_treated, z_control = (covariances @ contrast).T
    unrelated = (z_treated == 0) & (z_control == 0)  # then any weights will do for S
    slope = (z_treated - z_control) / (x_treated - x_control)
    weights: dict[str, tuple[Floats | float, ...]] = {
        "T": tuple(contrast),
        "R": (-x_control, x_treated, 0, 0),
        "S": (0, 0, unrelated - z_control, unrelated + z_treated),
        "U": (-slope, slope, 1, -1),
    }
    rows = [[np.broadcast_to(weight, slope.shape) for weight in weights[name]] for name in statistics]
    return np.moveaxis(np.array(rows, dtype=float), 2, 0)
