"""T, the moderated t as a z-score, and R, the feature's level.

One rule builds R and every other auxiliary: take a linear summary of the data, and subtract its regression
on the feature's effect. What is left is independent of T where the feature did not change.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvcars.stats import student
from mvcars.stats.arrays import NORMAL_MAD, Floats, median, select
from mvcars.stats.moderation import Test, condition_variances, moderate, variance_ratio
from mvcars.stats.moments import Moments

# Means that vary between features by less than this share of their standard error were centred beforehand.
CENTRED = 0.85
# From about this mean square correlation up, the conditions' common variance ratio is mostly the luck of the
# samples, and the plain mean predicts a feature's variance better than R does.
CORRELATED = 0.001


@dataclass(frozen=True)
class Primary:
    effect: Floats
    test: Test
    p: Floats
    t: Floats  # T
    level: Floats  # R, on the data's own scale

    @classmethod
    def of(cls, effect: Floats, test: Test, level: Floats) -> "Primary":
        t = effect / test.standard_error
        p = student.p_values(t, test.df)
        return cls(effect, test, p, student.z_scores(t, test.df, p), level)

    def widened(self, factor: float) -> "Primary":
        """The same with larger standard errors."""
        return Primary.of(self.effect, self.test.inflated(factor**2), self.level)


def primary_statistics(
    x: Moments, predictors: Sequence[Floats], paired: bool, correlation: float, centring_error: float
) -> Primary:
    """The prior variance follows the feature's level and the further predictors."""
    ratio = variance_ratio(x.squares, x.df, paired)
    # A feature's own ratio is noisy enough to carry a large effect into the level, and so into the variance.
    common = condition_variances(np.array([ratio.common / (1 + correlation / CORRELATED)]))
    test = moderate(x.squares, x.df, x.leverage, ratio, [_level(x, common), *predictors])
    return Primary.of(x.effect, test.inflated(1 + centring_error), _level(x, test.ratios))


def _level(x: Moments, ratios: Floats) -> Floats:
    return x.mean - (ratios[1] - ratios[0]) / (x.weight.sum(0) * (x.leverage * ratios).sum(0)) * x.effect


def was_centred(view: Moments) -> bool:
    """Whether each row was centred, on all samples or on one condition. Its level then only repeats T."""
    known = (view.squares.min(0) > 0) & (view.df.min(0) > 0.5)
    if not known.any():
        return False
    view = select(view, known)
    errors = view.squares / (view.df * view.weight)
    errors = np.vstack([errors, (errors * view.weight**2).sum(0) / view.weight.sum(0) ** 2])
    means = np.vstack([view.means, view.mean])
    return bool(median((means - median(means)[:, None]) ** 2 / errors).min() < (CENTRED * NORMAL_MAD) ** 2)
