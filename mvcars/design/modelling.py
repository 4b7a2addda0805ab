"""From what is asked to a model that can answer it: which groups it holds, and which samples."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mvcars.design.columns import CHOICES
from mvcars.design.hypotheses import MAX_GROUPS, Question, slope_hypothesis
from mvcars.design.independence import check_independence
from mvcars.design.selection import Selection
from mvcars.design.settings import check_hypotheses
from mvcars.design.terms import Term, checked_design
from mvcars.model.dataset import Outline
from mvcars.model.design import Design, Hypothesis
from mvcars.model.errors import InputError
from mvcars.model.findings import EXAMPLES, Findings, counted, listed, quoted
from mvcars.model.options import Options
from mvcars.stats.arrays import Rows


@dataclass(frozen=True)
class Plan:
    samples: tuple[str, ...]  # every sample in use in any view, sorted by id; the rows of the design
    groups: tuple[str, ...]
    design: Design
    hypotheses: tuple[Hypothesis, ...]
    columns: tuple[str, ...]  # those of the sheet that the model uses
    batches: tuple[Rows, ...]  # for each batch column, a code for each sample
    left_out: dict[str, str]  # sample to reason
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Planner:
    """What is asked, before it is settled which groups the model holds."""

    outline: Outline
    options: Options
    sheet: pd.DataFrame  # the columns in use
    used: list[tuple[str, str]]
    group: "pd.Series[str]"  # each sample's
    names: list[str]  # of all the groups
    asked: list[Question]
    selection: Selection

    @cached_property
    def compared(self) -> list[str]:
        involved = {
            name for each in self.asked for row in each.rows for name, weight in row.items() if weight
        }
        return [name for name in self.names if name in involved]

    def plan(self, findings: Findings) -> Plan:
        """Groups that are not compared inform the variances, unless the job could not run with them."""
        if self.options.slope or self.compared == self.names:
            return self.of_groups(self.names, findings)
        if self.options.method == "kernel" or findings.faults:
            return self.of_groups(self.compared, findings)
        try:
            return self.of_groups(self.names, Findings(warnings=[*findings.warnings]))
        except InputError as with_all:
            others = sorted(set(self.names).difference(self.compared))
            findings.warnings.append(
                f"The conditions that are not compared ({listed(others)}) were left out, and do not inform "
                f"the variances. With them, the job would be refused: {with_all.faults[0]}"
            )
            return self.of_groups(self.compared, findings)

    def of_groups(self, names: list[str], findings: Findings) -> Plan:
        selection = self.selection.copy()
        selection.keep_groups(self.group, names, "in a condition that is not compared ({})")
        for option, name in self.used:
            if option == "pair":
                selection.require_partners(self.sheet[name])
        names = self.replicated(names, selection, findings)
        samples = selection.in_use
        cells, group = self.sheet.loc[samples], self.group[samples]
        terms = [Term.of(option, cells[name], findings) for option, name in self.used]
        slopes = [term.name for term in terms if term.option == "slope"]
        hypotheses = [question.among(names, len(slopes)) for question in self.asked]
        hypotheses += [slope_hypothesis(name, len(names)) for name in slopes]
        check_hypotheses(hypotheses, self.options, findings)
        design = None
        if all(np.isfinite(term.values).all() for term in terms):
            codes = pd.Index(names).get_indexer(pd.Index(group))
            design = checked_design(codes, terms, hypotheses, samples.isin(self.outline.samples), findings)
        if not findings.faults:
            group_of = dict(zip(self.group.index.tolist(), self.group.tolist(), strict=True))
            check_independence(self.outline, self.options, samples.tolist(), group_of, findings)
        findings.raise_faults()
        assert design
        return Plan(
            samples=tuple(samples.tolist()),
            groups=tuple(names),
            design=design,
            hypotheses=tuple(hypotheses),
            columns=tuple(self.sheet.columns),
            batches=tuple(term.values.astype(np.intp) for term in terms if term.option == "batch"),
            left_out=dict(sorted(selection.left_out.items())),
            warnings=(*findings.warnings, *self.thin_views(samples)),
        )

    def replicated(self, names: list[str], selection: Selection, findings: Findings) -> list[str]:
        """The groups that have replicates. Those that are compared must."""
        sizes = Counter(self.group[selection.in_primary].tolist())
        small = [name for name in self.compared if sizes[name] < max(self.options.min_values, 2)]
        for name in small[:EXAMPLES]:
            members = set(self.group.index[self.group == name]).intersection(self.outline.samples)
            findings.fault(
                f"The condition {quoted(name)} has {counted(sizes[name], 'sample')} in the primary view"
                f"{selection.losses(members)}.",
                "Each condition needs at least 2 samples (replicates), to estimate the noise. Correct the "
                "sheet, or ask only for comparisons of the other conditions."
                if sizes[name] < 2
                else f"Lower min_values from {self.options.min_values} to {sizes[name]} or less.",
            )
        kept = [name for name in names if sizes[name] >= 2]
        if len(kept) > MAX_GROUPS:
            cause = f"The samples in use make {len(kept):,} groups, and a model takes up to {MAX_GROUPS}."
            fix = f"Check that condition names the right column. Its values are {listed(kept, CHOICES)}."
            findings.fault(cause, fix, place="option condition")
        elif not (kept or small):
            cause = (
                f"No group has 2 samples to fit the slope to{selection.losses(set(self.outline.samples))}."
            )
            fix = "Fill the sheet's columns in, and leave out a condition that is different for each sample."
            findings.fault(cause, fix, place="option slope")
        if small or not 0 < len(kept) <= MAX_GROUPS:
            findings.raise_faults()
        selection.keep_groups(self.group, kept, "the only sample of its condition ({})")
        return kept

    def thin_views(self, samples: pd.Index) -> Iterator[str]:
        for view, own in self.outline.auxiliary_samples.items():
            sizes = Counter(self.group[samples[samples.isin(own)]].tolist())
            if few := [name for name in self.compared if sizes[name] < 2]:
                yield (
                    f"The view {quoted(view)} has fewer than 2 samples of {listed(few)}, "
                    "so it can help little there."
                )
