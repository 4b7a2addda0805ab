"""Whether a view holds logs, intensities or counts, and its values as the analysis takes them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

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
# Log intensities start above this in any base, and the logs of counts or ratios come close to 0. So a 0 or
# a -1 among values that start here stands for a missing one.
LOG_FLOOR = 3
# Any other code is this far from the measurements, in log2.
CODE_GAP = 8
# Codes for a missing value are a few negative numbers that are whole or repeat, or these.
NINES = (99, 999, 9999, 99999, 999999)
MOST_CODES = 3
# Rounding to one decimal leaves a tenth of the values whole. Salmon leaves whole each gene that
# shares no read with another.
WHOLE_SHARE = 0.25
# A typical gene has fewer reads than this, and a typical intensity is higher.
COUNT_MEDIAN = 1e4
# The shape of the values is judged on about this many rows.
SAMPLED_ROWS = 300
# Noise can be seen to grow with the level only if the top third of the features is this far above the middle.
LEVELS_APART = 1.5
TO_LOG2 = {"log": 1.0, "log10": float(np.log2(10)), "ln": float(np.log2(np.e))}
# Sums of squares of larger values overflow.
LARGEST = 1e100

Values = NDArray[np.float64]
Known: TypeAlias = Scale | Literal["ratios"]  # what the export that the values came from writes


@dataclass(frozen=True)
class Scaled:
    values: Values
    scale: Scale
    reason: str


class _Spread:
    """What the values say of their scale. Each fact is worked out only if it is asked for."""

    def __init__(self, values: Values) -> None:
        self.values = values
        self.low, self.high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)

    @cached_property
    def fractional(self) -> bool:
        return any((np.abs(part - np.rint(part)) > 0).any() for part in (self.values[:GLANCE], self.values))

    @cached_property
    def nonzero(self) -> NDArray[np.float64]:
        return self.values[np.abs(self.values) > 0]

    @cached_property
    def sampled(self) -> Values:
        """Some of the rows, with zeros as missing."""
        rows = self.values[:: max(len(self.values) // SAMPLED_ROWS, 1)]
        rows = rows if (rows > 0).any() else self.values
        return np.where(rows > 0, rows, np.nan)

    @cached_property
    def like_ratios(self) -> bool:
        """Whether the values gather near 1 or below, or their noise grows with them."""
        if self.low < 0:
            return False
        typical = np.median(self.sampled[self.sampled > 0])
        if typical < 2 or self.high < LEVELS_APART * typical:
            return bool(typical < 2)
        rows = self.sampled[np.count_nonzero(self.sampled > 0, axis=1) > 1]
        if len(rows) < ENOUGH_VALUES:
            return False
        means, deviations = np.nanmean(rows, axis=1), np.nanstd(rows, axis=1)
        _, middle, top = np.array_split(np.argsort(means), 3)
        level, noise = (
            np.median(each[top]) / max(np.median(each[middle]), 1e-300) for each in (means, deviations)
        )
        # The noise of linear values is in proportion to their level, and that of logs is level or falls.
        return bool(level > LEVELS_APART and noise > np.sqrt(level))

    @property
    def per_million(self) -> bool:
        return bool(np.allclose(np.nansum(self.values, axis=0), 1e6, rtol=0.02))

    @property
    def fades_to_zero(self) -> bool:
        """Whether many values are only a few, as reads are. Intensities stop at a limit of detection."""
        return bool(np.nanquantile(self.sampled, 0.05) < 10)

    @property
    def often_whole(self) -> bool:
        """Whether many values are whole among those small enough to have been written with decimals."""
        seen = self.sampled[self.sampled > 0]
        whole = seen == np.rint(seen)
        if not whole.all():
            seen = seen[seen <= np.quantile(seen[~whole], 0.9)]
        wholes = seen[seen == np.rint(seen)]
        # One value many times over is a stand-in for missing ones.
        return len(wholes) > WHOLE_SHARE * len(seen) and len(np.unique(wholes)) > MOST_CODES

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
        return self.small and self.log_but_for_a_few and not self.like_ratios

    @property
    def surely_linear(self) -> bool:
        if self.high <= LOG_ABSURD:
            return False
        bottom, median, top = np.percentile(self.nonzero, [1, 50, 99])
        return bool(bottom > -median and (top > LINEAR_TAIL * median > 0 or median > LINEAR_MEDIAN))

    def __str__(self) -> str:
        return f"the values run from {self.low:.4g} to {self.high:.4g}"


def to_scale(
    values: Values, declared: Scale, known: Known, option: str, file: str, findings: Findings
) -> Scaled:
    """Log2 values, or counts as they are."""
    spread = _without_codes(_Spread(values), file, findings)
    values = spread.values

    def refusal(cause: str, fix: str) -> InputError:
        return InputError(Fault(cause, fix, file, f"option {option}"))

    if max(spread.high, -spread.low) > LARGEST:
        raise refusal(f"These are no measurements: {spread}.", "Correct the cells with the extreme values.")
    scale, reason = (declared, f"set by {option}") if declared != "auto" else _infer(spread, known)
    if scale == "auto":
        choices = "counts (reads, spectra), linear (intensities, ratios, TPM), log (base 2), log10 or ln"
        raise refusal(reason, f"Set {option} to {choices}.")
    if scale in TO_LOG2:
        if spread.surely_linear:
            negative = " Write NA for the negative ones first." if spread.low < 0 else ""
            fix = f"Set {option} to linear, or to counts.{negative}"
            raise refusal(f"These cannot be {'log2' if scale == 'log' else scale} values: {spread}.", fix)
        logs = _checked_logs(spread, TO_LOG2[scale], file, findings)
        return Scaled(logs if scale == "log" else logs * TO_LOG2[scale], scale, reason)
    if spread.low < 0 or spread.surely_log:
        what = "counts" if scale == "counts" else "linear intensities"
        otherwise = "write NA for the negative ones" if spread.low < 0 else "give them in a smaller unit"
        fix = f"Set {option} to log if they are log2 values; if not, {otherwise}."
        raise refusal(f"These cannot be {what}: {spread}.", fix)
    if spread.small and declared != "auto" and not spread.like_ratios:
        findings.warnings.append(f"{file} was read as {scale}, but {spread}, as logs might. Check {option}.")
    if scale == "counts":
        return Scaled(values, scale, reason)
    with np.errstate(divide="ignore"):
        logs = np.log2(values)
    if spread.low == 0:
        np.copyto(logs, np.nan, where=values == 0)
    # Some programs write 1 for a missing intensity, so that its log is 0.
    if spread.low <= 1 and spread.high > LOG_ABSURD and (values == 1).any():
        logs = _without_placeholders(
            _Spread(logs), CODE_GAP, "value", " of 1 among intensities", file, findings
        )
    return Scaled(logs, scale, reason)


def logged_columns(logs: Values) -> NDArray[np.bool_]:
    """The columns of a linear view, now in log2, that were logs already while the rest were intensities."""
    highs = np.fmax.reduce(logs)
    suspects = (highs < np.log2(LOG_CEILING)) & (np.fmax.reduce(highs) > np.log2(LINEAR_MEDIAN))
    for column in np.flatnonzero(suspects):
        suspects[column] = _Spread(np.exp2(logs[:, [column]])).surely_log
    return suspects


def _infer(spread: _Spread, known: Known) -> tuple[Scale, str]:
    """The scale and the evidence for it; or "auto", and the question that the values leave open."""
    # An export that was transformed after it was written keeps its headings.
    logged = spread.low < 0 or (spread.small and not spread.like_ratios and known != "ratios")
    if known != "auto" and not (spread.surely_linear if known == "log" else logged):
        return "linear" if known == "ratios" else known, "the export's own"
    if spread.low < 0 and spread.high > LOG_ABSURD and not spread.surely_linear:
        return "auto", f"Some values are negative, as logs are, and some too high for logs: {spread}."
    if spread.low < 0:
        return "log", "some values are negative; base 2 is assumed"
    if not spread.fractional:
        return "auto", f"All the values are whole numbers ({spread}). Are they counts, intensities or logs?"
    if logged:
        return "log", f"the values are fractional and all below {LOG_CEILING}; base 2 is assumed"
    if spread.small:
        return "auto", f"The values are small, as logs are ({spread}), but spread as ratios or fractions do."
    if spread.log_but_for_a_few:
        return (
            "auto",
            f"Nearly all the values are below {LOG_CEILING}, as logs are, but {spread}. Are those mistyped?",
        )
    if spread.per_million:
        return "linear", "each sample adds up to a million, as TPM does"
    if spread.fades_to_zero and spread.often_whole:
        return "counts", "many values are small whole numbers, as estimated counts are"
    if spread.fades_to_zero and spread.low == 0:
        return (
            "auto",
            f"The values fade to 0 ({spread}), as both normalised counts and FPKM do. Which are they?",
        )
    if spread.often_whole and np.median(spread.nonzero) < COUNT_MEDIAN:
        return "auto", f"Many of the values are whole numbers ({spread}). Are they counts or intensities?"
    return "linear", f"the values are fractional and reach {spread.high:.4g}"


def _without_codes(spread: _Spread, file: str, findings: Findings) -> _Spread:
    """Numbers such as -999 and 9999 as missing, where they lie far from all the measurements."""
    values, codes = spread.values, []
    if spread.low < 0 and (spread.low == np.rint(spread.low) or np.count_nonzero(values == spread.low) > 1):
        coded = (values < 0) & (values == np.rint(values)) | (values == spread.low)
        rest, found = _Spread(np.where(coded, np.nan, values)), np.unique(values[coded])
        positive = rest.low >= LOG_FLOOR or (rest.low >= 0 and rest.high > LOG_ABSURD)
        edge = 0 if positive else rest.low - max(CODE_GAP, rest.high - rest.low)
        # Logs that were rounded to whole numbers have many negative ones.
        if rest.fractional or len(found) <= MOST_CODES:
            codes += found[found < edge].tolist()
    if (
        spread.high in NINES
        and np.fmax.reduce(np.where(np.isin(values, NINES), np.nan, values), None) < LOG_CEILING
    ):
        codes += np.intersect1d(values, NINES).tolist()
    if not 0 < len(codes) <= MOST_CODES:
        return spread
    coded = np.isin(values, codes)
    findings.warnings.append(
        f"{file}: {' and '.join(f'{code:g}' for code in codes)}, far from every other value, counted as "
        f"missing in {counted(int(coded.sum()), 'cell')}."
    )
    return _Spread(np.where(coded, np.nan, values))


def _checked_logs(spread: _Spread, to_log2: float, file: str, findings: Findings) -> Values:
    if spread.high * to_log2 > LOG_ABSURD:
        findings.warnings.append(f"{file} was read as logs, but {spread}. Check its scale.")
        return spread.values
    return _without_placeholders(spread, LOG_FLOOR, "zero", " among log values", file, findings)


def _without_placeholders(
    logs: _Spread, gap: float, noun: str, among: str, file: str, findings: Findings
) -> Values:
    values = logs.values
    if logs.low != 0 or logs.high <= gap or ((values > 0) & (values < gap)).any():
        return values
    zeros = values == 0
    findings.warnings.append(
        f"{file}: {counted(int(zeros.sum()), noun)}{among} that are otherwise far higher counted as missing."
    )
    return np.where(zeros, np.nan, values)
