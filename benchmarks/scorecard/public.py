"""Contrasts in public studies, each with a judge of the discoveries' signs."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.scorecard.cohorts import centred, read_table
from mvcars.simulate import Study

_WELL_COUNTED = 4  # log2; the judge centres counts on the genes that stay above this


@dataclass(frozen=True)
class Contrast:
    arguments: dict[str, Any]  # of `mvcars.analyze`
    truth: pd.Series  # the sign of each feature's change: 0 if it has none, NaN if nothing can tell


@dataclass(frozen=True)
class Population:
    """A study's good samples, of one or two conditions."""

    values: pd.DataFrame
    sheet: pd.DataFrame
    scale: str = "log"
    view: dict[str, Any] | None = None  # the arguments that give a second view

    def compare(self, reference: Any, treatment: Any) -> dict[str, Any]:
        samples = [*reference, *treatment]
        sheet = pd.DataFrame({"condition": ["a"] * len(reference) + ["b"] * len(treatment)}, samples)
        view = self.view | {"auxiliary": self.view["auxiliary"][samples]} if self.view else {}
        return {
            "primary": self.values[samples],
            "samples": sheet,
            "reference": "a",
            "scale": self.scale,
        } | view

    def signs_without(self, used: pd.Index) -> pd.Series:
        """Of the second condition less the first, in the other samples."""
        sheet = self.sheet.drop(used, errors="ignore")
        values = self.values[sheet.index]
        steady = values.notna().all(axis=1)
        if self.scale == "counts":
            values = np.log2(values + 0.5)
            steady = values.min(axis=1) > _WELL_COUNTED
        values = values - (values[steady] - centred(values[steady])).mean()
        first, second = (values[part.index].mean(axis=1) for _, part in sheet.groupby("condition"))
        return np.sign(second - first)


def table(folder: Path, study: str, name: str) -> pd.DataFrame:
    return read_table(folder / f"studies/{study}/{name}.tsv.gz")


@cache
def population(folder: Path, study: str) -> Population:
    if study == "kidney":
        sheet = read_table(folder / "exports/tmt_integrator_samples.tsv").set_index("sample")
        return Population(read_table(folder / "exports/tmt_integrator_abundance.tsv.gz")[sheet.index], sheet)
    name = study.removesuffix("-phospho")
    values, sheet = table(folder, name, "matrix"), table(folder, name, "sheet")
    if name == "yeast":
        return Population(values, sheet[~sheet["bad"]], "counts")
    if name != "rat":
        return Population(values, sheet)
    sheet = sheet[sheet["has_rna"]]
    if study == "rat":
        parents = table(folder, name, "parents")["parent"]
        view = {"auxiliary": table(folder, name, "rna"), "auxiliary_scale": "counts", "parents": parents}
        return Population(values, sheet, view=view)
    view = {"auxiliary": values, "auxiliary_scale": "log", "parents": table(folder, name, "phospho_parents")}
    return Population(table(folder, name, "phospho"), sheet, view=view)


def spike_in(study: str, folder: Path, number: int, peptides: bool = False) -> Contrast:
    """One pair of amounts within a laboratory. In a long series, amounts are one or three steps apart."""
    sheet, pairs = table(folder, study, "sheet"), []
    for _, part in sheet.groupby("lab") if "lab" in sheet else [(None, sheet)]:
        amounts = list(part.groupby("amount").groups.values())
        steps = [pair for step in (1, 3) for pair in zip(amounts[2:], amounts[2 + step :], strict=False)]
        pairs += steps if len(amounts) > 5 else combinations(amounts, 2)
    arguments = Population(table(folder, study, "peptides" if peptides else "matrix"), sheet).compare(
        *pairs[number]
    )
    truth = table(folder, study, "truth")["changed"]
    if not peptides:
        return Contrast(arguments | {"feature_data": table(folder, study, "facts")}, truth)
    protein = table(folder, study, "parents")["parent"]
    if study == "cptac6":  # its peptides name their proteins otherwise than its protein table does
        names = pd.Index(protein.unique())
        truth = pd.Series(names.str.contains("ups"), names, int)
    return Contrast(
        arguments | {"primary": arguments["primary"].assign(protein=protein), "rollup": "protein"}, truth
    )


def mixture(folder: Path, _: int) -> Contrast:
    """Three species by DIA-NN. B has less yeast than A, more E. coli, and as much human."""
    export = read_table(folder / "exports/diann_pg_matrix.tsv")
    export = export.rename(columns=lambda path: Path(path).name.removesuffix(".mzML"))
    sheet = read_table(folder / "exports/diann_samples.txt")
    signs = pd.Series({"_HUMAN": 0, "_YEAST": -1, "_ECOLI": 1})
    species = pd.DataFrame(
        {name: export["Protein.Names"].str.contains(name, na=False) for name in signs.index}
    )
    values = np.log2(export[sheet.index].where(export[sheet.index] > 0))
    arguments = Population(values, sheet).compare(*sheet.groupby("group").groups.values())
    return Contrast(arguments, (species @ signs).where(species.sum(axis=1) == 1))


def subset(study: str, size: int, folder: Path, seed: int, one_bad: bool = False) -> Contrast:
    """The study's real contrast in a few samples, judged by the others."""
    rng, whole = np.random.default_rng(seed), population(folder, study)
    drawn = {
        name: rng.permutation(part)[:size] for name, part in whole.sheet.groupby("condition").groups.items()
    }
    if one_bad:  # one that the study's authors threw out
        bad = table(folder, study, "sheet").query("bad").sample(random_state=rng).iloc[0]
        drawn[bad["condition"]][0] = bad.name
    arguments = whole.compare(*drawn.values())
    return Contrast(arguments, whole.signs_without(arguments["samples"].index))


def ten_groups(folder: Path, seed: int) -> Contrast:
    """Two rats of each sex and training time, of which the sedentary are compared."""
    whole = Population(table(folder, "rat", "matrix"), table(folder, "rat", "sheet"))
    used = whole.sheet.groupby(["sex", "timepoint"]).sample(2, random_state=seed)
    samples = pd.DataFrame({"condition": used["sex"] + "_" + used["timepoint"]})
    arguments = {"primary": whole.values[used.index], "samples": samples, "scale": "log"}
    return Contrast(
        arguments | {"reference": "Female_SED", "treatment": "Male_SED"}, whole.signs_without(used.index)
    )


def halves(study: str, size: int, folder: Path, seed: int, changed: float = 0.0) -> Contrast:
    """Two groups drawn from one condition, with changes added to a share of the features."""
    rng, whole = np.random.default_rng(seed), population(folder, study)
    conditions = list(whole.sheet.groupby("condition").groups.values())
    pool = conditions[rng.integers(len(conditions))]
    arguments = whole.compare(*rng.choice(pool, (2, size), replace=False))
    values = arguments["primary"]
    sign = pd.Series(
        rng.choice([-1, 0, 1], len(values), p=[changed / 2, 1 - changed, changed / 2]), values.index
    )
    side = np.outer(sign, np.repeat([-0.5, 0.5], size))
    if whole.scale == "counts":  # the lower side keeps each read with some chance, so counts stay counts
        kept = np.where(side < 0, 2 ** -rng.uniform(0.5, 1.5, (len(values), 1)), 1)
        values = pd.DataFrame(rng.binomial(values, kept), values.index, values.columns)
    else:
        spread = whole.values[pool].std(axis=1).fillna(0).to_numpy()
        values = values + side * (rng.uniform(1.5, 4, len(values)) * spread)[:, None]
    return Contrast(arguments | {"primary": values}, sign)


def big_parent(_: Path, seed: int) -> Contrast:
    """Independent noise at 6v6. One unchanged parent has 500 of 10,000 features, and 150 of 250 changes."""
    rng, treated, row = np.random.default_rng(seed), np.arange(12) >= 6, np.arange(10_000)
    x, z = rng.normal(rng.normal(20, 2, (2, len(row), 1)), 0.4, (2, len(row), len(treated)))
    changed = (row < 150) | (row // 100 == 5)
    study = Study.of(x + 1.2 * np.outer(changed, treated - 0.5), z, treated, changed)
    parents = pd.Series(study.auxiliary.index[np.where(row < 500, 0, 1 + row % 999)], study.primary.index)
    arguments = study.with_options(auxiliary=study.auxiliary[:1000], parents=parents).arguments
    return Contrast(arguments, study.truth.astype(int))
