"""From a dataset and a contrast to the arrays that the statistics take."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mvcars.dataset import Contrast, Dataset, View
from mvcars.errors import Fault, InputError
from mvcars.options import Options
from mvcars.stats import normalize
from mvcars.stats.arrays import Mask, Rows
from mvcars.stats.comparison import Measured, Problem
from mvcars.stats.factors import hidden_factors
from mvcars.stats.linear import Design
from mvcars.stats.preparation import prepare
from mvcars.stats.view import Matrix


@dataclass(frozen=True)
class Posed:
    problem: Problem
    hidden_factors: int

    def measure(self) -> Measured:
        measured = Measured.of(self.problem)
        if not (measured.moments.squares > 0).any():
            raise InputError(
                Fault(
                    f"No feature has {self.problem.min_values} values in each condition that vary within a condition.",
                    "Give the replicates' own values, not their means or copies; or lower min_values.",
                    file="primary",
                )
            )
        return measured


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
