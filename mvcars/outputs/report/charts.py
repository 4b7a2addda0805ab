"""The numbers behind the figures about the test itself. They count every feature, listed or not."""

from typing import Any

import numpy as np

from mvcars.model.result import Result
from mvcars.outputs.report.views import ShownView

# Labs do not go past an FDR of 20%; the curve reaches further only where the job's own level does.
ALPHA_REACH = 0.2
ALPHA_POINTS = 200
# Bins of 0.025, or of 0.1 where there are too few features to fill them.
HISTOGRAM_BINS = 40
FEW_BINS = 10
FEW_FEATURES = 400


def alpha_curve(result: Result) -> dict[str, list[float]]:
    alpha = result.summary["alpha"]
    reach = min(max(ALPHA_REACH, 2 * alpha), 1)
    levels = np.union1d(np.linspace(0, reach, ALPHA_POINTS + 1)[1:].round(6), [alpha])
    counts = {
        name: np.searchsorted(np.sort(result.table[column].to_numpy()), levels, "right").tolist()
        for name, column in (("mvcars", "q_value"), ("bh", "bh_q_value"))
    }
    return {"alpha": levels.tolist(), **counts}


def p_value_histogram(result: Result) -> dict[str, list[int]]:
    tested = result.table["status"] == "tested"
    p_values, found = result.table["p_value"][tested], result.table["discovery"][tested]
    bins = HISTOGRAM_BINS if len(p_values) >= FEW_FEATURES else FEW_BINS
    return {
        name: np.histogram(p_values[which], bins, (0, 1))[0].tolist()
        for name, which in (("discoveries", found), ("others", ~found))
    }


def contributions(result: Result, views: list[ShownView]) -> list[dict[str, Any]]:
    """What was learnt from each auxiliary statistic, strongest first, under a name that a reader knows."""
    labels = _labels(views)
    learnt = sorted(
        result.diagnostics["contributions"][result.summary["name"]], key=lambda each: -each["strength"]
    )
    return [{**each, "label": labels.get(each["name"], f"Feature data: {each['name']}")} for each in learnt]


def scatters(result: Result, views: list[ShownView]) -> list[dict[str, Any]]:
    """What to plot T against: each view's U, or S where the method has no U, or else R."""
    table, labels = result.table, _labels(views)

    def first_known(*names: str) -> list[str]:
        return [name for name in names if name in table and table[name].notna().any()][:1]

    columns = [name for view in views[1:] for name in first_known(f"U{view.suffix}", f"S{view.suffix}")]
    learnt = {each["name"] for each in result.diagnostics["contributions"][result.summary["name"]]}
    return [
        {"column": name, "label": labels[name], "learnt": name in learnt}
        for name in columns or first_known("R")
    ]


def _labels(views: list[ShownView]) -> dict[str, str]:
    labels = {"R": "Feature’s level (R)"}
    for view in views[1:]:
        where = f" in {view.name}" if view.suffix else ""
        labels[f"S{view.suffix}"] = f"Parent’s level{where} (S)"
        labels[f"U{view.suffix}"] = f"Parent’s change{where} (U)"
    return labels
