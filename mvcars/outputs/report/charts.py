"""The numbers behind the figures that count features. They count every one, listed or not."""

from typing import Any

import numpy as np
import pandas as pd

from mvcars.model.result import Comparison, Result
from mvcars.model.summary import Contribution
from mvcars.outputs.report.shown import ShownView

# Labs do not go past an FDR of 20%; the curve reaches further only where the job's own level does.
ALPHA_REACH = 0.2
ALPHA_POINTS = 200
# Bins of 0.025, or of 0.1 where there are too few features to fill them.
HISTOGRAM_BINS = 40
FEW_BINS = 10
FEW_FEATURES = 400
# As much of the overlap as can be read.
OVERLAP_COMPARISONS = 12
OVERLAP_BARS = 15


def alpha_curve(comparison: Comparison) -> dict[str, list[float]]:
    alpha = comparison.summary["alpha"]
    reach = min(max(ALPHA_REACH, 2 * alpha), 1)
    levels = np.union1d(np.linspace(0, reach, ALPHA_POINTS + 1)[1:].round(6), [alpha])
    counts = {
        name: np.searchsorted(np.sort(comparison.table[column].to_numpy()), levels, "right").tolist()
        for name, column in (("mvcars", "q_value"), ("bh", "bh_q_value"))
    }
    return {"alpha": levels.tolist(), **counts}


def p_value_histogram(table: pd.DataFrame) -> dict[str, list[int]]:
    tested = table["p_value"].notna()
    p_values, found = table["p_value"][tested], table["discovery"][tested]
    bins = HISTOGRAM_BINS if len(p_values) >= FEW_FEATURES else FEW_BINS
    return {
        name: np.histogram(p_values[which], bins, (0, 1))[0].tolist()
        for name, which in (("discoveries", found), ("others", ~found))
    }


def overlap(result: Result) -> dict[str, Any] | None:
    """How many features are discoveries in just these comparisons, for the commonest such combinations."""
    comparisons = list(result.comparisons.values())
    totals = np.array([each.summary["discoveries"] for each in comparisons])
    shown = np.sort(np.argsort(-totals, kind="stable")[: min(OVERLAP_COMPARISONS, np.count_nonzero(totals))])
    if len(shown) < 2:
        return None
    codes = sum(comparisons[at].table["discovery"].to_numpy(np.intp) << bit for bit, at in enumerate(shown))
    sizes = np.bincount(codes)[1:]
    commonest = np.argsort(-sizes, kind="stable")[: min(OVERLAP_BARS, np.count_nonzero(sizes))]
    return {
        "comparisons": shown.tolist(),
        "members": [
            [at for bit, at in enumerate(shown.tolist()) if code + 1 >> bit & 1] for code in commonest
        ],
        "sizes": sizes[commonest].tolist(),
        "others": int(sizes.sum() - sizes[commonest].sum()),
    }


def contributions(learnt: list[Contribution], views: list[ShownView]) -> list[dict[str, Any]]:
    """What was learnt from each auxiliary statistic, strongest first, under a name that a reader knows."""
    labels = _labels(views)
    return [
        {**each, "label": labels.get(each["name"], f"Feature data: {each['name']}")}
        for each in sorted(learnt, key=lambda each: -each["strength"])
    ]


def scatters(
    table: pd.DataFrame, learnt: list[dict[str, Any]], views: list[ShownView]
) -> list[dict[str, Any]]:
    """What to plot T against: each view's U, or S where the method has no U, or else R."""

    def first_known(*names: str) -> list[str]:
        return [name for name in names if name in table and table[name].notna().any()][:1]

    columns = [name for view in views[1:] for name in first_known(f"U{view.suffix}", f"S{view.suffix}")]
    return [
        {
            "column": name,
            "label": _labels(views)[name],
            "learnt": any(each["name"] == name for each in learnt),
        }
        for name in columns or first_known("R")
    ]


def _labels(views: list[ShownView]) -> dict[str, str]:
    labels = {"R": "Feature’s level (R)", "V1": "The other groups (V1)", "V2": "The other groups (V2)"}
    labels |= {
        "N": "Number of values (N)",
        "D": "Change in values seen (D)",
        "P": "Change in peptides seen (P)",
    }
    for view in views[1:]:
        where = f" in {view.name}" if view.suffix else ""
        labels[f"S{view.suffix}"] = f"Parent’s level{where} (S)"
        labels[f"U{view.suffix}"] = f"Parent’s change{where} (U)"
    return labels
