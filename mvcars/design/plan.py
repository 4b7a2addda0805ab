"""A job's options, checked against the sample sheet."""

import pandas as pd

from mvcars.design.columns import LazySheet, find_columns
from mvcars.design.compatibility import check_settings
from mvcars.design.groups import SEPARATOR, Groups
from mvcars.design.hypotheses import Question, named_groups, questions
from mvcars.design.modelling import Plan, Planner
from mvcars.design.pools import find_pools
from mvcars.design.selection import Selection
from mvcars.inputs.samples.sheet import Column, condition_column
from mvcars.model.dataset import Outline
from mvcars.model.findings import Findings, listed
from mvcars.model.options import Options

# The one group of a job that only tests a slope.
EVERY_SAMPLE = "all"


def plan(outline: Outline, options: Options) -> Plan:
    """The model and the hypotheses, or an InputError with everything that prevents them."""
    findings = Findings()
    check_settings(outline, options, findings)
    selection = Selection(outline, options, findings)
    used = _term_columns(outline.sheet, options, findings)
    factors = _factors(outline.sheet, options, findings)
    sheet = LazySheet(outline.sheet)
    for name in factors:
        selection.require(name, sheet[name])
    asked: list[Question] = []
    group, names = dict.fromkeys(sheet.samples, EVERY_SAMPLE), [EVERY_SAMPLE]
    if factors:
        rows = zip(sheet.samples, zip(*(sheet[name].values() for name in factors), strict=True), strict=True)
        cells = {sample: cell for sample, cell in rows if None not in cell}
        group = {sample: SEPARATOR.join(cell) for sample, cell in cells.items()}
        groups = Groups.among(factors, map(cells.__getitem__, selection.in_primary))
        batches = [sheet[name] for option, name in used if option == "batch"]
        groups = _study_groups(groups, group, batches, selection, options, findings)
        names = groups.names
        if _compares_groups(options):
            places = {name: at for at, name in enumerate(names)}
            as_listed = [places[name] for name in dict.fromkeys(group.values()) if name in places]
            asked = questions(groups, as_listed, options, findings)
    if not asked:
        findings.raise_faults()
    for _, name in used:
        selection.require(name, sheet[name])
    return Planner(outline, options, sheet, factors, used, group, names, asked, selection).plan(findings)


def _compares_groups(options: Options) -> bool:
    return bool(options.reference or options.treatment or options.comparisons or not options.slope)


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
        if not _compares_groups(options):
            return []
        names = [condition_column(sheet.columns.tolist()) or "condition"]
    faults = len(findings.faults)
    found = find_columns(sheet, "condition", [name or " " for name in names], findings)
    if len(findings.faults) > faults:
        findings.raise_faults()
    return found


def _study_groups(
    groups: Groups,
    group: dict[str, str],
    batches: list[Column],
    selection: Selection,
    options: Options,
    findings: Findings,
) -> Groups:
    """The primary view's `groups`, less the pools."""
    if len(set(groups.names)) < len(groups.names):
        cause = (
            f"Different combinations of {listed(groups.factors)} give one name, since a value has a colon."
        )
        findings.fault(cause, "Take the colons out of the sheet's values.", place="option condition")
        findings.raise_faults()
    selection.keep_groups(group, groups.names, "in a condition that the primary view lacks")
    pools = find_pools(groups, {sample: group[sample] for sample in selection.in_primary}, batches)
    pools -= named_groups(groups, options) if pools else set()
    if pools and len(groups.cells) - len(pools) >= 2:
        findings.warnings.append(
            f"The samples of {listed([groups.names[at] for at in sorted(pools)])} were taken for a pooled "
            "reference, and left out. To test them, name the condition in a comparison."
        )
        groups = groups.only(set(range(len(groups.cells))) - pools)
        selection.keep_groups(group, groups.names, "a pooled reference")
    return groups
