"""Whether a job's samples can pass as independent.

Three injections of each of two animals are two observations, not six. Counted as six, they give a variance
that is mostly technical, and any difference between the animals becomes a discovery. Reading finds the sets
of samples that are alike (`mvcars.inputs.samples.likeness`); here they are set against the job's groups.
"""

import re
from collections import Counter
from collections.abc import Mapping
from statistics import median_low

from mvcars.design.columns import LazySheet, find_columns
from mvcars.inputs.samples.sheet import SAMPLE_HEADINGS, Column
from mvcars.inputs.tables.text import find_heading, squeezed
from mvcars.model.dataset import Alike, Outline
from mvcars.model.findings import EXAMPLES, Findings, listed, quoted
from mvcars.model.options import Options

# Distances are variances, about 2 between unrelated samples. No two measurements agree as well as this.
COPY_DISTANCE = 1e-3
# Where there are three sets or more, two in one group, they must be twice as close as the rest, in standard
# deviations. Fewer must be three times as close, since odd samples make the others look like a set.
REPEATED_GAP = 2**2
SINGLE_GAP = 3**2
# With fewer features, samples are that close by chance.
FEWEST_FEATURES = 40

# A slope with up to this many values is a designed series, such as of doses, whose levels are groups.
MOST_LEVELS = 10

_SUBJECT = re.compile(
    r"(characteristics)?(subject|patient|participant|animal|mouse|rat|donor|individual"
    r"|bio(logical)?rep(licate)?)(id)?"
)
_TECHNICAL = re.compile(r"(comment)?tech(nical)?(rep(licate)?)?")
_BATCH = re.compile(r"(tmt)?(batch|plex|set|plate|mixture|lab|site|day|date|sex)(id|no|number)?")
_COMBINE = "give them one id in the sheet's column `sample` and their own names in a column `run`"

Labels = dict[str, object]  # sample to whatever sets its group apart


def check_independence(
    outline: Outline,
    sheet: LazySheet,
    options: Options,
    samples: list[str],
    group_of: Mapping[str, str],
    findings: Findings,
) -> None:
    """Refuse copies and technical replicates among the `samples` in use, unless the options declare them."""
    used = set(samples).intersection(outline.samples)
    slope = _labels(sheet, (options.slope,))
    designed = len({slope[sample] for sample in used}) <= MOST_LEVELS
    groups: Labels = {sample: (group_of.get(sample), designed and slope[sample]) for sample in slope}
    subjects = _labels(sheet, (options.subject,)) if options.subject else None
    marks = [name for name in sheet if _SUBJECT.fullmatch(squeezed(name))]

    compared = {groups[sample] for sample in used}
    excluded = {sample.strip() for sample in options.exclude_samples}
    if doubled := [s for s in outline.repeated_samples if s not in excluded and groups[s] in compared]:
        cause = f"The primary view has several sets of values under each of {listed(doubled)}."
        fix = "Give each its own name and its own row in the sheet, or leave them out with exclude_samples."
        findings.fault(cause, fix, place="option exclude_samples")

    present = [each for each in outline.likeness.sets if len(used.intersection(each.samples)) > 1]
    copies = [
        each
        for each in present
        if each.inside < COPY_DISTANCE
        and len(each.samples) < len(outline.samples) - 1
        and not (subjects and _share(subjects, each))
    ]
    if copies:
        cause = f"These samples are copies of each other: {_named(copies, used)}."
        fix = "Keep one of each, and leave the others out with exclude_samples."
        findings.fault(cause, fix, place="option exclude_samples")
        return

    # Samples that share a batch are expected to be alike, and the model takes that out.
    batches = _labels(sheet, options.batch if present else ())
    cells: Labels = {sample: (group, batches[sample]) for sample, group in groups.items()}
    replicates = _replicates(outline, present, cells, used, [sheet[name] for name in marks])
    if subjects:
        # A subject's own comparison still takes its samples in one group as independent.
        spans = Counter(subject for subject, _ in {(subjects[sample], groups[sample]) for sample in used})
        replicates = [e for e in replicates if _share(subjects, e) and spans[subjects[e.samples[0]]] > 1]
    if replicates:
        cause = (
            "These samples are far more alike than the rest of their group, as technical replicates are: "
            f"{_named(replicates, used)}. Taken as independent, they would give false discoveries."
        )
        findings.fault(cause, _fix(replicates, sheet, groups, options), place="option subject")
    elif not subjects and (owner := _column_of_runs(sheet, groups, used)):
        cause = f"The sheet's column {quoted(owner)} says that several runs of a group are one sample."
        fix = (
            f"Set subject to {quoted(owner)}. If they are independent, set subject to a column that is "
            "different for every run."
        )
        findings.fault(cause, fix, place="option subject")
    elif not subjects and (counter := _column_of_repeats(sheet, groups, used)):
        cause = f"The sheet's column {quoted(counter)} says that some samples are technical replicates."
        findings.fault(cause, _fix([], sheet, groups, options), place="option subject")
    elif not subjects:
        findings.warnings += [
            f"Several samples of one group have the same {quoted(name)}, and were taken as independent. "
            f"If they come from one subject, set subject to {quoted(name)}."
            for name in marks
            if _repeats(sheet[name], groups, used)
        ][:1]


def _labels(sheet: LazySheet, names: tuple[str | None, ...]) -> Labels:
    columns = [sheet[name] for name in find_columns(sheet.frame, "", names, Findings())]
    return {sample: tuple(column[sample] for column in columns) for sample in sheet.samples}


def _share(groups: Labels | Column, alike: Alike) -> bool:
    return len({groups[sample] for sample in alike.samples}) == 1


def _repeats(column: Column, groups: Labels, used: set[str]) -> bool:
    places = [(groups[sample], column[sample]) for sample in used if column[sample] is not None]
    return len(set(places)) < len(places)


def _column_of_runs(sheet: LazySheet, groups: Labels, used: set[str]) -> str | None:
    """The column `sample`, if it gives one name to runs that reading could not combine."""
    at = find_heading(sheet, SAMPLE_HEADINGS)
    if at is None or not _repeats(column := sheet[list(sheet)[at]], groups, used):
        return None
    # Some sheets give the group's name as the sample, and number its replicates in another column.
    names_groups = len({(groups[sample], column[sample]) for sample in used}) == len(
        {groups[s] for s in used}
    )
    return None if names_groups and find_heading(sheet, ("replicate", "rep")) is not None else list(sheet)[at]


def _column_of_repeats(sheet: LazySheet, groups: Labels, used: set[str]) -> str | None:
    """A column that numbers technical replicates, if a group has both a first and a second."""
    for name in filter(lambda name: _TECHNICAL.fullmatch(squeezed(name)), sheet):
        numbered = {(groups[sample], sheet[name][sample]) for sample in used}
        if any((group, "2") in numbered for group, number in numbered if number == "1"):
            return name
    return None


def _replicates(
    outline: Outline, sets: list[Alike], groups: Labels, used: set[str], marks: list[Column]
) -> list[Alike]:
    """The sets that stand out inside a group. One that crosses groups is a batch or a pair."""
    sizes = Counter(groups[sample] for sample in used)
    suspects = []
    covered: set[str] = set()
    # Sets are nested or apart. Of nested ones, the clearest stands for all.
    for each in sorted(sets, key=lambda each: -each.gap):
        group, members = groups[each.samples[0]], used.intersection(each.samples)
        nested = _share(groups, each) and len(members) < sizes[group]
        if nested and each.features >= FEWEST_FEATURES and covered.isdisjoint(members):
            suspects.append(each)
            covered |= members
    suspects = sorted(suspects, key=lambda each: each.samples)
    if covered == used and len(sizes) > 1:
        return suspects  # chance and outliers do not divide every group into sets
    nearest = outline.likeness.nearest
    usual = median_low([nearest[sample] for sample in used - covered if sample in nearest] or [0.0])

    def stands_out(each: Alike) -> bool:
        return (
            min(each.gap, usual / each.inside) >= SINGLE_GAP
            or (each.gap >= REPEATED_GAP and clear[groups[each.samples[0]]] > 1 and clear.total() > 2)
            or any(_names_just(each, column, groups, tally) for column, tally in tallies)
        )

    clear = Counter(groups[each.samples[0]] for each in suspects if each.gap >= REPEATED_GAP)
    tallies = [(column, _tally(column, groups)) for column in marks]
    return list(filter(stands_out, suspects))


def _tally(column: Column, groups: Labels) -> Counter[object]:
    return Counter((group, column[sample]) for sample, group in groups.items())


def _names_just(alike: Alike, column: Column, groups: Labels, tally: Counter[object]) -> bool:
    """Whether a column gives these samples a label that no other sample of their group has."""
    first = alike.samples[0]
    labelled = column[first] is not None and _share(column, alike)
    return labelled and tally[groups[first], column[first]] == len(alike.samples)


def _named(sets: list[Alike], used: set[str]) -> str:
    shown = "; ".join(listed([s for s in each.samples if s in used]) for each in sets[: 2 * EXAMPLES])
    return f"{shown}; and {len(sets) - 2 * EXAMPLES:,} more sets" if len(sets) > 2 * EXAMPLES else shown


def _fix(replicates: list[Alike], sheet: LazySheet, groups: Labels, options: Options) -> str:
    if options.subject or options.pair:
        return (
            f"If they are runs of one sample, {_COMBINE}. If they are independent, set subject to a column "
            "that is different for every sample."
        )
    # Only its heading tells a batch from a column that numbers each group's animals.
    for name in filter(lambda name: _BATCH.fullmatch(squeezed(name)), sheet if replicates else ()):
        column = sheet[name]
        crosses_groups = len({column[each.samples[0]] for each in replicates}) < len(replicates)
        if crosses_groups and all(
            _names_just(e, column, groups, _tally(column, groups)) for e in replicates[:EXAMPLES]
        ):
            return (
                f"The column {quoted(name)} sets them apart. If it is a batch, set batch to {quoted(name)}. "
                "If they come from one animal, patient or culture, set subject to a column that names it."
            )
    # A column can be the subject only if no two sets share a label: `replicate` may start at 1 in each group.
    first = sheet.frame.loc[[sample for each in replicates[:EXAMPLES] for sample in each.samples]]
    fitting = (
        name
        for name in first.columns[first.nunique() == len(replicates[:EXAMPLES])]
        if replicates
        and len({sheet[name][each.samples[0]] for each in replicates}) == len(replicates)
        and all(_share(sheet[name], each) for each in replicates)
        and _names_just(replicates[0], sheet[name], groups, _tally(sheet[name], groups))
    )
    example = next((f", such as {quoted(name)}" for name in fitting), "")
    return (
        f"Set subject to a column that names each sample's animal, patient or culture{example}; or, if they "
        f"are runs of one sample, {_COMBINE}. If a factor such as sex or plex explains it, set batch to "
        "that. If they are independent, set subject to a column that is different for every sample."
    )
