"""Each comparison's gene sets: tested, ranked by how far they stand out, and folded where they repeat."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from mvcars.analysis.study import FittedStudy
from mvcars.arrays import Floats, Rows, Sparse
from mvcars.inputs.gmt import GivenSets
from mvcars.inputs.joins.genes import GeneMatch, both_sides, match_genes
from mvcars.inputs.source import Source
from mvcars.inputs.tables.text import Text, as_text, from_strings, to_index
from mvcars.model.dataset import GeneSets
from mvcars.model.design import Hypothesis
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import quoted
from mvcars.model.options import Options
from mvcars.model.summary import GeneSetSummary
from mvcars.stats.fdr import benjamini_hochberg
from mvcars.stats.fit import Fit
from mvcars.stats.sets import Membership, fold, null_residuals, shift_test, standing

LISTED_SETS = 5


def given_sets(gene_sets: Any, options: Options) -> GivenSets | None:
    """The `gene_sets` of a call to the library, as the readers take them."""
    if options.gene_set_library:
        cause = "Installed libraries belong to the service and the command."
        raise InputError(Fault(cause, "Give the GMT file as gene_sets.", place="option gene_set_library"))
    if not isinstance(gene_sets, str | os.PathLike):
        return gene_sets
    if not (path := Path(gene_sets).expanduser()).is_file():
        raise InputError(Fault("There is no such file.", "Check the path.", str(path), "option gene_sets"))
    return Source(path.name, path)


class SetAnalysis:
    """What the comparisons share: the sets, matched to the fitted features."""

    def __init__(self, study: FittedStudy) -> None:
        self.study, self.match = study, match_genes(study.dataset)
        self.sets, self.about = (
            _listed_genes(study.dataset.gene_sets, self.match),
            _about(study.dataset.gene_sets),
        )

    @cached_property
    def fit(self) -> Fit:
        """Without hidden factors: they take out what genes have in common, which is a set's noise."""
        study = self.study
        if not study.hidden_factors:
            return study.fit
        design = replace(study.design, covariates=study.plan.design.covariates)
        return Fit.of(study.primary.matrix, study.rows, design)

    def test(self, hypothesis: Hypothesis, table: pd.DataFrame) -> tuple[pd.DataFrame, GeneSetSummary]:
        """`table` is the comparison's. A feature counts if it was tested on values, not on its absence."""
        study, contrast = self.study, hypothesis.contrast
        residuals = null_residuals(self.fit, study.variances, contrast)
        t = table["T"].to_numpy()[study.rows]
        gene = np.where(np.isnan(t) | np.isnan(residuals).all(1), -1, self.match.gene[study.rows])
        membership = Membership.of(gene, self.match.protein, self.sets)
        rows = self._large_enough(membership.sizes, hypothesis)
        p, sign = shift_test(
            membership.among(rows), residuals, t, self.fit.design, contrast, study.primary.centring_error
        )
        tested = ~np.isnan(p)
        rows, p, sign = rows[tested], p[tested], sign[tested]
        membership, q = membership.among(rows), benjamini_hochberg(p)
        found, discovery = standing(membership, t, sign), q <= study.options.alpha
        order = np.lexsort((np.where(discovery, -found.stands_out, p), ~discovery))
        into, best = np.arange(len(rows)), order[: discovery.sum()]
        into[best] = best[fold(found, sign, best)]
        distinct = discovery & (into == np.arange(len(rows)))

        about, genes = self.about.iloc[rows], self.match.genes
        features = pa.array(table.index, pa.large_string()).take(self._strongest(gene, t, len(genes)))
        columns = {
            "size": membership.sizes,
            "direction": "any" if hypothesis.kind == "joint" else np.where(sign > 0, "up", "down"),
            "stands_out": found.stands_out,
            "p_value": p,
            "q_value": q,
            "discovery": discovery,
            "folded": np.bincount(into[best], minlength=len(rows)) - distinct,
            "folded_into": about.index[into].where(discovery & ~distinct),
            "leading_genes": _joined(found.leading, genes.take(found.leading.indices)),
            "leading_features": _joined(found.leading, features.take(found.leading.indices)),
            "genes": _joined(found.ranked, genes.take(found.ranked.indices)),
            "gene_ranks": _joined(
                found.ranked, as_text(pa.array(np.arange(len(genes) + 1))).take(found.ranked.data)
            ),
            **{str(name): column.array for name, column in about.items()},
        }
        frame = pd.DataFrame(columns, about.index.rename("set"))
        frame = frame.iloc[order[np.argsort(~distinct[order], kind="stable")]]
        return frame, GeneSetSummary(
            sets=len(self.about),
            tested=len(frame),
            discoveries=len(best),
            distinct=int(distinct.sum()),
            genes=len(np.unique(gene[gene >= 0])),
            matched_by=self.match.matched_by,
            strongest=frame.index[: min(LISTED_SETS, distinct.sum())].tolist(),
        )

    def _large_enough(self, sizes: Rows, hypothesis: Hypothesis) -> Rows:
        least, largest = self.study.options.min_set_size, int(sizes.argmax())
        if sizes[largest] < least:
            cause = (
                f"No gene set has {least} genes that were tested in {quoted(hypothesis.name)}. The most is "
                f"{sizes[largest]}, in {quoted(self.about.index[largest])}. {both_sides(self.study.dataset)}"
            )
            fix = "Use other sets, or lower min_set_size."
            raise InputError(Fault(cause, fix, place="option min_set_size"))
        return np.flatnonzero(sizes >= least)

    def _strongest(self, gene: Rows, t: Floats, genes: int) -> Rows:
        """The primary row that speaks for each gene: that with the largest T in the gene's own direction."""
        known = np.flatnonzero(gene >= 0)
        sign = np.sign(np.bincount(gene[known], t[known], genes))
        known = known[np.lexsort((-sign[gene[known]] * t[known], gene[known]))]
        measured, first = np.unique(gene[known], return_index=True)
        rows = np.zeros(genes, np.intp)
        rows[measured] = self.study.rows[known[first]]
        return rows


def _listed_genes(collections: tuple[GeneSets, ...], match: GeneMatch) -> Sparse:
    """All the sets by all the genes, true where the set lists the gene."""
    members = np.concatenate(
        [own[each.members] for each, own in zip(collections, match.renumbered, strict=True)]
    )
    ends = np.cumsum(np.concatenate([[0], *(np.diff(each.ends) for each in collections)]))
    sets = scipy.sparse.csr_array(
        (np.ones(len(members), bool), members, ends), (len(ends) - 1, len(match.genes))
    )
    sets.sum_duplicates()
    return sets


def _about(collections: tuple[GeneSets, ...]) -> pd.DataFrame:
    """Indexed by set. A name that two collections use is followed by the source."""
    about = pd.concat(
        pd.DataFrame({"description": each.descriptions, "source": each.source}, each.names)
        for each in collections
    )
    names = about.index
    return about.set_axis(names.where(~names.duplicated(False), names + " (" + about["source"].array + ")"))


def _joined(lists: Sparse, entries: Text) -> pd.Index:
    """The texts of each row's entries, as one."""
    nested = pa.LargeListArray.from_arrays(lists.indptr.astype(np.int64), entries)
    return to_index(pc.binary_join(nested, from_strings([", "])[0]))
