"""Files that set their table in a frame of their own. A program's `frame` names the kind, and its words."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mvcars.inputs.exports.catalogue import catalogue, locate
from mvcars.inputs.tables.cells import Row, Table, from_text
from mvcars.inputs.tables.layout import WIDE, Layout, from_rows, uneven_row
from mvcars.inputs.tables.parser import Ragged
from mvcars.inputs.tables.text import Text, as_text, find_heading, from_strings, is_empty, mask, squeezed
from mvcars.model.errors import Fault, InputError, LimitError
from mvcars.model.findings import quoted

Frame = dict[str, Any]
# A stacked table's key, or its opening, is in this many of the first rows.
OPENING_ROWS = 20


def framed_reader(head: list[Row]) -> Callable[[str, Ragged], Table] | None:
    firsts = [next(filter(None, map(str.strip, row)), "") for row in head[:OPENING_ROWS]]
    for frame in (export.frame for export in catalogue() if export.frame):
        if "opening" in frame:
            found = any(first.startswith(frame["opening"]) for first in firsts)
        else:
            found = find_heading(firsts[1:], [frame["key"]]) is not None and "assay" in map(squeezed, firsts)
        if found:
            return partial({"stacked": _stacked, "series": _series}[frame["kind"]], frame)
    return None


class _Line(NamedTuple):
    number: int
    cells: Text
    indent: int  # the column of its first cell that is not empty
    first: str


def _lines(name: str, rows: Ragged) -> list[_Line]:
    if len(rows) > WIDE:
        raise LimitError(Fault(f"This is past the limit of {WIDE:,} rows.", "Send fewer samples.", name))
    lines = []
    for number, row in enumerate(rows, 1):
        cells = as_text(row.values)
        if len(filled := np.flatnonzero(~is_empty(cells))):
            lines.append(_Line(number, cells, int(filled[0]), cells[filled[0]].as_py()))
    return lines


def _stacked(frame: Frame, name: str, rows: Ragged) -> Table:
    """Samples in rows, under a stack of rows that describe the features. One column holds the stack's labels.

    Olink has the samples' ids in that column. SomaScan has them further left, under headings of their own.
    """
    lines, key = _lines(name, rows), squeezed(frame["key"])
    keys = next((line for line in lines if squeezed(line.first) == key), None)
    if keys is None:
        raise InputError(Fault(f"There is no row {quoted(frame['key'])}.", "Export the file again.", name))
    for titles, fix in frame.get("refused", {}).items():
        if (at := locate((line.first for line in lines[:OPENING_ROWS]), titles)) is not None:
            cause = f"A table with the row {quoted(lines[at].first)} is not read."
            raise InputError(Fault(cause, fix, name))
    features = np.flatnonzero(~is_empty(keys.cells))[1:]
    known = {key, *map(squeezed, frame.get("about_features", ()))}
    stack: dict[str, _Line] = {}
    body = []
    for line in lines:
        if line.indent == keys.indent and ("sample" in frame or squeezed(line.first) in known):
            stack.setdefault(line.first, line)
        elif line.number > keys.number:
            body.append(line)
    if "sample" in frame and body:
        described = {heading: at for at, heading in enumerate(body.pop(0).cells[: keys.indent].to_pylist())}
    else:
        described = {"sample": keys.indent}
    sample = find_heading(described, [frame.get("sample", "sample")])
    if sample is None or not body or not len(features):
        raise InputError(Fault("The file holds no samples.", "Export it again.", name))
    for line in body:
        if len(line.cells) <= features[-1]:
            cause = uneven_row(len(line.cells), len(keys.cells))
            fix = "If the file was cut short, copy it again."
            raise InputError(Fault(cause, fix, name, f"row {line.number}"))

    ids = list(described)[sample]
    about = {
        each: [line.cells[described[each]].as_py() for line in body] for each in (ids, *described) if each
    }
    # A row of the stack may end early.
    padded = [pa.concat_arrays([line.cells, from_strings([""] * len(keys.cells))]) for line in stack.values()]
    return Table(
        name,
        [*stack, *about[ids]],
        [cells.take(features) for cells in (*padded, *(line.cells for line in body))],
        lines=features + 1,
        flipped=True,
        about=from_text(name, about),
        first_sample=len(stack),
    )


def _series(frame: Frame, name: str, rows: Ragged) -> Table:
    """GEO's series matrix. Lines that start with ! surround the table, and some describe the samples."""
    firsts = as_text(pc.list_element(rows, 0))
    marks = [pc.index(firsts, f"!series_matrix_table_{edge}").as_py() for edge in ("begin", "end")]
    if not 0 <= marks[0] < marks[1]:
        raise InputError(Fault("The series matrix is cut short.", "Copy it again.", name))
    if marks[1] - marks[0] <= 2:
        cause = "This series matrix holds no values, as is usual for sequencing studies."
        raise InputError(Fault(cause, "Give the table of counts from the series' supplementary files.", name))
    header = as_text(rows[marks[0] + 1].values).to_pylist()
    table = from_rows(name, rows[: marks[1]], Layout(header, marks[0] + 2, []), matrix=True)
    remarks = [
        as_text(row.values).to_pylist() for row in rows.filter(mask(pc.starts_with(firsts, "!Sample_")))
    ]
    samples = table.header[1:]
    about: dict[str, list[str]] = {"sample": samples}
    for label, *cells in remarks:
        if label.startswith("!Sample_characteristics"):
            # Each cell names its own characteristic, as in "tissue: liver". Two-colour arrays have two sets.
            channel = "" if label.endswith("ch1") else f" ({label[-3:]})"
            for at, cell in enumerate(cells[: len(samples)]):
                heading, colon, value = cell.partition(":")
                heading, value = (heading.strip(), value.strip()) if colon else ("characteristics", cell)
                if value and heading + channel != "sample":
                    about.setdefault(heading + channel, [""] * len(samples))[at] = value
        elif label in ("!Sample_title", "!Sample_source_name_ch1") and len(cells) >= len(samples):
            about[label.removeprefix("!Sample_")] = cells[: len(samples)]
    return replace(table, about=from_text(name, about))
