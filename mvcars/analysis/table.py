"""The result table: one row for every input feature."""

from typing import Any

import numpy as np
import pandas as pd

from mvcars.model.dataset import UNNAMED, Dataset
from mvcars.model.summary import ONE_SIDED
from mvcars.stats import student
from mvcars.stats.arrays import Floats, spread_out
from mvcars.stats.detection import fisher_p_values
from mvcars.stats.estimators import Estimate
from mvcars.stats.parents import beyond_parent
from mvcars.stats.problem import Measured
from mvcars.stats.threshold import benjamini_hochberg

CONFIDENCE = 0.95
PARENT_COLUMNS = ("parent", "S", "U", "parent_adjusted_log2_fold_change", "parent_adjusted_p_value")


def column_name(stem: str, view: str) -> str:
    return stem if view in ("", UNNAMED) else f"{stem}_{view}"


def tabulate(dataset: Dataset, measured: Measured, estimate: Estimate, alpha: float) -> pd.DataFrame:
    tested, primary, index = measured.tested, estimate.primary, dataset.primary.features.rename("feature")
    margin = student.critical_values(primary.test.df, CONFIDENCE) * primary.test.standard_error
    views = {name: _parent_columns(dataset, measured, estimate, name) for name in dataset.auxiliaries}
    # The plain columns hold the unnamed view or, where all have names, the first.
    nothing = [pd.array([None], "str").take(np.zeros(len(index), int)), *np.full((4, len(index)), np.nan)]
    parent, s, u, beyond, beyond_p = views.get(UNNAMED) or next(iter(views.values()), nothing)
    q = spread_out(estimate.ranking.q, tested)
    seen = measured.everything.values.astype(np.intp)
    detection = _detection(measured, seen)
    columns: dict[str, Any] = {
        "parent": parent,
        "status": _statuses(dataset, measured),
        "n_reference": seen[0],
        "n_treatment": seen[1],
        "log2_fold_change": spread_out(primary.effect, tested),
        "ci_low": spread_out(primary.effect - margin, tested),
        "ci_high": spread_out(primary.effect + margin, tested),
        "T": spread_out(primary.t, tested),
        "R": spread_out(primary.level, tested),
        "S": s,
        "U": u,
        "t_or": spread_out(estimate.ranking.t_or, tested),
        "q_value": q,
        "discovery": q <= alpha,
        "p_value": spread_out(primary.p, tested),
        "bh_q_value": spread_out(estimate.bh_q, tested),
        "parent_adjusted_log2_fold_change": beyond,
        "parent_adjusted_p_value": beyond_p,
        "detection_p_value": detection[0],
        "detection_q_value": detection[1],
    }
    for name in (name for name in views if name != UNNAMED):
        columns |= {
            column_name(stem, name): values.copy()
            for stem, values in zip(PARENT_COLUMNS, views[name], strict=True)
        }
    columns |= {str(heading): text.array for heading, text in dataset.primary.annotations.items()}
    return pd.DataFrame(columns, index, copy=False)


def _parent_columns(dataset: Dataset, measured: Measured, estimate: Estimate, view: str) -> list[Any]:
    family, parent = measured.families[view], estimate.parents[view]
    beyond = beyond_parent(estimate.primary, family, measured.problem.paired)
    numbers = (spread_out(values, measured.tested) for values in (parent.level, parent.change, *beyond))
    return [dataset.auxiliaries[view].parent_names.array.copy(), *numbers]


def _statuses(dataset: Dataset, measured: Measured) -> Any:
    problem, moments = measured.problem, measured.everything
    reference, treatment = moments.values
    reasons = {
        "low_counts": ~problem.primary.kept,
        ONE_SIDED[0]: (treatment == 0) & (reference > 0),
        ONE_SIDED[1]: (reference == 0) & (treatment > 0),
        "too_few_values": moments.values.min(0) < problem.min_values,
        "constant": problem.primary.constant,
        "not_estimable": ~measured.tested,
    }
    codes = np.select(list(reasons.values()), range(1, len(reasons) + 1))
    for code, rows in enumerate(dataset.primary.set_aside.values(), len(reasons) + 1):
        codes[rows] = code
    return pd.array(["tested", *reasons, *dataset.primary.set_aside], "str").take(codes)


def _detection(measured: Measured, seen: np.ndarray) -> tuple[Floats, Floats]:
    """A feature seen in every sample, or in none, has p = 1 whatever happened, and so does not count in the
    correction."""
    problem = measured.problem
    samples = problem.samples
    p = np.where(problem.primary.kept, 1.0, np.nan)
    q = p.copy()
    total = seen.sum(0)
    partly = problem.primary.kept & (total > 0) & (total < samples.sum())
    if partly.any():
        p[partly] = fisher_p_values(seen[:, partly], samples)
        q[partly] = benjamini_hochberg(p[partly])
    return p, q
