"""Runs limma's fry on two groups."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.gene_sets.trials import Trial
from benchmarks.scorecard.cohorts import centred
from mvcars import Options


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
    values, sets, options = centred(trial.values.dropna()), trial.sets, Options(**trial.options)
    values.to_numpy(float).tofile(folder / "values")
    (trial.sheet["condition"] != options.reference).to_numpy(np.int32).tofile(folder / "treated")
    rows = values.index.get_indexer(sets.genes)[sets.members]
    owners = np.repeat(np.arange(len(sets.names)), np.diff(sets.ends))
    kept = (rows >= 0) & (np.bincount(owners, rows >= 0) >= options.min_set_size)[owners]
    np.c_[owners, rows + 1][kept].astype(np.int32).tofile(folder / "members")
