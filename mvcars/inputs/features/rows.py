"""Rows that are no features of their own: the samples' labels or totals, and copies of other rows."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mvcars.inputs.tables.cells import Table
from mvcars.inputs.tables.numerals import is_numeral
from mvcars.inputs.tables.text import Text, from_strings, positions, squeezed
from mvcars.model.dataset import not_set_aside
from mvcars.model.findings import Findings, listed

# Squeezed names of what describes a sample, and may be a number.
LABELS = {
    *("class", "label", "group", "condition", "treatment", "genotype", "batch", "plate", "plex", "replicate"),
    *("rep", "subject", "patient", "pair", "age", "sex", "gender", "bmi", "weight", "dose", "time"),
    *("timepoint", "day", "order", "runorder", "injectionorder"),
}
TOTALS = {
    *("total", "totals", "grandtotal", "sum", "mean", "average", "median"),
    *("totalcounts", "totalreads", "totalintensity", "librarysize"),
}
# Such rows are among this many at either end.
EDGE_ROWS = 50


def label_rows(table: Table, samples: list[int], described: Collection[str]) -> list[int]:
    """The rows at either end that have words for the samples, or the name of a label or a sheet's column."""
    names = LABELS | set(map(squeezed, described))

    def is_label(row: int) -> bool:
        if _name(table, row) in names:
            return True
        if table.block is not None:
            return False
        cells = [table.cells(at)[row].as_py() for at in samples[:EDGE_ROWS]]
        _, words = is_numeral(from_strings([cell.strip() if isinstance(cell, str) else "" for cell in cells]))
        return bool(words.mean() > 0.5)

    found: list[int] = []
    for end in (range(table.height), range(table.height)[::-1]):
        for row in end[:EDGE_ROWS]:
            if not is_label(row) and _name(table, row) not in TOTALS:
                break
            found.append(row)
    # A table that is all words has faults, not labels.
    return sorted(found) if len(found) < min(table.height, EDGE_ROWS) else []


def without_labels(table: Table, samples: list[int], described: Collection[str], findings: Findings) -> Table:
    if not (rows := label_rows(table, samples, described)):
        return table
    names = listed([str(table.cells(0)[row].as_py()) for row in rows])
    findings.warnings.append(
        f"{table.name}: {table.rows_at(rows)} ({names}) held labels or totals: left out."
    )
    return table.take(np.setdiff1d(np.arange(table.height), rows))


def with_duplicates(
    aside: dict[str, NDArray[np.intp]], ids: Text, values: NDArray[np.float64]
) -> dict[str, NDArray[np.intp]]:
    """`aside`, and the rows that repeat an earlier one's id and values.

    Programs write an ion again for each of its spectra or proteins, and a protein for each of its precursors.
    """
    free = not_set_aside(aside, len(ids))
    table = pd.DataFrame(values[free], np.flatnonzero(free)).assign(id=positions(ids, ids)[free])
    copies = np.asarray(table.index[table.duplicated()])
    return aside | {"duplicate": copies} if len(copies) else aside


def _name(table: Table, row: int) -> str:
    return squeezed(str(table.cells(0)[row].as_py()))
