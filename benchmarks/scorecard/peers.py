"""Runs limma, edgeR, DESeq2 and IHW, many analyses to one R process. peers.R says how each is called."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import pandas as pd

from benchmarks.scorecard.cohorts import centred

METHODS = ("limma", "edgeR", "DESeq2", "IHW")
_NO_COUNTERPART = {"comparisons", "slope", "subject", "rollup", "min_log2_fold_change"}


@dataclass(frozen=True)
class Task:
    values: pd.DataFrame  # log2 values or raw counts, features by samples
    sheet: pd.DataFrame
    formula: str = "~ ."  # R's
    tested: str = "^treated$"  # a pattern of the coefficients' names
    block: str = ""  # the sheet's column for duplicateCorrelation
    counts: bool = False
    alpha: float = 0.05

    @classmethod
    def like(cls, arguments: dict[str, Any]) -> Self | None:
        """The difference of two groups that `mvcars.analyze` would test. Log values are median-centred."""
        if arguments.keys() & _NO_COUNTERPART:
            return None
        values, counts = arguments["primary"], arguments["scale"] == "counts"
        sheet = arguments["samples"].loc[values.columns]
        others = set(sheet["condition"]) - {arguments["reference"]}
        treatment = arguments.get("treatment") or min(others)
        design = pd.get_dummies(sheet["condition"], dtype=int)[sorted(others - {treatment})]
        design["treated"] = (sheet["condition"] == treatment).astype(int)
        for option in arguments.keys() & {"pair", "batch", "adjust"}:
            column = sheet[arguments[option]]
            design[option] = column if option == "adjust" else "level " + column.astype(str)
        if not counts and arguments.get("normalize") != "none":
            values = centred(values)
        return cls(values, design, counts=counts, alpha=arguments.get("alpha", 0.05))

    def write(self, folder: Path) -> None:
        folder.mkdir()
        self.values.to_numpy(float).tofile(folder / "values")
        self.sheet.loc[self.values.columns].to_csv(folder / "sheet.tsv", sep="\t", index=False)
        settings = {name: [getattr(self, name)] for name in ("formula", "tested", "block", "counts", "alpha")}
        pd.DataFrame(settings).to_csv(folder / "task.tsv", sep="\t", index=False)


def run(tasks: Sequence[Task], methods: Sequence[str]) -> list[pd.DataFrame]:
    """For each task, `effect`, `p_value` and `q_value` by feature, from each `method` that suits it."""
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(number)) for number in range(len(tasks))]
        for task, folder in zip(tasks, folders, strict=True):
            task.write(folder)
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), ",".join(methods), *folders], check=True)
        tables = [pd.read_csv(folder / "result.tsv", sep="\t", index_col="row") for folder in folders]
    return [table.set_axis(task.values.index[table.index]) for task, table in zip(tasks, tables, strict=True)]
