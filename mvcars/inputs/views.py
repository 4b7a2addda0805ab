"""One view, from a matrix or an export."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mvcars.inputs.exports import ANNOTATIONS, set_aside
from mvcars.inputs.limits import Limits
from mvcars.inputs.samples.columns import Selection, select_samples
from mvcars.inputs.samples.sheet import Sheet
from mvcars.inputs.scale import Scaled, logged_columns, to_scale
from mvcars.inputs.tables.table import Table, check_ids, is_row_numbers
from mvcars.inputs.tables.text import (
    Text,
    empty_as_null,
    find_heading,
    is_empty,
    repeated,
    squeezed,
    to_frame,
    to_index,
)
from mvcars.model.dataset import View
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import Findings, counted, listed
from mvcars.model.options import Scale
from mvcars.model.understood import ViewUnderstood

ID_HEADINGS = ("feature", "feature id", "id")
# The ids are looked for in this many of the columns that are no samples.
ID_CANDIDATES = 12
PEPTIDE_COUNTS = ("Razor + unique peptides", "Peptides", "Combined Total Peptides", "N.Sequences")
TOTALS = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average", "median"})


@dataclass(frozen=True)
class Reading:
    """How to read one view."""

    scale: Scale
    scale_option: str  # the option's name, for messages
    quantity: str | None


@dataclass(frozen=True)
class ReadView:
    view: View
    understood: ViewUnderstood
    names: dict[str, Text]  # what its rows can be known by: "id", and "gene" and "protein" if it has them
    peptides: np.ndarray | None = None  # each protein's peptides or spectra, over the whole study


def read_view(table: Table, sheet: Sheet, reading: Reading, limits: Limits, findings: Findings) -> ReadView:
    """The view. Faults in its values go to `findings`, so that its ids can still be checked."""
    table, selection = select_samples(table, sheet, reading.quantity, limits)
    findings.warnings += table.notes
    limits.check("features", table.height, table.name)
    table = _without_totals(table, findings)
    samples = dict(sorted(selection.match.samples.items()))
    id_columns = _id_columns(table, selection)
    ids = _ids(table, id_columns)
    check_ids(table, ids, "feature", findings)

    scaled = _values(table, selection, ids, reading, findings)
    values = scaled.values
    missing = np.isnan(values).sum(axis=0) if np.isnan(values.min()) else np.zeros(len(samples))
    empty = ~(np.fmax.reduce(values) > 0) if scaled.scale == "counts" else missing == table.height
    if empty.any() and not empty.all():
        dropped = [samples.pop(at) for at in np.compress(empty, list(samples)).tolist()]
        values, missing = values.T[~empty].T, missing[~empty]
        findings.warnings.append(f"{table.name} has no values for {listed(dropped)}: left out.")
    values = values.view()
    values.flags.writeable = False

    described = _annotation_columns(table, selection, id_columns)
    annotations = {name: empty_as_null(table.text(at)) for name, at in described.items()}
    aside = set_aside(table, ids, selection.export)
    frame = to_frame(annotations, table.height)
    labels = to_frame(_labels(table, selection, id_columns, described), table.height)
    view = View(
        to_index(ids), tuple(samples.values()), values, scaled.scale == "counts", aside, frame, labels
    )
    used = {*samples, *id_columns, *described.values()}.union(*selection.other_quantities.values())
    understood = ViewUnderstood(
        file=table.name,
        format=selection.export.program if selection.export else table.format,
        quantity=selection.quantity,
        other_quantities=list(selection.other_quantities),
        scale=scaled.scale,
        scale_reason=scaled.reason,
        samples_in_rows=table.flipped,
        id_column=" + ".join(map(table.heading, id_columns)),
        features=table.height,
        repeated_ids=_count_repeats(table.name, ids, findings),
        set_aside={status: len(rows) for status, rows in aside.items()},
        samples=len(samples),
        samples_by_condition=sheet.by_condition(view.samples),
        share_missing=float(missing.sum() / values.size),
        matched_columns={table.header[at]: s for at, s in samples.items() if table.header[at] != s},
        columns_left_out=_left_out(table, selection, used, findings),
        absent_samples=sorted(set(sheet.samples).difference(view.samples)),
    )
    names = {"id": ids} | {name: text for name, text in annotations.items() if name != "description"}
    counts = find_heading(table.header, PEPTIDE_COUNTS) if selection.export else None
    peptides = None if counts is None else table.numbers([counts], ids, Findings())[:, 0]
    return ReadView(view, understood, names, peptides)


def _labels(
    table: Table, selection: Selection, id_columns: list[int], described: dict[str, int]
) -> dict[str, Text]:
    taken = {*selection.match.samples, *(id_columns if len(id_columns) == 1 else ())}
    free = [at for at, name in enumerate(table.header) if name and name not in described and at not in taken]
    words = [at for at in free if table.holds_words(at)][:30]
    return {table.header[at]: empty_as_null(table.text(at)) for at in words}


def _without_totals(table: Table, findings: Findings) -> Table:
    """Sums under the table are no features, and would make logs look like intensities."""
    end = table.height
    while end > 1 and squeezed(str(table.cells(0)[end - 1].as_py())) in TOTALS:
        end -= 1
    if end == table.height:
        return table
    findings.warnings.append(
        f"{table.name}: {table.rows_at(range(end, table.height))} held totals: left out."
    )
    return table.first_rows(end)


def _id_columns(table: Table, selection: Selection) -> list[int]:
    if selection.export:
        found = (find_heading(table.header, [heading]) for heading in selection.export.id_headings)
        return [at for at in found if at is not None]
    if table.indexed:
        return [0]
    free = [at for at in range(len(table.header)) if at not in selection.match.samples][:ID_CANDIDATES]
    if not free:
        raise InputError(Fault("Every column is a sample.", "Put the feature ids first.", table.name))
    if len(free) == 1:
        return free
    descriptive = set(map(squeezed, ANNOTATIONS["description"]))

    def drawbacks(at: int) -> tuple[bool, ...]:
        numbering = is_row_numbers(table, at)
        first = at == int(is_row_numbers(table, 0))
        named = find_heading([table.header[at]], ID_HEADINGS) is not None
        # A later column of numbers is a sample that the sheet lacks, or a score.
        numeric = table.holds_numbers(at) and not numbering and not (first and _whole_numbers(table, at))
        blank = bool(is_empty(table.text(at)).any())
        return numeric and at > 0, squeezed(table.header[at]) in descriptive, numbering, blank, not named

    return [min(free, key=drawbacks)]


def _whole_numbers(table: Table, column: int) -> bool:
    """Whether a column could hold numeric ids, such as Entrez's."""
    heading = squeezed(table.header[column])
    return (
        heading.endswith(("id", "gene", "feature"))
        and pc.all(pc.ascii_is_decimal(table.text(column))).as_py()
    )


def _ids(table: Table, columns: list[int]) -> Text:
    if len(columns) == 1:
        return table.text(columns[0])
    protein, residue, position = map(table.text, columns)
    nothing, underscore = (pa.scalar(mark, pa.large_string()) for mark in ("", "_"))
    return pc.binary_join_element_wise(protein, underscore, residue, position, nothing)


def _values(table: Table, selection: Selection, ids: Text, reading: Reading, findings: Findings) -> Scaled:
    """The samples' values. After a fault, they are on no known scale."""
    columns, faults = sorted(selection.match.samples), len(findings.faults)
    values = table.numbers(columns, ids, findings)
    if not any((np.abs(part) > 0).any() for part in (values[:1], values)):
        if len(findings.faults) == faults:
            fix = "Set quantity to other columns." if selection.other_quantities else "Check the export."
            findings.fault("Every value is missing or 0.", fix, table.name)
        return Scaled(values, "auto", "")
    known: Scale | None = None
    if selection.export:
        known = "counts" if "count" in str(selection.quantity).lower() else "linear"
    scaled = Scaled(values, "auto", "")
    with findings.attempt():
        scaled = to_scale(values, reading.scale, known, reading.scale_option, table.name, findings)
    if scaled.scale == "linear" and (logged := logged_columns(scaled.values)).any():
        names = listed([table.heading(at) for at in np.compress(logged, columns)])
        cause = f"The values of {names} look like logs, and the other samples' like intensities."
        findings.fault(cause, "Put all the samples on one scale.", table.name)
    return scaled


def _annotation_columns(table: Table, selection: Selection, id_columns: list[int]) -> dict[str, int]:
    if table.block is not None:
        return {}
    taken = {*selection.match.samples, *(id_columns if len(id_columns) == 1 else ())}
    header = ["" if at in taken else heading for at, heading in enumerate(table.header)]
    found = {name: find_heading(header, headings) for name, headings in ANNOTATIONS.items()}
    return {name: at for name, at in found.items() if at is not None}


def _count_repeats(file: str, ids: Text, findings: Findings) -> int:
    if not (names := repeated(ids)):
        return 0
    findings.warnings.append(
        f"{file} repeats {counted(len(names), 'feature id')} ({listed(names)}). Each row was "
        "kept apart under the id as written; where one is a parent, its best-measured row serves."
    )
    return len(names)


def _left_out(table: Table, selection: Selection, used: set[int], findings: Findings) -> list[str]:
    unused = [at for at in range(len(table.header)) if at not in used and not is_row_numbers(table, at)]
    strays = [at for at in unused if at in selection.candidates and at not in selection.match.samples]
    if names := [table.heading(at) for at in strays if table.holds_numbers(at)]:
        findings.warnings.append(
            f"{table.name}: the sheet has no sample for {listed(names)}, so "
            f"{'that was' if len(names) == 1 else 'those were'} left out."
        )
    return [table.heading(at) for at in unused]
