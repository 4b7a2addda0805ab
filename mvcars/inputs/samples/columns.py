"""Which way round a matrix lies, and which of its columns hold the samples' values."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from mvcars.inputs.exports import LONG_REPORTS, Export, recognise
from mvcars.inputs.limits import Limits
from mvcars.inputs.samples.matching import Match, match_columns
from mvcars.inputs.samples.sheet import Sheet
from mvcars.inputs.tables.table import Expected, Table, is_row_numbers
from mvcars.inputs.tables.text import find_heading, squeezed
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import EXAMPLES, listed, quoted

# Sets of columns that a message offers to choose from.
CHOICES = 12
# A table with more rows than columns is turned only if over this share of its rows are samples.
TALL_SHARE = 0.25


@dataclass(frozen=True)
class Selection:
    match: Match
    candidates: Collection[int]  # the columns that might have been samples
    export: Export | None = None
    quantity: str | None = None
    other_quantities: dict[str, dict[int, str]] = field(default_factory=dict)


def expected_matrix(samples: list[str]) -> Expected:
    def recognised(words: list[str]) -> int:
        return len(words) if recognise(words) else len(match_columns(dict(enumerate(words)), samples))

    return Expected(recognised, matrix=True)


def samples_found(table: Table, limits: Limits, samples: list[str], exactly: bool) -> int:
    """How many of these ids a matrix has, whichever way round it lies."""
    found = len(set(samples).intersection(table.header)) or _in_rows(table, samples, len(samples), limits)
    if found or exactly:
        return found
    in_header = len(_select(table.header, samples, None).match)
    return max(in_header, _in_rows(table, samples, in_header, limits))


def select_samples(
    table: Table, sheet: Sheet, quantity: str | None, limits: Limits
) -> tuple[Table, Selection]:
    """The table with its samples in columns, and those columns."""
    # If the rows beat the best that the header could do, its thousands of feature ids need no matching.
    turned = _in_rows(table, sheet.samples, len(sheet.samples), limits)
    selection = Selection(Match(), ()) if turned else _select(table.header, sheet.samples, quantity)
    if turned or (not selection.export and _in_rows(table, sheet.samples, len(selection.match), limits)):
        table = _turn(table, sheet)
        selection = _select(table.header, sheet.samples, quantity)
    elif 0 in selection.match.samples and not table.header[-1] and not table.holds_numbers(0):
        # R's short header, once a spreadsheet has padded it at the wrong end.
        table = replace(table, header=["", *table.header[:-1]])
        selection = _select(table.header, sheet.samples, quantity)
    if selection.match.ambiguous:
        raise InputError(*_ambiguities(table, selection.match))
    if not selection.match:
        if table.flipped:
            limits.check("samples", table.height, table.name)
        raise InputError(_no_samples(table, sheet, selection))
    return table, selection


def _select(header: list[str], samples: list[str], quantity: str | None) -> Selection:
    export = recognise(header)
    if export is None:
        match = match_columns(dict(enumerate(header)), samples)
        sets = {label: columns for label, columns in match.sets.items() if len(columns) > 1}
        asked = _asked(sets, quantity)
        if asked is None:
            return Selection(match, range(len(header)))
        chosen = sets.pop(asked)
        return Selection(match_columns(chosen, samples), chosen.keys(), None, asked, sets)

    def matched(label: str) -> Match:
        # The sheet may have the bare names, or the whole headings.
        whole = {at: header[at] for at in sets[label]}
        return max(match_columns(sets[label], samples), match_columns(whole, samples), key=len)

    sets = export.column_sets(header)
    spelt_out = [label for label in sets if set(samples) & {header[at] for at in sets[label]}]
    label = _asked(sets, quantity) or next(filter(matched, [*spelt_out, *sets]), next(iter(sets)))
    return Selection(matched(label), sets.pop(label).keys(), export, label, sets)


def _asked(labels: Collection[str], quantity: str | None) -> str | None:
    return next((label for label in labels if quantity and squeezed(label) == squeezed(quantity)), None)


def _sample_column(table: Table) -> int:
    """Where the ids are if the samples are in rows."""
    return int(len(table.header) > 2 and is_row_numbers(table, 0) and not table.holds_numbers(1))


def _in_rows(table: Table, samples: list[str], in_header: int, limits: Limits) -> int:
    """The samples among the rows' ids, if they make up more of the rows than of the columns."""
    share = in_header / max(len(table.header) - 1, 1)
    if table.height > len(table.header):
        # In a tall table, a few rows that have the samples' numbers are features that are numbered too.
        share = max(share, TALL_SHARE)
    if table.height > limits.samples or min(len(samples) / table.height, 1) <= share:
        return 0
    found = len(match_columns(dict(enumerate(table.text(_sample_column(table)).to_pylist())), samples))
    return found if found > 1 and found >= in_header and found / table.height > share else 0


def _turn(table: Table, sheet: Sheet) -> Table:
    """Transpose, without the columns that describe the samples: the sheet's own, and those of words."""
    first = _sample_column(table)
    described = set(map(squeezed, sheet.columns))
    others = range(first + 1, len(table.header))
    dropped = {at for at in others if squeezed(table.header[at]) in described or table.holds_words(at)}
    if dropped:
        names = listed([table.heading(at) for at in sorted(dropped)])
        table.notes.append(f"{table.name}: {names} held no feature's values, and was left out.")
    if len(dropped) == len(others):
        fix = "Give the matrix of values here, and the sheet as samples."
        raise InputError(Fault("This looks like a sample sheet: it holds no values.", fix, table.name))
    if first or dropped:
        table = table.select([first, *(at for at in others if at not in dropped)])
    return table.transposed()


def _ambiguities(table: Table, match: Match) -> list[Fault]:
    if len(sets := [label for label, columns in match.sets.items() if len(set(columns.values())) > 1]) > 1:
        fix = f"Set quantity to the one to read: {listed(sets, CHOICES)}; or give the sheet the whole names."
        return [Fault("Each sample's id is in several columns.", fix, table.name, "header")]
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


def _no_samples(table: Table, sheet: Sheet, selection: Selection) -> Fault:
    for headings, fix in LONG_REPORTS.items():
        if all(find_heading(table.header, [heading]) is not None for heading in headings):
            return Fault("This is a long report, with a row for each run.", fix, table.name)
    names = [table.header[at] for at in selection.candidates if at and table.holds_numbers(at)]
    return Fault(
        f"None of the samples in {sheet.name} is here. The columns are {listed(names or table.header)}; "
        f"the sheet has {listed(sheet.samples)}.",
        "Use the same sample ids in both.",
        table.name,
        "header",
    )
