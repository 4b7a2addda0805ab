"""The calibration check: how often random splits within a condition find anything."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
from scipy import special

from mvcars.analysis.problem import measure, pose
from mvcars.model.dataset import Contrast, Dataset
from mvcars.model.errors import InputError
from mvcars.model.options import Options
from mvcars.model.summary import Calibration
from mvcars.stats.arrays import Rows
from mvcars.stats.estimators import ESTIMATORS

SPLITS_PER_CONDITION = 20
# The count of splits with discoveries is called high when chance would reach it less often than this.
SURPRISE = 0.05
# With fewer splits than this, the count says little either way.
FEW_SPLITS = 20


def calibrate(
    dataset: Dataset, contrast: Contrast, options: Options, progress: Callable[[float], None]
) -> Calibration:
    splits = [
        split
        for condition in (False, True)
        for split in _splits(dataset, contrast, condition, options.min_values)
    ]
    found, by_bh = [], []
    for done, split in enumerate(splits):
        progress(done / len(splits))
        try:
            estimate = ESTIMATORS[options.method](measure(pose(dataset, split, options)))
        except InputError:
            continue  # The covariates explain this split, so that nothing in it can be tested.
        found.append(int((estimate.ranking.q <= options.alpha).sum()))
        by_bh.append(bool((estimate.bh_q <= options.alpha).any()))
    hits = int(np.count_nonzero(found))
    return Calibration(
        splits=len(found),
        splits_with_discoveries=hits,
        bh_splits_with_discoveries=sum(by_bh),
        mean_discoveries=float(np.mean(found)) if found else 0.0,
        message=_message(len(found), hits, options),
    )


def _splits(dataset: Dataset, contrast: Contrast, condition: bool, min_values: int) -> Iterator[Contrast]:
    """Distinct halvings of one condition's samples, the same ones on every run. The covariates stay in the
    model; the pairs cannot, since each has its other member in the other condition."""
    members = np.flatnonzero(
        (contrast.treated == condition) & np.isin(contrast.samples, dataset.primary.samples)
    )
    if contrast.pairs is not None:
        members = np.sort(members[np.unique(contrast.pairs[members], return_index=True)[1]])
    if len(members) < 2 * min_values:
        return
    for half in _halves(len(members)):
        yield replace(
            contrast,
            samples=tuple(contrast.samples[i] for i in members),
            treated=np.isin(np.arange(len(members)), half),
            pairs=None,
            covariates=contrast.covariates[members],
        )


def _halves(count: int) -> list[Rows]:
    size = count // 2
    # Of two equal halves either names the split, so take the one without the first sample.
    pool = range(1 - count % 2, count)
    if comb(len(pool), size) <= SPLITS_PER_CONDITION:
        return [np.array(half) for half in combinations(pool, size)]
    rng, halves = np.random.default_rng(0), set[tuple[int, ...]]()
    while len(halves) < SPLITS_PER_CONDITION:
        halves.add(tuple(np.sort(rng.choice(pool, size, replace=False))))
    return [np.array(half) for half in sorted(halves)]


def _message(splits: int, hits: int, options: Options) -> str:
    if not splits:
        return (
            f"The groups are too small for the calibration check: a condition needs {2 * options.min_values} "
            "samples, and more with covariates, to be split in two."
        )
    counted = (
        f"{hits} of {splits} random splits within a condition gave any discovery; "
        f"at a false discovery rate of {options.alpha:g}, up to about {options.alpha * splits:.1f} would. "
    )
    if hits and special.bdtrc(hits - 1, splits, options.alpha) < SURPRISE:
        return (
            counted + "That is more than chance explains: look for a batch, a subgroup or an outlying sample."
        )
    if splits < FEW_SPLITS:
        return counted + "The groups are too small for enough splits, so this is weak evidence."
    return counted + "That is no more than chance explains."
