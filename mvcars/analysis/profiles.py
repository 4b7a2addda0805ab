"""A view's samples as short, complete profiles, which is all that the checks of the samples need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mvcars.model.dataset import View
from mvcars.stats.arrays import Rows

Grid = NDArray[np.float32]

# The features that describe a sample: more where there are few samples. The checks hardly move beyond this.
PROFILE_FEATURES = 800
PROFILE_VALUES = 40_000
# With fewer complete features than this, the best covered make up the number.
FEWEST_COMPLETE = 100
# A count below this says more about the depth of sequencing than about the sample.
LOW_COUNT = 5


@dataclass(frozen=True)
class Profiles:
    view: View
    offsets: dict[str, float]  # of the samples in use

    @cached_property
    def samples(self) -> list[str]:
        return list(self.offsets)

    @cached_property
    def columns(self) -> Rows:
        column_of = {sample: column for column, sample in enumerate(self.view.samples)}
        return np.array([column_of[sample] for sample in self.samples], np.intp)

    @cached_property
    def features(self) -> NDArray[np.bool_]:
        """Which rows are not decoys, contaminants and the like."""
        kept = np.ones(len(self.view.values), bool)
        for rows in self.view.set_aside.values():
            kept[rows] = False
        return kept

    @cached_property
    def gaps(self) -> NDArray[np.floating]:
        """The share of the samples in which each row is not well measured. It is 1 for a row set aside."""
        unseen = ~(self.view.values >= LOW_COUNT) if self.view.counts else self._absent
        return np.where(self.features, unseen.T[self.columns].mean(0, np.float32) if unseen.any() else 0, 1.0)

    @cached_property
    def _absent(self) -> NDArray[np.bool_]:
        return ~(self.view.values > 0) if self.view.counts else np.isnan(self.view.values)

    def missing(self) -> NDArray[np.floating]:
        """Each sample's share of missing values, or of counts of zero."""
        return (self._absent.T[self.columns] & self.features).sum(1) / max(self.features.sum(), 1)

    def values(self, rows: Rows) -> Grid:
        """The normalised log2 values of these rows, for the samples in use."""
        values = self.view.values[rows].astype(np.float32).take(self.columns, axis=1)
        logs = np.log2(values + np.float32(0.5)) if self.view.counts else values
        return logs - np.fromiter(self.offsets.values(), np.float32)


def best_covered(gaps: NDArray[np.floating], samples: int, fewest: int = FEWEST_COMPLETE) -> Rows:
    """An even choice of the rows with the fewest gaps. It does not look at the groups."""
    allowed = np.sort(gaps)[:fewest].max(initial=0)
    rows = np.flatnonzero((gaps <= allowed) & (gaps < 1))
    return evenly(rows, max(PROFILE_FEATURES, PROFILE_VALUES // samples))


def evenly(items: Rows, most: int) -> Rows:
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]


def centred(values: Grid) -> tuple[Grid, Grid]:
    """The values less each row's mean, with 0 for a gap; and the means."""
    seen = ~np.isnan(values)
    filled = np.where(seen, values, np.float32(0))
    means = filled.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True).clip(1).astype(np.float32)
    return (filled - means) * seen, means


def unit_rows(values: Grid) -> Grid:
    lengths = np.sqrt(np.einsum("ij,ij->i", values, values))[:, None]
    return (values / np.where(lengths > 0, lengths, 1)).astype(np.float32, copy=False)


def correlate_rows(values: Grid) -> Grid:
    rows = unit_rows(values - values.mean(axis=1, keepdims=True))
    return rows @ rows.T
