"""Which samples enter the model, and why the others do not."""

from collections.abc import Iterable
from copy import copy
from typing import Any

import pandas as pd

from mvcars.model.dataset import Outline
from mvcars.model.findings import Findings, listed
from mvcars.model.options import Options


class Selection:
    """The sheet's samples, sorted by id. A sample keeps the first reason for which it was left out."""

    def __init__(self, outline: Outline, options: Options, findings: Findings) -> None:
        self.in_use = outline.sheet.index.astype(object).sort_values()
        self.left_out: dict[str, str] = {}
        self._primary = list(outline.samples)
        excluded = {sample.strip() for sample in options.exclude_samples}
        if unknown := sorted(excluded.difference(self.in_use.tolist())):
            fix = f"Use the sheet's ids: {listed(outline.sheet.index)}."
            findings.fault(f"The sheet has no sample {listed(unknown)}.", fix, place="option exclude_samples")
        self.leave_out(excluded, "excluded by exclude_samples")
        measured = set(outline.samples).union(*outline.auxiliary_samples.values())
        self.leave_out(set(self.in_use.tolist()) - measured, "no values in any view")

    def copy(self) -> "Selection":
        other = copy(self)
        other.left_out = dict(self.left_out)
        return other

    @property
    def in_primary(self) -> pd.Index:
        return self.in_use[self.in_use.isin(self._primary)]

    def leave_out(self, samples: Iterable[str], reason: str) -> None:
        if samples := list(samples):
            self._drop(pd.Series("", samples), reason)

    def require(self, cells: pd.DataFrame) -> None:
        """Leave out the samples that lack a value in one of these columns."""
        empty = cells.isna()
        if (lacking := empty.any(axis=1)).any():
            self._drop(empty[lacking].idxmax(axis=1), "no {} in the sheet")

    def require_partners(self, pairs: "pd.Series[str]") -> None:
        alone = ~pairs[self.in_use].duplicated(keep=False)
        # Where no sample has a partner the column is no pairing, which the design's check explains.
        if not alone.all():
            self.leave_out(self.in_use[alone], "no partner in its pair")

    def keep_groups(self, group: "pd.Series[str]", kept: Iterable[str], reason: str) -> None:
        """`reason` has a place for the name of the sample's group."""
        self._drop(group[~group.isin(list(kept))], reason)

    def losses(self, samples: set[str]) -> str:
        """For a message: which of these were left out, and why."""
        lost = [f"{sample} ({why})" for sample, why in self.left_out.items() if sample in samples]
        return f", after leaving out {listed(lost)}" if lost else ""

    def _drop(self, details: "pd.Series[Any]", reason: str) -> None:
        gone = self.in_use.isin(details.index)
        samples = self.in_use[gone]
        self.left_out |= dict(zip(samples, map(reason.format, details[samples]), strict=True))
        self.in_use = self.in_use[~gone]
