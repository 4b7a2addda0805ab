"""One comparison's numbers, as the page's script reads them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mvcars.outputs.report import charts
from mvcars.outputs.report.listing import is_one_sided, text
from mvcars.outputs.report.section import COUNTS, PROBABILITIES, Section
from mvcars.outputs.report.set_list import set_numbers
from mvcars.outputs.report.shown import group_names


def section_numbers(section: Section) -> dict[str, Any]:
    """The listed rows by column, rounded to what is shown, and the numbers of each figure."""
    table, summary, heatmap = section.comparison.table.iloc[section.rows], section.summary, section.heatmap
    status, statuses = pd.factorize(text(table["status"]))
    groups = group_names(section.result)

    def rounded(name: str, decimals: int = section.decimals + 1) -> list[float] | None:
        return table[name].round(decimals).tolist() if section.has(name) else None

    def probabilities(name: str) -> list[float] | None:
        return _three_digits(table[name].to_numpy()) if name in table else None

    return {
        "name": summary["name"],
        "kind": summary["kind"],
        "terms": vars(section.terms),
        "decimals": section.decimals,
        "groups": [groups.index(name) for name in summary["groups"] if name in groups]
        or [*range(len(groups))],
        "order": section.places[section.order].tolist(),
        "status": status.tolist(),
        "statuses": [section.status_words[name] for name in statuses],
        "flags": _flags(section, table).tolist(),
        "effect": section.effects[section.rows].round(section.decimals + 1).tolist(),
        **{name: rounded(name) for name in ("ci_low", "ci_high", *COUNTS)},
        **{name: rounded(name, 2) for name in ("T", *(each["column"] for each in section.scatters))},
        **{name: probabilities(name) for name in PROBABILITIES},
        "beyondTest": section.beyond_column,
        "parents": [
            {
                "change": rounded(f"parent_log2_fold_change{view.suffix}", section.decimals),
                "beyond": rounded(f"parent_adjusted_log2_fold_change{view.suffix}", section.decimals),
                "test": probabilities(f"{section.beyond_column}{view.suffix}"),
            }
            for view in section.views[1:]
        ],
        "alphaCurve": charts.alpha_curve(section.comparison),
        "histogram": charts.p_value_histogram(section.comparison.table),
        "contributions": section.contributions,
        "scatters": section.scatters,
        "heatmap": heatmap and {**heatmap, "rows": section.places[heatmap["rows"]].tolist()},
        "sets": set_numbers(section.comparison, section.gene_sets),
    }


def _flags(section: Section, table: pd.DataFrame) -> NDArray[np.intp]:
    """What is true of each row, judged before any rounding. assets/data.js names these bits."""
    alpha = section.summary["alpha"]
    truths = (
        table["discovery"],
        table["bh_q_value"] <= alpha,
        table["q_value"].notna(),
        section.falls[section.rows],
        is_one_sided(table),
        section.is_bound[section.rows],
        table["parent_adjusted_q_value"] <= alpha if "parent_adjusted_q_value" in table else False,
    )
    return np.sum(
        np.broadcast_arrays(*(np.asarray(t, np.intp) << bit for bit, t in enumerate(truths))), axis=0
    )


def _three_digits(values: NDArray[np.float64]) -> list[float]:
    with np.errstate(divide="ignore"):
        scale = 10 ** np.minimum(2 - np.floor(np.log10(values)), 300)
    rounded: list[float] = (np.round(values * scale) / scale).tolist()
    return rounded
