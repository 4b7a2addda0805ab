"""What an analysis returns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mvcars.dataset import Dataset
from mvcars.options import Options
from mvcars.summary import Diagnostics, Summary

PRIMARY = "primary"


def best_first(table: pd.DataFrame, rows: NDArray[np.intp] | None = None) -> NDArray[np.intp]:
    """The positions of these rows of a result table (all by default), from the strongest to the untested."""
    rows = np.arange(len(table)) if rows is None else rows
    return rows[np.lexsort([table[name].to_numpy()[rows] for name in ("p_value", "t_or", "q_value")])]


@dataclass(frozen=True)
class Result:
    table: pd.DataFrame = field(repr=False)  # indexed by feature, in input order
    summary: Summary
    diagnostics: Diagnostics = field(repr=False)
    dataset: Dataset = field(repr=False)

    def discoveries(self, alpha: float | None = None) -> pd.DataFrame:
        """The rows whose q-value is at most `alpha` (the analysis's own by default), best first."""
        level = self.summary["alpha"] if alpha is None else Options.checked(alpha=alpha).alpha
        rows = np.flatnonzero(self.table["q_value"] <= level)
        return self.table.iloc[best_first(self.table, rows)].assign(discovery=True)

    def normalized(self, view: str = PRIMARY) -> pd.DataFrame:
        """A view's log2 values as they were analysed, for the samples in use."""
        source = self.dataset.primary if view == PRIMARY else self.dataset.auxiliaries[view].view
        offsets = pd.Series(self.diagnostics["offsets"][view], dtype=float)
        values = source.values[:, pd.Index(source.samples).get_indexer(offsets.index)]
        logs = np.log2(values + 0.5) if source.counts else values
        features = self.table.index if view == PRIMARY else source.features.rename("feature")
        return pd.DataFrame(logs - offsets.to_numpy(), features, offsets.index)
