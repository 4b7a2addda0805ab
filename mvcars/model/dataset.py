"""A checked dataset: what reading the inputs gives, and what the analysis takes."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mvcars.model.understood import Understood

# The name of an auxiliary view that the user did not name. Its result columns carry no suffix.
UNNAMED = "auxiliary"
# A count below this says more about the depth of sequencing than about the sample.
LOW_COUNT = 5


@dataclass(frozen=True)
class View:
    """One matrix of features by samples."""

    features: pd.Index  # ids as the user wrote them, in input order
    samples: tuple[str, ...]  # the sheet's id of each column
    values: NDArray[np.float64]  # log2 values, or raw counts; NaN where missing; never written to
    counts: bool
    set_aside: dict[str, NDArray[np.intp]]  # status ("decoy", "contaminant", ...) to the rows that have it
    annotations: pd.DataFrame  # text columns (gene, protein, description), one row per feature
    # The table's further columns by which rows could be combined, under their own headings.
    labels: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def kept(self) -> NDArray[np.bool_]:
        """Which rows are not decoys, contaminants and the like."""
        return not_set_aside(self.set_aside, len(self.values))

    def measured(self, columns: int | slice = slice(None)) -> NDArray[np.bool_]:
        """Which values of these columns say something of their sample."""
        values = self.values[:, columns]
        return values >= LOW_COUNT if self.counts else ~np.isnan(values)


def not_set_aside(set_aside: dict[str, NDArray[np.intp]], rows: int) -> NDArray[np.bool_]:
    kept = np.ones(rows, bool)
    for some in set_aside.values():
        kept[some] = False
    return kept


@dataclass(frozen=True)
class Auxiliary:
    """A further view, and which of its rows is each primary feature's parent."""

    view: View
    parent_rows: NDArray[np.intp]  # -1 where the parent is not measured
    parent_names: pd.Index  # as the user wrote them; missing where the feature has none


@dataclass(frozen=True)
class GeneSets:
    """A collection of gene sets, as it was written."""

    source: str  # the name of its file, or of the installed library
    sha256: str
    names: pd.Index
    descriptions: pd.Index
    genes: pd.Index  # each once
    members: NDArray[np.intp]  # the sets' genes end to end, by their places in `genes`
    ends: NDArray[np.intp]  # 0, and then where each set ends in `members`


@dataclass(frozen=True)
class Alike:
    """Samples that are closer to each other than to any other. Distances are variances."""

    samples: tuple[str, ...]
    inside: float  # the mean distance among them
    gap: float  # the distance to the nearest other sample, over that
    features: int  # that the distances were taken over


@dataclass(frozen=True)
class Likeness:
    """What reading found of copies and technical replicates."""

    sets: tuple[Alike, ...] = ()
    nearest: dict[str, float] = field(default_factory=dict)  # each sample's least distance, if there are sets


@dataclass(frozen=True)
class Outline:
    """The little that is needed to check a job's options, without the matrices."""

    sheet: pd.DataFrame  # indexed by sample; text cells, missing where empty
    samples: tuple[str, ...]  # those of the primary view
    auxiliary_samples: dict[str, tuple[str, ...]]
    features: int
    controls: int  # features that feature_data marks as controls
    row_labels: tuple[str, ...] = ()  # what `rollup` may name: the primary view's annotations and labels
    likeness: Likeness = Likeness()
    repeated_samples: tuple[str, ...] = ()  # not among `samples`, since several columns have the name


@dataclass(frozen=True)
class Dataset:
    primary: View
    auxiliaries: dict[str, Auxiliary]
    sheet: pd.DataFrame
    feature_data: dict[str, NDArray[np.float64]]  # numeric facts, one per primary feature, NaN if unknown
    controls: NDArray[np.intp]  # the primary rows that are marked as controls
    understood: Understood
    hashes: dict[str, str]  # SHA-256 of each input
    likeness: Likeness = Likeness()
    gene_sets: tuple[GeneSets, ...] = ()

    @property
    def outline(self) -> Outline:
        others = {name: auxiliary.view.samples for name, auxiliary in self.auxiliaries.items()}
        primary = self.primary
        row_labels = (*primary.annotations, *primary.labels)
        sizes = len(primary.features), len(self.controls)
        repeated = tuple(self.understood["primary"].get("repeated_samples", ()))
        return Outline(self.sheet, primary.samples, others, *sizes, row_labels, self.likeness, repeated)
