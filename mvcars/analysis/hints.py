"""Columns of the sheet that the model leaves out, and perhaps should not."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from mvcars.analysis.study import FittedStudy
from mvcars.design.columns import numbers
from mvcars.model.design import Design
from mvcars.model.findings import Findings, listed, quoted
from mvcars.stats.arrays import Floats, Rows, divide
from mvcars.stats.fit import Solved
from mvcars.stats.linear import Projection

# The first so many unused columns are looked at, on about so many values.
COLUMNS = 30
VALUES = 20_000
# A column looks like a pairing if it pairs this share of the samples, and at least this many pairs.
PAIRED_SHARE = 0.7
FEWEST_PAIRS = 2
# A column is pointed out when the features' mean F for it is past this, and past the 90th percentile of F.
NOTABLE_F = 2.0
NOTABLE_TAIL = 0.1


def sheet_hints(study: FittedStudy) -> Iterator[str]:
    plan, samples = study.plan, study.primary.matrix.samples
    unused = [name for name in study.dataset.sheet.columns if name not in plan.columns][:COLUMNS]
    sheet = study.dataset.sheet[unused].loc[[plan.samples[i] for i in samples]] if unused else pd.DataFrame()
    group, coinciding, explain = plan.design.group[samples], [], None
    for name, column in sheet.items():
        codes, levels = pd.factorize(column)
        if len(levels) < 2 or (codes < 0).mean() > 0.5:
            continue
        table = (
            pd.crosstab(codes, group).to_numpy()[int((codes < 0).any()) :]
            if len(levels) < len(codes)
            else None
        )
        if table is not None and ((table > 0).sum(0) <= 1).all():
            coinciding.append(name)
        elif (
            table is not None
            and (pairs := _pairs(table))
            and not (study.options.pair or study.options.subject)
        ):
            yield (
                f"The column {quoted(name)} looks like a pairing: {pairs} of its values have one sample in each "
                f"of several conditions. It was not used; if the samples are paired, set pair={name}."
            )
        else:
            explain = explain or _Explainer(study)
            yield from explain.hint(column, codes)
    if coinciding:
        yield (
            f"The column {listed(coinciding)} coincides with the condition. If it is more than another name for "
            "it, such as a batch or the sex, its effect is in these results, and no analysis can take it out."
        )


def _pairs(table: Rows) -> int:
    """How many values have one sample in each of several groups, if that is how most samples lie."""
    paired = table[(table.max(1) == 1) & (table.sum(1) > 1)]
    return len(paired) * int(len(paired) >= FEWEST_PAIRS and paired.sum() >= PAIRED_SHARE * table.sum())


class _Explainer:
    """Sets the variation that a column would explain against what the groups and the slope explain."""

    def __init__(self, study: FittedStudy) -> None:
        design, anchors = study.design, study.primary.anchors
        self.samples = study.primary.matrix.samples
        solved = Solved.of(
            study.primary.matrix, anchors[:: max(len(anchors) * len(self.samples) // VALUES, 1)], design
        )
        self.design = Design(design.group, design.slope, design.covariates, design.blocks)
        self.values, self.weights = solved.values, solved.weights
        self.squares, self.df = self._left(self.design)
        nuisance = Design(0 * design.group, design.slope[:, :0], design.covariates, design.blocks)
        self.by_model = self._gain(self._left(nuisance), (self.squares, self.df))

    def hint(self, column: "pd.Series[str]", codes: Rows) -> Iterator[str]:
        known, findings = codes >= 0, Findings()
        values = numbers(column[known], "adjust", findings)
        if not findings.faults and codes.max() > 1:
            option, added = "adjust", np.full((len(codes), 1), values.mean())
            added[known, 0] = values
        elif codes.max() < min(len(codes) / 2, COLUMNS):
            option, added = "batch", (codes[:, None] == np.arange(codes.max() + 1)).astype(float)
        else:
            return
        columns = np.zeros((len(self.design.group), added.shape[1]))
        columns[self.samples] = added
        design = self.design
        left = self._left(
            Design(design.group, design.slope, np.hstack([design.covariates, columns]), design.blocks)
        )
        used, df = np.median(self.df - left[1]), np.median(left[1])
        if used < 0.5 or df < 1.5:
            return
        gain = self._gain((self.squares, self.df), left)
        f = 1 + gain / used
        if (
            gain > self.by_model
            and f > NOTABLE_F
            and special.fdtrc(used * 4, df * 4, f) < NOTABLE_TAIL / COLUMNS
        ):
            yield (
                f"The column {quoted(column.name)} explains more of the variation between the samples than "
                f"what is tested does, and is not in the model. If it is a nuisance, set {option}={column.name}."
            )

    def _left(self, design: Design) -> tuple[Floats, Floats]:
        solved = Solved.by(Projection(design, self.weights), self.values)
        return (solved.residuals**2).sum(0), solved.wide(solved.projection.df.sum(0))

    @staticmethod
    def _gain(before: tuple[Floats, Floats], after: tuple[Floats, Floats]) -> float:
        """The sum of squares that is explained beyond chance, in residual variances. Each feature counts alike."""
        (squares, df), (left, left_df) = before, after
        scale = divide(np.ones(1), squares)
        variance = left @ scale / max(left_df.mean(), 0.5)
        return float((squares - left) @ scale / max(variance, 1e-12) - (df - left_df).mean())
