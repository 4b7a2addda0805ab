"""A rectangle of cells under a header, whichever file or DataFrame it came from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mvcars.inputs.tables.numerals import GLANCE, Cells, Unreadable, is_numeral, parse_numbers
from mvcars.inputs.tables.text import Text, as_text, from_strings, has_any, is_empty
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import EXAMPLES, Findings, listed, quoted

BATCH_BYTES = 96 * 2**20

Row = list[str]


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    columns: list[Cells]  # text or numbers; only the first, where `block` holds the rest
    block: NDArray[np.float64] | None = None  # a numeric DataFrame's values, not copied
    lines: NDArray[np.intp] | None = None  # each row's number in its file
    indexed: bool = False  # the first column is a DataFrame's index, so it holds the ids
    flipped: bool = False  # its rows are the file's columns
    format: str = "matrix"
    notes: list[str] = field(default_factory=list)  # what was passed over in reading it
    about: "Table | None" = None  # what the file says of its samples, as a sheet
    first_sample: int | None = None  # where the file itself shows that the samples start at this column
    layers: tuple[str, ...] = ()  # the matrices that the file holds, with the one that was read first
    worksheets: tuple[str, ...] = ()  # likewise
    # A long report may be too large to hold. The table is then empty, and this gives some columns' rows.
    stream: Callable[[list[int]], Iterator["Table"]] | None = None

    def batches(self, columns: list[int]) -> Iterator["Table"]:
        return self.stream(columns) if self.stream else iter([self.select(columns)])

    @property
    def height(self) -> int:
        return len(self.columns[0])

    def cells(self, column: int) -> Cells:
        if self.block is None or column == 0:
            return self.columns[column]
        return pa.array(self.block[:, column - 1], from_pandas=True)

    def text(self, column: int) -> Text:
        return as_text(self.cells(column))

    def heading(self, column: int) -> str:
        return self.header[column] or f"column {column + 1}"

    def holds_numbers(self, column: int, rows: int = GLANCE) -> bool:
        """Whether the first rows have numbers, and no more words than numbers."""
        numbers, words = self._census(column, rows)
        return numbers >= max(words, 1)

    def holds_words(self, column: int) -> bool:
        """Whether the first rows have words, and no number at all."""
        numbers, words = self._census(column, GLANCE)
        return numbers == 0 < words

    def _census(self, column: int, rows: int) -> tuple[int, int]:
        if (self.block is not None and column > 0) or _is_numeric(self.cells(column)):
            return rows, 0
        numbers, words = is_numeral(as_text(self.cells(column)[:rows]))
        return int(numbers.sum()), int(words.sum())

    def rows_at(self, rows: Sequence[int] | NDArray[np.intp]) -> str:
        """Where these rows are, for a message."""
        numbers = np.asarray(rows) + 1 if self.lines is None else self.lines[np.asarray(rows)]
        noun = "column" if self.flipped else "row"
        return f"{noun}{'s' if len(rows) > 1 else ''} {listed(numbers.tolist())}"

    def cell_at(self, row: int, column: int, ids: Text) -> str:
        across = "row" if self.flipped else "column"
        return f"{self.rows_at([row])} ({quoted(ids[row].as_py())}), {across} {quoted(self.heading(column))}"

    def numbers(self, columns: list[int], ids: Text, findings: Findings) -> NDArray[np.float64]:
        """These columns' values, column-major, with NaN where one is missing or has a fault."""
        unreadable: list[Unreadable] = []
        if self.block is not None and 0 not in columns:
            whole = len(columns) == self.block.shape[1]
            values = np.asfortranarray(self.block if whole else self.block.T[np.subtract(columns, 1)].T)
        else:
            values, unreadable = _parse_columns([self.cells(column) for column in columns])
        if (infinite := np.isinf(values)).any():
            fix = "Write a number, or NA if the value is missing."
            unreadable.append(Unreadable(np.flatnonzero(np.isposinf(values.T)), "is infinite.", fix))
            values = np.where(infinite, np.nan, values)
        for each in unreadable:
            for cell in each.cells[:EXAMPLES].tolist():
                column, row = columns[cell // self.height], cell % self.height
                cause = f"{quoted(self.cells(column)[row].as_py())} {each.cause}"
                findings.fault(cause, each.fix, self.name, self.cell_at(row, column, ids))
            if len(each.cells) > EXAMPLES:
                findings.fault(f"{len(each.cells):,} cells in all have that fault.", each.fix, self.name)
        return values

    def select(self, columns: Sequence[int]) -> "Table":
        cells = [self.cells(column) for column in columns]
        return replace(self, header=[self.header[column] for column in columns], columns=cells, block=None)

    def take(self, rows: NDArray[np.intp]) -> "Table":
        block = None if self.block is None else self.block[rows]
        lines = rows + 1 if self.lines is None else self.lines[rows]
        return replace(self, columns=[cells.take(rows) for cells in self.columns], block=block, lines=lines)

    def transposed(self) -> "Table":
        """The table with its first column as the header."""
        header = [self.header[0], *self.text(0).to_pylist()]
        ids = from_strings(self.header[1:])
        turned = replace(self, header=header, lines=np.arange(len(ids)) + 2, flipped=not self.flipped)
        if self.block is not None:
            return replace(turned, columns=[ids], block=self.block.T, indexed=True)
        flat = _joined(self.columns[1:]).combine_chunks()
        rows = [flat.take(np.arange(row, len(flat), self.height)) for row in range(self.height)]
        return replace(turned, columns=[ids, *rows], indexed=True)


@dataclass(frozen=True)
class Expected:
    """What a reader is told of the table that it looks for."""

    recognise: Callable[[list[str]], int]  # how many cells of a row belong in the header
    matrix: bool = False
    is_long: Callable[[list[str]], bool] = lambda header: False  # has a row for each sample and feature
    # For a file with a frame of its own, known by its first rows: the function that reads all its rows.
    framed: Callable[[list[Row]], Callable[[str, pa.LargeListArray], Table] | None] = lambda head: None
    fit: Callable[[Table], float] = lambda table: 1  # from 0 to 1, to choose among worksheets
    worksheet: str | None = None
    layer: str | None = None


def from_frame(name: str, frame: pd.DataFrame, *, values_only: bool = False) -> Table:
    """A DataFrame as a table. Its index is the first column, unless it is only the rows' numbers."""
    if frame.index.nlevels > 1 or frame.columns.nlevels > 1:
        fix = "Give each row and each column one label, for example by joining the levels."
        raise InputError(Fault("The labels have several levels (a MultiIndex).", fix, name))
    header = [str(label).strip() for label in (frame.index.name or "", *frame.columns.tolist())]
    ids = _to_arrow(frame.index)
    indexed = frame.index.name is not None or not pa.types.is_integer(ids.type)
    if values_only and all(dtype.kind in "fiu" for dtype in set(frame.dtypes.tolist())):
        return Table(name, header, [ids], _borrowed(frame), indexed=indexed)
    return Table(name, header, [ids, *(_to_arrow(column) for _, column in frame.items())], indexed=indexed)


def from_text(name: str, columns: dict[str, list[str]]) -> Table:
    """A small table whose first column holds the ids."""
    return Table(name, list(columns), list(map(from_strings, columns.values())), indexed=True)


def in_batches(
    name: str, header: list[str], parts: Iterable[pa.RecordBatch], line: int = 1
) -> Iterator[Table]:
    """A stream's parts, as tables of a size that is quick to work on. `line` is the first row's number."""
    held: list[pa.RecordBatch] = []
    size = 0
    for part in chain(parts, [None]):
        if part is not None:
            held.append(part)
            size += part.nbytes
        if held and (part is None or size > BATCH_BYTES):
            batch = pa.Table.from_batches(held)
            yield Table(name, header, batch.columns, lines=np.arange(line, line + len(batch)))
            held, size, line = [], 0, line + len(batch)


def is_row_numbers(table: Table, column: int) -> bool:
    """Whether a column is the unnamed numbering that pandas and R give their rows."""
    if column > 0 or table.indexed or table.header[column] not in ("", "X", "Unnamed: 0", "#"):
        return False
    return bool(pc.all(pc.ascii_is_decimal(table.text(column))).as_py())


def check_ids(table: Table, ids: Text, noun: str, findings: Findings) -> None:
    if len(unnamed := np.flatnonzero(is_empty(ids))):
        fix = f"Give every {noun} an id, or delete the {'column' if table.flipped else 'row'}."
        findings.fault(f"The {noun} id is empty.", fix, table.name, table.rows_at(unnamed))


def _borrowed(frame: pd.DataFrame) -> NDArray[np.float64]:
    """The values, uncopied. They keep a second DataFrame alive, so pandas copies them before any write."""
    values = frame.to_numpy(np.float64, na_value=np.nan)
    owners = values, frame.copy(deep=False)
    return np.asarray(SimpleNamespace(__array_interface__=values.__array_interface__, owners=owners))


def _to_arrow(values: pd.Series | pd.Index) -> Cells:
    if isinstance(values.dtype, pd.SparseDtype):
        values = pd.Series(np.asarray(values))
    typed = values.dtype.kind in "fiu" or isinstance(values.dtype, pd.StringDtype)
    return pa.array(values.array if typed else values.astype("str").array, from_pandas=True)


def _is_numeric(cells: Cells) -> bool:
    return bool(pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type))


def _joined(columns: list[Cells]) -> pa.ChunkedArray:
    """Columns end to end: as numbers if they all are, and otherwise as text."""
    kind = pa.float64() if all(map(_is_numeric, columns)) else pa.large_string()
    cast = (column if column.type == kind else column.cast(kind, safe=False) for column in columns)
    return pa.chunked_array([chunk for each in cast for chunk in getattr(each, "chunks", [each])], kind)


def _parse_columns(columns: list[Cells]) -> tuple[NDArray[np.float64], list[Unreadable]]:
    """The values, and the faulty cells by their column-major position."""
    height = len(columns[0])
    values = np.empty((len(columns), height))
    written = [at for at, cells in enumerate(columns) if not _is_numeric(cells)]
    text = _joined([columns[at] for at in written])
    # Columns that are numbers already had decimal points, which a comma elsewhere contradicts.
    if 0 < len(written) < len(columns) and has_any(text, ","):
        written, text = list(range(len(columns))), _joined(columns)
    for at in set(range(len(columns))).difference(written):
        values[at] = columns[at].to_numpy(zero_copy_only=False)
    if not written:
        return values.T, []
    parsed = parse_numbers(text)
    values[written] = parsed.values.reshape(len(written), height)
    starts = np.array(written) * height
    return values.T, [
        replace(each, cells=starts[each.cells // height] + each.cells % height) for each in parsed.unreadable
    ]
