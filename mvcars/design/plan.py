"""A job's options, checked against the sample sheet."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mvcars.design.columns import CHOICES, find_columns
from mvcars.design.groups import Groups, group_names, is_pool
from mvcars.design.hypotheses import MAX_GROUPS, Question, named_groups, questions, slope_hypothesis
from mvcars.design.independence import check_independence
from mvcars.design.selection import Selection
from mvcars.design.settings import check_hypotheses, check_settings
from mvcars.design.terms import Term, checked_design
from mvcars.inputs.samples.sheet import condition_column
from mvcars.model.dataset import Outline
from mvcars.model.design import Design, Hypothesis
from mvcars.model.findings import EXAMPLES, Findings, counted, listed, quoted
from mvcars.model.options import Options
from mvcars.stats.arrays import Rows

# The one group of a job that only tests a slope.
EVERY_SAMPLE = "all"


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


def plan(outline: Outline, options: Options) -> Plan:
    """The model and the hypotheses, or an InputError with everything that prevents them."""
    findings = Findings()
    check_settings(outline, options, findings)
    selection = Selection(outline, options, findings)
    used = _term_columns(outline.sheet, options, findings)
    factors = _factors(outline.sheet, options, findings)
    sheet = outline.sheet[list(dict.fromkeys([*factors, *(name for _, name in used)]))]
    selection.require(sheet[factors])

    asked: list[Question] = []
    group, names = pd.Series(EVERY_SAMPLE, sheet.index), [EVERY_SAMPLE]
    if factors:
        group = group_names(sheet[factors])
        batches = sheet[[name for option, name in used if option == "batch"]]
        groups = _study_groups(sheet[factors], group, batches, selection, options, findings)
        names = groups.names
        if options.reference or options.treatment or options.comparisons or not options.slope:
            asked = questions(groups, options, findings)
    if not asked and findings.faults:
        findings.raise_faults()

    selection.require(sheet)
    for option, name in used:
        if option == "pair":
            selection.require_partners(sheet[name])
    names = _modelled_groups(names, group, asked, selection, outline, options, findings)
    samples = selection.in_use
    terms = [Term.of(option, sheet[name][samples], findings) for option, name in used]
    slopes = [term.name for term in terms if term.option == "slope"]
    hypotheses = [question.among(names, len(slopes)) for question in asked]
    hypotheses += [slope_hypothesis(name, len(names)) for name in slopes]
    check_hypotheses(hypotheses, options, findings)
    design = None
    if all(np.isfinite(term.values).all() for term in terms):
        codes = pd.Index(names).get_indexer(pd.Index(group[samples]))
        design = checked_design(codes, terms, hypotheses, samples.isin(outline.samples), findings)
    if not findings.faults:
        check_independence(outline, options, samples.tolist(), dict(group), findings)
    findings.raise_faults()
    assert design
    return Plan(
        samples=tuple(samples.tolist()),
        groups=tuple(names),
        design=design,
        hypotheses=tuple(hypotheses),
        columns=tuple(sheet),
        batches=tuple(term.values.astype(np.intp) for term in terms if term.option == "batch"),
        left_out=dict(sorted(selection.left_out.items())),
        warnings=tuple(findings.warnings),
    )


def _term_columns(sheet: pd.DataFrame, options: Options, findings: Findings) -> list[tuple[str, str]]:
    """Each option that adds to the model, with a column that it names."""
    given = {"slope": [options.slope], "subject": [options.subject], "pair": [options.pair]}
    return [
        (option, name)
        for option, names in {**given, "batch": options.batch, "adjust": options.adjust}.items()
        for name in find_columns(sheet, option, names, findings)
    ]


def _factors(sheet: pd.DataFrame, options: Options, findings: Findings) -> list[str]:
    """The columns that make the groups. A slope alone is fitted through all the samples."""
    names = [options.condition] if isinstance(options.condition, str) else list(options.condition)
    if names in ([], [""], ["condition"]):
        if options.slope and not (options.reference or options.treatment or options.comparisons):
            return []
        names = [condition_column(sheet.columns.tolist()) or "condition"]
    faults = len(findings.faults)
    found = find_columns(sheet, "condition", [name or " " for name in names], findings)
    if len(findings.faults) > faults:
        findings.raise_faults()
    return found


def _study_groups(
    conditions: pd.DataFrame,
    group: "pd.Series[str]",
    batches: pd.DataFrame,
    selection: Selection,
    options: Options,
    findings: Findings,
) -> Groups:
    """The groups that the primary view has, less the pooled reference channels.

    A pool is one mixture measured again and again: it is no condition, and has none of the biological variance.
    """
    samples = selection.in_primary
    groups = Groups.of(conditions.loc[samples])
    if len(set(groups.names)) < len(groups.names):
        cause = (
            f"Different combinations of {listed(groups.factors)} give one name, since a value has a colon."
        )
        findings.fault(cause, "Take the colons out of the sheet's values.", place="option condition")
        findings.raise_faults()
    selection.keep_groups(group, groups.names, "in a condition that the primary view lacks ({})")

    def in_every_batch(name: str) -> bool:
        own, every = batches.loc[samples[group[samples] == name]].nunique(), batches.loc[samples].nunique()
        return bool(((own == every) & (every > 1)).any())

    suspects = [at for at, cell in enumerate(groups.cells) if is_pool(cell, True)][:MAX_GROUPS]
    pools = {at for at in suspects if is_pool(groups.cells[at], in_every_batch(groups.names[at]))}
    pools -= named_groups(groups, options) if pools else set()
    if pools and len(groups.cells) - len(pools) >= 2:
        findings.warnings.append(
            f"The samples of {listed([groups.names[at] for at in sorted(pools)])} were taken for pooled "
            "reference channels, and left out. To test them, name the condition in a comparison."
        )
        groups = groups.only(set(range(len(groups.cells))) - pools)
        selection.keep_groups(group, groups.names, "a pooled reference ({})")
    return groups


def _modelled_groups(
    names: list[str],
    group: "pd.Series[str]",
    asked: list[Question],
    selection: Selection,
    outline: Outline,
    options: Options,
    findings: Findings,
) -> list[str]:
    """The compared groups, and the others that can inform the variances."""
    involved = {name for question in asked for row in question.rows for name, weight in row.items() if weight}
    compared = [name for name in names if name in involved]
    sizes = Counter(group[selection.in_primary].tolist())
    needed = max(options.min_values, 2)
    small = [name for name in compared if sizes[name] < needed]
    for name in small[:EXAMPLES]:
        members = set(group.index[group == name]).intersection(outline.samples)
        lost = [f"{sample} ({why})" for sample, why in selection.left_out.items() if sample in members]
        findings.fault(
            f"The condition {quoted(name)} has {counted(sizes[name], 'sample')} in the primary view"
            + (f", after leaving out {listed(lost)}." if lost else "."),
            "Each condition needs at least 2 samples (replicates), to estimate the noise. Correct the sheet, "
            "or ask only for comparisons of the other conditions."
            if sizes[name] < 2
            else f"Lower min_values from {options.min_values} to {sizes[name]} or less.",
        )
    kept = [name for name in names if name in involved or sizes[name] >= 2]
    selection.keep_groups(group, kept, "the only sample of its condition ({})")
    if asked and (len(kept) > MAX_GROUPS or options.method == "kernel"):
        kept = compared
        selection.keep_groups(group, kept, "in a condition that is not compared ({})")
    if not 0 < len(kept) <= MAX_GROUPS:
        cause = f"The samples in use make {counted(len(kept), 'group')}, and a model takes 1 to {MAX_GROUPS}."
        fix = f"Check that condition names the right column. Its values are {listed(names, CHOICES)}."
        findings.fault(cause, fix, place="option condition")
    if small or not 0 < len(kept) <= MAX_GROUPS:
        findings.raise_faults()
    for view, samples in outline.auxiliary_samples.items():
        theirs = Counter(group[selection.in_use.intersection(list(samples))].tolist())
        if few := [name for name in compared if theirs[name] < 2]:
            findings.warnings.append(
                f"The view {quoted(view)} has fewer than 2 samples of {listed(few)}, so it can help little there."
            )
    return kept
