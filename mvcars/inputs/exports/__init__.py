"""The tables that quantification programs write: how to know each, and what its columns mean."""

import re
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mvcars.inputs.tables.table import Table
from mvcars.inputs.tables.text import Text, find_heading, mask, squeezed, starting_with


@dataclass(frozen=True)
class Export:
    program: str
    signature: tuple[str, ...]  # headings that it always has
    id_headings: tuple[str, ...]  # joined, where no one column names a row
    quantities: tuple[str, ...]  # best first
    label: Literal["before", "after", "none"]  # where a heading has its quantity, beside the sample

    def column_sets(self, header: list[str]) -> dict[str, dict[int, str]]:
        """Each quantity that the file has, best first: its columns, and the sample that each names."""
        if self.label == "none":
            columns = {at: name for at, name in enumerate(header) if squeezed(name) not in _DESCRIPTIVE}
            return {self.quantities[0]: columns}
        sets: dict[str, dict[int, str]] = {quantity: {} for quantity in self.quantities}
        # The longest first, since `MaxLFQ Intensity` also ends in `Intensity`.
        patterns = {each: self._pattern(each) for each in sorted(self.quantities, key=len, reverse=True)}
        for at, heading in enumerate(header):
            for quantity, pattern in patterns.items():
                if found := pattern.fullmatch(heading):
                    if not _NO_SAMPLE.search(found["sample"]):
                        sets[quantity][at] = found["sample"]
                    break
        return {quantity: columns for quantity, columns in sets.items() if columns}

    def _pattern(self, quantity: str) -> re.Pattern[str]:
        """A heading of this quantity, in any case and punctuation."""
        words, sample = r"[\W_]*".join(squeezed(quantity)), "(?P<sample>.+)"
        if self.label == "before":
            return re.compile(rf"{words}[\W_]{sample}", re.IGNORECASE)
        return re.compile(rf"{_RUN_NUMBER}{sample}[\W_]{words}\W?", re.IGNORECASE)


_MAXQUANT = (
    "LFQ intensity",
    "Reporter intensity corrected",
    "Reporter intensity",
    "Intensity",
    "iBAQ",
    "MS/MS count",
    "Reporter intensity count",
)
_FRAGPIPE = (
    "MaxLFQ Intensity",
    "Intensity",
    "Razor Intensity",
    "MaxLFQ Unique Intensity",
    "MaxLFQ Total Intensity",
    "Unique Intensity",
    "Total Intensity",
    "Spectral Count",
    "Unique Spectral Count",
    "Total Spectral Count",
)
_SPECTRONAUT = ("PG.Quantity", "PG.MS2Quantity", "PG.MS1Quantity", "PG.IBAQ")

# Tables of sites and peptides come first, since they also have their proteins' headings.
EXPORTS = (
    Export("MaxQuant", ("Localization prob",), ("Protein", "Amino acid", "Position"), _MAXQUANT, "before"),
    Export("MaxQuant", ("Leading razor protein",), ("Sequence",), _MAXQUANT, "before"),
    Export("MaxQuant", (), ("Protein IDs",), _MAXQUANT, "before"),
    Export("MaxQuant", (), ("Majority protein IDs",), _MAXQUANT, "before"),
    Export("FragPipe", ("Protein ID",), ("Index",), _FRAGPIPE, "after"),
    Export("FragPipe", ("Protein ID",), ("Modified Sequence",), _FRAGPIPE, "after"),
    Export("FragPipe", ("Protein ID",), ("Peptide Sequence",), _FRAGPIPE, "after"),
    Export("FragPipe", ("Protein ID",), ("Protein",), _FRAGPIPE, "after"),
    Export("Spectronaut", (), ("PTM.CollapseKey",), ("PTM.Quantity",), "after"),
    Export("Spectronaut", (), ("EG.PrecursorId",), ("EG.TotalQuantity (Settings)",), "after"),
    Export("Spectronaut", (), ("PG.ProteinGroups",), _SPECTRONAUT, "after"),
    Export("Spectronaut", (), ("PG.ProteinAccessions",), _SPECTRONAUT, "after"),
    Export("DIA-NN", ("Protein.Group",), ("Precursor.Id",), ("Precursor.Normalised",), "none"),
    Export("DIA-NN", ("Protein.Names",), ("Protein.Group",), ("PG.MaxLFQ",), "none"),
    Export("featureCounts", ("Chr", "Start", "End", "Strand", "Length"), ("Geneid",), ("counts",), "none"),
)

# The headings of the annotations that are kept, best first.
ANNOTATIONS = {
    "gene": ("Gene names", "Genes", "PG.Genes", "Gene", "Gene name", "Gene symbol", "Symbol", "HGNC symbol"),
    "protein": (
        *("Majority protein IDs", "Protein ID", "Protein.Group", "PG.ProteinGroups", "PG.ProteinAccessions"),
        *(
            "Protein IDs",
            "Leading razor protein",
            "Proteins",
            "Protein",
            "Accession",
            "UniProt",
            "UniProt ID",
        ),
    ),
    "description": (
        *("Description", "PG.ProteinDescriptions", "First.Protein.Description", "Protein description"),
        *("Protein names", "Protein name"),
    ),
}
# Tables with a row for each sample and feature, by two of their headings, and what to give instead.
LONG_REPORTS = {
    ("Run", "Precursor.Id"): "Give the matrix that DIA-NN writes beside it, such as report.pg_matrix.tsv.",
    ("R.FileName", "PG.Quantity"): "Export it from Spectronaut as a Run Pivot report.",
}

# A row's status, by the columns that mark it with a plus, and by how its id starts. The first one counts.
_MARKS = {
    "decoy": (("Reverse",), ("REV__", "DECOY_")),
    "contaminant": (("Potential contaminant", "Contaminant"), ("CON__", "contam_", "Cont_", "cRAP")),
    "only_identified_by_site": (("Only identified by site",), ()),
    # HTSeq and STAR list the reads that they could not assign among the genes.
    "not_a_feature": (
        (),
        (
            *("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"),
            *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
        ),
    ),
}
_FRAGPIPE_DECOY = "rev_"
_DESCRIPTIVE = {
    squeezed(heading)
    for export in EXPORTS
    for heading in (*export.signature, *export.id_headings, "N.Sequences", "N.Proteotypic.Sequences")
} | {"proteotypic", "precursorcharge"}
_RUN_NUMBER = r"(?:\[\d+\] |X\.\d+\.\.)?"  # Spectronaut's, and the same as R rewrites it
_NO_SAMPLE = re.compile(r"^(Combined|peptides)$|__\d$")  # totals, and MaxQuant's split by multiplicity


def recognise(header: list[str]) -> Export | None:
    headings = set(map(squeezed, header))
    for export in EXPORTS:
        if headings.issuperset(map(squeezed, export.signature + export.id_headings)) and export.column_sets(
            header
        ):
            return export
    return None


def set_aside(table: Table, ids: Text, export: Export | None) -> dict[str, NDArray[np.intp]]:
    """The rows that are no features to test, by status."""
    fragpipe = export is not None and export.program == "FragPipe"
    named = find_heading(table.header, ["Protein"]) if fragpipe else None
    names = ids if named is None else table.text(named)
    starts = {status: prefixes for status, (_, prefixes) in _MARKS.items()}
    starts["decoy"] += (_FRAGPIPE_DECOY,) * fragpipe
    prefixed = starting_with(names, tuple(chain(*starts.values())))

    rows, free = {}, np.ones(table.height, bool)
    for status, (headings, _) in _MARKS.items():
        column = find_heading(table.header, headings) if table.block is None else None
        marked = np.zeros_like(free) if column is None else mask(pc.equal(table.text(column), "+")).copy()
        marked[[row for row, name in prefixed.items() if name.startswith(starts[status])]] = True
        if len(found := np.flatnonzero(marked & free)):
            rows[status], free[found] = found, False
    return rows
