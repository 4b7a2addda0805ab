"""Runs limma's fry, which takes neither gaps nor a test of several coefficients."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.gene_sets.trials import Trial
from benchmarks.scorecard.cohorts import centred


def suits(trial: Trial) -> bool:
    return trial.scale == "log" and not trial.options.keys() & {
        "comparisons",
        "subject",
        "rollup",
        "hidden_factors",
    }


def run_fry(trials: Sequence[Trial], runs: int = 1) -> list[pd.DataFrame]:
    """For each trial, `p`, `q` and `seconds` by set, from the median-centred features that have no gap."""
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(number)) for number in range(len(trials))]
        for trial, folder in zip(trials, folders, strict=True):
            _write(trial, folder)
        script = Path(__file__).with_name("fry.R")
        subprocess.run(["Rscript", script, *folders], check=True, env=os.environ | {"RUNS": str(runs)})
        found = [pd.read_csv(folder / "found.tsv", sep="\t", index_col=0) for folder in folders]
    return [each.set_axis(trial.sets.names[each.index]) for trial, each in zip(trials, found, strict=True)]


def _write(trial: Trial, folder: Path) -> None:
    folder.mkdir()
    values, sheet, options, sets = centred(trial.values.dropna()), trial.sheet, trial.options, trial.sets
    factors = [options[name] for name in ("batch", "pair") if name in options]
    if "slope" in options:
        tested, others = sheet[options["slope"]], sheet[factors]
    else:
        compared = sheet["condition"].isin([options["reference"], options.get("treatment")])
        tested = sheet["condition"] == options["reference"]
        others = sheet[factors].assign(
            other=sheet["condition"].where(~compared & ("treatment" in options), "")
        )
    design = pd.DataFrame({"mean": 1}, sheet.index)
    dummies = [pd.get_dummies(column, prefix=name, drop_first=True) for name, column in others.items()]
    pd.concat([design, *dummies, tested], axis=1).astype(float).to_csv(
        folder / "design.tsv", sep="\t", index=False
    )
    values.to_numpy(float).tofile(folder / "values")

    rows = values.index.get_indexer(sets.genes)[sets.members]
    owners = np.repeat(np.arange(len(sets.names)), np.diff(sets.ends))
    kept = (rows >= 0) & (np.bincount(owners, rows >= 0) >= options.get("min_set_size", 5))[owners]
    np.c_[owners, rows + 1][kept].astype(np.int32).tofile(folder / "members")
