"""Which features the report lists, and what it calls them."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mvcars.model.result import Result, best_first
from mvcars.model.summary import ONE_SIDED
from mvcars.outputs.report.shown import ShownView

Rows = NDArray[np.intp]

# Past this many rows, or rows times comparisons, a browser is slow to start. The strongest of each
# comparison are kept, with an even sample of the rest, so that the plots keep their shape.
MAX_ROWS = 100_000
MAX_CELLS = 300_000
SAMPLED_SHARE = 0.2
# Each comparison keeps this many of its strongest, whatever the limits: enough for its heatmap.
ALWAYS_LISTED = 50
# Enough to know a protein by. A group's description can run to thousands of characters.
ANNOTATION_LENGTH = 120


def is_one_sided(table: pd.DataFrame) -> NDArray[np.bool_]:
    """Which features were seen on one side of the comparison only, tested or not."""
    if "n_reference" not in table:
        return np.zeros(len(table), bool)
    lopsided = (table["n_reference"] == 0) != (table["n_treatment"] == 0)
    return (lopsided & table["status"].isin(["tested", *ONE_SIDED])).to_numpy()


def clearest_one_sided(table: pd.DataFrame, primary: ShownView) -> Rows:
    """Their positions: by q-value, and then by detection p-value and by level."""
    rows = np.flatnonzero(is_one_sided(table))
    if not len(rows):
        return rows
    level = primary.values(rows).mean(axis=1).to_numpy()
    return rows[
        np.lexsort((-level, *(table[name].to_numpy()[rows] for name in ("detection_p_value", "q_value"))))
    ]


def listed_rows(result: Result, one_sided: Collection[Rows]) -> Rows:
    """Positions in the table: each comparison's tested and one-sided features in turns; then the rest."""
    tables = [each.table for each in result.comparisons.values()]
    tested = [best_first(table, np.flatnonzero(table["q_value"].notna())) for table in tables]
    turn = np.full(len(result.table), len(result.table))
    for ranked in (*tested, *one_sided):
        turn[ranked] = np.minimum(turn[ranked], np.arange(len(ranked)))
    rows = np.argsort(turn, kind="stable")
    most = min(MAX_ROWS, MAX_CELLS // len(tables))
    sampled = int(SAMPLED_SHARE * most)
    kept = max(most - sampled, int((turn < ALWAYS_LISTED).sum()))
    if len(rows) <= kept + sampled:
        return rows
    return rows[np.r_[:kept, np.linspace(kept, len(rows) - 1, sampled).astype(np.intp)]]


def names_of(result: Result) -> "pd.Series[str]":
    """Each feature's gene, or its id. A gene with several features, such as sites, needs both."""
    ids, annotations = pd.Series(result.table.index.astype("str")), result.dataset.primary.annotations
    if "gene" not in annotations:
        return ids
    genes = text(annotations["gene"]).reset_index(drop=True)
    names = genes.mask(genes == "", ids)
    shared = names.duplicated(keep=False) & (genes != "")
    names[shared] = [
        name if name.startswith(gene) else f"{gene} {name.partition(';')[0]}"
        for gene, name in zip(genes[shared].tolist(), ids[shared].tolist(), strict=True)
    ]
    return names


def feature_numbers(
    result: Result, views: list[ShownView], rows: Rows, names: "pd.Series[str]"
) -> dict[str, Any]:
    """What every comparison shares. Text that the script can fill in is sent as null."""
    ids = result.table.index[rows].astype("str").to_numpy(object)
    annotations = {
        name: text(column.iloc[rows]).str.slice(stop=ANNOTATION_LENGTH).to_numpy(object)
        for name, column in result.dataset.primary.annotations.items()
    }
    shown = names.to_numpy(object)[rows]
    parents = [text(result.table[f"parent{view.suffix}"]).to_numpy(object)[rows] for view in views[1:]]
    return {
        "id": ids.tolist(),
        "name": _unless(
            shown == np.where(annotations.get("gene", ids) == "", ids, annotations.get("gene", ids)), shown
        ),
        "annotations": {name: column.tolist() for name, column in annotations.items()},
        "parents": [_unless(column == ids, column) for column in parents],
    }


def text(column: "pd.Series[Any]") -> "pd.Series[str]":
    return column.astype("str").fillna("")


def _unless(needless: NDArray[np.bool_], values: NDArray[Any]) -> list[Any]:
    kept: list[Any] = np.where(needless, np.array(None), values).tolist()
    return kept
