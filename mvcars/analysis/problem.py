"""From a dataset and a contrast to the arrays that the statistics take."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mvcars.dataset import Contrast, Dataset, View
from mvcars.errors import Fault, InputError
from mvcars.options import Options
from mvcars.stats import normalize
from mvcars.stats.arrays import Mask, Rows, divide, median
from mvcars.stats.comparison import Measured, NothingToTest, Problem
from mvcars.stats.factors import hidden_factors
from mvcars.stats.linear import Design
from mvcars.stats.moments import measure
from mvcars.stats.preparation import prepare
from mvcars.stats.view import Matrix

# Samples are comparable when no offset passes this share of the typical standard deviation.
COMPARABLE = 0.1


@dataclass(frozen=True)
class Posed:
    problem: Problem
    hidden_factors: int

    def measure(self) -> Measured:
        try:
            return Measured.of(self.problem)
        except NothingToTest:
            raise InputError(
                Fault(
                    f"No feature has {self.problem.min_values} values in each condition that vary within a condition.",
                    "Give the replicates' own values, not their means or copies; or lower min_values.",
                    file="primary",
                )
            ) from None


def pose(dataset: Dataset, contrast: Contrast, options: Options) -> Posed:
    design = Design(contrast.treated, contrast.covariates, contrast.pairs)
    centre = contrast.normalize != "none"

    def prepared(view: View, centre: bool, controls: Rows | None = None) -> tuple[Matrix, Mask]:
        columns = pd.Index(view.samples).get_indexer(pd.Index(contrast.samples))
        usable = np.ones(len(view.values), bool)
        for rows in view.set_aside.values():
            usable[rows] = False
        return prepare(
            Matrix(view.values, columns, np.zeros(len(columns)), view.counts),
            usable,
            design,
            centre,
            controls,
        )

    primary, candidates = prepared(
        dataset.primary, centre, dataset.controls if contrast.normalize == "controls" else None
    )
    parents = {}
    for name, auxiliary in dataset.auxiliaries.items():
        matrix, usable = prepared(
            auxiliary.view, centre and len(auxiliary.view.values) >= normalize.MIN_ANCHORS
        )
        parents[name] = matrix, np.where(usable[auxiliary.parent_rows], auxiliary.parent_rows, -1)
    problem = Problem(design, primary, candidates, parents, dataset.feature_data, options.min_values)
    if not options.hidden_factors:
        return Posed(problem, 0)
    factors = hidden_factors(primary, normalize.anchors(primary, np.flatnonzero(candidates)), design)
    design = replace(design, covariates=np.hstack([design.covariates, factors]))
    return Posed(replace(problem, design=design), factors.shape[1])


def published_defaults(dataset: Dataset, contrast: Contrast, options: Options) -> Contrast:
    """The published estimator takes the values as they are. Unless told otherwise, so does `kernel` where the
    samples are already comparable, since any centring is pulled a little by weak changes in one direction."""
    if options.method != "kernel" or options.normalize is not None or dataset.primary.counts:
        return contrast
    problem = pose(dataset, contrast, options).problem
    moments, _ = measure(problem.primary, np.flatnonzero(problem.candidates), problem.design)
    noise = np.sqrt(median(divide(moments.squares.sum(0), moments.df.sum(0))))
    return (
        replace(contrast, normalize="none")
        if np.abs(problem.primary.offsets).max() < COMPARABLE * noise
        else contrast
    )
