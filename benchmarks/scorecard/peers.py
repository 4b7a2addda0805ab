"""Runs limma and IHW, many analyses to one R process.

`limma` is limma with trend and robust priors, or voom with TMM for counts, and then BH. `ihw-level` weights
its p-values by the features' mean level, and `ihw-parent` by the p-values of their parents.
"""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import pandas as pd

from benchmarks.scorecard.cohorts import centred
from mvcars import Options, Result

LIMMA = ("limma",)
ALL = ("limma", "ihw-level", "ihw-parent")


@dataclass(frozen=True)
class Task:
    values: pd.DataFrame  # log2 values or raw counts, features by samples
    sheet: pd.DataFrame
    options: Options
    counts: bool = False
    parents: pd.DataFrame | None = None  # log2 values, in the shape of `values`

    @classmethod
    def like(cls, result: Result) -> Self:
        """The same comparison. Log values are the tested features' as mvcars normalised them."""
        dataset, values = result.dataset, result.normalized()
        if dataset.primary.counts:
            values = pd.DataFrame(dataset.primary.values, values.index, dataset.primary.samples)[
                values.columns
            ]
        else:
            values = values[result.table["status"] == "tested"]
        parents = None
        if dataset.auxiliaries:
            name, auxiliary = next(iter(dataset.auxiliaries.items()))
            parents = result.normalized(name).reset_index(drop=True).reindex(auxiliary.parent_rows)
            parents = parents.set_axis(result.table.index).reindex_like(values)
        given = result.summary["provenance"]["options"]
        options = Options(**{name: given[name] for name in given.keys() & Options.model_fields})
        return cls(values, dataset.sheet, options, dataset.primary.counts, parents)

    def median_centred(self) -> Self:
        """The task as limma's users would normalise it, without mvcars."""
        return replace(self, values=centred(self.values))

    def write(self, folder: Path) -> None:
        folder.mkdir()
        options, sheet = self.options, self.sheet.loc[self.values.columns]
        condition = sheet[options.condition if options.condition in sheet else "group"]
        design: dict[str, pd.Series] = {"treated": (condition != options.reference).astype(int)}
        # The prefix keeps R from reading categories that are coded 1, 2, 3 as numbers.
        design |= {name: "level " + sheet[name] for name in (options.pair, *options.batch) if name}
        design |= {name: sheet[name] for name in options.adjust}
        pd.DataFrame(design).to_csv(folder / "design.tsv", sep="\t", index=False)
        (folder / "task.tsv").write_text(f"counts\talpha\n{self.counts:d}\t{options.alpha}\n")
        self.values.to_numpy(float).tofile(folder / "values")
        if self.parents is not None:
            self.parents.to_numpy(float).tofile(folder / "parents")


def run(tasks: Sequence[Task], methods: Sequence[str] = LIMMA) -> list[pd.DataFrame]:
    """For each task, limma's `effect` and `p_value` and each method's q-values, by feature."""
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(number)) for number in range(len(tasks))]
        for task, folder in zip(tasks, folders, strict=True):
            task.write(folder)
        subprocess.run(["Rscript", Path(__file__).with_suffix(".R"), ",".join(methods), *folders], check=True)
        tables = [pd.read_csv(folder / "result.tsv", sep="\t", index_col="row") for folder in folders]
    return [table.set_axis(task.values.index[table.index]) for task, table in zip(tasks, tables, strict=True)]
