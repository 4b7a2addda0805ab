"""The analyses on which the tests compare mvcars with limma. Run this module to store limma's output again.

Both get the same values, and neither normalises them.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.scorecard import cohorts, peers, public
from benchmarks.scorecard.peers import Task
from mvcars.simulate import Setting, draw, with_batches, with_covariate, with_missing, with_pairs

STORED = Path(__file__).parents[2] / "tests/claims/limma.tsv.gz"
_STORED_FEATURES = 500

Case = tuple[dict[str, Any], Task]  # the arguments of `mvcars.analyze`, and the same question for limma


def simulated(*twists: Callable) -> Case:
    """One view, 8v8. The variance is the same in both conditions, and falls as the level rises."""
    rng = np.random.default_rng(0)
    drawn = draw(Setting(features=1000, sizes=(8, 8)), rng)
    means = np.where(drawn.treated, drawn.means[:, [0]], drawn.means[:, [1]])
    level = means.mean(axis=1, keepdims=True)
    study = replace(drawn, primary=means + (drawn.primary - means) * np.exp((level.mean() - level) / 6))
    for twist in twists:
        study = twist(study, rng)
    arguments = study.arguments | {"auxiliary": None, "normalize": "none"}
    return arguments, Task.like(arguments)


def subjects(tested: str, comparison: str) -> Case:
    """Six subjects in each arm, seen twice. As limma assumes, every feature has the same correlation."""
    rng, place = np.random.default_rng(0), np.arange(24)
    columns = {"arm": np.repeat(["a", "b"], 12), "visit": np.tile(["v1", "v2"], 12), "subject": place // 2}
    sheet = pd.DataFrame(columns).rename("s{}".format)
    noise = rng.standard_normal((1000, 24)) + rng.standard_normal((1000, 12))[:, place // 2]
    changes = (rng.random((1000, 2)) < 0.2) * rng.normal(0, 2, (1000, 2)) @ [place >= 12, place % 2]
    values = rng.normal(20, 2, (1000, 1)) + np.sqrt(0.5 / rng.chisquare(6, (1000, 1))) * (noise + changes)
    task = Task(
        pd.DataFrame(values, columns=sheet.index).rename("f{}".format), sheet, "~ arm * visit", tested
    )
    options = {"condition": ["arm", "visit"], "subject": "subject", "comparisons": comparison}
    return _case(replace(task, block="subject"), **options)


def rat(tested: str, comparison: str, folder: Path) -> Case:
    values, sheet = (public.table(folder, "rat", name) for name in ("matrix", "sheet"))
    task = Task(cohorts.centred(values), sheet, "~ sex * relevel(factor(timepoint), 'SED')", tested)
    return _case(task, condition=["sex", "timepoint"], comparisons=comparison)


def purity(folder: Path) -> Case:
    values, sheet = cohorts.read(folder, "proteins"), cohorts.read(folder, "samples")[["purity"]].dropna()
    sheet = sheet[sheet.index.isin(values.columns)]
    return _case(Task(cohorts.centred(values[sheet.index]), sheet, "~ purity", "purity"), slope="purity")


def lens(tested: str, comparison: str, folder: Path) -> Case:
    sheet = cohorts.read_table(folder / "studies/lens/sheet.tsv")
    export = pd.read_csv(folder / "studies/lens/proteins.csv.gz", index_col=1).iloc[:, 1:]
    export = export.rename(columns=lambda heading: heading.split()[-1])
    task = Task(cohorts.centred(np.log2(export.where(export > 0))), sheet, "~ condition + plex", tested)
    return _case(task, batch="plex", comparisons=comparison)


def _case(task: Task, **options: Any) -> Case:
    return {
        "primary": task.values,
        "samples": task.sheet,
        "scale": "log",
        "normalize": "none",
    } | options, task


_DESIGNS = {
    "plain": (),
    "pairs": (with_pairs,),
    "batches": (with_batches,),
    "covariate": (with_covariate,),
    "batches-and-covariate": (with_batches, with_covariate),
}
SIMULATED_CASES = {
    **{name: partial(simulated, *twists) for name, twists in _DESIGNS.items()},
    **{f"{name}-missing": partial(simulated, *twists, with_missing) for name, twists in _DESIGNS.items()},
    "between-subjects": partial(subjects, "^armb$", "b:v1 - a:v1"),
    "within-subjects": partial(subjects, "^visitv2$", "a:v2 - a:v1"),
}
REAL_CASES = {
    "rat-sex": partial(rat, "^sexMale$", "Male:SED - Female:SED"),
    "rat-training": partial(rat, "^relevel.*8W$", "Female:8W - Female:SED"),
    "rat-training-by-sex": partial(rat, ":.*8W$", "(Male:8W - Male:SED) - (Female:8W - Female:SED)"),
    "rat-interaction": partial(rat, ":", "interaction"),
    "purity": purity,
    "lens-P0": partial(lens, "P0", "P0 - E15"),
    "lens-any": partial(lens, "condition", "any"),
}

if __name__ == "__main__":
    tasks = {name: case()[1] for name, case in SIMULATED_CASES.items()}
    tasks |= {name: case(cohorts.default_folder())[1] for name, case in REAL_CASES.items()}
    tables = {}
    for name, table in zip(tasks, peers.run(list(tasks.values()), ["limma"]), strict=True):
        print(f"{name}: {(table['q_value'] <= 0.05).sum():,} discoveries")
        tables[name] = (
            table[["effect", "p_value"]].dropna(subset="p_value").sample(_STORED_FEATURES, random_state=0)
        )
    stored = pd.concat(tables, names=["case", "feature"])
    stored.to_csv(STORED, sep="\t", float_format="%.7g", compression={"method": "gzip", "mtime": 0})
