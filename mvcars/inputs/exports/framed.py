"""Files that set their table in a frame of their own. A program's `frame` names the kind, and its words."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mvcars.inputs.exports.catalogue import catalogue
from mvcars.inputs.tables.layout import from_rows
from mvcars.inputs.tables.table import Expected, Row, Table, from_text
from mvcars.inputs.tables.text import as_text, find_heading, from_strings, squeezed
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import counted, quoted

Frame = dict[str, Any]
# A stacked table's key, or its opening, is in this many of the first rows.
OPENING_ROWS = 20


def framed_reader(head: list[Row]) -> Callable[[str, Iterator[Row]], Table] | None:
    firsts = [next(filter(None, map(str.strip, row)), "") for row in head[:OPENING_ROWS]]
    for frame in (export.frame for export in catalogue() if export.frame):
        if "opening" in frame:
            found = any(first.startswith(frame["opening"]) for first in firsts)
        else:
            found = find_heading(firsts[1:], [frame["key"]]) is not None and "assay" in map(squeezed, firsts)
        if found:
            return partial({"stacked": _stacked, "series": _series}[frame["kind"]], frame)
    return None


def _stacked(frame: Frame, name: str, source: Iterator[Row]) -> Table:
    """Samples in rows, under a stack of rows that describe the features. One column holds the stack's labels.

    Olink has the samples' ids in that column. SomaScan has them further left, under headings of their own.
    """
    stripped = ([cell.strip() for cell in row] for row in source)
    rows = [(line, row) for line, row in enumerate(stripped, 1) if any(row)]
    key = squeezed(frame["key"])

    def label_column(row: Row) -> int:
        return next(at for at, cell in enumerate(row) if cell)

    margin = min(label_column(row) for _, row in rows)
    rows = [(line, row[margin:]) for line, row in rows]
    start = next((at for at, (_, row) in enumerate(rows) if squeezed(row[label_column(row)]) == key), None)
    if start is None:
        raise InputError(Fault(f"There is no row {quoted(frame['key'])}.", "Export the file again.", name))
    keys, label = rows[start][1], label_column(rows[start][1])
    for _, row in rows[:start]:
        for title, fix in frame.get("refused", {}).items():
            if squeezed(row[0]) == squeezed(title):
                raise InputError(Fault(f"This table holds {quoted(title)}, which is not read.", fix, name))
    features = [at for at in range(label + 1, len(keys)) if keys[at]]
    known = {key, *map(squeezed, frame.get("about_features", ()))}
    stack: dict[str, Row] = {}
    body = []
    for at, (line, row) in enumerate(rows):
        if label_column(row) == label and (label > 0 or squeezed(row[0]) in known):
            stack.setdefault(row[label], row + [""] * len(keys))
        elif at > start:
            body.append((line, row))
    headings = body.pop(0)[1][:label] if label and body else ["sample"]
    sample = find_heading(headings, [frame.get("sample", "sample")])
    if sample is None or not body or not features:
        raise InputError(Fault("The file holds no samples.", "Export it again.", name))
    for line, row in body:
        if len(row) <= features[-1]:
            cause = f"The row has {counted(len(row), 'cell')} and the header has {len(keys):,}."
            raise InputError(Fault(cause, "If the file was cut short, copy it again.", name, f"row {line}"))

    described = {headings[at]: at for at in (sample, *range(len(headings)))}
    columns = [
        as_text(from_strings([row[at] for at in features]))
        for row in (*stack.values(), *(r for _, r in body))
    ]
    return Table(
        name,
        [*stack, *(row[sample] for _, row in body)],
        columns,
        lines=np.add(features, margin + 1),
        flipped=True,
        about=from_text(name, {heading: [row[at] for _, row in body] for heading, at in described.items()}),
        first_sample=len(stack),
    )


def _series(frame: Frame, name: str, rows: Iterator[Row]) -> Table:
    """GEO's series matrix. Lines that start with ! surround the table, and some describe the samples."""
    remarks: list[Row] = []

    def plain() -> Iterator[Row]:
        for row in rows:
            if row and row[0].strip().startswith("!"):
                remarks.append([cell.strip() for cell in row])
                row = []
            yield row

    body = list(plain())
    start = next((at for at, row in enumerate(body) if any(row)), len(body))
    if sum(map(any, body)) < 2:
        cause = "This series matrix holds no values, as is usual for sequencing studies."
        raise InputError(Fault(cause, "Give the table of counts from the series' supplementary files.", name))
    if not any(row[0] == "!series_matrix_table_end" for row in remarks):
        raise InputError(Fault("The series matrix is cut short.", "Copy it again.", name))
    table = from_rows(name, iter(body[start:]), Expected(lambda words: 0, matrix=True))
    samples = table.header[1:]
    about: dict[str, list[str]] = {"sample": samples}
    for label, *cells in remarks:
        if label.startswith("!Sample_characteristics"):
            # Each cell names its own characteristic, as in "tissue: liver".
            for at, cell in enumerate(cells[: len(samples)]):
                heading, colon, value = cell.partition(":")
                if colon and heading.strip() != "sample":
                    about.setdefault(heading.strip(), [""] * len(samples))[at] = value.strip()
        elif label in ("!Sample_title", "!Sample_source_name_ch1") and len(cells) >= len(samples):
            about[label.removeprefix("!Sample_")] = cells[: len(samples)]
    lines = None if table.lines is None else table.lines + start
    return replace(table, lines=lines, about=from_text(name, about))
