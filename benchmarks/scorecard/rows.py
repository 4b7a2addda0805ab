"""The rows of the scorecard: what each one draws, how it is analysed, and what it must reach."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.scorecard import cohorts, layouts, public, twists
from benchmarks.scorecard.layouts import Layout
from benchmarks.scorecard.splits import Split
from mvcars import simulate
from mvcars.simulate import Setting, Study, with_batches, with_covariate, with_missing, with_pairs

Twist = Callable[[Study, np.random.Generator], Study]


@dataclass(frozen=True)
class Row:
    source: Setting | Callable[[Path, int], Study | public.Contrast]
    draws: int
    power: float = 0.0  # the target
    twists: tuple[Twist, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    column: str = "q_value"  # of the result, which makes the calls
    rival: tuple[str, float] = ("", 1.0)  # the power must be at least this multiple of that method's
    wrong: float = 0.0  # the FDR's target, where it is not α
    counted: bool = False  # the power is a number of right discoveries, not a share
    fixed: bool = False  # the draws are a list of contrasts, and take no seed
    judged: bool = True

    @property
    def alpha(self) -> float:
        return self.options.get("alpha", 0.05)

    def draw(self, folder: Path, seed: int) -> tuple[dict[str, Any], pd.Series]:
        """The arguments of `mvcars.analyze`, and the truth."""
        source, rng = self.source, np.random.default_rng([seed, 1])
        study = simulate.draw(source, seed) if isinstance(source, Setting) else source(folder, seed)
        for twist in self.twists:
            study = twist(study, rng)
        return study.arguments | self.options, study.truth


def _and_null(
    name: str, source: Setting | Split | Layout, power: float, *twists: Twist, draws: int = 0, **fields: Any
) -> dict[str, Row]:
    """A row, and its twin in which no primary feature changes.

    A draw on real noise varies far more than a simulated one, and a null draw is all or nothing.
    """
    draws = draws or (40 if isinstance(source, Setting) else 100)
    if isinstance(source, Split) and (source.along_factors or source.coupling < 0):
        null = replace(source, parents_only=True)
    else:
        null = replace(source, changed=0)
    row = Row(source, draws, power, twists, **fields)
    return {name: row, f"{name}-null": replace(row, source=null, draws=max(draws, 200), power=0)}


SPARSE = Setting("sparse", features=5000, sizes=(50, 60), changed=0.04, variance_df=inf)
OMICS = Setting()
SMALL = Setting(features=4000)
THREE = replace(OMICS, sizes=(3, 3), effect=3.2)
FEW_SAMPLES = Split((3, 3), 0.05, effect=3.5)
MANY = Split((5, 5), 0.25)
SOME = Split((10, 10), 0.05)

SIMULATED = {
    "sparse": Row(SPARSE, 40, 0.69),
    "sparse-unequal": Row(replace(SPARSE, noise=(1, 2), correlation=(0.7, 0)), 40, 0.68),
    "sparse-mixed-variances": Row(replace(SPARSE, sizes=(8, 12), ratio_spread=0.5, variance_df=10), 40, 0.45),
    "omics": Row(OMICS, 40, 0.31),
    "omics-one-variance": Row(Setting(variance_df=inf), 40, 0.45),
    "omics-3v3": Row(THREE, 40, 0.37),
    "omics-unbalanced": Row(Setting(sizes=(5, 20), noise=(2, 1)), 40, 0.40),
    "omics-useless-view": Row(Setting(coupling=0, correlation=(0, 0)), 40, 0.20),
    "omics-heavy-tails": Row(Setting(tail_df=4), 40, 0.36),
    "omics-factors": Row(Setting(factor_share=0.3), 40, 0.30),
    "omics-missing": Row(OMICS, 40, 0.20, twists=(with_missing,)),
    "panel-300": Row(Setting(features=300), 200, 0.27),
    "null-correlated-views": Row(Setting(changed=0, correlation=(0.8, 0.8)), 400),
    "null-factors": Row(Setting(changed=0, factor_share=0.3), 400),
    "big-parent": Row(public.big_parent, 30, 240, counted=True),
    "view-mislabelled": Row(OMICS, 20, 0.165, twists=(twists.mislabelled,)),
    "view-other-names": Row(OMICS, 20, 0.165, twists=(twists.other_names,)),
}

REAL = {
    "3v3-null": Row(Split((3, 3)), 400),
    "3v3-few": Row(Split((3, 3), 0.003, effect=7), 200, 0.67),
    "3v3-some": Row(FEW_SAMPLES, 200, 0.23),
    "5v5-null": Row(Split((5, 5)), 400),
    "5v5-few": Row(Split((5, 5), 0.003, effect=7), 200, 0.82),
    "5v5-some": Row(Split((5, 5), 0.05), 200, 0.15),
    "5v5-many": Row(MANY, 200, 0.40),
    "5v5-coupled": Row(Split((5, 5), 0.05, coupling=1.4), 200, 0.23),
    "10v10-null": Row(Split((10, 10)), 400),
    "10v10-some": Row(SOME, 200, 0.25),
    "10v10-coupled": Row(replace(SOME, coupling=1.4), 200, 0.35),
    "20v20-null": Row(Split((20, 20)), 400),
    "20v20-some": Row(Split((20, 20), 0.05), 200, 0.30),
    "20v20-many": Row(Split((20, 20), 0.25), 200, 0.50),
}


def _public(source: Callable, draws: int, right: float = 0, wrong: float = 0, **fields: Any) -> Row:
    return Row(source, draws, right, wrong=wrong, counted=True, **fields)


def _spiked(study: str, contrasts: int, right: float, wrong: float, peptides: bool = False) -> Row:
    return _public(partial(public.spike_in, study, peptides=peptides), contrasts, right, wrong, fixed=True)


_EDGER, _LIMMA = ("edgeR", 1.0), ("limma", 1.0)

STUDIES = {
    "lfqbench": _spiked("lfqbench", 1, 1600, 0.06),
    "lfqbench-peptides": _spiked("lfqbench", 1, 1650, 0.06, peptides=True),
    "cptac6": _spiked("cptac6", 9, 15.5, 0.08),
    "cptac6-peptides": _spiked("cptac6", 9, 25, 0.08, peptides=True),
    "ramus": _spiked("ramus", 10, 32, 0.40),
    "tmt-ecoli": _spiked("tmt_ecoli", 3, 2015, 0.335),
    "yeast-3v3": _public(partial(public.subset, "yeast", 3), 30, 2100, 0.02, rival=_EDGER),
    "yeast-one-bad": _public(partial(public.subset, "yeast", 4, one_bad=True), 30, 2100, 0.02, rival=_EDGER),
    "rat-3v3": _public(partial(public.subset, "rat", 3), 30, 2500, 0.02),
    "rat-phospho-5v5": _public(partial(public.subset, "rat-phospho", 5), 20, 4400, 0.02),
    "rat-ten-groups": _public(public.ten_groups, 30, 2000, 0.02),
    "rat-added-5v5": _public(partial(public.halves, "rat", 5, changed=0.1), 60, 650),
    "yeast-added-3v3": _public(partial(public.halves, "yeast", 3, changed=0.1), 60, 480),
    **{
        f"{study}-null": _public(partial(public.halves, study, 3), 200) for study in ("rat", "hepg2", "yeast")
    },
    "brain-null": _public(partial(public.halves, "brain", 3), 200, wrong=0.19),
    "kidney-3v3": _public(partial(public.subset, "kidney", 3), 30, rival=_LIMMA),
    "kidney-5v5": _public(partial(public.subset, "kidney", 5), 30, rival=_LIMMA),
    "kidney-added-5v5": _public(partial(public.halves, "kidney", 5, changed=0.1), 60, rival=_LIMMA),
    "kidney-null": _public(partial(public.halves, "kidney", 3), 200),
}

# No constant of the estimator was set with these in view. Keep it so: measure them last, and never in CI.
HELD_OUT = {
    "mixture": _public(public.mixture, 1, fixed=True, rival=_LIMMA),
    **_and_null("normal-3v3", replace(FEW_SAMPLES, cohort=cohorts.normal_tissue), 0.27),
    **_and_null("normal-5v5-many", replace(MANY, cohort=cohorts.normal_tissue), 0.47),
    **_and_null("normal-10v10", replace(SOME, cohort=cohorts.normal_tissue), 0.33),
}

_RAW = {"normalize": "none"}

HARD = {
    **_and_null("rna-3v3", replace(FEW_SAMPLES, cohort=cohorts.rna_with_proteins), 0.21),
    **_and_null("rna-5v5-many", replace(MANY, cohort=cohorts.rna_with_proteins), 0.39),
    **_and_null("rna-10v10", replace(SOME, cohort=cohorts.rna_with_proteins), 0.22),
    **_and_null("2v2", Split((2, 2), 0.05, effect=4.5), 0.26, draws=200),
    "2v2-many": Row(Split((2, 2), 0.25, effect=3.5), 200, 0.36),
    **_and_null("4v16", Split((4, 16), 0.05), 0.21),
    **_and_null("phosphosites", replace(SOME, cohort=cohorts.phosphosites), 0.13),
    **_and_null("real-missing", replace(SOME, cohort=cohorts.all_proteins), 0.19),
    **_and_null("half-shared", SOME, 0.23, twists.half_shared),
    **_and_null("contrary-view", replace(SOME, coupling=-1.4), 0.48),
    **_and_null("outlier", replace(SOME, outlier=3), 0.13),
    **_and_null("rising", replace(SOME, changed=0.25, rising=True), 0.50, twists.half_loaded),
    **_and_null("half-loaded-missing", SMALL, 0.18, twists.half_loaded, with_missing),
    **_and_null("along-factors", replace(SOME, along_factors=True), 0.27),
    **_and_null("panel-100", Setting(features=100), 0.20, draws=400),
    **_and_null("panel-50", Setting(features=50), 0.22, draws=400, options=_RAW),
    **_and_null("panel-20", Setting(features=20), 0.29, draws=400, options=_RAW),
    **_and_null("alpha-0.01", SOME, 0.10, draws=200, options={"alpha": 0.01}),
    **_and_null("alpha-0.1", SOME, 0.35, draws=200, options={"alpha": 0.1}),
    "alpha-0.01-sparse": Row(SPARSE, 40, 0.46, options={"alpha": 0.01}),
    "alpha-0.1-sparse": Row(SPARSE, 40, 0.77, options={"alpha": 0.1}),
}

DESIGNS = {
    **_and_null("pairs", SMALL, 0.24, with_pairs),
    **_and_null("pairs-missing", SMALL, 0.12, with_pairs, with_missing),
    **_and_null("batches", SMALL, 0.19, with_batches),
    **_and_null("batches-missing", SMALL, 0.11, with_batches, with_missing),
    **_and_null("covariate", SMALL, 0.17, with_covariate),
    **_and_null("covariate-missing", SMALL, 0.10, with_covariate, with_missing),
    **{
        f"hidden-{name}": replace(REAL[name], options={"hidden_factors": True}, rival=("no factors", times))
        for name, times in {"5v5-some": 1, "10v10-some": 1.4, "20v20-some": 1.7, "20v20-many": 1}.items()
    },
    **{
        f"hidden-{name}": replace(row, options={"hidden_factors": True})
        for name, row in REAL.items()
        if name in ("5v5-null", "10v10-null", "20v20-null")
    },
    **_and_null("several-views", replace(SOME, cohort=cohorts.phosphosites_with_rna), 0.19),
    **_and_null("peptides", MANY, 0.11, twists.as_peptides),
    **_and_null(
        "peptides-drifting",
        replace(THREE, features=3000, effect=6),
        0.5,
        partial(twists.as_peptides, drift=0.3),
    ),
    **_and_null("feature-data", SMALL, 0.43, twists.feature_facts),
    **_and_null("counts-primary", replace(THREE, effect=4.5, counts="primary"), 0.59, rival=_EDGER),
    **_and_null("counts-auxiliary", replace(THREE, counts="auxiliary"), 0.35),
    **_and_null("one-view", SOME, 0.22, options={"auxiliary": None}),
    **_and_null(
        "detection",
        replace(SMALL, sizes=(20, 20)),
        0.78,
        with_missing,
        twists.lost_if_changed,
        column="detection_q_value",
    ),
}

_HELPS = ("one view", 1.1)

COMPARISONS = {
    **_and_null("reference", layouts.REFERENCE, 0.37),
    **_and_null("noisier-group", layouts.NOISIER_GROUP, 0.47),
    **_and_null("2v2-among-others", layouts.SIX_GROUPS_OF_TWO, 0.30),
    **_and_null("four-pairs", layouts.FOUR_PAIRS, 0.39),
    **_and_null("any", layouts.ANY, 0.40),
    **_and_null("interaction-2x2", layouts.interaction(times=2, replicates=4, effect=3.2), 0.43),
    **_and_null("interaction-2x3", layouts.interaction(times=3, replicates=3, effect=4), 0.51),
    **_and_null("contrast", layouts.CONTRAST, 0.41),
    **_and_null("slope", layouts.SLOPE, 0.43),
    **_and_null("measured-thrice", layouts.MEASURED_THRICE, 0.24),
    **_and_null("within-subjects", layouts.WITHIN_SUBJECTS, 0.44),
    **_and_null("between-subjects", layouts.BETWEEN_SUBJECTS, 0.62),
    **_and_null("plexes", layouts.PLEXES, 0.37, twists.lost_plexes),
    **_and_null("threshold", replace(SOME, threshold=0.3), 0.28, options={"min_log2_fold_change": 0.3}),
    **_and_null(
        "beyond-parent",
        replace(SOME, effect=4, coupling=0, cohort=cohorts.phosphosites),
        0.30,
        twists.changing_parents,
        column="parent_adjusted_q_value",
    ),
    **_and_null("mislabelled-3v3", FEW_SAMPLES, 0.20, twists.mislabelled),
    **_and_null("mislabelled-10v10", SOME, 0.20, twists.mislabelled),
    **_and_null("other-names-3v3", FEW_SAMPLES, 0.20, twists.other_names),
    **_and_null("other-names-10v10", SOME, 0.20, twists.other_names),
    **_and_null("other-individuals-3v3", replace(FEW_SAMPLES, other_individuals=True), 0.23, rival=_HELPS),
    **_and_null("other-individuals-10v10", replace(SOME, other_individuals=True), 0.25, rival=_HELPS),
}

# The published estimator is measured, not judged: it is there to reproduce the literature.
KERNEL = {
    f"kernel-{name}": replace(row, draws=100, power=0, options={"method": "kernel"}, judged=False)
    for name, row in {
        "vignette": Row(lambda _, seed: simulate.vignette(seed), 100),
        **{name: SIMULATED[name] for name in ("sparse", "omics", "null-correlated-views")},
        **{name: row for name, row in REAL.items() if name.endswith(("-null", "-some"))},
    }.items()
}

GROUPS = {
    "held-out": HELD_OUT,
    "studies": STUDIES,
    "comparisons": COMPARISONS,
    "simulated": SIMULATED,
    "real": REAL,
    "hard": HARD,
    "designs": DESIGNS,
    "kernel": KERNEL,
}
ROWS = {name: row for group in GROUPS.values() for name, row in group.items()}
