"""The calibration check: how often random splits within a condition find anything."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations, zip_longest
from math import comb

import numpy as np
from scipy import special

from mvcars.analysis.evidence import weigh
from mvcars.analysis.study import FittedStudy, fit_study
from mvcars.analysis.threads import each_of
from mvcars.arrays import Rows
from mvcars.design.plan import Plan
from mvcars.model.design import Design, Hypothesis
from mvcars.model.errors import InputError
from mvcars.model.options import Options
from mvcars.model.summary import Calibration

HALVES = Hypothesis("halves", "difference", "one half of a group against the other", np.array([[-1.0, 1.0]]))
MOST_SPLITS = 40
SPLITS_PER_CONDITION = 20
# The count of splits with discoveries is called high when chance would reach it less often than this.
SURPRISE = 0.05
# With fewer splits than this, the count says little either way.
FEW_SPLITS = 20


def calibrate(study: FittedStudy, progress: Callable[[float], None]) -> Calibration:
    options = study.options
    by_group = [list(_splits(study, group)) for group in range(study.design.groups)]
    splits = [split for turn in zip_longest(*by_group) for split in turn if split][:MOST_SPLITS]

    def discoveries(split: Plan) -> tuple[int, bool] | None:
        """Their number, and whether BH has any."""
        try:
            estimate = weigh(fit_study(study.dataset, split, options, study.rolled), HALVES)
        except InputError:
            return None  # The covariates explain this split, so that nothing in it can be tested.
        return int((estimate.ranking.q <= options.alpha).sum()), bool((estimate.bh_q <= options.alpha).any())

    tested = [each for each in each_of(splits, discoveries, progress) if each]
    found = [count for count, _ in tested]
    hits = int(np.count_nonzero(found))
    return Calibration(
        splits=len(found),
        splits_with_discoveries=hits,
        bh_splits_with_discoveries=sum(by_bh for _, by_bh in tested),
        mean_discoveries=float(np.mean(found)) if found else 0.0,
        message=_message(len(found), hits, options),
    )


def _splits(study: FittedStudy, group: int) -> Iterator[Plan]:
    """Distinct halvings of one group, the same ones on every run. A subject's samples stay together.

    The batches and covariates stay in the model. Pairs cannot, since each has its other members elsewhere.
    """
    plan, design = study.plan, study.plan.design
    members = np.flatnonzero((design.group == group) & (study.primary.matrix.columns >= 0))
    blocks = None if design.blocks is None else np.unique(design.blocks[members], return_inverse=True)[1]
    if blocks is not None and blocks.max() + 1 == len(members):
        blocks = None
    units = blocks if blocks is not None and design.has_subjects else np.arange(len(members))
    if units.max() + 1 < 2 * _fewest(study.options):
        return
    covariates = np.hstack([design.slope, design.covariates])[members]
    shrinkage = design.block_shrinkage * (blocks is not None)
    for half in _halves(units.max() + 1):
        yield replace(
            plan,
            samples=tuple(plan.samples[i] for i in members),
            groups=("one half", "the other"),
            design=Design(
                np.isin(units, half).astype(np.intp), covariates[:, :0], covariates, blocks, shrinkage
            ),
            hypotheses=(HALVES,),
            batches=tuple(np.unique(batch[members], return_inverse=True)[1] for batch in plan.batches),
        )


def _fewest(options: Options) -> int:
    return max(options.min_values, 2)


def _halves(count: int) -> list[Rows]:
    size = count // 2
    # Of two equal halves either names the split, so take the one without the first sample.
    pool = range(1 - count % 2, count)
    if comb(len(pool), size) <= SPLITS_PER_CONDITION:
        return [np.array(half) for half in combinations(pool, size)]
    rng, halves = np.random.default_rng(0), dict[bytes, Rows]()
    while len(halves) < SPLITS_PER_CONDITION:
        half = np.sort(rng.choice(pool, size, replace=False))
        halves[half.tobytes()] = half
    return list(halves.values())


def _message(splits: int, hits: int, options: Options) -> str:
    if not splits:
        return (
            f"The groups are too small for the calibration check: a condition needs {2 * _fewest(options)} "
            f"{'subjects' if options.subject else 'samples'}, and more with covariates, to be split in two."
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
