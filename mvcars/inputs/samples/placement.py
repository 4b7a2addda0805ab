"""Which way round a matrix lies, and which of its columns hold the samples' values."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import chain

from mvcars.inputs.exports.arrange import Arranged
from mvcars.inputs.exports.catalogue import ColumnSets, asked_for
from mvcars.inputs.features.rows import LABELS
from mvcars.inputs.limits import Limits
from mvcars.inputs.samples.matching import Match, match_columns
from mvcars.inputs.samples.sheet import SAMPLE_HEADINGS, Run, Sheet
from mvcars.inputs.tables.cells import Table, is_row_numbers
from mvcars.inputs.tables.text import find_heading, squeezed
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import EXAMPLES, listed, quoted

# Sets of columns that a message offers to choose from.
CHOICES = 12
# A table with more rows than columns is turned only if over this share of its rows are samples.
TALL_SHARE = 0.25

# What may follow a sample's id in the names of its runs. `rep1` may as well be an animal.
_REPEAT = re.compile(r"(inj(ection)?|tech(nical)?(rep(licate)?)?|tr|run|lane)\d+|l00\d")


@dataclass(frozen=True)
class Placement:
    match: Match
    candidates: Collection[int]  # the columns that might have been samples
    quantity: str | None = None
    other_quantities: ColumnSets = field(default_factory=dict)
    runs: dict[int, Run] = field(default_factory=dict)  # the columns to read, in order
    repeated: dict[str, list[int]] = field(default_factory=dict)  # samples with several columns of one name


def samples_found(matrix: Arranged, limits: Limits, samples: list[str], exactly: bool = False) -> int:
    """How many of these ids a matrix has, whichever way round it lies."""
    found = len(set(samples).intersection(matrix.table.header))
    found = found or _in_rows(matrix, samples, len(samples), limits)
    if found or exactly:
        return found
    in_header = len(_select(matrix, samples, None).match)
    return max(in_header, _in_rows(matrix, samples, in_header, limits))


def share_found(limits: Limits, candidates: Collection[list[str]], matrix: Arranged) -> float:
    """The share of a sheet's samples that a worksheet has numbers for, by the best of its columns of ids."""
    table = matrix.table
    if sum(map(table.holds_numbers, range(len(table.header))[-200:])) < 2:
        return 0
    # Numbers alone count for something, so that a refusal speaks of the likeliest worksheet.
    shares = (samples_found(matrix, limits, ids) / len(ids) for ids in candidates if len(ids) > 1)
    return max([0.01 if candidates else 1, *shares])


def select_samples(
    matrix: Arranged, sheet: Sheet, quantity: str | None, limits: Limits
) -> tuple[Table, Placement]:
    """The table with its samples in columns, and those columns."""
    runs = _runs_named(matrix, sheet, limits)
    names, table = list(runs), matrix.table
    # If the rows beat the best that the header could do, its thousands of feature ids need no matching.
    turned = _in_rows(matrix, names, len(names), limits)
    placement = Placement(Match(), ()) if turned else _select(matrix, names, quantity)
    if turned or _in_rows(matrix, names, len(placement.match), limits):
        table = _turn(table, sheet)
        placement = _select(Arranged(table), names, quantity)
    elif 0 in placement.match.samples and not table.header[-1] and not table.holds_numbers(0):
        # R's short header, once a spreadsheet has padded it at the wrong end.
        table = replace(table, header=["", *table.header[:-1]])
        placement = _select(Arranged(table), names, quantity)

    match = placement.match
    columns, repeated, unclear = {at: runs[name] for at, name in match.samples.items()}, {}, []
    repeats = {at for around, own in match.sets.items() if _REPEAT.fullmatch(squeezed(around)) for at in own}
    for ids, found in match.ambiguous:
        if len(ids) == 1 and len({table.header[at] for at in found}) == 1:
            repeated[runs[ids[0]].sample] = found
        elif len(ids) == 1 and repeats.issuperset(found):
            columns |= dict.fromkeys(found, runs[ids[0]])
        else:
            unclear.append((ids, found))
    # Controls are often repeated, and do no harm unless a job uses them. Most samples are not controls.
    if unclear or (repeated and len(repeated) >= len(columns)):
        raise InputError(*_ambiguities(table, match, not matrix.column_sets[0]))
    if not columns:
        if table.flipped:
            limits.check("samples", table.height, table.name)
        raise InputError(_no_samples(table, sheet, placement))
    for at, parts in matrix.column_sets[1].items():
        if run := columns.get(at):
            columns |= {part: Run(run.sample, f"{run.fraction} {n}") for n, part in enumerate(parts)}
    kept = {at: columns[at] for at in sorted(columns) if columns[at].sample not in repeated}
    return table, replace(placement, runs=kept, repeated=repeated)


def _runs_named(matrix: Arranged, sheet: Sheet, limits: Limits) -> dict[str, Run]:
    """The names that this view goes by: those of the sheet's runs, or of its samples."""
    samples = {sample: Run(sample) for sample in sheet.samples}
    if not sheet.runs:
        return samples
    return max(
        (sheet.runs, samples),
        key=lambda names: [samples_found(matrix, limits, list(names), exactly) for exactly in (True, False)],
    )


def _select(matrix: Arranged, samples: list[str], quantity: str | None) -> Placement:
    header, sets = matrix.table.header, dict(matrix.column_sets[0])
    if not sets:
        plain = matrix.plain_columns()
        match = match_columns(plain, samples)
        sets = {label: columns for label, columns in match.sets.items() if len(columns) > 1}
        asked = next((label for label in sets if quantity and squeezed(label) == squeezed(quantity)), None)
        if asked is None:
            read, *others = matrix.quantities or [None]
            return Placement(match, plain.keys(), read, {str(other): {} for other in others})
        chosen = sets.pop(asked)
        return Placement(match_columns(chosen, samples), chosen.keys(), asked, sets)

    def matched(label: str) -> Match:
        # The sheet may have the bare names, or the whole headings.
        whole = {at: header[at] for at in sets[label]}
        return max(match_columns(sets[label], samples), match_columns(whole, samples), key=len)

    # The bare names come before the words of the headings, since `Ratio H/L 1` is not the sample `L 1`.
    spelt_out = (label for label in sets if not set(samples).isdisjoint(header[at] for at in sets[label]))
    bare = (label for label in sets if match_columns(sets[label], samples))
    label = asked_for(sets, quantity) or next(chain(spelt_out, bare, filter(matched, sets), sets))
    return Placement(matched(label), sets.pop(label).keys(), label, sets)


def sample_column(table: Table) -> int:
    """Where the ids are if the samples are in rows."""
    named = None if table.indexed else find_heading(table.header, SAMPLE_HEADINGS)
    return named or int(len(table.header) > 2 and is_row_numbers(table, 0) and not table.holds_numbers(1))


def _in_rows(matrix: Arranged, samples: list[str], in_header: int, limits: Limits) -> int:
    """The samples among the rows' ids, if they make up more of the rows than of the columns."""
    table = matrix.table
    if matrix.upright:
        return 0
    share = in_header / max(len(table.header) - 1, 1)
    if table.height > len(table.header):
        # In a tall table, a few rows that have the samples' numbers are features that are numbered too.
        share = max(share, TALL_SHARE)
    if table.height > limits.samples or min(len(samples) / table.height, 1) <= share:
        return 0
    found = len(match_columns(dict(enumerate(table.text(sample_column(table)).to_pylist())), samples))
    return found if found > 1 and found >= in_header and found / table.height > share else 0


def _turn(table: Table, sheet: Sheet) -> Table:
    """Transpose, without the columns that describe the samples: the sheet's own, and those of words."""
    first = sample_column(table)
    described = set(map(squeezed, sheet.columns))
    others = [
        at for at in range(int(first > 0 and is_row_numbers(table, 0)), len(table.header)) if at != first
    ]
    labels = LABELS | described
    dropped = {at for at in others if squeezed(table.header[at]) in labels or table.holds_words(at)}
    if unknown := [table.heading(at) for at in sorted(dropped) if table.heading(at) not in sheet.columns]:
        table.notes.append(f"{table.name}: {listed(unknown)} held no feature's values, and was left out.")
    if len(dropped) == len(others):
        fix = "Give the matrix of values here, and the sheet as samples."
        raise InputError(Fault("This looks like a sample sheet: it holds no values.", fix, table.name))
    if first or dropped:
        table = table.select([first, *(at for at in others if at not in dropped)])
    return table.transposed()


def _ambiguities(table: Table, match: Match, quantity_is_open: bool) -> list[Fault]:
    sets = [label for label, columns in match.sets.items() if len(set(columns.values())) > 1]
    if quantity_is_open and len(sets) > 1:
        fix = f"Set quantity to the one to read: {listed(sets, CHOICES)}; or give the sheet the whole names."
        return [Fault("Each sample's id is in several columns.", fix, table.name, "option quantity")]
    noun = "row" if table.flipped else "column"
    faults = []
    for samples, columns in match.ambiguous[:EXAMPLES]:
        names = [table.header[at] for at in columns]
        if len(set(names)) < len(names):
            cause = f"The sample {quoted(names[0])} has {len(names)} {noun}s."
            fix = "Give each its own name and its own row in the sheet, or keep only one."
        else:
            cause = f"The match is ambiguous: {listed(names)} here, and {listed(samples)} in the sheet."
            fix = "Spell each sample's id the same way in both files."
        place = None if table.flipped else f"columns {listed([at + 1 for at in columns])}"
        faults.append(Fault(cause, fix, table.name, place))
    return faults


def _no_samples(table: Table, sheet: Sheet, placement: Placement) -> Fault:
    names = [table.header[at] for at in placement.candidates if at and table.holds_numbers(at)]
    return Fault(
        f"None of the samples in {sheet.name} is here. The columns are {listed(names or table.header)}; "
        f"the sheet has {listed(sheet.samples)}.",
        "Use the same sample ids in both.",
        table.name,
        "header",
    )
