"""The CPTAC colon cancer cohort (Vasaikar et al., Cell 2019), as a source of real noise."""

import argparse
import os
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from mvcars.arrays import Floats

_LEADING_FACTORS = 5


def default_folder() -> Path:
    return Path(os.environ.get("MVCARS_TEST_DATA", Path(__file__).parents[3] / "shared/data"))


def add_data_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, default=default_folder(), help="the public datasets' folder (MVCARS_TEST_DATA)"
    )


@dataclass(frozen=True)
class Cohort:
    """Log2 views of the same samples."""

    primary: pd.DataFrame
    views: dict[str, pd.DataFrame]
    parents: pd.Series  # each primary feature's gene, which names its row in the other views

    @cached_property
    def factor_loadings(self) -> Floats:
        """Features by the leading principal components, each scaled by its size."""
        values = self.primary.to_numpy()
        standard = (values - values.mean(axis=1, keepdims=True)) / values.std(axis=1, keepdims=True)
        return standard @ np.linalg.eigh(standard.T @ standard).eigenvectors[:, -_LEADING_FACTORS:]


@cache
def read_table(path: Path) -> pd.DataFrame:
    if not path.exists():
        raise SystemExit(
            f"{path} is absent. Name the public datasets' folder with --data or MVCARS_TEST_DATA."
        )
    return pd.read_csv(path, sep="\t", index_col=0)


def read(folder: Path, name: str) -> pd.DataFrame:
    return read_table(folder / "colon" / (f"{name}.tsv" if name.endswith("samples") else f"{name}.tsv.gz"))


def _tumours(folder: Path) -> pd.Index:
    """The MSS tumours that have both proteins and RNA."""
    sheet = read(folder, "samples")
    measured = read(folder, "proteins").columns.intersection(read(folder, "rna").columns)
    return measured.intersection(sheet.index[sheet["condition"] == "MSS"])


@cache
def complete_proteins(folder: Path) -> Cohort:
    """The MSS tumours, which are one population: the complete proteins whose RNA is expressed."""
    samples = _tumours(folder)
    protein, rna = read(folder, "proteins")[samples].dropna(), _expressed_rna(folder, samples)
    genes = protein.index.intersection(rna.index)
    return Cohort(centred(protein.loc[genes]), {"rna": centred(rna.loc[genes])}, genes.to_series())


@cache
def all_proteins(folder: Path) -> Cohort:
    """The MSS tumours with the missing values that they came with. Some proteins have no RNA."""
    samples = _tumours(folder)
    protein = _seen_in(0.2, read(folder, "proteins")[samples])
    return Cohort(protein, {"rna": centred(_expressed_rna(folder, samples))}, protein.index.to_series())


@cache
def phosphosites(folder: Path) -> Cohort:
    """The sites seen in half of the MSS tumours or more, with the proteins that carry them."""
    protein = all_proteins(folder).primary
    sites = _seen_in(0.5, read(folder, "phosphosites")[protein.columns])
    parents = read(folder, "phosphosite_parents")["parent"][sites.index]
    return Cohort(sites, {"protein": protein}, parents)


@cache
def phosphosites_with_rna(folder: Path) -> Cohort:
    sites = phosphosites(folder)
    return Cohort(sites.primary, sites.views | all_proteins(folder).views, sites.parents)


@cache
def rna_with_proteins(folder: Path) -> Cohort:
    """The views the other way round. Half of the transcripts have no protein."""
    protein = all_proteins(folder).primary
    rna = centred(_expressed_rna(folder, protein.columns))
    return Cohort(rna, {"protein": protein}, rna.index.to_series())


@cache
def normal_tissue(folder: Path) -> Cohort:
    """The proteins of the normal tissue, with those of the same patients' tumours."""
    sheet, values = read(folder, "paired_samples"), read(folder, "paired_proteins")
    normal, tumour = (
        _seen_in(0.8, values[part.index].set_axis(part["patient"], axis=1))
        for _, part in sheet.groupby("condition")
    )
    return Cohort(normal, {"tumour": tumour}, normal.index.to_series())


def _expressed_rna(folder: Path, samples: pd.Index) -> pd.DataFrame:
    rna = read(folder, "rna")[samples].dropna()
    return rna[rna.eq(0).mean(axis=1) < 0.1]


def _seen_in(share: float, view: pd.DataFrame) -> pd.DataFrame:
    return centred(view[view.notna().mean(axis=1) >= share])


def centred(view: pd.DataFrame) -> pd.DataFrame:
    """Each sample less its median ratio to the features' means, which is the usual normalisation."""
    return view - view.sub(view.mean(axis=1), axis=0).median()
