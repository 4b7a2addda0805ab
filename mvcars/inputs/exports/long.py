"""Long reports, with a row for each run and feature, folded into a matrix a batch at a time."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mvcars.inputs.exports.catalogue import Export, common, locate, template
from mvcars.inputs.exports.names import annotation_columns, filled, mark_columns
from mvcars.inputs.limits import Limits
from mvcars.inputs.tables.cells import Table
from mvcars.inputs.tables.text import Text, as_text, from_strings, is_empty, joined, mask, matching, positions
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import Findings, counted, listed, quoted

Codes = NDArray[np.intp]


def _wanted_columns(header: list[str], export: Export, quantity: str) -> list[int]:
    if export.described_runs:
        return list(range(len(header)))
    written = "".join([export.run, *export.about.values()])
    headings = [*(name for _, name, _ in template(written)), *export.q_values, *export.left_out, quantity]
    found = {locate(header, each) for each in headings}.union(_feature_columns(header, export))
    return sorted(at for at in found if at is not None)


def _feature_columns(header: list[str], export: Export) -> list[int]:
    named = [*(name for _, name, _ in template(export.id)), *export.has, export.distinct]
    marked = [at for mark in (*common().marks, *export.marks) for at in mark_columns(header, mark)]
    found = {*(locate(header, each) for each in named), *annotation_columns(header, export).values(), *marked}
    return sorted(at for at in found if at is not None)


@dataclass
class _Register:
    """Names in the order of their first rows, with those rows' cells."""

    names: Text = field(default_factory=lambda: from_strings([]))
    firsts: list[list[Text]] = field(default_factory=list)

    def codes(self, names: Text, batch: Table, columns: list[int]) -> Codes:
        coded = names.dictionary_encode()
        indices, found = np.asarray(coded.indices), positions(coded.dictionary, self.names)
        if len(new := np.flatnonzero(found < 0)):
            found = found.copy()
            found[new] = len(self.names) + np.arange(len(new))
            # Codes count up as names first appear, so a name's first row is where their maximum rises.
            rows = np.flatnonzero(np.diff(np.maximum.accumulate(indices), prepend=-1))[new]
            self.names = pa.concat_arrays([self.names, coded.dictionary.take(new)])
            self.firsts.append([as_text(batch.cells(at).take(rows)) for at in columns])
        return found[indices]

    def columns(self) -> list[Text]:
        return [pa.concat_arrays(parts) for parts in zip(*self.firsts, strict=True)]


def fold(report: Table, export: Export, quantity: str, limits: Limits) -> Table:
    """The report as features by runs. A run with several values for a feature gets two columns."""
    name, wanted = report.name, _wanted_columns(report.header, export, quantity)
    header = [report.header[at] for at in wanted]
    described, value = _feature_columns(header, export), locate(header, quantity)
    assert value is not None
    # A site's localisation differs between runs, and its best counts.
    scored = [at for mark in export.marks if mark.below for at in mark_columns(header, mark)]
    about_runs = [at for at in range(len(header)) if at != value and at not in described]
    varying: set[int] = set()
    features, runs, findings = _Register(), _Register(), Findings()
    cells: list[tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]] = []
    scores: dict[int, list[NDArray[np.float64]]] = {at: [] for at in scored}
    total = 0
    for batch in report.batches(wanted):
        total += batch.height
        run_names, keys = filled(batch, export.run), filled(batch, export.id)
        if len(unnamed := np.flatnonzero(is_empty(run_names))):
            findings.fault(
                "The run has no name.", "Name it, or delete the row.", name, batch.rows_at(unnamed)
            )
        run = runs.codes(run_names, batch, about_runs)
        limits.check("samples", len(runs.names), name)
        if export.described_runs:
            firsts = zip(about_runs, runs.columns(), strict=True)
            varying.update(
                [at for at, first in firsts if at not in varying and batch.text(at) != first.take(run)]
            )
        kept = _passing(batch, export, keys, findings) & ~is_empty(keys)
        values = batch.numbers([value], keys, findings)[kept, 0]
        findings.raise_faults()
        for at in scored:
            scores[at].append(batch.numbers([at], keys, findings)[kept, 0])
        if (distinct := locate(header, export.distinct)) is not None:
            keys = joined(keys, batch.text(distinct), between="\t")
        rows = np.flatnonzero(kept)
        # Only the rows that pass describe a feature.
        passed = batch if kept.all() else batch.select(described).take(rows)
        feature = features.codes(
            keys.take(rows), passed, described if kept.all() else [*range(len(described))]
        )
        limits.check("features", len(features.names), name)
        limits.check("cells", len(features.names) * len(runs.names), name)
        cells.append((feature.astype(np.int32), run[rows].astype(np.int32), values))
    if not len(features.names):
        cause = "No row of the report passes the filters." if total else "There are no rows under the header."
        raise InputError(Fault(cause, "Check the export.", name))

    columns = features.columns()
    for at, parts in scores.items():
        best = np.full(len(features.names), np.nan)
        np.fmax.at(best, np.concatenate([feature for feature, _, _ in cells]), np.concatenate(parts))
        columns[described.index(at)] = pa.array(best, from_pandas=True)
    matrix, disputed = _matrix(cells, len(features.names), len(runs.names), export)
    if len(disputed) > len(matrix) / 2:
        cause = f"Most runs have several different values of {quoted(header[value])} for one feature."
        fix = "Give each run and feature one row, with an id that tells the peptides or fractions apart."
        raise InputError(Fault(cause, fix, name))
    order = [*range(len(matrix)), *disputed]
    run_list = runs.names.to_pylist()
    notes = list(report.notes)
    if dropped := total - sum(len(values) for _, _, values in cells):
        columns_used = (locate(header, each) for each in (*export.q_values, *export.left_out))
        filters = [header[at] for at in columns_used if at is not None]
        reason = f"by {listed(filters, len(filters))}" if filters else "for want of an id"
        notes.append(f"{name}: {counted(dropped, 'row')} of {total:,} left out {reason}.")
    firsts_of_runs = Table(name, [header[at] for at in about_runs], runs.columns())
    constant = [place for place, at in enumerate(about_runs) if at not in varying]
    return Table(
        name,
        [*(header[at] for at in described), *(run_list[at] for at in order)],
        [*columns, *(pa.array(matrix[at]) for at in order)],
        notes=notes,
        about=_about(firsts_of_runs.select(constant), runs.names, export),
        first_sample=len(described),
        worksheets=report.worksheets,
    )


def _passing(batch: Table, export: Export, ids: Text, findings: Findings) -> NDArray[np.bool_]:
    kept = np.ones(batch.height, bool)
    for heading, most in export.q_values.items():
        if (at := locate(batch.header, heading)) is not None:
            # In Parquet's 32 bits, 0.01 is not quite 0.01.
            kept &= ~(batch.numbers([at], ids, findings)[:, 0] > most * (1 + 1e-6))
    for heading, pattern in export.left_out.items():
        if (at := locate(batch.header, heading)) is not None:
            cells = batch.text(at)
            words = pc.unique(cells)
            kept &= ~mask(pc.is_in(cells, words.filter(matching(words, f"(?i)^({pattern})$"))))
    return kept


def _matrix(
    cells: list[tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float64]]],
    features: int,
    runs: int,
    export: Export,
) -> tuple[NDArray[np.float64], list[int]]:
    """Runs by features, and the runs in which a feature has values that differ."""
    flat, disputed = np.full(runs * features, np.nan), np.zeros(runs, bool)
    for feature, run, values in cells:
        np.fmax.at(flat, run.astype(np.intp) * features + feature, values)
    for feature, run, values in cells if export.repeats == "differ" else ():
        disputed[run[values < flat[run.astype(np.intp) * features + feature]]] = True
    return flat.reshape(runs, features), np.flatnonzero(disputed).tolist()


def _about(firsts: Table, names: Text, export: Export) -> Table:
    """The sheet that the report holds."""
    header = firsts.header
    if export.described_runs:
        used = {locate(header, heading) for _, heading, _ in template(export.run)}
        columns = {heading: firsts.text(at) for at, heading in enumerate(header) if at not in used}
    else:
        columns = {
            heading: filled(firsts, written)
            for heading, written in export.about.items()
            if all(locate(header, each) is not None for _, each, _ in template(written))
        }
    if "sample" in columns and len(pc.unique(columns["sample"])) == len(names):
        del columns["sample"]  # each run is a sample
    return Table(firsts.name, ["run", *columns], [names, *columns.values()], indexed=True)
