"""Which features the report lists, in what order, and what it says of each."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mvcars.model.result import Result, best_first
from mvcars.model.summary import ONE_SIDED
from mvcars.outputs.report.views import ShownView
from mvcars.outputs.tables import records

# Past this many rows a browser is slow to start. The strongest are kept, and an even sample of the rest,
# so that the plots keep their shape.
MAX_ROWS = 100_000
SAMPLED_ROWS = 20_000
# The most features of one kind that the page names without its script.
LEADERS = 20
# Enough to know a protein by. A group's description can run to thousands of characters.
ANNOTATION_LENGTH = 120

EFFECTS = ("log2_fold_change", "ci_low", "ci_high", "T")
PROBABILITIES = ("q_value", "p_value", "bh_q_value", "detection_p_value")


def listed_rows(result: Result, primary: ShownView) -> NDArray[np.intp]:
    """Positions in the table: the tested and the one-sided in turns, each best first; then the rest."""
    table = result.table
    one_sided = np.flatnonzero(table["status"].isin(ONE_SIDED))
    level = np.nanmean(primary.values[one_sided], axis=1)
    one_sided = one_sided[np.lexsort((-level, table["detection_p_value"].to_numpy()[one_sided]))]
    tested = best_first(table, np.flatnonzero(table["status"] == "tested"))
    turn = np.full(len(table), len(table))
    for ranked in (tested, one_sided):
        turn[ranked] = np.arange(len(ranked))
    rows = np.argsort(turn, kind="stable")
    if len(rows) <= MAX_ROWS:
        return rows
    kept = MAX_ROWS - SAMPLED_ROWS
    return rows[np.r_[:kept, np.linspace(kept, len(rows) - 1, SAMPLED_ROWS).astype(np.intp)]]


def columns(
    result: Result, views: list[ShownView], rows: NDArray[np.intp], statistics: list[str]
) -> dict[str, Any]:
    """The listed rows by column, rounded to what is shown. Calls are made here, before the rounding."""
    table = result.table.iloc[rows]
    status, names = pd.factorize(table["status"])
    words = status_words(result)
    by_bh = table["bh_q_value"] <= result.summary["alpha"]
    annotations = result.dataset.primary.annotations.iloc[rows]
    return {
        "id": table.index.astype("str").tolist(),
        "annotations": {
            name: _text(text).str.slice(stop=ANNOTATION_LENGTH).tolist() for name, text in annotations.items()
        },
        "parents": [_parents(table, view) for view in views[1:]],
        "status": status.tolist(),
        "statuses": [{"name": name, "words": words[name]} for name in names],
        "call": (table["discovery"].to_numpy(int) + 2 * by_bh.to_numpy(int)).tolist(),
        **{name: table[name].tolist() for name in ("n_reference", "n_treatment")},
        **{name: table[name].round(2).tolist() for name in (*EFFECTS, *statistics)},
        **{name: _three_digits(table[name].to_numpy()) for name in PROBABILITIES},
    }


def leaders(result: Result, primary: ShownView, rows: NDArray[np.intp]) -> dict[str, list[dict[str, Any]]]:
    """The first of the listed rows that are higher, lower, and seen in one condition only."""
    table = result.table
    found, t = table["discovery"].to_numpy(), table["T"].to_numpy()
    kinds = {
        "up": found & (t > 0),
        "down": found & (t < 0),
        "one_sided": table["status"].isin(ONE_SIDED).to_numpy(),
    }

    def described(members: NDArray[np.bool_]) -> list[dict[str, Any]]:
        places = np.flatnonzero(members[rows])[:LEADERS]
        chosen = rows[places]
        notes = records(primary.source.annotations.iloc[chosen])
        levels = np.nanmean(primary.values[chosen], axis=1)
        return [
            row
            | {
                "place": place,
                "level": level,
                "name": note.get("gene") or row["feature"],
                "about": note.get("description") or "",
            }
            for row, place, level, note in zip(
                records(table.iloc[chosen]), places, levels, notes, strict=True
            )
        ]

    return {kind: described(members) for kind, members in kinds.items()}


def status_words(result: Result) -> dict[str, str]:
    summary = result.summary
    return {name: name.replace("_", " ") for name in summary["status_counts"]} | {
        "only_in_reference": f"only in {summary['reference']}",
        "only_in_treatment": f"only in {summary['treatment']}",
    }


def _text(column: "pd.Series[Any]") -> "pd.Series[str]":
    return column.astype("str").fillna("")


def _parents(table: pd.DataFrame, view: ShownView) -> dict[str, list[Any]]:
    names = _text(table[f"parent{view.suffix}"])
    return {
        # Most parents have their feature's own name, which need not be sent twice.
        "name": np.where(names == table.index.astype("str"), np.array(None), names).tolist(),
        "beyond": table[f"parent_adjusted_log2_fold_change{view.suffix}"].round(2).tolist(),
        "beyondP": _three_digits(table[f"parent_adjusted_p_value{view.suffix}"].to_numpy()),
    }


def _three_digits(values: NDArray[np.float64]) -> list[float]:
    with np.errstate(divide="ignore"):
        scale = 10 ** np.minimum(2 - np.floor(np.log10(values)), 300)
    rounded: list[float] = (np.round(values * scale) / scale).tolist()
    return rounded
