"""Whether each sample's profile in one view is most like its own in another."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mvcars.dataset import Auxiliary, View

# The check uses about this many values of each view, and never fewer features than the floor.
VALUES = 60_000
FEATURE_FLOOR = 1_000
# With less to go on, it says nothing.
FEWEST_FEATURES = 30
FEWEST_SAMPLES = 3
# A swap must fit better than the labels by this many standard errors. Samples that are merely alike are
# each other's best match by chance in about half of all studies.
STANDARD_ERRORS = 3


@dataclass(frozen=True)
class SampleMatch:
    samples: tuple[str, ...]  # those in both views, sorted
    similarity: NDArray[np.float32]  # correlations: the primary view's samples by the auxiliary's
    swapped: list[tuple[str, str]]


def match_samples(primary: View, auxiliary: Auxiliary) -> SampleMatch | None:
    """Correlate the samples across two views, over features and their parents, and find swapped pairs."""
    samples = sorted(set(primary.samples).intersection(auxiliary.view.samples))
    linked = np.flatnonzero(auxiliary.parent_rows >= 0)
    if len(samples) < FEWEST_SAMPLES or len(linked) < FEWEST_FEATURES:
        return None
    rows = linked[:: max(len(linked) // max(VALUES // len(samples), FEATURE_FLOOR), 1)]
    ours = _profiles(primary, rows, samples)
    theirs = _profiles(auxiliary.view, auxiliary.parent_rows[rows], samples)
    similarity = ours @ theirs.T

    # Some views move against each other; most samples are labelled rightly and give the sign.
    fit = similarity * (np.sign(np.median(similarity.diagonal())) or 1)
    best, own = fit.argmax(axis=1), np.arange(len(samples))
    gain = (fit[own, best] - fit.diagonal()) / np.sqrt(2 / len(rows))
    sure = (gain > STANDARD_ERRORS) & (best[best] == own)
    pairs = np.flatnonzero(sure & sure[best] & (own < best))
    return SampleMatch(tuple(samples), similarity, [(samples[one], samples[best[one]]) for one in pairs])


def _profiles(view: View, rows: NDArray[np.intp], samples: list[str]) -> NDArray[np.float32]:
    """Samples by features, each feature standardised, each sample of length 1, and 0 where missing."""
    column = {sample: at for at, sample in enumerate(view.samples)}
    values = view.values.T.take(rows, axis=1)[[column[sample] for sample in samples]]
    if view.counts:
        values = np.log2(values + 1)
    seen = ~np.isnan(values)
    values[~seen] = 0
    # Features are centred, then samples (their loading), then features again.
    for axis in (0, 1, 0):
        values -= seen * (values.sum(axis, keepdims=True) / np.maximum(seen.sum(axis, keepdims=True), 1))
    for axis in (0, 1):
        lengths = np.sqrt(np.square(values).sum(axis, keepdims=True))
        values /= np.where(lengths > 0, lengths, 1)
    return values.astype(np.float32)
