"""What an analysis returns."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mvcars.model.dataset import Dataset
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import listed, quoted
from mvcars.model.options import Options
from mvcars.model.side_by_side import side_by_side
from mvcars.model.summary import Diagnostics, Summary

PRIMARY = "primary"
EVERY_ROW = slice(None)


def best_first(
    table: pd.DataFrame | Mapping[str, Any], rows: NDArray[np.intp] | None = None
) -> NDArray[np.intp]:
    """The positions of these rows of a result table (all by default), from the strongest to the untested."""
    keys = [np.asarray(table[name]) for name in ("p_value", "t_or", "q_value")]
    return np.lexsort(keys) if rows is None else rows[np.lexsort([key[rows] for key in keys])]


def chosen_name(names: Collection[str], name: str | None) -> str:
    """The comparison that a user asks for: the first, if they name none."""
    if name is not None and name not in names:
        cause, fix = f"There is no comparison {quoted(name)}.", f"Use one of {listed(names, most=50)}."
        raise InputError(Fault(cause, fix, place="comparison"))
    return next(iter(names)) if name is None else name


@dataclass(frozen=True)
class Comparison:
    """The answer to one question. Its false discovery rate is its own."""

    table: pd.DataFrame = field(repr=False)  # indexed by feature, in input order
    summary: Summary
    gene_sets: pd.DataFrame | None = field(default=None, repr=False)  # indexed by set

    def discoveries(self, alpha: float | None = None) -> pd.DataFrame:
        """The rows whose q-value is at most `alpha` (the analysis's own by default), best first."""
        level = self.summary["alpha"] if alpha is None else Options.checked(alpha=alpha).alpha
        rows = np.flatnonzero(self.table["q_value"] <= level)
        return self.table.iloc[best_first(self.table, rows)].assign(discovery=True)


@dataclass(frozen=True)
class Result:
    """Every comparison of a job. `table`, `summary`, `gene_sets` and `discoveries` are the first's."""

    comparisons: dict[str, Comparison]
    from_fit: Diagnostics = field(repr=False)
    dataset: Dataset = field(repr=False)  # as analysed: after a rollup, its rows are the combined ones
    # Adds what only figures need. It is put off until they do, since it can cost more than the tests.
    complete: Callable[["Result"], Diagnostics] | None = field(default=None, repr=False)

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return self.complete(self) if self.complete else self.from_fit

    @property
    def first(self) -> Comparison:
        return next(iter(self.comparisons.values()))

    @property
    def table(self) -> pd.DataFrame:
        return self.first.table

    @property
    def summary(self) -> Summary:
        return self.first.summary

    @property
    def gene_sets(self) -> pd.DataFrame | None:
        return self.first.gene_sets

    def discoveries(self, alpha: float | None = None) -> pd.DataFrame:
        return self.first.discoveries(alpha)

    def side_by_side(self) -> pd.DataFrame:
        """Every comparison in one table, with columns such as `B vs A: q_value`."""
        return side_by_side({name: each.table for name, each in self.comparisons.items()})

    def normalized(self, view: str = PRIMARY, rows: NDArray[np.intp] | slice = EVERY_ROW) -> pd.DataFrame:
        """A view's log2 values as they were analysed, for the samples in use. `rows` are positions."""
        source = self.dataset.primary if view == PRIMARY else self.dataset.auxiliaries[view].view
        offsets = pd.Series(self.from_fit["offsets"][view], dtype=float)
        values = source.values[rows][:, pd.Index(source.samples).get_indexer(offsets.index)]
        logs = np.log2(values + 0.5) if source.counts else values
        features = self.table.index if view == PRIMARY else source.features.rename("feature")
        return pd.DataFrame(logs - offsets.to_numpy(), features[rows], offsets.index)
