"""Whether discoveries in a few MSI-H and MSS tumours point the same way in the tumours that were left out.

The target, at each size, is 1.5 times limma's discoveries with 95% of their signs confirmed. Shuffling the
RNA's rows leaves mvcars all that it has but the second view. Exits with 1 if a target is missed.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import mvcars
from benchmarks.scorecard import peers
from benchmarks.scorecard.cohorts import add_data_option, complete_views, tumours
from benchmarks.scorecard.report import markdown

ALPHA = 0.05
TIMES_LIMMA = 1.5
CONFIRMED = 0.95


def replicate(folder: Path, size: int, seeds: range) -> pd.DataFrame:
    """For each draw and method, the discoveries and how many of their signs are confirmed."""
    groups = {condition: tumours(folder, condition) for condition in ("MSI-H", "MSS")}
    sheet = pd.concat(pd.DataFrame({"condition": condition}, names) for condition, names in groups.items())
    cohort = complete_views(folder, sheet.index)
    records, tasks, left_out_changes = [], [], []

    def score(method: str, q_values: pd.Series, effect: pd.Series, later: pd.Series) -> None:
        found = q_values.index[q_values <= ALPHA]
        records.append((method, len(found), (effect[found] * later[found] > 0).sum()))

    for seed in seeds:
        rng = np.random.default_rng(seed)
        used = sheet.groupby("condition").sample(size, random_state=rng)
        msi, mss = (cohort.primary[names.difference(used.index)].mean(axis=1) for names in groups.values())
        protein, rna = cohort.primary[used.index], cohort.views["rna"][used.index]
        views = {"mvcars": rna, "mvcars, parents shuffled": rna.set_axis(rng.permutation(rna.index))}
        for method, view in views.items():
            result = mvcars.analyze(protein, used, auxiliary=view, reference="MSS", scale="log")
            score(method, result.table["q_value"], result.table["log2_fold_change"], msi - mss)
            if view is rna:
                score("BH, same T", result.table["bh_q_value"], result.table["log2_fold_change"], msi - mss)
        tasks.append(peers.Task(protein, used, mvcars.Options(reference="MSS")))
        left_out_changes.append(msi - mss)
    for table, later in zip(peers.run(tasks), left_out_changes, strict=True):
        score("limma", table["limma"], table["effect"], later)
    return pd.DataFrame(records, columns=["method", "found", "confirmed"])


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scorecard.replication", description=__doc__)
    parser.add_argument("--draws", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    add_data_option(parser)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.draws)
    lines, holds = [], True
    for size in (6, 10):
        by_method = replicate(arguments.data, size, seeds).groupby("method", sort=False)
        found, error = by_method["found"].mean(), by_method["found"].sem()
        times, confirmed = found / found["limma"], by_method["confirmed"].mean() / found
        holds &= times["mvcars"] >= TIMES_LIMMA and confirmed["mvcars"] >= CONFIRMED
        lines += [
            (
                f"{size}v{size}",
                m,
                f"{found[m]:.0f} ± {error[m]:.0f}",
                f"{times[m]:.2f}",
                f"{confirmed[m]:.1%}",
            )
            for m in found.index
        ]
    print(markdown(["samples", "method", "mean discoveries", "times limma's", "signs confirmed"], lines))
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
