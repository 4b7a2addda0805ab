"""`rollup`: a dataset of peptides or precursors as one of proteins."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mvcars.arrays import Floats, Mask, Rows, reciprocal
from mvcars.design.compatibility import check_normalization, rollup_column
from mvcars.design.plan import Plan
from mvcars.model.dataset import Auxiliary, Dataset, View
from mvcars.model.findings import Findings, counted, quoted
from mvcars.model.options import Options
from mvcars.stats.rollup import Grouping, RolledUp, roll_up


def combine_rows(dataset: Dataset, plan: Plan, options: Options) -> tuple[Dataset, RolledUp | None]:
    """The dataset with a row for each value of the column, and what the rollup learnt of their noise."""
    view, findings = dataset.primary, Findings()
    text = {str(name): column for frame in (view.labels, view.annotations) for name, column in frame.items()}
    heading = rollup_column(list(text), options.rollup or "", findings)
    findings.raise_faults()
    codes, names = pd.factorize(text[heading])
    status = np.full(len(codes), -1)
    for code, rows in enumerate(view.set_aside.values()):
        status[rows] = code
    # Decoys and the like stay out of a protein that has real rows. One that has none keeps their status.
    is_real = np.bincount(codes[(codes >= 0) & (status < 0)], minlength=len(names)) > 0
    rows = np.flatnonzero((codes >= 0) & ((status < 0) | ~np.append(is_real, True)[codes]))
    proteins = Grouping(codes[rows], len(names))
    first = rows[np.unique(proteins.parent, return_index=True)[1]]
    controls = np.flatnonzero(proteins.sum(~np.isin(rows, dataset.controls) * 1.0) == 0)
    check_normalization(len(names), len(controls), options, findings)
    findings.raise_faults()

    used = np.isin(view.samples, plan.samples)
    values, rolled, facts = _values(view, rows, used, proteins)
    for name, fact in dataset.feature_data.items():
        known = ~np.isnan(fact[rows])
        count = proteins.sum(known * 1.0)
        facts.setdefault(
            name, proteins.sum(np.where(known, fact[rows], 0)) / np.where(count > 0, count, np.nan)
        )
    combined = View(
        features=pd.Index(names, dtype="str"),
        samples=tuple(np.array(view.samples, object)[used]),
        values=np.asarray(values, float),
        counts=view.counts,
        set_aside={name: np.flatnonzero(status[first] == code) for code, name in enumerate(view.set_aside)},
        annotations=view.annotations.iloc[first].reset_index(drop=True),
    )
    warnings = list(dataset.understood["warnings"])
    if unnamed := int((codes < 0).sum()):
        warnings.append(
            f"{counted(unnamed, 'row')} had no value in {quoted(heading)}, and stayed out of the rollup."
        )
    others = {name: _parents(other, rows, proteins) for name, other in dataset.auxiliaries.items()}
    understood = dataset.understood | {"warnings": warnings}
    return replace(
        dataset,
        primary=combined,
        auxiliaries=others,
        feature_data={name: np.asarray(fact, float) for name, fact in facts.items()},
        controls=controls,
        understood=understood,
    ), rolled


def _values(
    view: View, rows: Rows, used: Mask, proteins: Grouping
) -> tuple[Floats, RolledUp | None, dict[str, Floats]]:
    """The proteins' values, their noise, and facts that predict their variance. Counts are summed."""
    values = view.values if len(rows) == len(view.values) and used.all() else view.values[np.ix_(rows, used)]
    seen = ~np.isnan(values)
    if view.counts:
        return (
            np.where(proteins.sum(seen * 1.0) > 0, proteins.sum(np.where(seen, values, 0)), np.nan),
            None,
            {},
        )
    rolled = roll_up(values, proteins)
    facts = {
        "peptides": proteins.sum(np.asarray(seen.any(1), float)),
        "precision": reciprocal(np.sqrt(rolled.noise)),
    }
    return rolled.levels, rolled, {name: np.where(fact > 0, fact, np.nan) for name, fact in facts.items()}


def _parents(other: Auxiliary, rows: Rows, proteins: Grouping) -> Auxiliary:
    """A protein's parent is the commonest among its rows' measured parents."""
    parent = other.parent_rows[rows]
    _, pair, votes = np.unique(proteins.parent * (len(other.view.values) + 1) + parent + 1, False, True, True)
    order = np.lexsort(
        (other.parent_names[rows].argsort().argsort(), -votes[pair], parent < 0, proteins.parent)
    )
    chosen = rows[order[np.unique(proteins.parent[order], return_index=True)[1]]]
    return Auxiliary(other.view, other.parent_rows[chosen], other.parent_names[chosen])
