"""Which table is the sample sheet, and which of its columns has the names that the matrix uses."""

from collections.abc import Callable
from statistics import fmean

import pyarrow.compute as pc

from mvcars.inputs.features.ids import ID_CANDIDATES
from mvcars.inputs.limits import Limits
from mvcars.inputs.samples.sheet import CONDITION_HEADINGS, ID_HEADINGS
from mvcars.inputs.tables.cells import Table, is_row_numbers
from mvcars.inputs.tables.text import find_heading, heading_counter
from mvcars.model.errors import Fault, InputError

FILE_HEADINGS = ("comment[data file]", "assay name", "file", "file name", "raw file", "run")

sheet_headings = heading_counter(*ID_HEADINGS, *CONDITION_HEADINGS, "replicate", "batch")


def sheet_fit(table: Table) -> float:
    """How like a sample sheet a worksheet is: it has the usual headings, and is not mostly numbers."""
    numeric = fmean(map(table.holds_numbers, range(len(table.header))[:100])) > 0.75
    headings = max(sheet_headings(table.header), sheet_headings(table.text(0)[:100].to_pylist()))
    return 0.1 if numeric else min(0.25 + 0.75 * headings / 2, 1)


def id_candidates(table: Table, limits: Limits) -> dict[int, list[str]]:
    """The columns that may hold the sample ids, likeliest first, with their distinct values."""
    named = find_heading(table.header, ID_HEADINGS)
    order = sorted(
        range(len(table.header)),
        key=lambda at: (
            not (table.indexed and at == 0),
            at != named,
            is_row_numbers(table, at),
            at >= ID_CANDIDATES // 2 and find_heading([table.header[at]], FILE_HEADINGS) is None,
        ),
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
    named = table.indexed or likeliest == find_heading(table.header, ID_HEADINGS)
    if named and len(candidates[likeliest]) == table.height and found(candidates[likeliest], True):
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
