"""The rows of the scorecard: what each one draws, how it is analysed, and what it must reach."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.scorecard import cohorts, twists
from benchmarks.scorecard.layouts import Layout, crossed
from benchmarks.scorecard.splits import Split
from mvcars import simulate
from mvcars.simulate import Setting, Study, with_batches, with_covariate, with_missing, with_pairs

Twist = Callable[[Study, np.random.Generator], Study]


@dataclass(frozen=True)
class Row:
    source: Setting | Callable[[Path, int], Study]
    draws: int
    power: float = 0.0  # the target
    twists: tuple[Twist, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    column: str = "q_value"  # of the result, which makes the calls
    rival: tuple[str, float] = ("bh", 1.0)  # the power must be at least this multiple of that method's
    judged: bool = True

    @property
    def alpha(self) -> float:
        return self.options.get("alpha", 0.05)

    def study(self, seed: int, folder: Path) -> Study:
        source, rng = self.source, np.random.default_rng([seed, 1])
        study = simulate.draw(source, seed) if isinstance(source, Setting) else source(folder, seed)
        for twist in self.twists:
            study = twist(study, rng)
        return study.with_options(**self.options)


SPARSE = Setting("sparse", features=5000, sizes=(50, 60), changed=0.04, variance_df=inf)
OMICS = Setting()
SMALL = Setting(features=4000)
THREE = replace(OMICS, sizes=(3, 3), effect=3.2)
SOME = Split((10, 10), 0.05)

SIMULATED = {
    "sparse": Row(SPARSE, 40, 0.70),
    "sparse-unequal": Row(replace(SPARSE, noise=(1, 2), correlation=(0.7, 0)), 40, 0.67),
    "sparse-mixed-variances": Row(replace(SPARSE, sizes=(8, 12), ratio_spread=0.5, variance_df=10), 40, 0.45),
    "omics": Row(OMICS, 40, 0.30),
    "omics-one-variance": Row(Setting(variance_df=inf), 40, 0.45),
    "omics-3v3": Row(THREE, 40, 0.28),
    "omics-unbalanced": Row(Setting(sizes=(5, 20), noise=(2, 1)), 40, 0.39),
    "omics-useless-view": Row(Setting(coupling=0, correlation=(0, 0)), 40, 0.22),
    "omics-heavy-tails": Row(Setting(tail_df=4), 40, 0.38),
    "omics-factors": Row(Setting(factor_share=0.3), 40, 0.28),
    "omics-missing": Row(OMICS, 40, 0.18, twists=(with_missing,)),
    "panel-300": Row(Setting(features=300), 200, 0.23),
    "null-correlated-views": Row(Setting(changed=0, correlation=(0.8, 0.8)), 400),
    "null-factors": Row(Setting(changed=0, factor_share=0.3), 400),
}

REAL = {
    "3v3-null": Row(Split((3, 3)), 400),
    "3v3-few": Row(Split((3, 3), 0.003, effect=7), 200, 0.65),
    "3v3-some": Row(Split((3, 3), 0.05, effect=3.5), 200, 0.25),
    "5v5-null": Row(Split((5, 5)), 400),
    "5v5-few": Row(Split((5, 5), 0.003, effect=7), 200, 0.84),
    "5v5-some": Row(Split((5, 5), 0.05), 200, 0.15),
    "5v5-many": Row(Split((5, 5), 0.25), 200, 0.43),
    "5v5-coupled": Row(Split((5, 5), 0.05, coupling=1.4), 200, 0.20),
    "10v10-null": Row(Split((10, 10)), 400),
    "10v10-some": Row(SOME, 200, 0.25),
    "10v10-coupled": Row(replace(SOME, coupling=1.4), 200, 0.34),
    "20v20-null": Row(Split((20, 20)), 400),
    "20v20-some": Row(Split((20, 20), 0.05), 200, 0.30),
    "20v20-many": Row(Split((20, 20), 0.25), 200, 0.53),
}


def _and_null(name: str, source: Setting | Split | Layout, draws: int = 0, **fields: Any) -> dict[str, Row]:
    """A row, and its twin in which no primary feature changes.

    A draw on real noise varies far more than a simulated one, and a null draw is all or nothing.
    """
    draws = draws or (40 if isinstance(source, Setting) else 100)
    if isinstance(source, Split) and (source.along_factors or source.coupling < 0):
        null = replace(source, parents_only=True)
    else:
        null = replace(source, changed=0)
    return {name: Row(source, draws, **fields), f"{name}-null": Row(null, max(draws, 200), **fields)}


# Noise on which no constant of the estimator was set. Keep it so.
UNSEEN = {
    name: row
    for noise, cohort in {"rna": cohorts.rna_with_proteins, "normal": cohorts.normal_tissue}.items()
    for label, split in {
        "3v3": Split((3, 3), 0.05, effect=3.5),
        "5v5-many": Split((5, 5), 0.25),
        "10v10": SOME,
    }.items()
    for name, row in _and_null(f"{noise}-{label}", replace(split, cohort=cohort), 200).items()
}

HARD = {
    **_and_null("2v2", Split((2, 2), 0.05, effect=4.5), 200),
    "2v2-many": Row(Split((2, 2), 0.25, effect=3.5), 200),
    **_and_null("4v16", Split((4, 16), 0.05)),
    **_and_null("phosphosites", replace(SOME, cohort=cohorts.phosphosites)),
    **_and_null("real-missing", replace(SOME, cohort=cohorts.all_proteins)),
    **_and_null("half-shared", SOME, twists=(twists.half_shared,)),
    **_and_null("contrary-view", replace(SOME, coupling=-1.4)),
    **_and_null("outlier", replace(SOME, outlier=3)),
    **_and_null("rising", replace(SOME, changed=0.25, rising=True), twists=(twists.half_loaded,)),
    **_and_null("half-loaded-missing", SMALL, twists=(twists.half_loaded, with_missing)),
    **_and_null("along-factors", replace(SOME, along_factors=True)),
    **_and_null("panel-100", Setting(features=100), 400),
    **_and_null("panel-50", Setting(features=50), 400, options={"normalize": "none"}),
    **_and_null("panel-20", Setting(features=20), 400, options={"normalize": "none"}),
    **_and_null("alpha-0.01", SOME, 200, options={"alpha": 0.01}),
    **_and_null("alpha-0.1", SOME, 200, options={"alpha": 0.1}),
    "alpha-0.01-sparse": Row(SPARSE, 40, options={"alpha": 0.01}),
    "alpha-0.1-sparse": Row(SPARSE, 40, options={"alpha": 0.1}),
}


def _hidden(name: str, times_bh: float = 1.0) -> dict[str, Row]:
    row = replace(REAL[name], power=0, options={"hidden_factors": True}, rival=("bh-plain", times_bh))
    return {f"hidden-{name}": row}


DESIGNS = {
    **_and_null("pairs", SMALL, twists=(with_pairs,)),
    **_and_null("pairs-missing", SMALL, twists=(with_pairs, with_missing)),
    **_and_null("batches", SMALL, twists=(with_batches,)),
    **_and_null("batches-missing", SMALL, twists=(with_batches, with_missing)),
    **_and_null("covariate", SMALL, twists=(with_covariate,)),
    **_and_null("covariate-missing", SMALL, twists=(with_covariate, with_missing)),
    **_hidden("5v5-null"),
    **_hidden("5v5-some"),
    **_hidden("10v10-null"),
    **_hidden("10v10-some", 1.4),
    **_hidden("20v20-null"),
    **_hidden("20v20-some", 1.7),
    **_hidden("20v20-many"),
    **_and_null("three-conditions", Split((10, 20), 0.05, effect=3.2), twists=(twists.third_condition,)),
    **_and_null("several-views", replace(SOME, cohort=cohorts.phosphosites_with_rna)),
    **_and_null("feature-data", SMALL, twists=(twists.feature_facts,)),
    **_and_null("counts-primary", replace(THREE, effect=4.5, counts="primary"), rival=("limma", 1.0)),
    **_and_null("counts-auxiliary", replace(THREE, counts="auxiliary")),
    **_and_null("one-view", SOME, options={"auxiliary": None}),
    **_and_null(
        "parent-adjusted",
        replace(SMALL, correlation=(0, 0)),
        twists=(twists.on_parents,),
        column="parent_adjusted_q_value",
    ),
    **_and_null(
        "detection",
        replace(SMALL, sizes=(20, 20)),
        twists=(with_missing, twists.lost_if_changed),
        column="detection_q_value",
    ),
}


def _is(column: str, *levels: str) -> tuple[str, ...]:
    return tuple(f"{column} == '{level}'" for level in levels)


_FOUR = crossed(4, condition=["control", "treated", "x", "y"])
_AMONG_FOUR = Layout(
    _FOUR, _is("condition", "treated"), _is("condition", "x", "y"), noisier="condition == 'y'"
)
_TWO = ["control", "treated"]
_FACTORS = {"condition": ["condition", "time"], "reference": None}
_MAIN_EFFECTS = ("condition == 'treated'", *_is("time", "t1", "t2"))
_VISITS = crossed(5, condition=_TWO, time=["t0", "t1", "t2"])
_PLEXES = pd.DataFrame(
    [(plex, _TWO[channel < treated]) for plex, treated in enumerate([1, 4, 2, 3]) for channel in range(5)],
    columns=["plex", "condition"],
).assign(replicate=0)
_VIEWS = {"3v3": Split((3, 3), 0.05, effect=3.5), "10v10": SOME}

COMPARISONS = {
    **_and_null("reference", _AMONG_FOUR),
    **_and_null(
        "noisier-group",
        replace(_AMONG_FOUR, tested=_is("condition", "y"), others=_is("condition", "treated", "x")),
        options={"treatment": "y"},
    ),
    **_and_null(
        "2v2-among-others",
        Layout(
            crossed(2, condition=[*_TWO, *"wxyz"]), _is("condition", "treated"), _is("condition", *"wxyz")
        ),
        options={"treatment": "treated"},
    ),
    **_and_null(
        "four-pairs",
        Layout(crossed(4, condition=_TWO), _is("condition", "treated"), effect=4, shared=("replicate", 0.6)),
        options={"pair": "replicate"},
    ),
    **_and_null(
        "any", Layout(_FOUR, _is("condition", "treated", "x", "y"), effect=4), options={"comparisons": "any"}
    ),
    **_and_null(
        "interaction-2x2",
        Layout(
            crossed(4, condition=_TWO, time=["t0", "t1"]),
            ("condition == 'treated' and time == 't1'",),
            _MAIN_EFFECTS[:2],
        ),
        options=_FACTORS | {"comparisons": "interaction"},
    ),
    **_and_null(
        "interaction-2x3",
        Layout(
            crossed(3, condition=_TWO, time=["t0", "t1", "t2"]),
            tuple(f"condition == 'treated' and {time}" for time in _MAIN_EFFECTS[1:]),
            _MAIN_EFFECTS,
            effect=4,
        ),
        options=_FACTORS | {"comparisons": "interaction"},
    ),
    **_and_null(
        "contrast",
        Layout(
            _FOUR,
            ("condition == 'control'",),
            ("(condition == 'treated') * 1 - (condition == 'x') * 1", "condition == 'y'"),
        ),
        options={"comparisons": "(treated + x) / 2 - control"},
    ),
    **_and_null(
        "slope",
        Layout(crossed(3, dose=[0, 1, 2, 4, 8]), ("dose",)),
        options={"slope": "dose", "reference": None},
    ),
    **_and_null(
        "measured-thrice",
        Layout(crossed(5, condition=_TWO, run=[1, 2, 3]), _is("condition", "treated"), shared=("unit", 0.85)),
        options={"subject": "unit"},
    ),
    **_and_null(
        "within-subjects",
        Layout(_VISITS, _is("time", "t2"), _MAIN_EFFECTS[:2], effect=4, shared=("unit", 0.5)),
        options=_FACTORS | {"subject": "unit", "comparisons": "treated:t2 - treated:t0"},
    ),
    **_and_null(
        "between-subjects",
        Layout(_VISITS, _MAIN_EFFECTS[:1], _MAIN_EFFECTS[1:], shared=("unit", 0.5)),
        options=_FACTORS
        | {
            "subject": "unit",
            "comparisons": "(treated:t0 + treated:t1 + treated:t2 - control:t0 - control:t1 - control:t2) / 3",
        },
    ),
    **_and_null(
        "plexes",
        Layout(_PLEXES, _is("condition", "treated"), effect=4),
        twists=(twists.lost_plexes,),
        options={"batch": "plex"},
    ),
    **_and_null("threshold", replace(SOME, threshold=0.3), options={"min_log2_fold_change": 0.3}),
    **_and_null(
        "beyond-parent",
        replace(SOME, effect=4, coupling=0, cohort=cohorts.phosphosites),
        twists=(twists.changing_parents,),
        column="parent_adjusted_q_value",
    ),
}
for _size, _split in _VIEWS.items():
    COMPARISONS |= _and_null(f"mislabelled-{_size}", _split, twists=(twists.mislabelled,))
    COMPARISONS |= _and_null(f"other-names-{_size}", _split, twists=(twists.other_names,))
    COMPARISONS |= _and_null(
        f"other-individuals-{_size}", replace(_split, other_individuals=True), rival=("one-view", 1.0)
    )

# The published estimator is measured, not judged: it is there to reproduce the literature.
KERNEL = {
    f"kernel-{name}": replace(row, draws=100, power=0, options={"method": "kernel"}, judged=False)
    for name, row in {
        "vignette": Row(lambda folder, seed: simulate.vignette(seed), 100),
        **{name: SIMULATED[name] for name in ("sparse", "omics", "null-correlated-views")},
        **{name: row for name, row in REAL.items() if name.endswith(("-null", "-some"))},
    }.items()
}

GROUPS = {
    "simulated": SIMULATED,
    "real": REAL,
    "unseen": UNSEEN,
    "hard": HARD,
    "designs": DESIGNS,
    "comparisons": COMPARISONS,
    "kernel": KERNEL,
}
ROWS = {name: row for group in GROUPS.values() for name, row in group.items()}
