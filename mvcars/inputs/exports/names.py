"""What a program's file says of a table's rows: their names, their annotations and their marks."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mvcars.inputs.exports.catalogue import Export, Mark, common, locate, template
from mvcars.inputs.tables.cells import Table
from mvcars.inputs.tables.text import Text, from_strings, joined, matching, rows_holding, squeezed
from mvcars.model.findings import Findings

# A mark stands at the start of an id, or after its FASTA field, as in sp|Cont_P02769|ALBU_BOVIN.
_LEADING = r"^>?(?:[^;|]*\|)?"
_MEMBER = r"(?:^|[;|, ])"


def filled(table: Table, written: str) -> Text:
    """A template such as "{Protein}_{Amino acid}{Position}", for each row."""
    parts: list[Text] = []
    for before, heading, optional in template(written):
        if (at := locate(table.header, heading)) is not None:
            cells = table.text(at)
            part = joined(before, cells) if before else cells
            parts.append(
                pc.if_else(pc.is_in(cells, from_strings(["", "NA"])), "", part) if optional else part
            )
    return joined(*parts) if len(parts) > 1 else parts[0]


def annotation_columns(header: list[str], export: Export | None) -> dict[str, int]:
    own, usual = export.annotations if export else {}, common().annotations
    found = {
        name: locate(header, "|".join(each[name] for each in (own, usual) if name in each))
        for name in usual | own
    }
    # MSstats' ProteinName is the protein, though elsewhere that heading is a description.
    if found["description"] == found["protein"]:
        del found["description"]
    return {name: at for name, at in found.items() if at is not None}


def mark_columns(header: list[str], mark: Mark) -> list[int]:
    pattern = re.compile(mark.column)
    return [at for at, heading in enumerate(header) if heading and pattern.fullmatch(squeezed(heading))]


def set_aside(
    table: Table, header: list[str], ids: Text, proteins: Text | None, export: Export | None
) -> dict[str, NDArray[np.intp]]:
    """The rows that are no features to test, by status. `header` is blank where the table has a sample."""
    further = (locate(header, heading) for heading in (export.marked if export else ()))
    names = [
        ids,
        *(table.text(at) for at in further if at is not None),
        *([] if proteins is None else [proteins]),
    ]
    reported = (ids if proteins is None else proteins) if export else None
    marks = [*common().marks, *(export.marks if export else ())]
    # One pass over each column finds the few rows that the marks need to be tried on.
    anywhere = "|".join(
        f"(?:{part})" for mark in marks for part in (mark.leading, mark.member, mark.major) if part
    )
    suspects = [rows_holding(text, anywhere) for text in names]
    marked = {mark.status: np.zeros(table.height, bool) for mark in marks}
    for mark in marks:
        rows = marked[mark.status]
        if columns := mark_columns(header, mark):
            rows |= _under(table, columns, mark, ids)
        for text, tried in zip(names, suspects, strict=True):
            major = mark.major if text is reported else ""
            starts = [(_LEADING, mark.leading), (_MEMBER, mark.member), (_MEMBER, major)]
            if len(tried) and (pattern := _either(starts)):
                rows[tried[matching(text.take(tried), pattern)]] = True
    found, free = {}, np.ones(table.height, bool)
    for status, rows in marked.items():
        if (rows := rows & free).any():
            found[status], free = np.flatnonzero(rows), free & ~rows
    return found


def _either(starts: Iterable[tuple[str, str]]) -> str:
    return "|".join(f"{where}(?:{what})" for where, what in starts if what)


def _under(table: Table, columns: list[int], mark: Mark, ids: Text) -> NDArray[np.bool_]:
    if mark.below is not None:
        return np.fmax.reduce(table.numbers(columns, ids, Findings()), axis=1) < mark.below
    return np.any([matching(table.text(at), f"(?i)^(?:{mark.values})$") for at in columns], axis=0)
