"""A view as the statistics read it: block by block, on the log scale, centred, in one order of samples."""

from dataclasses import dataclass, replace

import numpy as np

from mvcars.arrays import Floats, Mask, Rows, evenly_spaced

# Added to counts before the logarithm, as voom does.
PRIOR_COUNT = 0.5


@dataclass(frozen=True)
class Precision:
    """How precise a log count is, as a curve in the log count that the model expects."""

    lowest: float
    step: float
    weights: Floats  # at evenly spaced log counts

    def at(self, log_counts: Floats) -> Floats:
        place = ((log_counts - self.lowest) / self.step).clip(0, len(self.weights) - 1)
        below = place.astype(np.intp)
        return self.weights[below] + (place - below) * np.diff(self.weights, append=0)[below]


@dataclass(frozen=True)
class Matrix:
    """A value's weight, the reciprocal of its relative variance, is the product of three kinds."""

    values: Floats  # features by the view's own columns; log2 values or counts; NaN where missing
    columns: Rows  # the column of each sample of the design; -1 where the view lacks it
    offsets: Floats  # log2 to take off each sample of the design
    counts: bool = False
    precision: Precision | None = None  # of counts
    sample_weights: Floats | None = None  # for each sample of the design
    value_weights: Floats | None = None  # in the shape of `values`
    # Groups by features, where the values sit on a floor: counts of 0 and 1, or one imputed number. They say
    # nothing of the feature's noise, and would make its variance look small.
    flat: Mask | None = None

    @property
    def samples(self) -> Rows:
        """The samples of the design that this view measured."""
        return np.flatnonzero(self.columns >= 0)

    def without(self, samples: list[int]) -> "Matrix":
        return replace(
            self, columns=np.where(np.isin(np.arange(len(self.columns)), samples), -1, self.columns)
        )

    def rough_levels(self, rows: Rows) -> Floats:
        """A key that orders rows by their values, whatever the input's order. A gap counts as very low."""
        # The weights are unequal, since the plain sums of rounded values tie.
        levels = np.zeros(len(rows))
        for place, column in enumerate(self.columns[self.samples[:8]]):
            levels += np.sqrt(2 + place + np.pi) * np.fmax(self.values[:, column].take(rows), -100)
        return levels

    def thinned(self, rows: Rows, most: int) -> Rows:
        """A sample over the whole range of levels. It is in the input's order, which is quickest to read."""
        return np.sort(rows[evenly_spaced(self.rough_levels(rows), most)])

    def read(self, rows: Rows) -> Floats:
        """Centred log2 values, samples by features, with NaN where there is none."""
        adjacent = len(rows) > 0 and rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all()
        by_sample = self.values.T
        block = by_sample[:, rows[0] : rows[-1] + 1] if adjacent else by_sample.take(rows, 1)
        block = np.ascontiguousarray(block[self.columns])
        if self.counts:
            block = np.log2(block + PRIOR_COUNT)
        block -= np.where(self.columns >= 0, self.offsets, np.nan)[:, None]
        return block

    def flat_values(self, rows: Rows, group: Rows) -> Mask | None:
        """`flat` for these rows, as samples by features."""
        return None if self.flat is None else self.flat[:, rows][group]

    def weights(self, rows: Rows, missing: Mask) -> Floats:
        """Samples by features, and 0 where a value is missing. It is one column if all the rows agree."""
        weights = 1.0 - (missing[:, :1] if (missing == missing[:, :1]).all() else missing)
        if self.sample_weights is not None:
            weights *= self.sample_weights[:, None]
        return weights if self.value_weights is None else weights * self.value_weights[rows].T[self.columns]
