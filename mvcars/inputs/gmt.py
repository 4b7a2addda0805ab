"""Gene sets, from a GMT file or a mapping. A GMT line is a set's name, a description and then its genes."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from mvcars.inputs.features.ids import is_date
from mvcars.inputs.limits import Limits, check_expansion
from mvcars.inputs.source import Source
from mvcars.inputs.tables.files import is_workbook
from mvcars.inputs.tables.parser import parse_rows, unclosed_quote, without_padding
from mvcars.inputs.tables.text import as_text, empty_as_null, from_strings, to_index
from mvcars.inputs.tables.unpacking import decoded, first_bytes
from mvcars.model.dataset import GeneSets
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import Findings, counted, listed, quoted

GivenSets: TypeAlias = Source | Mapping[Any, Iterable[Any]]

LAYOUT = "Write one set to a line: its name, a description and then its genes, with tabs between them."
# Enrichr writes a weight after each gene.
_WEIGHT = r",-?\d+\.\d+$"


def read_gene_sets(given: GivenSets, limits: Limits, findings: Findings) -> GeneSets:
    """Raises InputError. What is doubtful, but leaves the sets usable, goes to the warnings of `findings`."""
    if isinstance(given, Source):
        data = _load(given, limits)
        source, rows = given.name, _lines(given.name, decoded(given.name, data)[0], limits)
    elif isinstance(given, Mapping):
        source, rows = "gene_sets", _entries(given, limits)
        data = json.dumps(rows).encode()
    else:
        fix = "Give the path of a GMT file, or a mapping from each set's name to its genes."
        raise InputError(Fault(f"This is a {type(given).__name__}.", fix, "gene_sets"))

    cells = as_text(from_strings(list(chain.from_iterable(row[2:] for row in rows))))
    written = pc.dictionary_encode(cells)
    genes = pc.dictionary_encode(empty_as_null(pc.replace_substring_regex(written.dictionary, _WEIGHT, "")))
    members = np.asarray(genes.indices.fill_null(-1))[np.asarray(written.indices)]
    ends = np.r_[0, np.cumsum(members >= 0)][np.cumsum([0, *(len(row) - 2 for row in rows)])]
    if not ends[-1]:
        raise InputError(Fault("There is no set with any gene.", LAYOUT, source))
    names, descriptions = (to_index(as_text(from_strings([row[at] for row in rows]))) for at in (0, 1))
    sha256 = hashlib.sha256(data).hexdigest()
    sets = GeneSets(
        source, sha256, names, descriptions, to_index(genes.dictionary), members[members >= 0], ends
    )
    _check_genes(sets, findings)
    return sets


def _load(source: Source, limits: Limits) -> bytes:
    if is_workbook(source):
        fix = "Save the sets as text with tabs. Of archives, only gzip is read."
        raise InputError(Fault("This is a workbook or a zip archive.", fix, source.name))
    data = first_bytes(source, limits.gene_set_bytes + 1)
    limits.check("gene_set_bytes", len(data), source.name)
    check_expansion(len(data), source.path.stat().st_size, source.name)
    # Half leaves room for blank lines and comments.
    limits.check("gene_sets", max(data.count(b"\n"), data.count(b"\r")) // 2, source.name)
    return data


def _lines(file: str, text: bytes, limits: Limits) -> list[list[str]]:
    """The lines that hold a set. A spreadsheet may have quoted them, padded them or saved them as CSV."""
    separator = "\t" if b"\t" in text else max(",;", key=lambda mark: text.count(mark.encode()))
    sets: dict[str, list[str]] = {}
    for line, cells in enumerate(parse_rows(file, without_padding(text, separator), separator), 1):
        row = cells.values.to_pylist()
        if "\n" in "".join(row):
            raise unclosed_quote(file, f"line {line}")
        if any(cell.strip() for cell in row[2:]) and not row[0].startswith("#"):
            _add(sets, row, file, line)
            limits.check("gene_sets", len(sets), file)
    return list(sets.values())


def _add(sets: dict[str, list[str]], row: list[str], file: str, line: int) -> None:
    """A repeated set counts once. A later one that only shares a name is told apart by its description."""
    name, description = row[0].strip(), row[1].strip()
    if not name:
        raise InputError(Fault("The set has no name.", LAYOUT, file, f"line {line}"))
    if name in sets and sets[name][1] != description:
        name = f"{name} ({description})"
    earlier = sets.setdefault(name, [name, description, *row[2:]])
    if earlier[2:] != row[2:] and {*earlier[2:], ""} != {*row[2:], ""}:
        cause = f"The set {quoted(name)} is on an earlier line too, with other genes."
        raise InputError(Fault(cause, f"Give each set its own name. {LAYOUT}", file, f"line {line}"))


def _entries(given: Mapping[Any, Iterable[Any]], limits: Limits) -> list[list[str]]:
    limits.check("gene_sets", len(given), "gene_sets")
    rows = []
    for name, genes in given.items():
        if isinstance(genes, str | bytes) or not isinstance(genes, Iterable):
            cause = f"The genes of {quoted(name)} are a {type(genes).__name__}."
            raise InputError(Fault(cause, "Give them as a list.", "gene_sets"))
        texts = [gene if type(gene) is str else _gene_name(gene) for gene in genes]
        rows.append([str(name), "", *(sorted(texts) if isinstance(genes, set | frozenset) else texts)])
    return rows


def _gene_name(gene: Any) -> str:
    """A column of Entrez ids that has a gap holds floats."""
    return "" if pd.isna(gene) else re.sub(r"^(\d+)\.0$", r"\1", str(gene))


def _check_genes(sets: GeneSets, findings: Findings) -> None:
    if sets.source.lower().endswith((".gmx", ".gmx.gz")):
        raise InputError(Fault("A GMX file has a set in each column.", LAYOUT, sets.source))
    if sets.genes.str.endswith((";u", ";d")).mean() > 0.5:
        cause = f"The members are marked as up or down, as in PTMsigDB: {listed(sets.genes, 2)}."
        raise InputError(Fault(cause, "Make a set of each kind, without the marks.", sets.source))
    if (sets.descriptions.isin(sets.genes) & (sets.descriptions != sets.names)).mean() > 0.5:
        findings.warnings.append(
            f"{sets.source}: the second cell of each line is read as a description, but looks like a gene "
            f"({listed(sets.descriptions)}). If it is one, insert a column before it."
        )
    if len(dates := sets.genes[is_date(from_strings(sets.genes))]):
        findings.warnings.append(
            f"{sets.source} has {counted(len(dates), 'gene')} that a spreadsheet made into dates "
            f"({listed(dates)}). They match no feature until their names are restored."
        )
