"""A view's table with a row for each feature or each sample, and the program that wrote it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from mvcars.inputs.exports.catalogue import (
    ColumnSets,
    Export,
    asked_for,
    catalogue,
    locate,
    recognise,
    template,
)
from mvcars.inputs.exports.framed import framed_reader
from mvcars.inputs.exports.long import fold
from mvcars.inputs.exports.names import filled
from mvcars.inputs.limits import Limits
from mvcars.inputs.source import Source
from mvcars.inputs.tables.cells import Expected, Table, is_row_numbers
from mvcars.inputs.tables.files import Input, open_table
from mvcars.model.errors import Fault, InputError
from mvcars.model.options import ReadOptions

OPENING_BYTES = 2**12
# A table with more columns than this has one for each feature or sample, whatever its headings are.
WIDEST_REPORT = 300


@dataclass(frozen=True)
class Arranged:
    table: Table
    export: Export | None = None
    # Where the headings do not name the quantity: those that the file has, with the one that was read first.
    quantities: tuple[str, ...] = ()

    @property
    def upright(self) -> bool:
        """Whether its samples are known to be in columns."""
        return self.export is not None or self.table.first_sample is not None

    @cached_property
    def column_sets(self) -> tuple[ColumnSets, dict[int, list[int]]]:
        named = self.export and self.export.heading and self.table.first_sample is None
        return self.export.column_sets(self.table.header) if self.export and named else ({}, {})

    def plain_columns(self) -> dict[int, str]:
        """The columns that may be samples, where the headings do not name the quantity."""
        header, export = self.table.header, self.export
        if export is None or self.table.first_sample is not None:
            return dict(list(enumerate(header))[self.table.first_sample or 0 :])
        known = [
            *export.has,
            *export.described,
            export.peptides,
            *(name for _, name, _ in template(export.id)),
        ]
        taken = {locate(header, heading) for heading in known}
        return {at: heading for at, heading in enumerate(header) if at not in taken}


def open_matrix(
    given: Input,
    role: str,
    samples_in: Callable[[list[str]], int],
    fit: Callable[[Arranged], float],
    options: ReadOptions,
    limits: Limits,
) -> tuple[Table, Arranged]:
    """The table as it was given, and as a matrix. `samples_in` counts a row's cells that name a sample."""

    def arranged(table: Table) -> Arranged:
        if table.first_sample is not None or not _is_long(table.header):
            return _wide(table)
        exports = [each for each in recognise(table.header) if each.run]
        if role != "primary":  # a parent is a protein, not one of its precursors
            exports.sort(key=lambda each: each.rows != "proteins")
        owners = {quantity: each for each in exports[::-1] for quantity in each.offered(table.header)}
        offered = list(dict.fromkeys(quantity for each in exports for quantity in each.offered(table.header)))
        chosen = asked_for(offered, options.quantity) or offered[0]
        quantities = tuple(sorted(offered, key=lambda each: each != chosen))
        return Arranged(fold(table, owners[chosen], chosen, limits), owners[chosen], quantities)

    def table_fit(table: Table) -> float:
        try:
            return fit(arranged(table))
        except InputError:
            return 0

    expected = Expected(
        lambda words: len(words) if recognise(words) else samples_in(words),
        matrix=True,
        is_long=_is_long,
        framed=framed_reader,
        fit=table_fit,
        worksheet=options.worksheet,
        layer=options.quantity,
    )
    if isinstance(given, Source):
        _check_opening(given)
    table = open_table(given, role, expected, limits)
    return table, arranged(table)


def _is_long(header: list[str]) -> bool:
    return len(header) <= WIDEST_REPORT and any(export.run for export in recognise(header)[:1])


def _wide(table: Table) -> Arranged:
    if table.layers:
        return Arranged(table, None, table.layers)
    exports = [each for each in recognise(table.header[: table.first_sample]) if not each.run]
    export = exports[0] if exports else None
    if export and export.instead:
        raise _unread(export, table.name)
    if export and export.leads and table.text(0) != filled(table, export.id) and not is_row_numbers(table, 0):
        export = None
    return Arranged(table, export, tuple(export.quantities[:1]) if export and not export.heading else ())


def _check_opening(source: Source) -> None:
    from mvcars.inputs.tables.unpacking import first_bytes

    opening = first_bytes(source, OPENING_BYTES).decode("latin-1")
    for export in catalogue():
        if export.opening and re.search(export.opening, opening):
            raise _unread(export, source.name)


def _unread(export: Export, file: str) -> InputError:
    what = f"{export.program}'s table of {export.rows}" if export.rows else f"in the format {export.program}"
    return InputError(Fault(f"This is {what}, which is not read.", export.instead, file))
