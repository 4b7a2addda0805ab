"""The studies on which the tests compare mvcars with limma. Run this module to store limma's output again."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.scorecard import peers
from mvcars import Options
from mvcars.simulate import Setting, Study, draw, with_batches, with_covariate, with_missing, with_pairs

STORED = Path(__file__).parents[2] / "tests/claims/limma.tsv.gz"

DESIGNS = {
    "plain": (),
    "pairs": (with_pairs,),
    "batches": (with_batches,),
    "covariate": (with_covariate,),
    "batches-and-covariate": (with_batches, with_covariate),
}
CASES = DESIGNS | {f"{name}-missing": (*twists, with_missing) for name, twists in DESIGNS.items()}


def study_of(case: str) -> Study:
    """One view, 8v8. The variance is the same in both conditions, and falls as the level rises."""
    rng = np.random.default_rng(0)
    drawn = draw(Setting(features=1000, sizes=(8, 8)), rng)
    means = np.where(drawn.treated, drawn.means[:, [0]], drawn.means[:, [1]])
    level = means.mean(axis=1, keepdims=True)
    study: Study = replace(
        drawn, primary=means + (drawn.primary - means) * np.exp((level.mean() - level) / 6)
    )
    for twist in CASES[case]:
        study = twist(study, rng)
    return study.with_options(auxiliary=None, normalize="none")


def task_of(study: Study) -> peers.Task:
    """Of the features that have two values in each condition."""
    seen = study.primary.notna().T.groupby(study.treated).sum().min()
    options = Options(
        **{name: study.arguments[name] for name in study.arguments.keys() & Options.model_fields}
    )
    return peers.Task(study.primary[seen >= 2], study.samples, options)


if __name__ == "__main__":
    tables = peers.run([task_of(study_of(case)) for case in CASES])
    stored = pd.concat(tables, keys=CASES, names=["case"])[["effect", "p_value"]]
    stored.to_csv(STORED, sep="\t", float_format="%.7g", compression={"method": "gzip", "mtime": 0})
