"""mvcars beside limma on whole public datasets, read from their files with the default options.

limma runs twice on the features that mvcars tests: centred by the median, as is usual, and on the values as
mvcars normalised them. Exits with 1 if over 5% of the discoveries in the DIA-NN mixture are human.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.scorecard import peers
from benchmarks.scorecard.cohorts import add_data_option
from benchmarks.scorecard.report import markdown
from mvcars import Options, Result
from mvcars.analysis import analyze_dataset
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source
from mvcars.model.dataset import UNNAMED

ALPHA = 0.05
MIXTURE = "DIA-NN, three species, 3v3"

# The primary view, the sheet, and any auxiliary view and parents; then the options.
JOBS = {
    "proteins with RNA, MSI-H against MSS": (
        ("colon/proteins.tsv.gz", "colon/samples.tsv", "colon/rna.tsv.gz"),
        Options(reference="MSS"),
    ),
    "phosphosites with proteins, MSI-H against MSS": (
        (
            "colon/phosphosites.tsv.gz",
            "colon/samples.tsv",
            "colon/proteins.tsv.gz",
            "colon/phosphosite_parents.tsv.gz",
        ),
        Options(reference="MSS"),
    ),
    "proteins, 96 tumours against their normal tissue": (
        ("colon/paired_proteins.tsv.gz", "colon/paired_samples.tsv"),
        Options(reference="normal", pair="patient"),
    ),
    MIXTURE: (("exports/diann_pg_matrix.tsv", "exports/diann_samples.txt"), Options(reference="A")),
}


def analyse(folder: Path, job: str) -> Result:
    files, options = JOBS[job]
    primary, sheet, *further = (Source(name, folder / name) for name in files)
    views = {role: {UNNAMED: file} for role, file in zip(("auxiliary", "parents"), further, strict=False)}
    return analyze_dataset(
        read_dataset(primary, sheet, views.get("auxiliary"), views.get("parents")), options
    )


def is_human(folder: Path) -> pd.Series:
    """For each protein group of one species in the mixture. Only the human proteins are unchanged."""
    (matrix, _), _ = JOBS[MIXTURE]
    names = pd.read_csv(folder / matrix, sep="\t", index_col="Protein.Group")["Protein.Names"]
    species = pd.DataFrame({s: names.str.contains(f"_{s}", na=False) for s in ("HUMAN", "YEAST", "ECOLI")})
    return species.loc[species.sum(axis=1) == 1, "HUMAN"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scorecard.real_jobs", description=__doc__)
    add_data_option(parser)
    folder = parser.parse_args().data
    lines, found = [], {}
    for job in JOBS:
        result = analyse(folder, job)
        task = peers.Task.like(result)
        usual, alike = peers.run([task.median_centred(), task])
        q_values = {
            "mvcars": result.table["q_value"],
            "BH, same T": result.table["bh_q_value"],
            "limma, median-centred": usual["limma"],
            "limma, normalised by mvcars": alike["limma"],
        }
        found[job] = {method: q.index[q <= ALPHA] for method, q in q_values.items()}
        effect_gap = (result.table["log2_fold_change"] - alike["effect"]).abs().max()
        agreement = np.log(result.table["p_value"]).corr(np.log(alike["p_value"]))
        counts = (f"{len(features):,}" for features in (alike.index, *found[job].values()))
        lines.append((job, *counts, f"{effect_gap:.0e}", f"{agreement:.4f}"))
    header = ["job", "tested", *found[MIXTURE], "largest gap to limma's effects", "correlation of log p"]
    print(markdown(header, lines), end="\n\n")

    human = is_human(folder)
    calls = {method: human[human.index.intersection(features)] for method, features in found[MIXTURE].items()}
    shares = [(method, f"{(~each).sum():,}", f"{each.mean():.1%}") for method, each in calls.items()]
    print(markdown([MIXTURE, "true discoveries", "human share of the discoveries"], shares))
    return int(calls["mvcars"].mean() > ALPHA)


if __name__ == "__main__":
    sys.exit(main())
