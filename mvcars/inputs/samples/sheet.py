"""The sample sheet."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from mvcars.inputs.limits import Limits
from mvcars.inputs.tables.table import Expected, Table, check_ids, is_row_numbers
from mvcars.inputs.tables.text import find_heading, from_strings, heading_counter, to_index
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import EXAMPLES, Findings, listed, quoted
from mvcars.model.understood import SheetUnderstood

ID_HEADINGS = ("sample", "sample id", "sample name", "samples", "label", "experiment", "source name", "id")
CONDITION_HEADINGS = ("condition", "group")
# Columns that tell a sample's fractions apart, and so differ between its rows.
FRACTION_HEADINGS = ("fraction", "file", "file name", "raw file", "run", "path", "lane", "fastq 1", "fastq 2")
# Case matters and the list is short, since `None`, `null` and `Na` are all names of real conditions.
MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan"})
# The ids are looked for in this many columns.
ID_CANDIDATES = 12

EXPECTED_SHEET = Expected(heading_counter(*ID_HEADINGS, *CONDITION_HEADINGS, "replicate", "batch"))

Column = dict[str, str | None]  # sample to cell


@dataclass(frozen=True)
class Sheet:
    name: str
    id_heading: str
    samples: list[str]
    columns: dict[str, Column]

    def frame(self) -> pd.DataFrame:
        return sheet_frame(
            self.samples, {name: list(column.values()) for name, column in self.columns.items()}
        )

    def by_condition(self, samples: Iterable[str]) -> dict[str, int]:
        name = condition_column(list(self.columns))
        found = filter(None, (self.columns[name][sample] for sample in samples)) if name else ()
        return dict(sorted(Counter(found).items()))

    def understood(self) -> SheetUnderstood:
        name = condition_column(list(self.columns))
        return SheetUnderstood(
            file=self.name,
            id_column=self.id_heading,
            columns=list(self.columns),
            samples=len(self.samples),
            condition_column=name,
            without_condition=[s for s in self.samples if name and self.columns[name][s] is None],
        )


def id_candidates(table: Table, limits: Limits) -> dict[int, list[str]]:
    """The columns that may hold the sample ids, likeliest first, with their distinct values."""
    named = find_heading(table.header, ID_HEADINGS)
    order = sorted(
        range(len(table.header)),
        key=lambda at: (not (table.indexed and at == 0), at != named, is_row_numbers(table, at)),
    )
    distinct = {at: pc.unique(table.text(at)) for at in order[:ID_CANDIDATES]}
    limits.check("samples", len(distinct[order[0]]), table.name)
    return {
        at: list(filter(None, ids.to_pylist())) for at, ids in distinct.items() if len(ids) <= limits.samples
    }


def choose_ids(
    table: Table, candidates: dict[int, list[str]], found: Callable[[list[str], bool], int]
) -> int:
    """The column of ids. `found(ids, exactly)` counts those that the matrix has."""
    likeliest = next(iter(candidates))
    if (table.indexed or likeliest == find_heading(table.header, ID_HEADINGS)) and found(
        candidates[likeliest], True
    ):
        return likeliest
    conditions = find_heading(table.header, CONDITION_HEADINGS)
    # A column of 1, 2, 3 would match the numbers inside S_1, S_2, S_3, whatever it stands for.
    scores = {at: found(ids, "".join(ids).isdecimal()) for at, ids in candidates.items() if at != conditions}
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    if likeliest == conditions or is_row_numbers(table, likeliest):
        fix = "Add a column `sample` with the matrix's column names."
        raise InputError(Fault("No column holds the sample ids.", fix, table.name))
    return likeliest


def read_sheet(table: Table, id_column: int, findings: Findings) -> Sheet:
    ids = table.text(id_column)
    check_ids(table, ids, "sample", findings)
    rows: dict[str, list[int]] = defaultdict(list)
    for row, sample in enumerate(ids.to_pylist()):
        if sample:
            rows[sample].append(row)
    repeated = {sample: at for sample, at in rows.items() if len(at) > 1}

    columns: dict[str, Column] = {}
    disputed: dict[str, list[str]] = defaultdict(list)
    for at in range(len(table.header)):
        if at == id_column or is_row_numbers(table, at):
            continue
        name = table.heading(at)
        cells = [None if cell in MISSING else cell for cell in table.text(at).to_pylist()]
        differing = [sample for sample, own in repeated.items() if len({cells[row] for row in own}) > 1]
        if differing and find_heading([name], FRACTION_HEADINGS) is not None:
            findings.warnings.append(
                f"{table.name}: the column {quoted(name)} tells a sample's rows apart, and was left out."
            )
            continue
        for sample in differing:
            disputed[sample].append(name)
        column = {sample: cells[own[0]] for sample, own in rows.items()}
        if columns.setdefault(name, column) != column:
            findings.fault(f"Two different columns are called {quoted(name)}.", "Rename one.", table.name)
    for sample, names in list(disputed.items())[:EXAMPLES]:
        findings.fault(
            f"The sample {quoted(sample)} has several rows, and they differ in {listed(names)}.",
            "Make its rows agree, or give each sample its own id.",
            table.name,
            table.rows_at(rows[sample]),
        )
    if more := list(disputed)[EXAMPLES:]:
        findings.fault(f"The rows of {listed(more)} differ too.", "Make them agree.", table.name)
    return Sheet(table.name, table.heading(id_column), list(rows), columns)


def condition_column(header: list[str]) -> str | None:
    """The column that holds the conditions unless the options name another."""
    if "condition" in header:
        return "condition"
    at = find_heading(header, CONDITION_HEADINGS)
    return None if at is None else header[at]


def sheet_frame(samples: list[str], columns: dict[str, list[str | None]]) -> pd.DataFrame:
    cells = np.array(list(columns.values()), object).reshape(len(columns), len(samples))
    return pd.DataFrame(
        cells.T, to_index(from_strings(samples)), to_index(from_strings(list(columns))), dtype=object
    )


def sheet_columns(frame: pd.DataFrame) -> dict[str, Column]:
    samples, values = frame.index.tolist(), frame.to_numpy(object)
    cells = np.where(pd.isna(values), np.array(None), values).T.tolist()
    return {str(name): dict(zip(samples, each, strict=True)) for name, each in zip(frame, cells, strict=True)}
