"""One comparison's part of the report: what its template says, and the numbers for the script."""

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
from mvcars.outputs.report.listing import Rows, is_one_sided, text
from mvcars.outputs.report.set_list import listed_sets, set_numbers
from mvcars.outputs.report.shown import ShownView, group_names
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
        falls = self._falls[found]
        one_sided = self.one_sided_rows[self.places[self.one_sided_rows] >= 0]
        kinds = {"up": found[~falls], "down": found[falls], "one_sided": one_sided}
        return {kind: [self._described(row) for row in rows[:LEADERS]] for kind, rows in kinds.items()}

    @cached_property
    def _falls(self) -> NDArray[np.bool_]:
        """A joint test has no direction. With a least change to exceed, T can be 0 beside an effect."""
        t = self.comparison.table["T"].to_numpy()
        return (np.where(t == 0, self.effects, t) < 0) & (self.summary["kind"] != "joint")

    @property
    def has_bounds(self) -> bool:
        return bool(self._cells["is_bound"].any())

    @cached_property
    def _cells(self) -> dict[str, NDArray[Any]]:
        table = self.comparison.table
        cells = {
            name: table[name].to_numpy() for name in (*COUNTS, *PROBABILITIES, "is_bound") if name in table
        }
        return {"is_bound": np.zeros(len(table), bool), "effect": self.effects, "falls": self._falls, **cells}

    def _described(self, row: int) -> dict[str, Any]:
        annotations = self.result.dataset.primary.annotations
        about = annotations["description"].iat[row] if "description" in annotations else None
        return {name: column[row] for name, column in self._cells.items()} | {
            "place": self.places[row],
            "name": self.names.iat[row],
            "about": about if isinstance(about, str) else "",
        }

    def numbers(self) -> dict[str, Any]:
        """The listed rows by column, rounded to what is shown, and the numbers of each figure."""
        table, summary, heatmap = self.comparison.table.iloc[self.rows], self.summary, self.heatmap
        status, statuses = pd.factorize(text(table["status"]))
        groups = group_names(self.result)

        def rounded(name: str, decimals: int = self.decimals + 1) -> list[float] | None:
            return table[name].round(decimals).tolist() if self.has(name) else None

        def probabilities(name: str) -> list[float] | None:
            return _three_digits(table[name].to_numpy()) if name in table else None

        return {
            "name": summary["name"],
            "kind": summary["kind"],
            "terms": vars(self.terms),
            "decimals": self.decimals,
            "groups": [groups.index(name) for name in summary["groups"] if name in groups]
            or [*range(len(groups))],
            "order": self.places[self.order].tolist(),
            "status": status.tolist(),
            "statuses": [self.status_words[name] for name in statuses],
            "flags": self._flags(table).tolist(),
            "effect": self.effects[self.rows].round(self.decimals + 1).tolist(),
            **{name: rounded(name) for name in ("ci_low", "ci_high", *COUNTS)},
            **{name: rounded(name, 2) for name in ("T", *(each["column"] for each in self.scatters))},
            **{name: probabilities(name) for name in PROBABILITIES},
            "beyondTest": self.beyond_column,
            "parents": [
                {
                    "change": rounded(f"parent_log2_fold_change{view.suffix}", self.decimals),
                    "beyond": rounded(f"parent_adjusted_log2_fold_change{view.suffix}", self.decimals),
                    "test": probabilities(f"{self.beyond_column}{view.suffix}"),
                }
                for view in self.views[1:]
            ],
            "alphaCurve": charts.alpha_curve(self.comparison),
            "histogram": charts.p_value_histogram(self.comparison.table),
            "contributions": self.contributions,
            "scatters": self.scatters,
            "heatmap": heatmap and {**heatmap, "rows": self.places[heatmap["rows"]].tolist()},
            "sets": set_numbers(self.comparison, self.gene_sets),
        }

    def _flags(self, table: pd.DataFrame) -> NDArray[np.intp]:
        """What is true of each row, judged before any rounding. assets/data.js names these bits."""
        alpha = self.summary["alpha"]
        truths = (
            table["discovery"],
            table["bh_q_value"] <= alpha,
            table["q_value"].notna(),
            self._falls[self.rows],
            is_one_sided(table),
            self._cells["is_bound"][self.rows],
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
