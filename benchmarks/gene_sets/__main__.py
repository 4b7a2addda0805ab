"""Prints the gene-set test's false discovery rate, what it finds in a real comparison, and its time."""

import argparse
import time
import timeit
import zlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.gene_sets.fry import run_fry
from benchmarks.gene_sets.trials import TRIALS, Trial, microsatellites, tumour_against_normal
from benchmarks.scorecard.cohorts import add_data_option
from mvcars.analysis import analyze_dataset
from mvcars.inputs.gmt import read_gene_sets
from mvcars.inputs.limits import Limits
from mvcars.model.dataset import Dataset
from mvcars.model.findings import Findings
from mvcars.model.options import Options

ALPHA = 0.05
SMALL_P = 0.01
RUNS = 3  # the best counts
BESIDE_FRY = ("colon-6v6", "colon-noisier-4v16", "rat-3v3", "colon-changed-6v6", "colon-fifth-rising-6v6")


def false_discoveries(folder: Path, names: list[str], splits: int, with_fry: bool) -> None:
    print(f"| row | FDR | p < {SMALL_P} | power | fry's FDR | p < {SMALL_P} | power |\n{'| --- ' * 7}|")
    for name in names:
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        trials = [TRIALS[name](folder, rng) for _ in range(splits)]
        ours = [
            trial.analyze().gene_sets[["p_value", "q_value"]].set_axis(["p", "q"], axis=1) for trial in trials
        ]
        theirs = _figures(trials, run_fry(trials)) if with_fry and name in BESIDE_FRY else "| |"
        print(f"| `{name}` | {_figures(trials, ours)} | {theirs} |", flush=True)


def _figures(trials: list[Trial], answers: list[pd.DataFrame]) -> str:
    """Shares: of the discoveries that are wrong, of null p that are small, of planted sets found."""
    rows = []
    for trial, answer in zip(trials, answers, strict=True):
        null, found = ~answer.index.isin(trial.changed), answer["q"] <= ALPHA
        wrong, small = (found & null).sum() / max(found.sum(), 1), (answer["p"][null] < SMALL_P).mean()
        rows.append([wrong, small, found[list(trial.planted)].mean()])
    return " | ".join("" if np.isnan(mean) else f"{mean:.3f}" for mean in np.mean(rows, 0))


def immune_response(folder: Path, with_fry: bool) -> None:
    trial = microsatellites(folder)
    result = trial.analyze()
    print(f"\nMSI-H against MSS: {result.summary['gene_sets']}")
    print(result.gene_sets.head(10)[["size", "direction", "stands_out", "q_value", "folded"]].to_string())
    if with_fry:
        [theirs] = run_fry([trial])
        complete = replace(trial, values=trial.values.dropna()).analyze().gene_sets
        agreement = np.log(complete["p_value"]).corr(np.log(theirs["p"]))
        print(
            f"With no gaps, {complete['discovery'].sum()} of {len(complete)} sets; fry finds "
            f"{(theirs['q'] <= ALPHA).sum()} of {len(theirs)}. Correlation of log p: {agreement:.2f}."
        )


def speed(folder: Path, with_fry: bool) -> None:
    """The CPU time that sets add to an analysis. They are random, with the ontology's sizes."""
    print(f"\n| sets | samples | discoveries | seconds | fry's |\n{'| --- ' * 5}|")
    rng = np.random.default_rng(0)
    for count, size in ((1000, 6), (10_000, 6), (100_000, 6), (10_000, 36)):
        trial = tumour_against_normal(folder, rng, size)
        genes, sizes = trial.values.index.to_numpy(), rng.choice(np.diff(trial.sets.ends), count)
        sets = {n: rng.choice(genes, each, replace=False).tolist() for n, each in enumerate(sizes)}
        trial = replace(trial, sets=read_gene_sets(sets, Limits(), Findings()))
        dataset, options = trial.dataset(), Options(**trial.options)
        ours = _seconds(dataset, options) - _seconds(replace(dataset, gene_sets=()), options)
        theirs = f"{run_fry([trial], RUNS)[0]['seconds'].min():.2f}" if with_fry else ""
        found = analyze_dataset(dataset, options).summary["gene_sets"]["discoveries"]
        print(f"| {count:,} | {2 * size} | {found:,} | {ours:.3f} | {theirs} |", flush=True)


def _seconds(dataset: Dataset, options: Options) -> float:
    work = partial(analyze_dataset, dataset, options)
    return min(timeit.repeat(work, timer=time.process_time, repeat=RUNS, number=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--only", default="", help="the rows whose names hold this; or `immune`, or `speed`")
    parser.add_argument("--splits", type=int, default=100)
    parser.add_argument("--no-fry", dest="fry", action="store_false", help="leave out R")
    given = parser.parse_args()
    if names := [name for name in TRIALS if given.only in name]:
        false_discoveries(given.data, names, given.splits, given.fry)
    if given.only in ("", "immune"):
        immune_response(given.data, given.fry)
    if given.only in ("", "speed"):
        speed(given.data, given.fry)


if __name__ == "__main__":
    main()
