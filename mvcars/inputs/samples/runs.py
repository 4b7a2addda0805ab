"""Several columns of one sample, made into one."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from mvcars.inputs.samples.sheet import Run

Values = NDArray[np.float64]


def combine_runs(values: Values, runs: list[Run], counts: bool) -> tuple[Values, list[str]]:
    """Each sample's values, and the samples. `values` are log2 or counts, with a column for each run.

    Reads add up. Repeats of an injection are averaged, and fractions are summed as intensities.
    """
    samples = [run.sample for run in runs]
    if len(set(samples)) == len(samples):
        return values, samples
    columns: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at, run in enumerate(runs):
        columns[run.sample][run.fraction].append(at)
    combined = np.empty((len(columns), len(values))).T
    for at, fractions in enumerate(columns.values()):
        if counts:
            combined[:, at] = _total(values[:, [column for own in fractions.values() for column in own]])
        else:
            means = np.column_stack([_mean(values[:, own]) for own in fractions.values()])
            total = np.logaddexp2.reduce(np.where(np.isnan(means), -np.inf, means), axis=1)
            combined[:, at] = np.where(np.isinf(total), np.nan, total)
    return combined, list(columns)


def _total(values: Values) -> Values:
    return np.where(np.isnan(values).all(axis=1), np.nan, np.nansum(values, axis=1))


def _mean(logs: Values) -> Values:
    """The mean of the runs once each is at their common loading, which matters where one has a gap."""
    seen = ~np.isnan(logs)
    complete = logs[seen[:, seen.any(axis=0)].all(axis=1) & seen.any(axis=1)]
    if logs.shape[1] > 1 and len(complete):
        loading = np.median(complete - np.nanmean(complete, axis=1, keepdims=True), axis=0)
        logs = logs - (loading - np.nanmean(loading))
    return _total(logs) / np.maximum(seen.sum(axis=1), 1)
