"""From a dataset and a contrast to the arrays that the statistics take."""

from dataclasses import replace

import numpy as np

from mvcars.model.dataset import Contrast, Dataset, View
from mvcars.model.errors import Fault, InputError
from mvcars.model.options import Options
from mvcars.stats.arrays import Rows
from mvcars.stats.factors import hidden_factors
from mvcars.stats.linear import Design
from mvcars.stats.moderation import typical_variance
from mvcars.stats.normalize import MIN_ANCHORS
from mvcars.stats.preparation import Prepared, prepare
from mvcars.stats.problem import Measured, NothingToTest, Problem
from mvcars.stats.view import Matrix

# Samples are comparable when no offset passes this share of the typical standard deviation.
COMPARABLE = 0.1


def pose(dataset: Dataset, contrast: Contrast, options: Options) -> Problem:
    design = Design(contrast.treated, contrast.covariates, contrast.pairs)
    centre, controls = contrast.normalize != "none", _controls(dataset, contrast)
    primary = _prepare(dataset.primary, contrast, design, centre, controls)
    if options.hidden_factors:
        factors = hidden_factors(primary.matrix, primary.anchors, design, centre)
        design = replace(design, covariates=np.hstack([design.covariates, factors]))
        primary = _prepare(dataset.primary, contrast, design, centre, controls)
    parents = {
        name: (
            _prepare(other.view, contrast, design, centre and len(other.view.values) >= MIN_ANCHORS),
            other.parent_rows,
        )
        for name, other in dataset.auxiliaries.items()
    }
    learnt = design.covariates.shape[1] - contrast.covariates.shape[1]
    return Problem(design, primary, parents, dataset.feature_data, options.min_values, learnt)


def measure(problem: Problem) -> Measured:
    try:
        return Measured.of(problem)
    except NothingToTest:
        cause = f"No feature has {problem.min_values} values in each condition that vary within one."
        fix = "Give the replicates' own values, not their means or copies, or lower min_values."
        raise InputError(Fault(cause, fix, file="primary")) from None


def published_defaults(dataset: Dataset, contrast: Contrast, options: Options) -> Contrast:
    """The published estimator takes the values as they are. Unless told otherwise, so does `kernel` where the
    samples are already comparable, since any centring is pulled a little by weak changes in one direction."""
    if options.method != "kernel" or options.normalize is not None or dataset.primary.counts:
        return contrast
    measured = measure(pose(replace(dataset, auxiliaries={}), contrast, options))
    noise = np.sqrt(typical_variance(measured.moments.squares.sum(0), measured.moments.df.sum(0)))
    comparable = np.abs(measured.problem.primary.matrix.offsets).max() < COMPARABLE * noise
    return replace(contrast, normalize="none") if comparable else contrast


def _columns(view: View, contrast: Contrast) -> Rows:
    places = {sample: column for column, sample in enumerate(view.samples)}
    return np.array([places.get(sample, -1) for sample in contrast.samples])


def _prepare(
    view: View, contrast: Contrast, design: Design, centre: bool, controls: Rows | None = None
) -> Prepared:
    kept = np.ones(len(view.values), bool)
    for rows in view.set_aside.values():
        kept[rows] = False
    raw = Matrix(view.values, _columns(view, contrast), np.zeros(len(contrast.samples)), view.counts)
    return prepare(raw, kept, design, centre, controls)


def _controls(dataset: Dataset, contrast: Contrast) -> Rows | None:
    if contrast.normalize != "controls":
        return None
    unseen = np.flatnonzero(np.isnan(dataset.primary.values[dataset.controls]).all(0))
    if lacking := sorted({dataset.primary.samples[column] for column in unseen} & set(contrast.samples)):
        cause = f"No control feature has a value in {', '.join(lacking)}."
        fix = "Mark more controls, or leave these samples out with exclude_samples."
        raise InputError(Fault(cause, fix, file="feature_data", place="column control"))
    return dataset.controls
