"""The checks of the samples in one view: principal components, gaps, and the match with the primary view."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from mvcars.inputs.swaps import match_samples
from mvcars.model.result import PRIMARY, Result
from mvcars.outputs.report.views import ShownView

# The leading components hardly move beyond this many variable features.
PCA_FEATURES = 2_000
# With fewer features seen in every sample, the best covered make up the number, their gaps at their mean.
PCA_LEAST_FEATURES = 50


def check(result: Result, view: ShownView) -> dict[str, Any]:
    usable = np.ones(len(view.values), dtype=bool)
    for rows in view.source.set_aside.values():
        usable[rows] = False
    absent = np.isnan(view.values)
    if view.source.counts:
        column_of = {sample: column for column, sample in enumerate(view.source.samples)}
        absent |= (view.source.values == 0)[:, [column_of[sample] for sample in view.samples]]
    return {
        "title": view.title,
        "samples": view.samples,
        "treated": view.treated.tolist(),
        "counts": view.source.counts,
        "missing": (absent.sum(axis=0, where=usable[:, None]) / max(usable.sum(), 1)).round(5).tolist(),
        "components": _components(view.values, np.flatnonzero(usable), absent.sum(axis=1)),
        "matching": None if view.name == PRIMARY else _matching(result, view),
    }


def _matching(result: Result, view: ShownView) -> dict[str, Any] | None:
    """How well each sample agrees with itself across the views, and with its closest rival; worst first."""
    match = match_samples(result.dataset.primary, result.dataset.auxiliaries[view.name])
    if match is None:
        return None
    opposed = bool(np.median(match.similarity.diagonal()) < 0)
    similarity = match.similarity.astype(float) * (-1 if opposed else 1)
    samples, own = np.array(match.samples), similarity.diagonal()
    others = np.where(np.eye(len(samples), dtype=bool), -np.inf, similarity)
    rival = others.max(axis=1)
    order = np.argsort(own - rival, kind="stable")
    return {
        "samples": samples[order].tolist(),
        "own": own[order].round(3).tolist(),
        "other": rival[order].round(3).tolist(),
        "closest": samples[others.argmax(axis=1)][order].tolist(),
        "matched": int((own >= rival).sum()),
        "opposed": opposed,
        "swapped": match.swapped,
    }


def _components(
    values: NDArray[np.float64], rows: NDArray[np.intp], gaps: NDArray[np.intp]
) -> dict[str, Any] | None:
    """The first two principal components, or None where there are not two."""
    samples = values.shape[1]
    allowed = np.sort(gaps[rows])[:PCA_LEAST_FEATURES].max(initial=0)
    rows = rows[gaps[rows] <= min(allowed, samples - 2)]
    if samples < 3 or len(rows) < 2:
        return None
    centred = values[rows]
    centred -= np.nanmean(centred, axis=1, keepdims=True)
    np.nan_to_num(centred, copy=False)
    centred = centred[np.argsort(-np.einsum("fs,fs->f", centred, centred), kind="stable")[:PCA_FEATURES]]
    gram = centred.T @ centred
    if not gram.any():
        return None
    variances, vectors = eigh(gram, subset_by_index=(samples - 2, samples - 1))
    variances, vectors = variances[::-1].clip(0), vectors.T[::-1]
    # The sign of a component is arbitrary, so fix it by its most extreme sample.
    signs = np.sign(vectors[[0, 1], np.abs(vectors).argmax(axis=1)])
    return {
        "features": len(centred),
        "shares": (variances / np.trace(gram)).round(4).tolist(),
        "scores": (vectors * (signs * np.sqrt(variances))[:, None]).round(4).tolist(),
    }
