"""Whether a job's samples can pass as independent.

Three injections of each of two animals are two observations, not six. Counted as six, they give a variance
that is mostly technical, and any difference between the animals becomes a discovery. Reading finds the sets
of samples that are alike (`mvcars.inputs.samples.likeness`); here they are set against the job's groups.
"""

import re
from collections import Counter
from collections.abc import Mapping
from statistics import median_low

from mvcars.inputs.samples.sheet import SAMPLE_HEADINGS, Column, sheet_columns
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
_COMBINE = "give them one id in the sheet's column `sample` and their own names in a column `run`"

Groups = dict[str, object]  # sample to whatever sets its group apart


def check_independence(
    outline: Outline, options: Options, samples: list[str], group_of: Mapping[str, object], findings: Findings
) -> None:
    """Refuse copies and technical replicates among the `samples` in use, unless the options declare them."""
    sheet = sheet_columns(outline.sheet)
    used = set(samples).intersection(outline.samples)
    slope = _groups(outline, sheet, (options.slope,))
    designed = len({slope[sample] for sample in used}) <= MOST_LEVELS
    groups: Groups = {sample: (group_of[sample], designed and slope[sample]) for sample in slope}
    subjects = _groups(outline, sheet, (options.subject,)) if options.subject else None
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
    batches = _groups(outline, sheet, options.batch)
    cells: Groups = {sample: (group, batches[sample]) for sample, group in groups.items()}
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


def _groups(outline: Outline, sheet: dict[str, Column], names: tuple[str | None, ...]) -> Groups:
    header = list(sheet)
    found = (header.index(name) if name in sheet else find_heading(header, [name]) for name in names if name)
    columns = [sheet[header[at]] for at in found if at is not None]
    return {sample: tuple(column[sample] for column in columns) for sample in outline.sheet.index.tolist()}


def _share(groups: Groups | Column, alike: Alike) -> bool:
    return len({groups[sample] for sample in alike.samples}) == 1


def _repeats(column: Column, groups: Groups, used: set[str]) -> bool:
    places = [(groups[sample], column[sample]) for sample in used if column[sample] is not None]
    return len(set(places)) < len(places)


def _column_of_runs(sheet: dict[str, Column], groups: Groups, used: set[str]) -> str | None:
    """The column `sample`, if it gives one name to runs that reading could not combine."""
    at = find_heading(sheet, SAMPLE_HEADINGS)
    if at is None or not _repeats(column := list(sheet.values())[at], groups, used):
        return None
    # Some sheets give the group's name as the sample, and number its replicates in another column.
    names_groups = len({(groups[sample], column[sample]) for sample in used}) == len(
        {groups[s] for s in used}
    )
    return None if names_groups and find_heading(sheet, ("replicate", "rep")) is not None else list(sheet)[at]


def _column_of_repeats(sheet: dict[str, Column], groups: Groups, used: set[str]) -> str | None:
    """A column that numbers technical replicates, if a group has both a first and a second."""
    for name in filter(lambda name: _TECHNICAL.fullmatch(squeezed(name)), sheet):
        numbered = {(groups[sample], sheet[name][sample]) for sample in used}
        if any((group, "2") in numbered for group, number in numbered if number == "1"):
            return name
    return None


def _replicates(
    outline: Outline, sets: list[Alike], groups: Groups, used: set[str], marks: list[Column]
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


def _tally(column: Column, groups: Groups) -> Counter[object]:
    return Counter((group, column[sample]) for sample, group in groups.items())


def _names_just(alike: Alike, column: Column, groups: Groups, tally: Counter[object]) -> bool:
    """Whether a column gives these samples a label that no other sample of their group has."""
    first = alike.samples[0]
    labelled = column[first] is not None and _share(column, alike)
    return labelled and tally[groups[first], column[first]] == len(alike.samples)


def _named(sets: list[Alike], used: set[str]) -> str:
    shown = "; ".join(listed([s for s in each.samples if s in used]) for each in sets[: 2 * EXAMPLES])
    return f"{shown}; and {len(sets) - 2 * EXAMPLES:,} more sets" if len(sets) > 2 * EXAMPLES else shown


def _fix(replicates: list[Alike], sheet: dict[str, Column], groups: Groups, options: Options) -> str:
    if options.subject or options.pair:
        return (
            f"If they are runs of one sample, {_COMBINE}. If they are independent, set subject to a column "
            "that is different for every sample."
        )
    # A column can be the subject only if no two sets share a label: `replicate` may start at 1 in each group.
    fitting = [
        name
        for name, column in sheet.items()
        if replicates
        and len({column[each.samples[0]] for each in replicates}) == len(replicates)
        and all(_share(column, each) for each in replicates)
        and _names_just(replicates[0], column, groups, _tally(column, groups))
    ]
    example = f", such as {quoted(fitting[0])}" if fitting else ""
    return (
        f"Set subject to a column that names each sample's animal, patient or culture{example}; or, if they "
        f"are runs of one sample, {_COMBINE}. If a factor such as sex or plex explains it, set batch to "
        "that. If they are independent, set subject to a column that is different for every sample."
    )
