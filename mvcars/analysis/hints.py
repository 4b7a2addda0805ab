"""Columns of the sheet that the model leaves out, and perhaps should not."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from mvcars.analysis.study import FittedStudy
from mvcars.arrays import Floats, Rows, divide
from mvcars.design.columns import numbers
from mvcars.model.findings import Findings, listed, quoted
from mvcars.stats.fit import Solved
from mvcars.stats.linear import Projection

# A column looks like a pairing if it pairs this share of the samples, and at least this many pairs.
PAIRED_SHARE = 0.7
FEWEST_PAIRS = 2
# With fewer samples to a value, such as an age, chance alone keeps each value inside one group.
SAMPLES_PER_VALUE = 3
# So many columns are set against the data, on about so many features. Categories may have so many values.
COLUMNS, FEATURES, LEVELS = 30, 300, 100
# A column is pointed out when it explains this many times what chance would (its F), and when the chance of
# that is under NOTABLE_TAIL / COLUMNS. Features move together, so all of them count as only a few.
NOTABLE_F = 2.0
NOTABLE_TAIL = 0.1
INDEPENDENT_FEATURES = 4
# Hints of one kind. Columns that qualify mostly repeat each other.
MOST_HINTS = 3


def sheet_hints(study: FittedStudy) -> Iterator[str]:
    plan, samples, options = study.plan, study.primary.matrix.samples, study.options
    whole = study.dataset.sheet
    used = [whole[name] for name in whole.columns if name in plan.columns]
    unused = [name for name in whole.columns if not any(whole[name].equals(each) for each in used)]
    if not unused:
        return
    sheet = whole[unused].loc[[plan.samples[i] for i in samples]]
    contrasts = np.vstack([each.contrast[:, : plan.design.groups] for each in plan.hypotheses])
    coinciding, pairings, others = [], [], []
    for name in unused:
        codes, levels = pd.factorize(sheet[name])
        known = codes >= 0
        if len(levels) < 2 or known.mean() < 0.5:
            continue
        table = np.zeros((len(levels), plan.design.groups), np.intp)
        np.add.at(table, (codes[known], plan.design.group[samples[known]]), 1)
        if _coincides(table, contrasts):
            coinciding.append(name)
        elif (pairs := _pairs(table)) and not (options.pair or options.subject):
            pairings.append((name, pairs))
        elif not _fixes(codes, plan.design.slope[samples]):
            others.append((name, codes))
    if coinciding:
        yield (
            f"The column {listed(coinciding)} coincides with the condition. If it is more than another name "
            "for it, such as a batch or the sex, its effect is in these results, and cannot be taken out."
        )
    for name, pairs in pairings[:MOST_HINTS]:
        yield (
            f"The column {quoted(name)} looks like a pairing: {pairs} of its values have one sample in each "
            f"of several conditions. It was not used; if the samples are paired, set pair={name}, or "
            f"subject={name} to compare between its values too."
        )
    explainer = _Explainer(study)
    found = [
        (*best, name) for name, codes in others[:COLUMNS] if (best := explainer.best_use(sheet[name], codes))
    ]
    for _, option, name in sorted(found, reverse=True)[:MOST_HINTS]:
        yield (
            f"The column {quoted(name)} explains more of the variation between the samples than what is "
            f"tested does, and is not in the model. If it is a nuisance, set {option}={name}."
        )


def _coincides(table: Rows, contrasts: Floats) -> bool:
    """Whether the two sides of some contrast have no value in common. `table` counts values by groups."""
    present = (table > 0).astype(float)
    if table.sum() < SAMPLES_PER_VALUE * len(table) and present.sum(0).max() > 1:
        return False
    lower, upper = contrasts < 0, contrasts > 0
    shared = (lower @ (present.T @ present) * upper).any(1)
    return bool((~shared & (lower @ present.any(0)) & (upper @ present.any(0))).any())


def _fixes(codes: Rows, slope: Floats) -> bool:
    """Whether each category has one value of the slope, which could then not be tested beside them."""
    categories = codes.max() + 1
    return (
        slope.size > 0
        and categories <= len(codes) / 2
        and len(np.unique(np.c_[codes, slope], axis=0)) == categories
    )


def _pairs(table: Rows) -> int:
    """How many values have one sample in each of several groups, if that is how most samples lie."""
    paired = table[(table.max(1) == 1) & (table.sum(1) > 1)]
    return len(paired) * int(len(paired) >= FEWEST_PAIRS and paired.sum() >= PAIRED_SHARE * table.sum())


class _Explainer:
    """Sets the variation that a column would explain against what the groups and the slope explain.

    Each feature's sum of squares about the covariates is scaled to 1, so that the features count alike.
    """

    def __init__(self, study: FittedStudy) -> None:
        self.study = study

    @cached_property
    def fitted(self) -> tuple[Projection, Floats, float, float]:
        """One projection for all the features, their residuals, and the model's share and its df."""
        design, matrix, anchors = self.study.design, self.study.primary.matrix, self.study.primary.anchors
        full = Solved.of(matrix, matrix.thinned(anchors, FEATURES), design)
        nuisance = replace(design, group=0 * design.group, slope=design.slope[:, :0])
        bare = Solved.by(Projection(nuisance, full.weights), full.values)
        total = (bare.residuals**2).sum(0)
        residuals = divide(full.residuals, np.sqrt(total * np.count_nonzero(total)))
        model_df = (bare.projection.residual_df().sum(0) - full.projection.residual_df().sum(0)).mean()
        shared = Projection(design, full.weights.mean(1, keepdims=True))
        return shared, residuals, 1 - (residuals**2).sum(), model_df

    def best_use(self, column: "pd.Series[str]", codes: Rows) -> tuple[float, str] | None:
        """The column's F and the option that takes it in, if it is notable. Plexes 1, 2, 3 are categories."""
        known, findings, uses = codes >= 0, Findings(), {}
        values = numbers(column[known], "adjust", findings)
        if not findings.faults and codes.max() > 1:
            uses["adjust"] = np.zeros((len(codes), 1))
            uses["adjust"][known, 0] = values - values.mean()
        if codes.max() < min(len(codes) / 2, LEVELS):
            uses["batch"] = (codes[:, None] == np.arange(codes.max() + 1)).astype(float)
        return max(
            ((f, option) for option, added in uses.items() if (f := self.notable_f(added))), default=None
        )

    def notable_f(self, added: Floats) -> float:
        """The F of these further columns of the model matrix, or 0 if they are not worth a hint."""
        projection, residuals, model_share, model_df = self.fitted
        columns = np.zeros((len(projection.weights), added.shape[1]))
        columns[self.study.primary.matrix.samples] = added / np.abs(added).max(initial=1e-300)
        basis, sizes, _ = np.linalg.svd(Solved.by(projection, columns).residuals, full_matrices=False)
        basis = basis[:, sizes > 1e-6 * projection.root.max()]
        used, df = basis.shape[1], projection.residual_df().sum() - basis.shape[1]
        if not used or df < 1.5:
            return 0.0
        share = ((basis.T @ residuals) ** 2).sum()
        variance = max((1 - model_share - share) / df, 1e-12)
        f = share / used / variance
        chance = special.fdtrc(used * INDEPENDENT_FEATURES, df * INDEPENDENT_FEATURES, f)
        beats_model = share - used * variance > model_share - model_df * variance
        return float(f) if beats_model and f > NOTABLE_F and chance < NOTABLE_TAIL / COLUMNS else 0.0
