"""One comparison's part of the report: what its templates say, and the order of its rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mvcars.model.checks import Heatmap
from mvcars.model.result import Comparison, Result, best_first
from mvcars.model.summary import Summary
from mvcars.outputs import wording
from mvcars.outputs.report import charts
from mvcars.outputs.report.listing import Rows
from mvcars.outputs.report.set_list import listed_sets
from mvcars.outputs.report.shown import ShownView
from mvcars.outputs.tables import change_sizes

# The most features of one kind that the page names without its script.
LEADERS = 6
COUNTS = ("n_reference", "n_treatment", "n_values")
PROBABILITIES = ("q_value", "p_value", "bh_q_value", "detection_p_value")


@dataclass(frozen=True)
class Section:
    result: Result
    comparison: Comparison
    views: list[ShownView]
    rows: Rows  # the listed features, as positions in the table
    names: "pd.Series[str]"
    one_sided_rows: Rows

    @property
    def summary(self) -> Summary:
        return self.comparison.summary

    @cached_property
    def terms(self) -> wording.Terms:
        return wording.terms(self.summary)

    @cached_property
    def effects(self) -> NDArray[np.float64]:
        table = self.comparison.table
        return table["log2_fold_change"].to_numpy() if "log2_fold_change" in table else change_sizes(table)

    @cached_property
    def decimals(self) -> int:
        """Enough for this comparison's effects. A slope for each month is far smaller than a fold change."""
        sizes = np.abs(self.effects[np.isfinite(self.effects)])
        return int(np.clip(1 - np.floor(np.log10(sizes.max(initial=0) or 1)), 2, 12))

    @cached_property
    def places(self) -> Rows:
        """Each row of the table's place among the listed ones, or -1."""
        places = np.full(len(self.comparison.table), -1)
        places[self.rows] = np.arange(len(self.rows))
        return places

    @cached_property
    def order(self) -> Rows:
        """The listed rows, from the strongest."""
        table, clearest = self.comparison.table, np.full(len(self.places), len(self.places))
        clearest[self.one_sided_rows] = np.arange(len(self.one_sided_rows))
        return best_first(table, self.rows[np.argsort(clearest[self.rows], kind="stable")])

    @property
    def heatmap(self) -> Heatmap | None:
        return self.result.diagnostics["heatmaps"][self.summary["name"]]

    @cached_property
    def contributions(self) -> list[dict[str, Any]]:
        return charts.contributions(
            self.result.diagnostics["contributions"][self.summary["name"]], self.views
        )

    @cached_property
    def scatters(self) -> list[dict[str, Any]]:
        return charts.scatters(self.comparison.table, self.contributions, self.views)

    @cached_property
    def gene_sets(self) -> list[dict[str, Any]]:
        return listed_sets(self.comparison, len(self.result.comparisons))

    @cached_property
    def beyond_column(self) -> str | None:
        """The test of the change beyond the parent's. Results of format 1 have only its p-value."""
        return next(filter(self.has, ("parent_adjusted_q_value", "parent_adjusted_p_value")), None)

    def has(self, column: str) -> bool:
        return column in self.comparison.table and bool(self.comparison.table[column].notna().any())

    @cached_property
    def status_words(self) -> dict[str, str]:
        return {name: name.replace("_", " ") for name in self.summary["status_counts"]} | {
            f"only_in_{side}": f"only in {getattr(self.terms, side)}" for side in ("reference", "treatment")
        }

    @cached_property
    def leaders(self) -> dict[str, list[dict[str, Any]]]:
        """The first of the listed rows that are higher, lower, and seen on one side only."""
        found = self.order[self.comparison.table["discovery"].to_numpy()[self.order]]
        falls = self.falls[found]
        one_sided = self.one_sided_rows[self.places[self.one_sided_rows] >= 0]
        kinds = {"up": found[~falls], "down": found[falls], "one_sided": one_sided}
        return {kind: [self._described(row) for row in rows[:LEADERS]] for kind, rows in kinds.items()}

    @cached_property
    def falls(self) -> NDArray[np.bool_]:
        """A joint test has no direction. With a least change to exceed, T can be 0 beside an effect."""
        t = self.comparison.table["T"].to_numpy()
        return (np.where(t == 0, self.effects, t) < 0) & (self.summary["kind"] != "joint")

    @cached_property
    def is_bound(self) -> NDArray[np.bool_]:
        table = self.comparison.table
        return table["is_bound"].to_numpy() if "is_bound" in table else np.zeros(len(table), bool)

    @cached_property
    def _cells(self) -> dict[str, NDArray[Any]]:
        table = self.comparison.table
        cells = {name: table[name].to_numpy() for name in (*COUNTS, *PROBABILITIES) if name in table}
        return {"is_bound": self.is_bound, "effect": self.effects, "falls": self.falls, **cells}

    def _described(self, row: int) -> dict[str, Any]:
        annotations = self.result.dataset.primary.annotations
        about = annotations["description"].iat[row] if "description" in annotations else None
        return {name: column[row] for name, column in self._cells.items()} | {
            "place": self.places[row],
            "name": self.names.iat[row],
            "about": about if isinstance(about, str) else "",
        }
