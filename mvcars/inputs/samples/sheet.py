"""The sample sheet."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from mvcars.inputs.tables.cells import Table, check_ids, is_row_numbers
from mvcars.inputs.tables.numerals import NUMERAL
from mvcars.inputs.tables.text import (
    find_heading,
    folded,
    from_strings,
    matching,
    squeezed,
    to_index,
)
from mvcars.model.errors import Fault
from mvcars.model.findings import EXAMPLES, Findings, listed, quoted
from mvcars.model.understood import SheetUnderstood

ID_HEADINGS = ("sample", "sample id", "sample name", "samples", "label", "experiment", "source name", "id")
# Rows that agree under one of these are runs of one sample.
SAMPLE_HEADINGS = ("sample", "sample id", "sample name", "source name", "biological sample")
CONDITION_HEADINGS = ("condition", "group")
FRACTION_HEADINGS = ("fraction", "fraction id", "comment[fraction identifier]")
# Squeezed headings of what tells a sample's runs apart. SDRF calls all such columns comments.
_OF_A_RUN = re.compile(
    r"(raw|ms|data|spectrum)?(fraction|file|run|path|lane|fastq\d|inj(ection)?|tech(nical)?(rep(licate)?)?)"
    r"(id|name|number|no|order|date|time|path)?|assayname|comment.+"
)
_SPACES = re.compile(r"[\s\u200b-\u200d\ufeff]")
# Case matters and the list is short, since `None`, `null` and `Na` are all names of real conditions.
MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan"})
SDRF_MISSING = frozenset({"not available", "not applicable"})

Column = dict[str, str | None]  # sample to cell


class Run(NamedTuple):
    sample: str
    fraction: str = ""  # a sample's fractions add up, and the runs of one fraction are repeats


@dataclass(frozen=True)
class Sheet:
    name: str
    id_heading: str
    samples: list[str]
    columns: dict[str, Column]
    runs: dict[str, Run] = field(default_factory=dict)  # by name, where a sample has several
    disputes: dict[str, Fault] = field(default_factory=dict)  # the samples whose rows disagree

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


def read_sheet(table: Table, id_column: int, findings: Findings) -> Sheet:
    """The sheet, whose `id_column` has the names that the primary view uses: those of samples or of runs."""
    check_ids(table, table.text(id_column), "sample", findings)
    names = table.text(id_column).to_pylist()
    cells = _cells(table, id_column, findings)
    id_heading, runs = table.heading(id_column), {}
    if owner := _owner(names, cells):
        fraction = find_heading(cells, FRACTION_HEADINGS)
        fractions = [None] * len(names) if fraction is None else list(cells.values())[fraction]
        owners = [sample or name for sample, name in zip(cells.pop(owner), names, strict=True)]
        runs = {
            name: Run(*each) for name, *each in zip(names, owners, [f or "" for f in fractions], strict=True)
        }
        id_heading, names, cells = owner, owners, cells | {id_heading: names}
    rows = _rows_by_name(names)

    columns: dict[str, Column] = {}
    disputed: dict[str, list[str]] = defaultdict(list)
    for heading, column in cells.items():
        differing = _differing(rows, column)
        # MaxQuant's experimental design has each fraction's file under `Name`.
        names_files = squeezed(heading) == "name" and find_heading(cells, FRACTION_HEADINGS) is not None
        if differing and (runs or names_files or _OF_A_RUN.fullmatch(squeezed(heading))):
            if not runs:
                findings.warnings.append(
                    f"{table.name}: {quoted(heading)} tells a sample's rows apart, and was left out."
                )
            continue
        for sample in differing:
            disputed[sample].append(heading)
        columns[heading] = {
            sample: next(filter(None, (column[row] for row in own)), None) for sample, own in rows.items()
        }
    disputes = {
        sample: Fault(
            f"The sample {quoted(sample)} has several rows, and they differ in {listed(headings)}.",
            "Make its rows agree, or give each sample its own id.",
            table.name,
            table.rows_at(rows[sample]),
        )
        for sample, headings in disputed.items()
    }
    return Sheet(table.name, id_heading, list(rows), columns, runs, disputes)


def _cells(table: Table, id_column: int, findings: Findings) -> dict[str, list[str | None]]:
    """The other columns. Different ones with one heading are numbered, so that none is used by chance."""
    missing = MISSING | SDRF_MISSING if find_heading(table.header, ["source name"]) is not None else MISSING
    versions: dict[str, list[list[str | None]]] = defaultdict(list)
    for at in range(len(table.header)):
        if at != id_column and not is_row_numbers(table, at):
            written = [None if cell in missing else cell for cell in table.text(at).to_pylist()]
            # Ids are told apart by case, as the matrix's are.
            of_ids = find_heading([table.header[at]], ID_HEADINGS) == 0 and len(set(written)) == len(written)
            column = written if of_ids else _one_spelling(written, table.heading(at), table.name, findings)
            if column not in versions[table.heading(at)][:EXAMPLES]:
                versions[table.heading(at)].append(column)
    return {
        f"{heading} ({number})" if len(columns) > 1 else heading: column
        for heading, columns in versions.items()
        for number, column in enumerate(columns, 1)
    }


def _one_spelling(cells: list[str | None], heading: str, file: str, findings: Findings) -> list[str | None]:
    """Labels that differ only by case, spaces or Unicode form, each in its commonest spelling."""
    times = Counter(filter(None, cells))
    spellings: dict[str, list[str]] = defaultdict(list)
    for label in sorted(times, key=lambda label: (-times[label], label)):
        spellings[_SPACES.sub("", folded(label))].append(label)
    # Where nothing else tells the groups apart, case must: the genotypes AA, Aa and aa.
    if len(spellings) == len(times) or (len(spellings) == 1 and min(times.values()) > 1):
        return cells
    merged = {label: alike[0] for alike in spellings.values() for label in alike[1:]}
    changes = "; ".join(f"{quoted(label)} as {quoted(merged[label])}" for label in list(merged)[:EXAMPLES])
    findings.warnings.append(f"{file}: in the column {quoted(heading)}, spellings were merged: {changes}.")
    return [merged.get(cell or "", cell) for cell in cells]


def _rows_by_name(names: Iterable[str | None]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(names):
        if name:
            rows[name].append(row)
    return rows


def _differing(rows: dict[str, list[int]], column: list[str | None]) -> list[str]:
    return [name for name, own in rows.items() if len(own) > 1 and len({column[row] for row in own}) > 1]


def _owner(names: list[str], cells: dict[str, list[str | None]]) -> str | None:
    """The column that names each run's sample, if some sample has several runs that may be combined.

    They may not if they differ in anything that a job could ask about, or if no group would have two samples.
    The runs then stay apart, and a job must say how they are related.
    """
    at = find_heading(cells, SAMPLE_HEADINGS)
    if at is None or len(set(names)) < len(names):
        return None
    owner = list(cells)[at]
    rows = _rows_by_name(cells[owner])
    if all(len(own) == 1 for own in rows.values()):
        return None
    replicated = False
    for heading, column in cells.items():
        cells_of = from_strings(column)
        another_name = len(set(column)) == len(column) and not matching(cells_of, NUMERAL).any()
        # Fractions and injections are numbered. A cytosolic fraction or a saline injection is a condition.
        in_words = (
            squeezed(heading).startswith(("fraction", "inj")) and not matching(cells_of, r"\d|^.$").any()
        )
        of_a_run = _OF_A_RUN.fullmatch(squeezed(heading)) and not in_words
        if heading != owner and not another_name and not of_a_run:
            if _differing(rows, column):
                return None
            replicated |= 1 < len({column[own[0]] for own in rows.values()}) < len(rows)
    return owner if replicated else None


def condition_column(header: list[str]) -> str | None:
    """The column that holds the conditions unless the options name another. In SDRF, the only factor."""
    if "condition" in header:
        return "condition"
    at = find_heading(header, CONDITION_HEADINGS)
    factors = [heading for heading in header if squeezed(heading).startswith("factorvalue")]
    return header[at] if at is not None else factors[0] if len(factors) == 1 else None


def sheet_frame(samples: list[str], columns: dict[str, list[str | None]]) -> pd.DataFrame:
    cells = np.array(list(columns.values()), object).reshape(len(columns), len(samples))
    return pd.DataFrame(
        cells.T, to_index(from_strings(samples)), to_index(from_strings(list(columns))), dtype=object
    )


def sheet_columns(frame: pd.DataFrame) -> dict[str, Column]:
    samples, values = frame.index.tolist(), frame.to_numpy(object)
    cells = np.where(pd.isna(values), np.array(None), values).T.tolist()
    return {str(name): dict(zip(samples, each, strict=True)) for name, each in zip(frame, cells, strict=True)}
