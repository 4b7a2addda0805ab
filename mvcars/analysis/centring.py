"""Which normalisation a job gets, and when only the user can know."""

from itertools import compress

import numpy as np
from scipy import special

from mvcars.arrays import Rows
from mvcars.design.plan import Plan
from mvcars.model.dataset import Dataset
from mvcars.model.design import Design
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import listed, quoted
from mvcars.model.options import Options
from mvcars.stats.constants import CHANCE, LOPSIDED
from mvcars.stats.fit import Fit
from mvcars.stats.moderation import rough_variance, typical_variance
from mvcars.stats.preparation import Prepared

# Samples are comparable when no offset passes this share of the typical standard deviation.
COMPARABLE = 0.1


def chosen_normalization(centred: Prepared, design: Design, options: Options) -> str:
    """The published estimator takes the values as they are. Unless told otherwise, so does `kernel` where the
    samples are already comparable, since any centring is pulled a little by weak changes in one direction."""
    if options.normalize or options.method != "kernel" or centred.matrix.counts:
        return options.normalize or "robust"
    fit = Fit.of(centred.matrix, centred.anchors, design)
    noise = np.sqrt(typical_variance(fit.squares.sum(0), fit.df.sum(0)))
    return "none" if np.abs(centred.matrix.offsets).max() < COMPARABLE * noise else "robust"


def control_rows(dataset: Dataset, plan: Plan, options: Options) -> Rows | None:
    if options.normalize != "controls":
        return None
    unseen = np.flatnonzero(np.isnan(dataset.primary.values[dataset.controls]).all(0))
    tested = np.any(
        [each.involved[plan.design.group] | (each.kind == "slope") for each in plan.hypotheses], axis=0
    )
    if lacking := sorted(
        {dataset.primary.samples[at] for at in unseen} & set(compress(plan.samples, tested))
    ):
        cause = f"No control feature has a value in {listed(lacking)}."
        fix = "Mark more controls, or leave these samples out with exclude_samples."
        raise InputError(Fault(cause, fix, file="feature_data", place="column control"))
    return dataset.controls


def check_centring(centred: Prepared, plan: Plan, options: Options) -> None:
    """Ask, where the data cannot tell loading from biology and the answer hangs on it.

    A lighter loading and a poorer pull-down both lose values and lower the rest. Loading moves all the
    features alike, so that most changes gather at one value. Where they do not, no zero is more credible than
    another.
    """
    matrix, design = centred.matrix, plan.design
    if options.normalize or matrix.counts or not centred.gaps.any():
        return
    members = design.membership * (matrix.columns >= 0)
    members /= members.sum(1, keepdims=True).clip(1)
    seen = members @ np.count_nonzero(~np.isnan(matrix.values), axis=0)[matrix.columns]
    compared = np.flatnonzero(np.any([each.involved[: design.groups] for each in plan.hypotheses], axis=0))
    if not len(compared) or seen[compared].max() < LOPSIDED * seen[compared].min():
        return
    poor, rich = compared[seen[compared].argmin()], compared[seen[compared].argmax()]
    fit = Fit.of(matrix, centred.anchors, design)
    change = fit.estimate(np.subtract(*np.eye(design.testable)[[rich, poor]]))
    errors = np.sqrt(fit.leverage(change) * rough_variance(fit.squares.sum(0), fit.df.sum(0)))
    effects, errors = change.value[change.estimable], errors[change.estimable]
    between = members[rich] - members[poor]
    shift, loadings = between @ matrix.offsets, (matrix.offsets - (members @ matrix.offsets)[design.group])
    # How far chance takes the shift, by Student's t, given how the replicates' loadings vary.
    df = max(fit.df.sum(0).max(), 1)
    by_loading = np.sqrt((loadings[matrix.samples] ** 2).sum() / df * (between @ between))
    by_chance = special.stdtrit(df, special.ndtr(CHANCE)) * by_loading
    hangs = len(effects) > 0 and shift > max(np.median(errors), by_chance)
    if hangs and np.mean(np.abs(effects) < errors) < 0.5:
        cause = (
            f"The samples of {quoted(plan.groups[poor])} have {seen[poor] / seen[rich]:.0%} as many values "
            f"as those of {quoted(plan.groups[rich])}, and about {2**-shift:.0%} of their signal. The data "
            "cannot tell whether that is loading or biology, and the result depends on it."
        )
        fix = (
            "Set normalize to none if it is biology, as in a pull-down or an enrichment; to robust if the "
            "samples should hold equal amounts; or to controls if feature_data marks features that do not "
            "change."
        )
        raise InputError(Fault(cause, fix, place="option normalize"))
