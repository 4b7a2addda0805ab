"""From what is asked to a model that can answer it: which groups it holds, and which samples."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mvcars.arrays import Rows
from mvcars.design.columns import CHOICES, LazySheet
from mvcars.design.compatibility import check_hypotheses
from mvcars.design.hypotheses import MAX_GROUPS, Question, slope_hypothesis
from mvcars.design.independence import check_independence
from mvcars.design.selection import Selection
from mvcars.design.terms import Term, checked_design
from mvcars.model.dataset import Outline
from mvcars.model.design import Design, Hypothesis
from mvcars.model.errors import InputError
from mvcars.model.findings import EXAMPLES, Findings, counted, listed, quoted
from mvcars.model.options import Options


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
    sheet: LazySheet
    factors: list[str]
    used: list[tuple[str, str]]  # each further option, with a column that it names
    group: dict[str, str]  # each sample's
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
        selection.keep_groups(self.group, names, "in a condition that is not compared")
        for option, name in self.used:
            if option == "pair":
                selection.require_partners(self.sheet[name])
        names = self.replicated(names, selection, findings)
        samples = selection.in_use
        rows = self.sheet.frame.index.get_indexer(pd.Index(samples))
        terms = [Term.of(option, self.sheet.frame[name].iloc[rows], findings) for option, name in self.used]
        slopes = [term.name for term in terms if term.option == "slope"]
        hypotheses = [question.among(names, len(slopes)) for question in self.asked]
        hypotheses += [slope_hypothesis(name, len(names)) for name in slopes]
        check_hypotheses(hypotheses, self.options, findings)
        design = None
        if all(np.isfinite(term.values).all() for term in terms):
            places = {name: at for at, name in enumerate(names)}
            codes = np.array([places[self.group[sample]] for sample in samples], np.intp)
            measured = np.array([sample in selection.primary for sample in samples])
            design = checked_design(codes, terms, hypotheses, measured, findings)
        if not findings.faults:
            check_independence(self.outline, self.sheet, self.options, samples, self.group, findings)
        findings.raise_faults()
        assert design
        return Plan(
            samples=tuple(samples),
            groups=tuple(names),
            design=design,
            hypotheses=tuple(hypotheses),
            columns=(*self.factors, *(name for _, name in self.used)),
            batches=tuple(term.values.astype(np.intp) for term in terms if term.option == "batch"),
            left_out=dict(sorted(selection.left_out.items())),
            warnings=(*findings.warnings, *self.thin_views(samples)),
        )

    def replicated(self, names: list[str], selection: Selection, findings: Findings) -> list[str]:
        """The groups that have replicates. Those that are compared must."""
        sizes = Counter(self.group[sample] for sample in selection.in_primary)
        small = [name for name in self.compared if sizes[name] < max(self.options.min_values, 2)]
        for name in small[:EXAMPLES]:
            members = {sample for sample in selection.primary if self.group.get(sample) == name}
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
            cause = f"No group has 2 samples to fit the slope to{selection.losses(selection.primary)}."
            fix = "Fill the sheet's columns in, and leave out a condition that is different for each sample."
            findings.fault(cause, fix, place="option slope")
        if small or not 0 < len(kept) <= MAX_GROUPS:
            findings.raise_faults()
        selection.keep_groups(self.group, kept, "the only sample of its condition")
        return kept

    def thin_views(self, samples: list[str]) -> Iterator[str]:
        for view, own in self.outline.auxiliary_samples.items():
            sizes = Counter(self.group[sample] for sample in set(own).intersection(samples))
            if few := [name for name in self.compared if sizes[name] < 2]:
                yield (
                    f"The view {quoted(view)} has fewer than 2 samples of {listed(few)}, "
                    "so it can help little there."
                )
