"""Real samples with labels drawn at random, so that no gene set differs unless it is made to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.scorecard import cohorts
from mvcars.analysis import analyze_dataset
from mvcars.inputs.gmt import read_gene_sets
from mvcars.inputs.limits import Limits
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source
from mvcars.model.dataset import Dataset, GeneSets
from mvcars.model.findings import Findings
from mvcars.model.options import Options, ReadOptions
from mvcars.model.result import Result

Rng = np.random.Generator
A_AND_B = {"reference": "A", "treatment": "B"}


@dataclass(frozen=True)
class Trial:
    values: pd.DataFrame
    sheet: pd.DataFrame
    sets: GeneSets
    options: dict[str, Any]
    scale: str = "log"
    changed: frozenset[str] = field(default_factory=frozenset)  # the sets that hold a changed gene
    planted: tuple[str, ...] = ()  # those that were made to change

    def dataset(self) -> Dataset:
        dataset = read_dataset(self.values, self.sheet, options=ReadOptions(scale=self.scale))
        return replace(dataset, gene_sets=(self.sets,))

    def analyze(self) -> Result:
        return analyze_dataset(self.dataset(), Options(**self.options))


@cache
def gene_ontology(folder: Path) -> GeneSets:
    return read_gene_sets(Source("GO", folder / "go_human.gmt.gz"), Limits(), Findings())


def genes_by_set(sets: GeneSets) -> dict[str, pd.Index]:
    parts = np.split(sets.members, sets.ends[1:-1])
    return {name: sets.genes[part] for name, part in zip(sets.names, parts, strict=True)}


def _labels(sizes: tuple[int, ...]) -> np.ndarray:
    return np.repeat(list("ABCDEF"[: len(sizes)]), sizes)


def _tumours(
    folder: Path, rng: Rng, count: int, cohort: Callable = cohorts.complete_proteins
) -> pd.DataFrame:
    values = cohort(folder).primary
    return values[rng.choice(values.columns, count, replace=False)]


def _colon(folder: Path, values: pd.DataFrame, options: dict[str, Any], **columns: Any) -> Trial:
    return Trial(values, pd.DataFrame(columns, values.columns), gene_ontology(folder), options)


def groups(
    folder: Path,
    rng: Rng,
    sizes: tuple[int, ...],
    cohort: Callable = cohorts.complete_proteins,
    **options: Any,
) -> Trial:
    values = _tumours(folder, rng, sum(sizes), cohort)
    return _colon(
        folder, values, options if "comparisons" in options else A_AND_B | options, condition=_labels(sizes)
    )


def noisier(folder: Path, rng: Rng, sizes: tuple[int, ...], noisy: str) -> Trial:
    """The samples of the `noisy` groups stray twice as far from the cohort's mean as they really do."""
    trial, mean = groups(folder, rng, sizes), cohorts.complete_proteins(folder).primary.mean(axis=1)
    spread = 1 + trial.sheet["condition"].isin(list(noisy))
    return replace(trial, values=(trial.values.sub(mean, axis=0) * spread).add(mean, axis=0))


def changed(folder: Path, rng: Rng, sizes: tuple[int, ...]) -> Trial:
    """The genes of five sets rise or fall by one and a half standard deviations."""
    trial, spread = groups(folder, rng, sizes), cohorts.complete_proteins(folder).primary.std(axis=1)
    members = _measured_members(folder)
    shift = pd.Series(0.0, spread.index)
    planted = tuple(rng.choice([name for name, genes in members.items() if 20 <= len(genes) <= 50], 5))
    for name in planted:
        shift[list(members[name])] = rng.choice([-1.5, 1.5])
    moved = set(shift.index[shift != 0])
    values = trial.values + np.outer(shift * spread, trial.sheet["condition"] == "B")
    return replace(
        trial,
        values=values,
        planted=planted,
        changed=frozenset(n for n, genes in members.items() if genes & moved),
    )


@cache
def _measured_members(folder: Path) -> dict[str, set[str]]:
    measured = set(cohorts.complete_proteins(folder).primary.index)
    return {name: measured.intersection(genes) for name, genes in genes_by_set(gene_ontology(folder)).items()}


def rising(folder: Path, rng: Rng) -> Trial:
    """The genes are dealt into sets of 100, and a fifth of the sets rise by one standard deviation."""
    trial, spread = groups(folder, rng, (6, 6)), cohorts.complete_proteins(folder).primary.std(axis=1)
    dealt = pd.Series(rng.permutation(len(spread)) // 100, spread.index)
    risen = dealt < 0.2 * dealt.max()
    return replace(
        trial,
        values=trial.values + np.outer(risen * spread, trial.sheet["condition"] == "B"),
        sets=read_gene_sets(dealt.groupby(dealt).groups, Limits(), Findings()),
        changed=frozenset(dealt[risen].astype("str")),
        planted=tuple(dealt[risen].unique().astype(str)),
    )


def slope(folder: Path, rng: Rng) -> Trial:
    return _colon(folder, _tumours(folder, rng, 12), {"slope": "dose"}, dose=np.repeat([0, 1, 3, 10], 3))


def interaction(folder: Path, rng: Rng) -> Trial:
    """Tumour against normal tissue is a real and large effect, which the random factor does not alter."""
    values, sheet = _tissues(folder, rng, 18, both=False)
    options = {"condition": ["tissue", "drug"], "comparisons": "interaction"}
    return _colon(folder, values, options, tissue=sheet["condition"], drug=np.tile(_labels((3, 3, 3)), 2))


def batches(folder: Path, rng: Rng) -> Trial:
    """The tissue is the batch, and the groups are spread unevenly over it."""
    values, sheet = _tissues(folder, rng, 12, both=False)
    condition = np.r_[_labels((4, 2)), _labels((2, 4))]
    return _colon(
        folder, values, A_AND_B | {"batch": "tissue"}, tissue=sheet["condition"], condition=condition
    )


def between_subjects(folder: Path, rng: Rng) -> Trial:
    """Each patient gives a tumour and normal tissue, and the patients are split."""
    values, sheet = _tissues(folder, rng, 10, both=True)
    options = A_AND_B | {"subject": "patient", "batch": "tissue"}
    condition = np.tile(_labels((5, 5)), 2)
    return _colon(
        folder, values, options, tissue=sheet["condition"], patient=sheet["patient"], condition=condition
    )


def repeated(folder: Path, rng: Rng, option: str) -> Trial:
    """One tumour's profile is added to two others, which are thus a pair, with gaps where either has one."""
    drawn = _tumours(folder, rng, 18, cohorts.all_proteins)
    values = drawn.iloc[:, :12] + np.tile(drawn.iloc[:, 12:], 2)
    return _colon(
        folder, values, A_AND_B | {option: "unit"}, unit=np.tile(range(6), 2), condition=_labels((6, 6))
    )


def rolled_up(folder: Path, rng: Rng) -> Trial:
    trial = groups(folder, rng, (6, 6), cohorts.phosphosites, rollup="protein")
    return replace(trial, values=trial.values.assign(protein=cohorts.phosphosites(folder).parents))


def tumour_against_normal(folder: Path, rng: Rng, size: int) -> Trial:
    """A large and real difference, on the proteins that have no gap."""
    values, sheet = _tissues(folder, rng, 2 * size, both=False)
    return _colon(folder, values.dropna(), {"reference": "normal"}, condition=sheet["condition"])


def _tissues(folder: Path, rng: Rng, patients: int, both: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Normal tissue and then tumours: of the same patients, or of half of them each."""
    sheet = cohorts.read(folder, "paired_samples")
    drawn = rng.choice(sheet["patient"].unique(), patients, replace=False)
    ids = sheet.reset_index().set_index(["condition", "patient"])["sample"]
    halves = (drawn, drawn) if both else np.split(drawn, 2)
    samples = [
        ids[tissue, each] for tissue, some in zip(("normal", "tumour"), halves, strict=True) for each in some
    ]
    return cohorts.read(folder, "paired_proteins")[samples].dropna(thresh=patients // 2), sheet.loc[samples]


@cache
def _rat(folder: Path, table: str) -> pd.DataFrame:
    return pd.read_csv(folder / f"studies/rat/{table}.tsv.gz", sep="\t", index_col=0)


@cache
def _coexpressed(folder: Path, table: str) -> GeneSets:
    """The rat's ids are not in the ontology, so each of its sets is a feature and the 4 to 199 that follow
    it most closely within the groups."""
    values, rng = _rat(folder, table).dropna(), np.random.default_rng(0)
    if table == "rna":
        values = cohorts.centred(np.log2(values[values.min(axis=1) >= 10]))
    sheet = _rat(folder, "sheet").loc[values.columns]
    noise = (values.T - values.T.groupby([sheet["sex"], sheet["timepoint"]]).transform("mean")).to_numpy()
    noise = noise / np.linalg.norm(noise, axis=0)
    seeds, sizes = rng.choice(len(values), 1000, replace=False), np.geomspace(5, 200, 1000).astype(int)
    nearest = np.argsort(-noise[:, seeds].T @ noise)
    sets = {
        f"set {n}": values.index[row[:size]] for n, (row, size) in enumerate(zip(nearest, sizes, strict=True))
    }
    return read_gene_sets(sets, Limits(), Findings())


def rats(folder: Path, rng: Rng, table: str = "matrix", others: bool = False) -> Trial:
    """The rats of one sex and training time are split. `others` keeps the nine other groups in the model."""
    values = _rat(folder, table)
    sheet = _rat(folder, "sheet").loc[values.columns]
    group = sheet["sex"] + " " + sheet["timepoint"]
    split = rng.permutation(group.index[group == rng.choice(group.unique())])
    group[split] = _labels((len(split) // 2, len(split) - len(split) // 2))
    used = group if others else group[split]
    scale = "counts" if table == "rna" else "log"
    return Trial(values[used.index], used.to_frame("condition"), _coexpressed(folder, table), A_AND_B, scale)


def rat_counts(folder: Path, rng: Rng) -> Trial:
    """Four rats from each of three groups are split, with the group as their batch."""
    values = _rat(folder, "rna")
    sheet = _rat(folder, "sheet").loc[rng.permutation(values.columns)]
    cell = sheet["sex"] + " " + sheet["timepoint"]
    cell = (
        cell[cell.isin(rng.choice(cell.unique(), 3, replace=False))]
        .groupby(cell)
        .head(4)
        .sort_values(kind="stable")
    )
    sheet = cell.to_frame("cell").assign(condition=np.tile(_labels((2, 2)), 3))
    return Trial(
        values[sheet.index], sheet, _coexpressed(folder, "rna"), A_AND_B | {"batch": "cell"}, "counts"
    )


def microsatellites(folder: Path) -> Trial:
    """MSI-H tumours draw an immune response, which MSS tumours mostly lack."""
    values, sheet = cohorts.read(folder, "proteins"), cohorts.read(folder, "samples")[["condition"]].dropna()
    samples = values.columns.intersection(sheet.index)
    return Trial(values[samples], sheet.loc[samples], gene_ontology(folder), {"reference": "MSS"})


TRIALS: dict[str, Callable[[Path, Rng], Trial]] = {
    "colon-3v3": partial(groups, sizes=(3, 3)),
    "colon-6v6": partial(groups, sizes=(6, 6)),
    "colon-20v20": partial(groups, sizes=(20, 20)),
    "colon-noisier-4v16": partial(noisier, sizes=(4, 16), noisy="A"),
    "colon-noisier-two-of-five": partial(noisier, sizes=(4,) * 5, noisy="AB"),
    "colon-missing-6v6": partial(groups, sizes=(6, 6), cohort=cohorts.all_proteins),
    "colon-sites-6v6": partial(groups, sizes=(6, 6), cohort=cohorts.phosphosites),
    "colon-rollup-6v6": rolled_up,
    "colon-hidden-factors-10v10": partial(groups, sizes=(10, 10), hidden_factors=True),
    "colon-batches": batches,
    "colon-pairs": partial(repeated, option="pair"),
    "colon-within-subjects": partial(repeated, option="subject"),
    "colon-between-subjects": between_subjects,
    "colon-slope": slope,
    "colon-any-of-four": partial(groups, sizes=(4,) * 4, comparisons="any"),
    "colon-interaction": interaction,
    "rat-3v3": rats,
    "rat-3v3-among-ten-groups": partial(rats, others=True),
    "rat-sites-3v3": partial(rats, table="phospho"),
    "rat-counts-6v6": rat_counts,
    "colon-changed-6v6": partial(changed, sizes=(6, 6)),
    "colon-changed-20v20": partial(changed, sizes=(20, 20)),
    "colon-fifth-rising-6v6": rising,
}
