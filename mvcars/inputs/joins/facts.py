"""Facts about each feature that the user brings (`feature_data`)."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mvcars.inputs.features.ids import ID_CANDIDATES, ID_HEADINGS
from mvcars.inputs.joins.lookup import Rows, find_rows
from mvcars.inputs.read_view import ReadView
from mvcars.inputs.tables.cells import Expected, Table, is_row_numbers
from mvcars.inputs.tables.numerals import MISSING
from mvcars.inputs.tables.text import (
    Text,
    examples,
    find_heading,
    from_strings,
    heading_counter,
    is_empty,
    mask,
    positions,
    repeated,
)
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import EXAMPLES, Findings, listed, quoted
from mvcars.model.understood import FeatureDataUnderstood

CONTROL_HEADINGS = ("control", "controls", "is control")
YES = ("true", "t", "yes", "y", "1", "1.0", "1,0", "+", "x")
NO = ("false", "f", "no", "n", "0", "0.0", "0,0", "-", *map(str.lower, MISSING))

EXPECTED_FACTS = Expected(heading_counter(*ID_HEADINGS, *CONTROL_HEADINGS))


@dataclass(frozen=True)
class Facts:
    numbers: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    controls: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    understood: FeatureDataUnderstood | None = None


def read_facts(table: Table, primary: ReadView, findings: Findings) -> Facts:
    id_column, ids, rows = _join(table, primary)
    control = find_heading(table.header, CONTROL_HEADINGS)
    columns: dict[int, NDArray[np.float64]] = {}
    left_out = []
    for at in range(len(table.header)):
        if at == id_column or is_row_numbers(table, at):
            continue
        if at != control and table.holds_numbers(at, rows=table.height):
            columns[at] = table.numbers([at], ids, findings)[:, 0]
            continue
        yes, no = (mask(pc.is_in(pc.ascii_lower(table.text(at)), from_strings(words))) for words in (YES, NO))
        if at == control:
            for row in np.flatnonzero(~yes & ~no)[:EXAMPLES].tolist():
                cause = f"{quoted(table.text(at)[row].as_py())} is neither true nor false."
                fix = "Write true, yes or 1 for a control; false, no, 0 or nothing for the rest."
                findings.fault(cause, fix, table.name, table.cell_at(row, at, ids))
        if at == control or (yes.any() and (yes | no).all()):
            columns[at] = yes.astype(float)
        else:
            left_out.append(table.heading(at))
    _check(table, ids, columns, findings)
    if left_out:
        findings.warnings.append(f"{table.name}: only numbers are used, so {listed(left_out)} was left out.")

    by_feature = {at: np.append(columns.pop(at), np.nan)[rows] for at in list(columns)}
    controls = (
        np.empty(0, np.intp) if control not in by_feature else np.flatnonzero(by_feature.pop(control) == 1)
    )
    numbers = {table.heading(at): values for at, values in by_feature.items()}
    understood = FeatureDataUnderstood(
        file=table.name,
        columns=list(numbers),
        columns_left_out=left_out,
        features_matched=int(np.count_nonzero(rows >= 0)),
        controls=len(controls),
    )
    return Facts(numbers, controls, understood)


def _join(table: Table, primary: ReadView) -> tuple[int, Text, Rows]:
    """The column of ids, its text, and each primary feature's row in the table."""
    features = primary.names["id"]
    if table.lines is not None and positions(from_strings(table.header[:1]), features)[0] >= 0:
        raise InputError(Fault("The table has no header.", "Name its columns in a first row.", table.name))
    named = find_heading(table.header, ID_HEADINGS)
    candidates = [0] if table.indexed else range(min(len(table.header), ID_CANDIDATES))
    order = sorted(candidates, key=lambda at: (at != named, is_row_numbers(table, at)))
    # The ids are tried before the genes and proteins.
    for names in primary.names.values():
        for at in order:
            ids = table.text(at)
            if ids.equals(names) and not repeated(ids):
                return at, ids, np.arange(len(ids))
            rows, _ = find_rows(names, ids, np.asarray(pc.sort_indices(ids), np.intp))
            if (rows >= 0).any():
                return at, ids, rows
    theirs, ours = examples(table.text(order[0])), examples(features)
    cause = f"None of the primary features is here. It lists {theirs}; the primary view has {ours}."
    raise InputError(Fault(cause, "Put the primary view's ids in the first column.", table.name))


def _check(table: Table, ids: Text, columns: dict[int, NDArray[np.float64]], findings: Findings) -> None:
    if not columns:
        fix = "Add columns of numbers, or a column `control`."
        findings.fault("The table holds no facts that can be used.", fix, table.name)
    headings = [table.heading(at) for at in columns]
    if doubled := repeated(from_strings(headings)):
        findings.fault(f"Several columns are called {listed(doubled)}.", "Rename them.", table.name)
    if not repeated(ids):
        return
    first = positions(ids, ids)
    differs = np.zeros(table.height, bool)
    for values in columns.values():
        differs |= ~np.isclose(values, values[first], rtol=0, atol=0, equal_nan=True)
    for row in np.flatnonzero(differs & ~is_empty(ids))[:EXAMPLES].tolist():
        cause = f"The feature {quoted(ids[row].as_py())} has several rows, and they differ."
        findings.fault(cause, "Keep one row for each feature.", table.name, table.rows_at([first[row], row]))
