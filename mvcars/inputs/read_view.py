"""One view, from a matrix or an export."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mvcars.inputs.exports.arrange import Arranged
from mvcars.inputs.exports.catalogue import Export, is_ratio, locate
from mvcars.inputs.exports.names import set_aside
from mvcars.inputs.features.ids import name_rows
from mvcars.inputs.features.rows import with_duplicates, without_labels
from mvcars.inputs.limits import Limits
from mvcars.inputs.samples.placement import Placement, select_samples
from mvcars.inputs.samples.runs import combine_runs
from mvcars.inputs.samples.sheet import Sheet
from mvcars.inputs.scale import LARGEST, LOG_ABSURD, Known, Scaled, logged_columns, to_scale
from mvcars.inputs.tables.cells import Table, is_row_numbers
from mvcars.inputs.tables.text import Text, to_frame, to_index
from mvcars.model.dataset import View
from mvcars.model.findings import Findings, counted, listed
from mvcars.model.options import Scale
from mvcars.model.understood import ViewUnderstood


@dataclass(frozen=True)
class Reading:
    """How to read one view."""

    file: str
    scale: Scale
    scale_option: str  # the option's name, for messages
    quantity: str | None


@dataclass(frozen=True)
class ReadView:
    view: View
    understood: ViewUnderstood
    names: dict[str, Text]  # what its rows can be known by: "id", and "gene" and "protein" if it has them
    peptides: NDArray[np.float64] | None  # each protein's peptides or spectra, over the whole study


def read_view(
    matrix: Arranged, sheet: Sheet, reading: Reading, limits: Limits, findings: Findings
) -> ReadView:
    """The view. Faults in its values go to `findings`, so that its ids can still be checked."""
    table, placement = select_samples(matrix, sheet, reading.quantity, limits)
    export, runs = matrix.export, placement.runs
    findings.warnings += table.notes
    limits.check("features", table.height, table.name)
    if table.first_sample is None:
        table = without_labels(table, list(runs), sheet.columns, findings)
    valued = {*runs}.union(*placement.repeated.values(), *placement.other_quantities.values())
    described = range(table.first_sample or len(table.header))
    header = [name if at in described and at not in valued else "" for at, name in enumerate(table.header)]
    naming = name_rows(table, header, export, findings)

    scaled = _values(table, placement, export, naming.ids, reading, findings)
    counts = scaled.scale == "counts"
    values, samples = combine_runs(scaled.values, list(runs.values()), counts)
    _note_runs(table.name, matrix, placement, findings)
    missing = np.isnan(values).sum(axis=0) if np.isnan(values.min()) else np.zeros(len(samples))
    empty = ~(np.fmax.reduce(values) > 0) if counts else missing == table.height
    if empty.any() and not empty.all():
        findings.warnings.append(
            f"{table.name} has no values for {listed(np.compress(empty, samples).tolist())}: left out."
        )
        values, missing, samples = values.T[~empty].T, missing[~empty], np.compress(~empty, samples).tolist()
    values = values.view()
    values.flags.writeable = False

    annotations = naming.annotations
    aside = set_aside(table, header, naming.ids, annotations.get("protein"), export)
    if export and naming.repeats:
        aside = with_duplicates(aside, naming.ids, values)
    frames = to_frame(annotations, table.height), to_frame(naming.labels, table.height)
    view = View(to_index(naming.ids), tuple(samples), values, counts, aside, *frames)
    counting = locate(header, export.peptides) if export else None
    peptides = None if counting is None else table.numbers([counting], naming.ids, Findings())[:, 0]
    understood = ViewUnderstood(
        file=reading.file,
        format=export.program if export else table.format,
        rows=export.rows if export else "features",
        worksheet=next(iter(table.worksheets), None),
        other_worksheets=list(table.worksheets[1:]),
        quantity=placement.quantity,
        other_quantities=list(placement.other_quantities),
        scale=scaled.scale,
        scale_reason=scaled.reason,
        samples_in_rows=table.flipped,
        id_column=" + ".join(map(table.heading, naming.id_columns)),
        features=table.height,
        repeated_ids=naming.repeats,
        set_aside={status: len(rows) for status, rows in aside.items()},
        samples=len(samples),
        samples_by_condition=sheet.by_condition(samples),
        share_missing=float(missing.sum() / values.size),
        matched_columns={
            table.header[at]: run.sample for at, run in runs.items() if table.header[at] != run.sample
        },
        columns_left_out=_left_out(table, placement, {*valued, *naming.used, counting}, findings),
        absent_samples=sorted(set(sheet.samples).difference(samples, placement.repeated)),
        repeated_samples=sorted(placement.repeated),
    )
    names = {"id": naming.ids} | {
        name: annotations[name] for name in ("gene", "protein") if name in annotations
    }
    peptides = peptides if peptides is not None and (peptides > 0).any() else None
    return ReadView(view, understood, names, peptides)


def _values(
    table: Table, placement: Placement, export: Export | None, ids: Text, reading: Reading, findings: Findings
) -> Scaled:
    """The runs' values. After a fault, they are on no known scale."""
    columns, faults = list(placement.runs), len(findings.faults)
    scaled = Scaled(table.numbers(columns, ids, findings), "auto", "")
    if not any((np.abs(part) > 0).any() for part in (scaled.values[:1], scaled.values)):
        if len(findings.faults) == faults:
            fix = "Set quantity to other columns." if placement.other_quantities else "Check the export."
            findings.fault("Every value is missing or 0.", fix, table.name)
        return scaled
    known: Known = "ratios" if export and is_ratio(placement.quantity) else export.scale if export else "auto"
    if (export or table.layers) and "count" in str(placement.quantity).lower():
        known = "counts"
    if export and export.floor and np.fmax.reduce(values := scaled.values, None) > LOG_ABSURD:
        scaled = replace(scaled, values=np.where((values >= 0) & (values <= export.floor), np.nan, values))
    with findings.attempt():
        scaled = to_scale(scaled.values, reading.scale, known, reading.scale_option, table.name, findings)
    if scaled.scale == "auto":  # the remaining checks must not overflow on values that were refused
        return replace(scaled, values=scaled.values.clip(-LARGEST, LARGEST))
    if scaled.scale == "linear" and (logged := logged_columns(scaled.values)).any():
        names = listed([table.heading(at) for at in np.compress(logged, columns)])
        cause = f"The values of {names} look like logs, and the other samples' like intensities."
        findings.fault(cause, "Put all the samples on one scale.", table.name)
    return scaled


def _note_runs(file: str, matrix: Arranged, placement: Placement, findings: Findings) -> None:
    parts = {part for others in matrix.column_sets[1].values() for part in others}
    sizes = Counter(run.sample for at, run in placement.runs.items() if at not in parts)
    if several := [sample for sample, size in sizes.items() if size > 1]:
        total = counted(sum(sizes[sample] for sample in several), "run")
        findings.warnings.append(f"{file}: {total} were combined into the samples {listed(several)}.")
    if placement.repeated:
        names = listed(list(placement.repeated))
        findings.warnings.append(f"{file} has several sets of values under each of {names}: left out.")


def _left_out(table: Table, placement: Placement, used: set[int | None], findings: Findings) -> list[str]:
    unused = [at for at in range(len(table.header)) if at not in used and not is_row_numbers(table, at)]
    strays = [at for at in unused if at and at in placement.candidates and table.holds_numbers(at)]
    if names := list(dict.fromkeys(map(table.heading, strays))):
        findings.warnings.append(
            f"{table.name}: the sheet has no sample for {listed(names)}, so "
            f"{'that was' if len(names) == 1 else 'those were'} left out."
        )
    return [table.heading(at) for at in unused]
