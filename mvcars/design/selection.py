"""Which samples enter the model, and why the others do not."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from copy import copy

from mvcars.inputs.samples.sheet import Column
from mvcars.model.dataset import Outline
from mvcars.model.findings import Findings, listed
from mvcars.model.options import Options


class Selection:
    """The sheet's samples, sorted by id. A sample keeps the first reason for which it was left out."""

    def __init__(self, outline: Outline, options: Options, findings: Findings) -> None:
        self.in_use: list[str] = sorted(outline.sheet.index.tolist())
        self.left_out: dict[str, str] = {}
        self.primary = set(outline.samples)
        excluded = {sample.strip() for sample in options.exclude_samples}
        if unknown := sorted(excluded.difference(self.in_use)):
            fix = f"Use the sheet's ids: {listed(outline.sheet.index)}."
            findings.fault(f"The sheet has no sample {listed(unknown)}.", fix, place="option exclude_samples")
        self._leave_out({s: "excluded by exclude_samples" for s in self.in_use if s in excluded})
        measured = self.primary.union(*outline.auxiliary_samples.values())
        self._leave_out({s: "no values in any view" for s in self.in_use if s not in measured})

    def copy(self) -> "Selection":
        return copy(self)  # its fields are replaced, never changed

    @property
    def in_primary(self) -> list[str]:
        return [sample for sample in self.in_use if sample in self.primary]

    def require(self, name: str, column: Column) -> None:
        if None in column.values():
            self._leave_out({s: f"no {name} in the sheet" for s in self.in_use if column[s] is None})

    def require_partners(self, pairs: Column) -> None:
        sizes = Counter(pairs[sample] for sample in self.in_use)
        # Where no sample has a partner the column is no pairing, which the design's check explains.
        if len(sizes) < len(self.in_use):
            self._leave_out({s: "no partner in its pair" for s in self.in_use if sizes[pairs[s]] == 1})

    def keep_groups(self, group: Mapping[str, str], names: Iterable[str], reason: str) -> None:
        kept = set(names)
        self._leave_out({s: f"{reason} ({group[s]})" for s in self.in_use if group[s] not in kept})

    def losses(self, samples: Container[str]) -> str:
        """For a message: which of these were left out, and why."""
        lost = [f"{sample} ({why})" for sample, why in self.left_out.items() if sample in samples]
        return f", after leaving out {listed(lost)}" if lost else ""

    def _leave_out(self, reasons: dict[str, str]) -> None:
        if reasons:
            self.left_out = self.left_out | reasons
            self.in_use = [sample for sample in self.in_use if sample not in reasons]
