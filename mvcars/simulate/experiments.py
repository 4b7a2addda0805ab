"""A small simulated study for each kind of experiment, with the options that analyse it.

All share one made-up organism. Its genes lie in pathways whose members move together from sample to sample.
Two pathways rise under the treatment and one falls, and so do some genes outside them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mvcars.arrays import Floats
from mvcars.simulate.examples import example

GENES, PATHWAYS, PATHWAY_SIZE = 2000, 40, 30
# Standard deviations, in log2.
NOISE, SHARED_NOISE, LOADING, BATCH = 0.25, 0.15, 0.3, 0.6


@dataclass(frozen=True)
class Experiment:
    """`mvcars.analyze(**experiment.arguments)` analyses it."""

    tables: dict[str, pd.DataFrame]  # by their arguments' names: primary, samples and so on
    truth: pd.Series  # for each feature of the result, whether the treatment changes it
    options: dict[str, Any]
    gene_sets: dict[str, list[str]] = field(default_factory=dict)

    @property
    def arguments(self) -> dict[str, Any]:
        return self.tables | self.options | {"gene_sets": self.gene_sets or None}


class _Organism:
    def __init__(self, seed: int) -> None:
        rng = self.rng = np.random.default_rng(seed)
        self.genes = pd.Index([f"G{number:04}" for number in range(1, GENES + 1)], name="feature")
        self.level = rng.normal(23, 2, GENES)
        self.pathway = rng.permutation(GENES) // PATHWAY_SIZE
        scattered = rng.choice([-1, 0, 1], GENES, p=[0.05, 0.9, 0.05]) * (self.pathway >= PATHWAYS)
        sign = np.select([self.pathway < 2, self.pathway == 2], [1, -1], scattered)
        self.response = sign * rng.uniform(0.5, 1.5, GENES)

    def values(self, dose: Any) -> Floats:
        """Log2 levels, genes by samples, with this multiple of the response in each sample."""
        shared = self.rng.normal(0, SHARED_NOISE, (GENES // PATHWAY_SIZE + 1, len(dose)))[self.pathway]
        own = self.rng.normal(0, NOISE, shared.shape) * self.rng.lognormal(0, 0.3, (GENES, 1))
        return self.level[:, None] + np.outer(self.response, dose) + shared + own

    def effects(self, categories: pd.Series) -> Floats:
        """What each batch or patient adds to each gene."""
        codes = pd.factorize(categories)[0]
        return self.rng.normal(0, BATCH, (GENES, codes.max() + 1))[:, codes]

    def table(self, values: Floats, sheet: pd.DataFrame, features: pd.Index | None = None) -> pd.DataFrame:
        """As an instrument gives them: the samples are loaded unequally, and weak signals are often lost."""
        values = values + self.rng.normal(0, LOADING, len(sheet))
        seen = np.where(self.rng.normal(values) > 19.5, values, np.nan)
        return pd.DataFrame(seen, self.genes if features is None else features, list(sheet.index)).round(3)

    def experiment(self, tables: dict[str, pd.DataFrame], **options: Any) -> Experiment:
        sets = {f"pathway {n + 1}": self.genes[self.pathway == n].tolist() for n in range(PATHWAYS)}
        sets |= {f"{name}, core": genes[: PATHWAY_SIZE // 2] for name, genes in list(sets.items())[::2]}
        return Experiment(tables, pd.Series(self.response != 0, self.genes, name="changed"), options, sets)


def _sheet(replicates: int, **columns: Sequence[Any]) -> pd.DataFrame:
    """Every combination of the columns' values, that many times."""
    rows = [row for row in product(*columns.values()) for _ in range(replicates)]
    names = pd.Index([f"S{number:02}" for number in range(1, len(rows) + 1)], name="sample")
    return pd.DataFrame(rows, names, list(columns))


def two_groups(seed: int = 0) -> Experiment:
    study = example(seed)
    tables = {"primary": study.primary, "auxiliary": study.auxiliary, "samples": study.samples}
    return Experiment(tables, study.truth, {"reference": "control"})


def several_groups(seed: int = 0) -> Experiment:
    """The low dose has half the effect of the high."""
    organism, sheet = _Organism(seed), _sheet(4, condition=["control", "low", "high"])
    primary = organism.table(organism.values(np.repeat([0, 0.5, 1], 4)), sheet)
    return organism.experiment({"primary": primary, "samples": sheet}, reference="control")


def two_factors(seed: int = 0) -> Experiment:
    """The drug acts on the wild type alone."""
    organism, sheet = _Organism(seed), _sheet(5, genotype=["WT", "KO"], drug=["none", "drug"])
    primary = organism.table(organism.values(np.repeat([0, 1, 0, 0], 5)), sheet)
    tables = {"primary": primary, "samples": sheet}
    return organism.experiment(tables, condition=["genotype", "drug"], comparisons=["interaction"])


def time_course(seed: int = 0) -> Experiment:
    """Each time has its own cultures, and the response levels off."""
    organism, sheet = _Organism(seed), _sheet(4, hours=[0, 2, 6, 12])
    primary = organism.table(organism.values(1 - np.exp(-sheet["hours"] / 4)), sheet)
    return organism.experiment({"primary": primary, "samples": sheet}, condition="hours", comparisons=["any"])


def pairs(seed: int = 0) -> Experiment:
    """Each patient gives a tumour and the normal tissue beside it."""
    organism = _Organism(seed)
    sheet = _sheet(1, patient=[f"P{n}" for n in range(1, 7)], condition=["normal", "tumour"])
    values = organism.values(sheet["condition"] == "tumour") + organism.effects(sheet["patient"])
    tables = {"primary": organism.table(values, sheet), "samples": sheet}
    return organism.experiment(tables, reference="normal", pair="patient")


def repeated_measures(seed: int = 0) -> Experiment:
    """Each patient is sampled before and after, and only those on the drug change."""
    organism, sheet = _Organism(seed), _sheet(6, arm=["placebo", "drug"], visit=["before", "after"])
    sheet["patient"] = [f"P{arm + n:02}" for arm in (1, 1, 7, 7) for n in range(6)]
    values = organism.values(np.repeat([0, 0, 0, 1], 6)) + organism.effects(sheet["patient"])
    tables = {"primary": organism.table(values, sheet), "samples": sheet}
    return organism.experiment(
        tables, condition=["arm", "visit"], subject="patient", comparisons=["interaction"]
    )


def tmt(seed: int = 0) -> Experiment:
    """Reporter intensities of three plexes. A plex has all of a protein's channels, or none."""
    organism = _Organism(seed)
    sheet = _sheet(3, plex=["plex1", "plex2", "plex3"], condition=["control", "treated"])
    values = organism.values(sheet["condition"] == "treated") + 2 * organism.effects(sheet["plex"])
    values += organism.rng.normal(0, LOADING, len(sheet))
    seen = np.repeat(organism.rng.random((GENES, 3)) > 0.15, 6, axis=1)
    primary = pd.DataFrame(2**values * seen, organism.genes, list(sheet.index)).round(1)
    return organism.experiment({"primary": primary, "samples": sheet}, reference="control", batch="plex")


def pull_down(seed: int = 0) -> Experiment:
    """The beads hold a background of all the proteins. The bait adds its partners, and takes nothing away."""
    organism, sheet = _Organism(seed), _sheet(4, condition=["IgG", "bait"])
    organism.response = 5 * organism.response.clip(0)
    organism.level -= organism.response / 2
    tables = {
        "primary": organism.table(organism.values(sheet["condition"] == "bait"), sheet),
        "samples": sheet,
    }
    return organism.experiment(tables, reference="IgG", normalize="none", min_log2_fold_change=1)


def phosphosites(seed: int = 0) -> Experiment:
    """A site follows its protein. One in twenty is also regulated in its own right."""
    organism, sheet = _Organism(seed), _sheet(6, condition=["control", "treated"])
    rng, treated = organism.rng, sheet["condition"] == "treated"
    proteins, parent = organism.values(treated), np.sort(rng.integers(GENES, size=2 * GENES))
    places = 20 * pd.Series(parent).groupby(parent).cumcount() + rng.integers(1, 20, len(parent))
    sites = pd.Index(map("{}_S{}".format, organism.genes[parent], places), name="feature")
    own = rng.choice([-1.2, 0, 1.2], len(sites), p=[0.025, 0.95, 0.025])
    values = rng.normal(proteins[parent] + rng.normal(0, 1, (len(sites), 1)) + np.outer(own, treated), NOISE)
    tables = {
        "primary": organism.table(values, sheet, sites),
        "auxiliary": organism.table(proteins, sheet),
        "parents": pd.DataFrame({"parent": organism.genes[parent]}, sites),
        "samples": sheet,
    }
    truth = pd.Series(organism.response[parent] + own != 0, sites, name="changed")
    return replace(organism.experiment(tables, reference="control"), truth=truth)


def peptides(seed: int = 0) -> Experiment:
    """Each peptide gives its protein's level with a response of its own. One value in a hundred is wild."""
    organism, sheet = _Organism(seed), _sheet(4, condition=["control", "treated"])
    rng = organism.rng
    protein = np.repeat(np.arange(GENES), rng.geometric(0.25, GENES))
    values = organism.values(sheet["condition"] == "treated")[protein] + rng.normal(0, 1.5, (len(protein), 1))
    values = rng.normal(values, np.where(rng.random(values.shape) < 0.01, 2, NOISE))
    letters = rng.choice(list("ADEFGHILMNPQSTVWY"), (len(protein), 9))
    primary = organism.table(values, sheet, pd.Index(["".join(row) + "K" for row in letters], name="peptide"))
    primary.insert(0, "protein", organism.genes[protein])
    return organism.experiment({"primary": primary, "samples": sheet}, reference="control", rollup="protein")


def rna_seq(seed: int = 0) -> Experiment:
    """Counts from libraries of unequal depth, prepared on two days."""
    organism, sheet = _Organism(seed), _sheet(3, day=["Monday", "Friday"], condition=["control", "treated"])
    values = organism.values(sheet["condition"] == "treated") + organism.effects(sheet["day"]) / 2
    counts = organism.rng.poisson(2 ** (values - 16 + organism.rng.normal(0, 0.5, len(sheet))))
    tables = {"primary": pd.DataFrame(counts, organism.genes, list(sheet.index)), "samples": sheet}
    return organism.experiment(tables, scale="counts", reference="control", batch="day")


EXPERIMENTS: dict[str, Callable[[int], Experiment]] = {
    make.__name__.replace("_", "-"): make
    for make in (
        two_groups,
        several_groups,
        two_factors,
        time_course,
        pairs,
        repeated_measures,
        tmt,
        pull_down,
        phosphosites,
        peptides,
        rna_seq,
    )
}
