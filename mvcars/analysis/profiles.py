"""A view's samples as short, complete profiles, which is all that the checks of the samples need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mvcars.arrays import Floats, Rows, evenly, unit
from mvcars.model.dataset import View

# The features that describe a sample: more where there are few samples. The checks hardly move beyond this.
PROFILE_FEATURES = 800
PROFILE_VALUES = 40_000
# With fewer complete features than this, the best covered make up the number.
FEWEST_COMPLETE = 100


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

    def best_covered(self) -> Rows:
        """An even choice of the rows that most samples have measured well. It does not look at the groups."""
        seen = self.view.measured().T[self.columns].sum(0) * self.view.kept
        rows = np.flatnonzero(seen >= max(np.sort(seen)[-FEWEST_COMPLETE:].min(), 1))
        return evenly(rows, max(PROFILE_FEATURES, PROFILE_VALUES // len(self.columns)))

    def missing(self) -> Floats:
        """Each sample's share of missing values, or of counts of zero."""
        values, kept = self.view.values, self.view.kept
        absent = ~(values > 0) if self.view.counts else np.isnan(values)
        return (absent.T[self.columns] & kept).sum(1) / max(kept.sum(), 1)

    def values(self, rows: Rows) -> Floats:
        """The normalised log2 values of these rows, for the samples in use."""
        values = self.view.values[rows].astype(np.float32).take(self.columns, axis=1)
        logs = np.log2(values + np.float32(0.5)) if self.view.counts else values
        return logs - np.fromiter(self.offsets.values(), np.float32)


def centred(values: Floats) -> tuple[Floats, Floats]:
    """The values less each row's mean, with 0 for a gap; and the means."""
    seen = ~np.isnan(values)
    filled = np.where(seen, values, np.float32(0))
    means = filled.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True).clip(1).astype(np.float32)
    return (filled - means) * seen, means


def correlate_rows(values: Floats) -> Floats:
    rows = unit(values - values.mean(axis=1, keepdims=True), axis=1)
    return rows @ rows.T
