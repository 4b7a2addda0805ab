"""The sheet that a table holds itself: its samples' names, and whatever it says about them."""

from dataclasses import replace
from itertools import takewhile

import numpy as np

from mvcars.inputs.exports.arrange import Arranged
from mvcars.inputs.exports.catalogue import asked_for
from mvcars.inputs.features.ids import names_features
from mvcars.inputs.features.rows import LABELS, TOTALS, label_rows
from mvcars.inputs.samples.matching import file_stem
from mvcars.inputs.samples.placement import sample_column
from mvcars.inputs.samples.sheet import CONDITION_HEADINGS, SAMPLE_HEADINGS
from mvcars.inputs.tables.cells import Table, from_text, is_row_numbers
from mvcars.inputs.tables.text import find_heading, positions, squeezed
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import Findings

# What describes a sample stands among this many of the first or last columns.
EDGE = 60


def implied_table(matrix: Arranged, quantity: str | None) -> Table:
    table = matrix.table
    if table.about is not None:
        sheet = table.about
    elif not matrix.upright and _has_samples_in_rows(table):
        sheet = _from_columns(table)
    else:
        sheet = _from_header(matrix, quantity)
    # A name that repeats is left out of the view, so one of its rows will do.
    ids = sheet.text(0)
    totals = np.flatnonzero([squeezed(name) in TOTALS for name in ids.to_pylist()])
    return replace(sheet.take(np.setdiff1d(positions(ids, ids), totals)), indexed=True, lines=None, notes=[])


def _has_samples_in_rows(table: Table) -> bool:
    if find_heading(table.header[1:], CONDITION_HEADINGS) is not None:
        return len(table.header) > table.height or find_heading(table.header[:2], SAMPLE_HEADINGS) is not None
    return len(table.header) > table.height and not names_features(table.header[0])


def _from_columns(table: Table) -> Table:
    """Columns of words describe the samples, as do any before those, and any with a name such as `age`."""
    ids, width = sample_column(table), len(table.header)
    start = int(ids > 0 and is_row_numbers(table, 0))
    edges = sorted({*range(start, min(EDGE, width)), *range(max(width - EDGE, start), width)})
    words = [at for at in edges if table.holds_words(at)]
    leading = range(start, max([at for at in (*words, ids) if at < min(EDGE, width // 2)], default=-1) + 1)
    described = {*leading, *words, *(at for at in range(width) if squeezed(table.header[at]) in LABELS)}
    # Among measurements with decimals, columns of whole numbers next to those are codes or covariates.
    values = table.numbers(edges, table.text(ids), Findings())
    whole = ~(np.abs(values - np.rint(values)) > 0).any(axis=0) & (np.fmax.reduce(values) > 0)
    if whole.mean() < 0.25:
        described.update(takewhile(dict(zip(edges, whole, strict=True)).get, range(leading.stop, width)))
    return table.select([ids, *sorted(described - {ids})])


def _from_header(matrix: Arranged, quantity: str | None) -> Table:
    table, sets = matrix.table, matrix.column_sets[0]
    if sets:
        columns = sets[asked_for(sets, quantity) or next(iter(sets))]
    else:
        first = 1 + int(is_row_numbers(table, 0) and table.holds_words(1))
        plain = matrix.plain_columns().items()
        columns = {
            at: name
            for at, name in plain
            if at >= first and table.holds_numbers(at) and not names_features(name)
        }
    if not columns:
        raise InputError(Fault("No column holds numbers.", "Give a matrix or an export.", table.name))
    stems = list(map(file_stem, columns.values()))
    sheet = {"sample": stems if len(set(stems)) == len(set(columns.values())) else list(columns.values())}
    for row in label_rows(table, list(columns), ()):
        heading = str(table.cells(0)[row].as_py() or "condition").strip()
        if squeezed(heading) not in TOTALS:
            sheet.setdefault(heading, [str(table.cells(at)[row].as_py() or "").strip() for at in columns])
    return from_text(table.name, sheet)
