"""Each row's id, and the text that stands beside it."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mvcars.inputs.exports.catalogue import Export, common, locate, template
from mvcars.inputs.exports.names import annotation_columns, filled
from mvcars.inputs.tables.cells import Table, check_ids, is_row_numbers
from mvcars.inputs.tables.numerals import GLANCE
from mvcars.inputs.tables.text import (
    Text,
    as_text,
    empty_as_null,
    examples,
    find_heading,
    from_strings,
    is_empty,
    joined,
    mask,
    matching,
    repeated,
    squeezed,
    utf8_bytes,
)
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import Findings, counted, listed

ID_HEADINGS = ("feature", "feature id", "id")
# The ids are looked for in this many of the columns that are no samples.
ID_CANDIDATES = 12
# Of the further columns, this many are kept as labels. Longer text is a list or a comment.
MOST_LABELS = 30
LABEL_BYTES = 200

_FEATURES = re.compile(
    r"(entrez|gene|feature|protein|probe|peptide|site|accession)s?(gene)?(id|name|symbol)?s?|id"
)
_MONTH = "(Jan|Feb|Mar|Apr|Sept?|Oct|Nov|Dec|Mrz|Okt|Dez)"
_DATE = (
    rf"^(\d{{4}}-\d\d-\d\d( 00:00:00.*)?|\d\d?[/.]\d\d?[/.](19|20)\d\d"
    rf"|\d\d?[-. ]+{_MONTH}(-\d+)?|{_MONTH}[- ]\d\d?)$"
)


@dataclass(frozen=True)
class Naming:
    ids: Text
    id_columns: list[int]
    repeats: int  # ids that name more than one row
    annotations: dict[str, Text]
    labels: dict[str, Text]
    used: set[int]  # the columns that reach the results


def names_features(heading: str) -> bool:
    return bool(_FEATURES.fullmatch(squeezed(heading)))


def name_rows(table: Table, header: list[str], export: Export | None, findings: Findings) -> Naming:
    """`header` is the table's, but blank for each column of values."""
    found = [locate(header, heading) for _, heading, _ in template((export or common()).id)]
    id_columns = [at for at in found if at is not None]
    if export:
        ids = filled(table, export.id)
        if (distinct := locate(header, export.distinct)) is not None:
            ambiguous = mask(pc.is_in(ids, from_strings(repeated(ids))))
            further = table.text(distinct)
            ids = pc.if_else(is_empty(ids), further, pc.if_else(ambiguous, joined(ids, "_", further), ids))
    else:
        first = _id_column(table, [at for at, name in enumerate(header) if name == table.header[at]])
        ids = table.text(first)
        of_sites = not table.indexed and None not in found and first not in found and repeated(ids)
        id_columns = [first, *id_columns] if of_sites else [first]
        ids = joined(ids, filled(table, common().id)) if of_sites else ids
    check_ids(table, ids, "feature", findings)

    whole_id = id_columns if len(id_columns) == 1 else ()
    others = ["" if at in whole_id else heading for at, heading in enumerate(header)]
    described = annotation_columns(others, export)
    annotations = {name: empty_as_null(table.text(at)) for name, at in described.items()}
    for name in ("gene", "protein"):
        if export and export.members and name in annotations:
            annotations[name] = pc.replace_substring_regex(annotations[name], export.members, ";")
    if "gene" not in annotations and "description" in annotations:
        # UniProt's FASTA headers, which some programs give as the description, name the gene.
        genes = pc.struct_field(pc.extract_regex(annotations["description"], r" GN=(?P<gene>\S+)"), "gene")
        annotations = {"gene": genes} | annotations if genes.null_count < len(genes) else annotations
    _check_dates(table.name, [ids, *([annotations["gene"]] if "gene" in annotations else [])], findings)
    if repeats := repeated(ids):
        findings.warnings.append(
            f"{table.name} repeats {counted(len(repeats), 'feature id')} ({listed(repeats)}). Unless rollup "
            "combines them, each row is tested apart; where one is a parent, its best-measured row serves."
        )
    labels = _labels(table, header if repeats else others, annotations)  # ids that repeat can combine rows
    return Naming(ids, id_columns, len(repeats), annotations, labels, {*id_columns, *described.values()})


def _id_column(table: Table, free: list[int]) -> int:
    if table.indexed:
        return 0
    if not free:
        raise InputError(Fault("Every column is a sample.", "Put the feature ids first.", table.name))
    if len(free) == 1:
        return free[0]

    def drawbacks(at: int) -> tuple[bool, ...]:
        heading, cells = table.header[at], table.text(at)
        numbering = is_row_numbers(table, at)
        first = at == int(is_row_numbers(table, 0))
        named = find_heading([heading], ID_HEADINGS) is not None
        numbers = table.holds_numbers(at) and not numbering
        # Entrez's ids are numbers that people use. A program's own numbers, like protein_set_id, are not.
        known = first and names_features(heading) and bool(pc.all(pc.ascii_is_decimal(cells)).as_py())
        # A later column of numbers is a sample that the sheet lacks, or a score.
        measured = numbers and at > 0 and not known
        descriptive = locate([heading], common().annotations["description"]) is not None
        # A column such as the panel or the species has a few labels for all the rows.
        few = not named and len(pc.unique(cells)) < np.sqrt(len(cells))
        blank = bool(is_empty(cells).any())
        return measured, few, descriptive, numbering, blank, not named, numbers and not known

    return min(free[:ID_CANDIDATES], key=drawbacks)


def _labels(table: Table, header: list[str], annotations: Collection[str]) -> dict[str, Text]:
    times = Counter(header)
    labels: dict[str, Text] = {}
    for at, heading in enumerate(header):
        if heading and times[heading] == 1 and heading not in annotations and len(labels) < MOST_LABELS:
            wordy = table.holds_words(at) or squeezed(heading).endswith(("id", "ids", "group", "cluster"))
            if wordy and pc.mean(pc.binary_length(as_text(table.cells(at)[:GLANCE]))).as_py() < LABEL_BYTES:
                labels[heading] = empty_as_null(table.text(at))
    return labels


def is_date(names: Text) -> NDArray[np.bool_]:
    # Every date has a space, a hyphen, a point or a slash, and those bytes come before the digits.
    punctuated = utf8_bytes(names)[0].min(initial=255) < ord("0")
    return matching(names, _DATE) if punctuated else np.zeros(len(names), bool)


def _check_dates(file: str, columns: list[Text], findings: Findings) -> None:
    for text in columns:
        if (dates := is_date(text)).any():
            findings.warnings.append(
                f"{file} has dates in place of {counted(int(dates.sum()), 'name')} "
                f"({examples(text.filter(dates))}). Excel turns genes such as MARCH1 and SEPT2 into dates. "
                "Restore them from the original file, with the column formatted as text."
            )
            return
