"""Input files for the service, and the library's own answer to compare its results with."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from mvcars.analysis import analyze_dataset
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source
from mvcars.model.dataset import UNNAMED, Dataset
from mvcars.model.options import Options
from mvcars.model.result import Result
from mvcars.outputs.tables import write_table

BARE_TSV = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")


@dataclass(frozen=True)
class Files:
    primary: Path
    samples: Path
    auxiliary: Path

    def form(self) -> dict[str, tuple[str, bytes]]:
        return {part: (path.name, path.read_bytes()) for part, path in vars(self).items()}

    def dataset(self) -> Dataset:
        primary, samples, auxiliary = (Source(path.name, path) for path in vars(self).values())
        return read_dataset(primary, samples, {UNNAMED: auxiliary})

    def result(self, **options: Any) -> Result:
        return analyze_dataset(self.dataset(), Options(**options))

    def tsv(self, **options: Any) -> bytes:
        return as_tsv(self.result(**options).table)


def as_tsv(table: pd.DataFrame) -> bytes:
    file = io.BytesIO()
    write_table(table, "tsv", file)
    return file.getvalue()


def write_study(
    folder: Path, features: int, per_condition: int = 6, seed: int = 0, conditions: int = 2, stem: str = "s"
) -> Files:
    """Two views of `control`, `treated` and perhaps `sham` samples. A tenth of the features change."""
    random = np.random.default_rng(seed)
    sheet = pd.DataFrame({"condition": np.repeat(["control", "treated", "sham"][:conditions], per_condition)})
    sheet.index = pd.Index([f"{stem}{number}" for number in sheet.index], name="sample")
    ids = [f"gene{number}" for number in range(features)]
    effects = random.normal(0, 1.5, features) * (random.random(features) < 0.1)
    change = np.outer(effects, sheet["condition"] == "treated")
    folder.mkdir(parents=True, exist_ok=True)
    files = Files(*(folder / f"{name}.tsv" for name in ("primary", "samples", "auxiliary")))
    sheet.to_csv(files.samples, sep="\t")
    for path in (files.primary, files.auxiliary):
        values = random.normal(20, 2, (features, 1)) + change + random.normal(0, 0.5, change.shape)
        with path.open("wb") as file:
            file.write("\t".join(["feature", *sheet.index]).encode() + b"\n")
            csv.write_csv(pa.table([ids, *values.round(4).T], ["feature", *sheet.index]), file, BARE_TSV)
    return files
