"""The checks of the samples, made once for a result: their pattern in each view, and their identity."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mvcars.analysis.clustering import cluster
from mvcars.analysis.profiles import Profiles, centred, correlate_rows
from mvcars.analysis.warnings import mismatch
from mvcars.arrays import Floats, Rows, evenly, one_thread, unit
from mvcars.inputs.identity import match
from mvcars.model.checks import Components, Correlations, Heatmap, Matching, Pattern, ViewChecks
from mvcars.model.result import PRIMARY, Result, best_first
from mvcars.model.summary import Diagnostics

COMPONENTS = 4
# A sample is named when it is this many times as far from its group's centre as the median sample is.
OUTLYING = 3
MOST_OUTLIERS = 8
# As many as a figure can show.
SHOWN_SAMPLES = 120
HEATMAP_ROWS = 50


def with_sample_checks(result: Result) -> Result:
    """The result with any mismatch as its first warning. The other checks are made when they are read."""
    dataset, offsets, doubts = result.dataset, result.from_fit["offsets"], list[str]()
    matchings: dict[str, Matching] = {}
    for name, auxiliary in dataset.auxiliaries.items():
        if matching := match(dataset.primary, auxiliary, offsets[PRIMARY].keys() & offsets[name]):
            matchings[name], read = matching, dataset.understood["auxiliaries"][name]
            doubts += filter(None, [mismatch(matching, read["file"], read["swapped_samples"])])
    comparisons = {
        name: replace(each, summary={**each.summary, "warnings": [*doubts, *each.summary["warnings"]]})
        for name, each in result.comparisons.items()
    }
    complete = partial(_with_patterns, matchings)
    return Result(comparisons, {**result.from_fit, "mismatches": doubts}, dataset, complete)


@one_thread
def _with_patterns(matchings: dict[str, Matching], result: Result) -> Diagnostics:
    dataset, offsets = result.dataset, result.from_fit["offsets"]
    views = {PRIMARY: dataset.primary} | {name: each.view for name, each in dataset.auxiliaries.items()}
    profiles = {name: Profiles(view, offsets[name]) for name, view in views.items()}
    layouts = {name: _Layout(result, each.samples) for name, each in profiles.items()}
    checks = {name: _check(each, layouts[name]) for name, each in profiles.items()}
    for name, matching in matchings.items():
        checks[name]["matching"] = matching
    heatmaps = {
        name: _heatmap(each.table, profiles[PRIMARY], layouts[PRIMARY])
        for name, each in result.comparisons.items()
    }
    return {**result.from_fit, "checks": checks, "heatmaps": heatmaps}


class _Layout:
    """The groups and batches of some samples."""

    def __init__(self, result: Result, samples: list[str]) -> None:
        self.samples = np.array(samples, object)
        self.groups = _codes([result.from_fit["group_of"].get(sample) for sample in samples])
        self.shown = evenly(np.argsort(self.groups, kind="stable"), SHOWN_SAMPLES)
        sheet = result.dataset.sheet
        named = [name for name in result.summary["provenance"]["options"].get("batch", ()) if name in sheet]
        batches = [_indicators(_codes(sheet[name].reindex(samples).tolist())) for name in named]
        self.has_batches = bool(batches)
        if batches:
            self._batches = np.hstack(batches) - np.hstack(batches).mean(axis=0)
            model = np.hstack([self._batches, _indicators(self.groups)])
            self._estimator = np.linalg.pinv(model, rcond=1e-10)[: self._batches.shape[1]]

    def without_batches(self, values: Floats) -> Floats:
        """Less the batches' effects, as least squares finds them beside the groups' (limma's way)."""
        if not self.has_batches:
            return values
        adjusted: Floats = (values - values @ self._estimator.T @ self._batches.T).astype(np.float32)
        return adjusted


def _codes(labels: list[Any]) -> Rows:
    code_of: dict[Any, int] = {}
    return np.array([code_of.setdefault(label, len(code_of)) for label in labels], np.intp)


def _indicators(codes: Rows) -> Floats:
    indicators: Floats = (codes[:, None] == np.arange(codes.max() + 1)).astype(float)
    return indicators


def _check(profiles: Profiles, layout: _Layout) -> ViewChecks:
    checks = ViewChecks(
        missing=_rounded(profiles.missing(), 5), pattern=None, pattern_without_batches=None, matching=None
    )
    if len(profiles.samples) >= 3:
        values, means = centred(profiles.values(profiles.best_covered()))
        checks["pattern"] = _pattern(values, means, layout)
        if layout.has_batches:
            checks["pattern_without_batches"] = _pattern(layout.without_batches(values), means, layout)
    return checks


def _pattern(values: Floats, means: Floats, layout: _Layout) -> Pattern | None:
    if len(values) < 2 or not values.any():
        return None
    correlations = correlate_rows((values[:, layout.shown] + means).T)
    order, tree = cluster(correlations)
    return Pattern(
        features=len(values),
        components=_components(values, layout),
        correlations=Correlations(
            samples=layout.samples[layout.shown[order]].tolist(),
            values=_rounded(correlations[order][:, order], 4),
            tree=tree,
        ),
    )


def _components(values: Floats, layout: _Layout) -> Components:
    """From the smaller of the two cross-products, so that the cost is linear in the samples."""
    features, samples = values.shape
    few_samples = samples <= features
    gram = values.T @ values if few_samples else values @ values.T
    kept = min(COMPONENTS, features, samples - 1)
    variances, vectors = (each[..., ::-1][..., :kept] for each in np.linalg.eigh(gram))
    variances = variances.clip(0)
    scores = (vectors * np.sqrt(variances)).T if few_samples else vectors.T @ values
    # The sign of a component is arbitrary, so fix it by its most extreme sample.
    scores *= np.sign(scores[np.arange(kept), np.abs(scores).argmax(axis=1)])[:, None]

    sizes = np.bincount(layout.groups)
    distances = np.hypot(*(pc - (np.bincount(layout.groups, pc) / sizes)[layout.groups] for pc in scores[:2]))
    farthest = np.argsort(-distances, kind="stable")[:MOST_OUTLIERS]
    return Components(
        shares=_rounded(variances / np.trace(gram), 4),
        scores=_rounded(scores, 3),
        outliers=layout.samples[farthest[distances[farthest] > OUTLYING * np.median(distances)]].tolist(),
    )


def _heatmap(table: pd.DataFrame, primary: Profiles, layout: _Layout) -> Heatmap | None:
    rows = best_first(table, np.flatnonzero(table["discovery"].to_numpy()))[:HEATMAP_ROWS]
    if len(rows) < 2:
        return None
    values = primary.values(rows)
    seen = ~np.isnan(values)
    scaled = unit(centred(np.where(seen, layout.without_batches(centred(values)[0]), np.nan))[0], axis=1)
    z_scores = (scaled * np.sqrt((seen.sum(axis=1, keepdims=True) - 1).clip(0)))[:, layout.shown]
    row_order, row_tree = cluster(correlate_rows(z_scores))
    by_sample = unit(z_scores.T, 1)  # not centred again: where every row rises, that is the whole pattern
    sample_order, sample_tree = cluster(by_sample @ by_sample.T)
    cells = np.where(seen[:, layout.shown], z_scores.round(2), np.array(None))
    return Heatmap(
        rows=rows[row_order].tolist(),
        row_tree=row_tree,
        samples=layout.samples[layout.shown[sample_order]].tolist(),
        sample_tree=sample_tree,
        z_scores=cells[row_order][:, sample_order].tolist(),
    )


def _rounded(values: np.ndarray, digits: int) -> list[Any]:
    rounded: list[Any] = values.astype(float).round(digits).tolist()
    return rounded
