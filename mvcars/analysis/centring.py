"""Which normalisation a job gets, and when only the user can know."""

import numpy as np

from mvcars.design.plan import Plan
from mvcars.model.dataset import Dataset
from mvcars.model.design import Design
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import listed
from mvcars.model.options import Options
from mvcars.stats.arrays import Rows
from mvcars.stats.fit import Fit
from mvcars.stats.moderation import typical_variance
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
    if lacking := sorted({dataset.primary.samples[column] for column in unseen} & set(plan.samples)):
        cause = f"No control feature has a value in {listed(lacking)}."
        fix = "Mark more controls, or leave these samples out with exclude_samples."
        raise InputError(Fault(cause, fix, file="feature_data", place="column control"))
    return dataset.controls


def check_centring(centred: Prepared, plan: Plan, options: Options) -> None:
    pass
