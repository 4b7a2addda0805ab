"""Whether each sample's profile in one view is most like its own in another."""

import numpy as np

from mvcars.arrays import Floats, Rows, evenly, unit
from mvcars.model.checks import Matching
from mvcars.model.dataset import Auxiliary, View

# A look at the views takes about this many values of each. One made on suspicion of a swap takes more.
GLANCE_VALUES = 40_000
GLANCE_FEATURES = 800  # at the least
CLOSE_FEATURES = 10_000
# Only this many samples are compared with each other, so that the cost is linear in their number.
BLOCK_SAMPLES = 200
# With less to go on, the checks say nothing.
FEWEST_FEATURES = 30
FEWEST_SAMPLES = 3
# With fewer samples, weights learnt from the labels favour those labels and hide a swap.
SAMPLES_TO_WEIGH = 40
# Samples that are merely alike are each other's best match by chance in about half of all studies. So another
# sample must fit better than a sample's namesake by this many standard errors.
CLEAR = 3
# A swapped pair must also fit this share as well as a typical sample fits itself.
SWAPPED_SHARE = 1 / 2
# One that is astray fits itself, by a standard error, under this share of its rival's fit or the typical one.
ASTRAY_SHARE = 1 / 4
# With more than this share astray, the fault is in the labels as a whole.
MANY_ASTRAY = 1 / 4


def swapped_samples(primary: View, auxiliary: Auxiliary) -> list[tuple[str, str]]:
    """The pairs of samples that each correlate best with the other, over the features and their parents."""
    samples = sorted(set(primary.samples).intersection(auxiliary.view.samples))
    if not (looks := _looks(primary, auxiliary, samples)):
        return []
    for rows in looks:
        ours, theirs, error = _paired(primary, auxiliary, rows, samples, len(samples) >= SAMPLES_TO_WEIGH)
        own = np.einsum("sf,sf->s", ours, theirs)
        # Some views move against each other; most samples are labelled rightly and give the sign.
        typical = np.median(own)
        sign = -1 if typical < 0 else 1
        # Both samples of a swapped pair match themselves poorly.
        suspects = np.sort(np.argsort(sign * own, kind="stable")[:BLOCK_SAMPLES])
        fit = sign * (ours[suspects] @ theirs[suspects].T)
        gain = (fit - fit.diagonal()[:, None]) / error
        # Chance alone gives the best of all the pairs about this gain.
        if (gain + gain.T).max() < np.sqrt(8 * np.log(len(samples))):
            return []
    best = fit.argmax(axis=1)
    sure = (gain > CLEAR) & (fit > SWAPPED_SHARE * abs(typical))
    pairs = np.argwhere(np.triu(sure & sure.T))
    names = [samples[at] for at in suspects]
    return [(names[one], names[two]) for one, two in pairs if best[one] == two and best[two] == one]


def match(primary: View, auxiliary: Auxiliary, in_use: set[str]) -> Matching | None:
    """Compare each sample with itself, and with its neighbours in the second view's file."""
    samples = [sample for sample in auxiliary.view.samples if sample in in_use]
    if len(samples) <= FEWEST_SAMPLES or not (looks := _looks(primary, auxiliary, samples)):
        return None
    ours, theirs, error = _paired(primary, auxiliary, looks[0], samples, weigh=False)
    blocks = np.array_split(np.arange(len(samples)), -(-len(samples) // BLOCK_SAMPLES))
    fits = [ours[block] @ theirs[block].T for block in blocks]
    # Views are opposed when both the strongest correlations and the namesakes' are negative.
    opposed = bool(np.sum([(np.sum(fit * fit * fit), fit.trace()) for fit in fits], axis=0).max() < 0)
    own, rival = np.empty((2, len(samples)))
    closest, mutual = np.empty(len(samples), np.intp), np.empty(len(samples), bool)
    for block, fit in zip(blocks, fits, strict=True):
        fit = -fit if opposed else fit
        own[block], mutual[block] = fit.diagonal(), fit.argmax(0)[fit.argmax(1)] == np.arange(len(fit))
        np.fill_diagonal(fit, -np.inf)
        rival[block], closest[block] = fit.max(axis=1), block[fit.argmax(axis=1)]
    unlike = own + error / np.sqrt(2) < ASTRAY_SHARE * np.maximum(rival, np.median(own))
    astray = unlike & (rival - own > CLEAR * error)
    # Features move together, so that among weakly matching views many samples can seem astray by chance. Many
    # are believed only if most have a partner that matches them best in turn, or if no more samples match
    # themselves than the one that chance gives.
    matched = int((own >= rival).sum())
    if astray.mean() > MANY_ASTRAY and mutual[astray].sum() < astray.sum() / 2 + 1 and matched > 1:
        astray[:] = False
    order = np.lexsort((own, ~astray))
    return Matching(
        samples=[samples[at] for at in order],
        own=own[order].round(3).tolist(),
        other=rival[order].round(3).tolist(),
        closest=[samples[at] for at in closest[order]],
        opposed=opposed,
        matched=matched,
        astray=int(astray.sum()),
    )


def _looks(primary: View, auxiliary: Auxiliary, samples: list[str]) -> list[Rows]:
    """The primary rows for a glance and, if there are more, for a close look. Empty if there are too few."""
    if len(samples) < FEWEST_SAMPLES:
        return []
    parents = auxiliary.parent_rows
    rows = np.flatnonzero((parents >= 0) & primary.kept & auxiliary.view.kept[parents])
    # Features that a few samples all have are the ones that most samples have.
    common = np.ones(len(parents), bool)
    for sample in (samples[0], samples[len(samples) // 2], samples[-1]):
        common &= primary.measured(primary.samples.index(sample))
        common &= auxiliary.view.measured(auxiliary.view.samples.index(sample))[parents]
    # One child stands for each parent, since siblings would repeat its values.
    child = np.full(len(auxiliary.view.values), -1)
    for some in (rows, rows[common[rows]]):
        child[parents[some]] = some
    rows = np.sort(child[child >= 0])
    if len(rows) < FEWEST_FEATURES:
        return []
    features, best = max(GLANCE_VALUES // len(samples), GLANCE_FEATURES), rows[common[rows]]
    glance, close = evenly(best if len(best) >= features else rows, features), evenly(rows, CLOSE_FEATURES)
    return [glance, close] if len(close) > len(glance) else [glance]


def _paired(
    primary: View, auxiliary: Auxiliary, rows: Rows, samples: list[str], weigh: bool
) -> tuple[Floats, Floats, float]:
    """Profiles whose products are correlations; and the standard error of a difference of two."""
    ours = _profiles(primary, rows, samples)
    theirs = _profiles(auxiliary.view, auxiliary.parent_rows[rows], samples)
    weights = np.ones(len(rows), np.float32)
    if weigh:  # features that track their parents tell the samples apart best
        weights = np.abs(np.einsum("sf,sf->f", ours, theirs)) + np.finfo(np.float32).eps
    roots = np.sqrt(weights)
    error = float(np.sqrt(2) * np.linalg.norm(weights) / weights.sum())
    return unit(ours * roots, axis=1), unit(theirs * roots, axis=1), error


def _profiles(view: View, rows: Rows, samples: list[str]) -> Floats:
    """Samples by features, each feature standardised, and 0 where missing."""
    column = {sample: at for at, sample in enumerate(view.samples)}
    values = view.values.T.take(rows, axis=1)
    values = np.log2(values + 1) if view.counts else values
    grid = values.astype(np.float32)[[column[sample] for sample in samples]]
    absent = np.isnan(grid)
    gaps, sizes = np.flatnonzero(absent), list(grid.shape)
    if len(gaps):
        sizes = [np.maximum(sizes[axis] - absent.sum(axis, np.float32, keepdims=True), 1) for axis in (0, 1)]
    grid.put(gaps, 0)
    # Features are centred, then samples (their loading), then features again.
    for axis in (0, 1, 0):
        grid -= grid.sum(axis, keepdims=True) / sizes[axis]
        grid.put(gaps, 0)
    return unit(grid, axis=0)
