"""The sheet's columns that a job's options name."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mvcars.inputs.samples.sheet import Column
from mvcars.inputs.tables.numerals import parse_numbers
from mvcars.inputs.tables.text import find_heading, from_strings
from mvcars.model.findings import EXAMPLES, Findings, listed, quoted

# Columns or groups that a message offers to choose from.
CHOICES = 30


class LazySheet(Mapping[str, Column]):
    """Converts only the columns that are asked for: a clinical sheet has hundreds."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame, self.samples = frame, frame.index.tolist()
        self._columns: dict[str, Column] = {}

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            cells = self.frame[name].to_numpy(object)
            cells = np.where(pd.isna(cells), np.array(None), cells)
            self._columns[name] = dict(zip(self.samples, cells.tolist(), strict=True))
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.frame.columns)

    def __len__(self) -> int:
        return self.frame.shape[1]


def find_columns(
    sheet: pd.DataFrame, option: str, names: Iterable[str | None], findings: Findings
) -> list[str]:
    """The headings as the sheet spells them, each once."""
    header, found, unknown = sheet.columns.tolist(), [], []
    for name in dict.fromkeys(filter(None, names)):
        at = header.index(name) if name in header else find_heading(header, [name])
        if at is None:
            unknown.append(name)
        else:
            found.append(header[at])
    if unknown:
        fix = f"Set {option} to one of its columns: {listed(header, CHOICES)}."
        fix = fix if header else "Give a sample sheet that has it."
        findings.fault(f"The sheet has no column {listed(unknown)}.", fix, place=f"option {option}")
    return list(dict.fromkeys(found))


def codes(column: "pd.Series[str]") -> NDArray[np.intp]:
    """A number from 0 for each distinct cell."""
    return pd.factorize(column, sort=True)[0]


def numbers(column: "pd.Series[str]", option: str, findings: Findings) -> NDArray[np.float64]:
    """The cells as numbers. After a fault, some are NaN."""
    parsed = parse_numbers(from_strings(column.tolist()))
    place = f"option {option}, column {quoted(column.name)}"
    if len(words := column[~np.isfinite(parsed.values)]):
        cells = listed([f"{sample}: {cell}" for sample, cell in words.iloc[:EXAMPLES].items()])
        cells += f" and {len(words) - EXAMPLES:,} more" * (len(words) > EXAMPLES)
        instead = "batch" if option == "adjust" else "condition"
        fix = f"Correct these cells, or name the column in {instead} if it holds categories."
        findings.fault(f"The column must hold numbers, and these are not: {cells}.", fix, place=place)
        return parsed.values
    for each in parsed.unreadable:
        sample = column.index[each.cells[0]]
        findings.fault(f"{quoted(column[sample])} of {quoted(sample)} {each.cause}", each.fix, place=place)
    return parsed.values
