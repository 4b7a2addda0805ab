"""Whether a view holds logs, intensities or counts, and its values as the analysis takes them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mvcars.inputs.tables.numerals import GLANCE
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import Findings, counted
from mvcars.model.options import Scale

# 2 to this power is past any instrument's intensities.
LOG_CEILING = 40
# Linear values under the ceiling are ratios or fractions, which gather near or below 1. Logs do not,
# but it takes this many values to be sure.
LOG_MEDIAN = 5
ENOUGH_VALUES = 60
# Up to this share of values past the ceiling may be typing errors among logs.
STRAYS = 0.005
# Past this, values are logs only in some other unit. Linear ones give themselves away by their long
# tail (the 99th percentile over the median), or by their size.
LOG_ABSURD = 100
LINEAR_TAIL = 4
LINEAR_MEDIAN = 1e5
# Log intensities start well above this, so a 0 among them stands for a missing value.
PLACEHOLDER_GAP = 8
# Sums of squares of larger values overflow.
LARGEST = 1e100

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Scaled:
    values: Matrix
    scale: Scale
    reason: str


class _Spread:
    """What the values say of their scale. Each fact is worked out only if it is asked for."""

    def __init__(self, values: Matrix) -> None:
        self.values = values
        self.low, self.high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)

    @cached_property
    def fractional(self) -> bool:
        return any((np.abs(part - np.rint(part)) > 0).any() for part in (self.values[:GLANCE], self.values))

    @cached_property
    def nonzero(self) -> NDArray[np.float64]:
        return self.values[np.abs(self.values) > 0]

    @property
    def small(self) -> bool:
        return bool(self.high < LOG_CEILING) and self.fractional

    @cached_property
    def log_but_for_a_few(self) -> bool:
        if not self.fractional or np.count_nonzero(self.values >= LOG_CEILING) > STRAYS * self.values.size:
            return False
        return len(self.nonzero) >= ENOUGH_VALUES and bool(np.median(self.nonzero) > LOG_MEDIAN)

    @property
    def surely_log(self) -> bool:
        return self.small and self.log_but_for_a_few

    @property
    def surely_linear(self) -> bool:
        if self.high <= LOG_ABSURD:
            return False
        bottom, median, top = np.percentile(self.nonzero, [1, 50, 99])
        return bool(bottom > -median and (top > LINEAR_TAIL * median > 0 or median > LINEAR_MEDIAN))

    def __str__(self) -> str:
        return f"the values run from {self.low:.4g} to {self.high:.4g}"


def to_scale(
    values: Matrix, declared: Scale, known: Scale | None, option: str, file: str, findings: Findings
) -> Scaled:
    """Log2 values, or counts as they are. `known` is the scale of the export that the values came from."""
    spread = _Spread(values)

    def refusal(cause: str, fix: str) -> InputError:
        return InputError(Fault(cause, fix, file, f"option {option}"))

    if max(spread.high, -spread.low) > LARGEST:
        raise refusal(f"These are no measurements: {spread}.", "Correct the cells with the extreme values.")
    scale, reason = (declared, f"set by {option}") if declared != "auto" else _infer(spread, known)
    if scale == "auto":
        raise refusal(
            f"Nearly all the values are below {LOG_CEILING}, as logs are, but {spread}. Are those mistyped?"
            if spread.fractional
            else f"All the values are whole numbers ({spread}). Are they counts, intensities or logs?",
            f"Set {option} to counts (reads, spectra), linear (intensities) or log (base 2).",
        )
    if scale == "log":
        if spread.surely_linear:
            negative = " Write NA for the negative ones first." if spread.low < 0 else ""
            fix = f"Set {option} to linear, or to counts.{negative}"
            raise refusal(f"These cannot be log2 values: {spread}.", fix)
        return Scaled(_checked_logs(spread, file, findings), scale, reason)
    if spread.low < 0 or spread.surely_log:
        what = "counts" if scale == "counts" else "linear intensities"
        otherwise = "write NA for the negative ones" if spread.low < 0 else "give them in a smaller unit"
        fix = f"Set {option} to log if they are log2 values; if not, {otherwise}."
        raise refusal(f"These cannot be {what}: {spread}.", fix)
    if spread.small and declared != "auto":
        findings.warnings.append(f"{file} was read as {scale}, but {spread}, as logs might. Check {option}.")
    if scale == "counts":
        return Scaled(values, scale, reason)
    with np.errstate(divide="ignore"):
        logs = np.log2(values)
    if spread.low == 0:
        np.copyto(logs, np.nan, where=values == 0)
    return Scaled(logs, scale, reason)


def logged_columns(logs: Matrix) -> NDArray[np.bool_]:
    """The columns of a linear view, now in log2, that were logs already while the rest were intensities."""
    highs = np.fmax.reduce(logs)
    suspects = (highs < np.log2(LOG_CEILING)) & (np.fmax.reduce(highs) > np.log2(LINEAR_MEDIAN))
    for column in np.flatnonzero(suspects):
        suspects[column] = _Spread(np.exp2(logs[:, [column]])).surely_log
    return suspects


def _infer(spread: _Spread, known: Scale | None) -> tuple[Scale, str]:
    # An export that was transformed after it was written keeps its headings.
    if known and spread.low >= 0 and not spread.small:
        return known, "the export's own"
    if spread.low < 0:
        return "log", "some values are negative"
    if spread.small:
        return "log", f"the values are fractional and all below {LOG_CEILING}"
    if spread.fractional and not spread.log_but_for_a_few:
        return "linear", f"the values are fractional and reach {spread.high:.4g}"
    return "auto", ""


def _checked_logs(spread: _Spread, file: str, findings: Findings) -> Matrix:
    values = spread.values
    if spread.high > LOG_ABSURD:
        findings.warnings.append(f"{file} was read as log2 values, but {spread}. Check its scale.")
    elif (
        spread.low == 0
        and spread.high > PLACEHOLDER_GAP
        and not ((values > 0) & (values < PLACEHOLDER_GAP)).any()
    ):
        zeros = values == 0
        findings.warnings.append(
            f"{file}: {counted(int(zeros.sum()), 'zero')} among log values that are otherwise "
            f"{PLACEHOLDER_GAP} or more counted as missing."
        )
        return np.where(zeros, np.nan, values)
    return values
