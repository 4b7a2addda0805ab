"""Which gene of the gene sets each primary feature measures."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mvcars.inputs.joins.linking import FEWEST_MATCHED, loose_names
from mvcars.inputs.joins.lookup import Rows, find_rows
from mvcars.inputs.tables.text import Text, as_text, empty_as_null, examples, matching, positions
from mvcars.model.dataset import Dataset, GeneSets
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import counted

# What follows the protein in a site's id: AKT1_S473, AKT1-pS473, NP_001001504.1_S448s.
_SITE = r"^(.+?)[_:( -]p?(?:[STYK]|Ser|Thr|Tyr|Lys)\d+.*$"
ID = "id"


@dataclass(frozen=True)
class GeneMatch:
    genes: Text  # of all the sets, each once, as they were first written
    renumbered: list[Rows]  # for each collection of sets, the place there of each of its own genes
    gene: Rows  # of each primary feature, or -1
    protein: Rows  # a code for each gene. Where the sets list sites, those of one protein share it
    matched_by: str  # which of the features' names


def match_genes(dataset: Dataset) -> GeneMatch:
    """By whichever of the features' names match most often, in any case. Raises InputError if too few do.

    A protein group counts once, as the first of its members that the sets know.
    """
    written = pa.concat_arrays([_text(each.genes) for each in dataset.gene_sets])
    known = pc.dictionary_encode(loose_names(written))
    genes, count = known.dictionary, len(known.dictionary)
    renumbered = np.split(
        np.asarray(known.indices), np.cumsum([len(s.genes) for s in dataset.gene_sets[:-1]], dtype=int)
    )
    names = dict(_names(dataset))
    found = {by: find_rows(loose_names(text), genes, np.arange(count))[0] for by, text in names.items()}
    by = max(found, key=lambda each: np.count_nonzero(found[each] >= 0))
    gene = found[by]
    for sets, own in zip(dataset.gene_sets, renumbered, strict=True):
        matched = np.isin(gene, own)
        if matched.mean() < FEWEST_MATCHED and len(np.unique(gene[matched])) < FEWEST_MATCHED * len(own):
            raise _too_few(dataset, sets, int(matched.sum()))
    protein = np.arange(count)
    if by == ID:  # the sets may list sites
        rows = np.flatnonzero(gene >= 0)
        protein[gene[rows]] = count + np.asarray(pc.dictionary_encode(_proteins(names).take(rows)).indices)
    return GeneMatch(written.take(positions(genes, loose_names(written))), renumbered, gene, protein, by)


def both_sides(dataset: Dataset) -> str:
    """Examples of the names that were to match, for a message."""
    names = dict(_names(dataset))
    ours = ", and ".join(f"{by}s such as {examples(names[by])}" for by in ("gene", ID) if by in names)
    theirs = examples(_text(dataset.gene_sets[0].genes))
    return f"The sets have genes such as {theirs}. The primary view has {ours}."


def _names(dataset: Dataset) -> Iterator[tuple[str, Text]]:
    """What the features can be known by. Of two that match equally often, the first is taken."""
    view = dataset.primary
    ids = _text(view.features)
    if "gene" in view.annotations:
        yield "gene", _text(view.annotations["gene"])
    if not ("gene" in view.annotations and _are_row_numbers(ids)):  # which would pass for Entrez ids
        yield ID, ids
    for name, other in dataset.auxiliaries.items():
        yield f"parent in {name}", _text(other.parent_names)
    if "protein" in view.annotations:
        yield "protein", _text(view.annotations["protein"])
    if matching(ids, _SITE).mean() > 0.5:  # a few genes are named so, like H2-K1
        yield "id without the site", pc.replace_substring_regex(ids, _SITE, r"\1")
    for heading, column in view.labels.items():
        yield f"column {heading}", _text(column)


def _are_row_numbers(ids: Text) -> bool:
    """Perhaps with some rows taken out. Real Entrez ids run to far higher numbers than there are genes."""
    whole = matching(ids, r"^\d{1,9}$").all()
    return bool(whole and pc.max(ids.cast(pa.int64())).as_py() < 2 * len(ids))


def _proteins(names: dict[str, Text]) -> Text:
    """Each feature's protein, by the first name that tells it."""
    coarser = (text for by, text in names.items() if by != ID and not by.startswith("column "))
    return pc.coalesce(*map(empty_as_null, coarser), names[ID])


def _text(names: pd.Index | pd.Series) -> Text:
    return as_text(pa.array(names, pa.large_string(), from_pandas=True))


def _too_few(dataset: Dataset, sets: GeneSets, matched: int) -> InputError:
    cause = f"These gene sets match {matched:,} of {counted(len(dataset.primary.features), 'feature')}."
    fix = "Use sets of the same species and kind of id, or add a column `gene` to the primary table."
    cause = f"{cause} {both_sides(replace(dataset, gene_sets=(sets,)))}"
    return InputError(Fault(cause, fix, sets.source, "option gene_sets"))
