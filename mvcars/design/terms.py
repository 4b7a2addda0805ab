"""Pairs, subjects, batches and numbers as a model, and whether it can answer the hypotheses."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from mvcars.arrays import Floats, Mask, Rows
from mvcars.design.columns import codes, numbers
from mvcars.model.design import Design, Hypothesis
from mvcars.model.findings import Findings, counted, listed, quoted
from mvcars.stats.linear import Projection

# Each feature with missing values has a matrix of this many rows and columns to invert.
MAX_COLUMNS = 200
# Of the terms that may confound a comparison, this many are tried alone.
BLAMED_TERMS = 3


@dataclass(frozen=True)
class Term:
    """A column of the sheet that the model adjusts for."""

    option: str
    name: str
    values: Floats | Rows  # numbers for `adjust` and `slope`; otherwise a code for each category

    @classmethod
    def of(cls, option: str, column: "pd.Series[str]", findings: Findings) -> "Term":
        values = numbers(column, option, findings) if option in ("adjust", "slope") else codes(column)
        return cls(option, str(column.name), values)

    @property
    def is_numeric(self) -> bool:
        return self.option in ("adjust", "slope")

    @property
    def width(self) -> int:
        return 1 if self.is_numeric else int(self.values.max())

    @property
    def columns(self) -> Floats:
        if self.is_numeric:
            return self.values[:, None] - float(self.values[0])  # so that a constant is exactly zero
        return (self.values[:, None] == np.arange(1, self.width + 1)).astype(float)


def _design(group: Rows, terms: Sequence[Term]) -> Design:
    """The subjects, or else the factor with the most categories, are the blocks."""
    blocks = _blocks(terms)
    slope, covariates = (
        np.hstack([np.empty((len(group), 0)), *(term.columns for term in some)])
        for some in ([term for term in terms if term.option == "slope"], _covariates(terms))
    )
    if blocks is None:
        return Design(group, slope, covariates)
    # The subjects' shrinkage is learnt from the data later. Any positive value tells what can be estimated.
    return Design(group, slope, covariates, blocks.values.astype(np.intp), float(blocks.option == "subject"))


def checked_design(
    group: Rows, terms: Sequence[Term], hypotheses: Sequence[Hypothesis], measured: Mask, findings: Findings
) -> Design | None:
    """The design, unless the `measured` samples cannot give each hypothesis an estimate and an error."""
    # Samples that are each their own subject are independent.
    terms = [term for term in terms if term.option != "subject" or term.width + 1 < len(group)]
    if not _is_small_enough(group, terms, findings):
        return None
    design, blocks = _design(group, terms), _blocks(terms)
    projection = Projection(design, measured[:, None].astype(float))
    # A covariate's columns lie between two of these.
    ends = np.cumsum([design.testable, *(term.width for term in _covariates(terms))])
    adds = [
        (term, projection.independent[a:b])
        for term, (a, b) in zip(_covariates(terms), pairwise(ends), strict=True)
    ]
    if lost := _unanswered(projection, hypotheses):
        # Only the blocks, or a term with a column that repeats earlier ones, can confound anything alone.
        suspects = [term for term, new in adds if not new.all() and term.columns.any()]
        suspects = [blocks, *suspects] if blocks and not design.has_subjects else suspects
        _blame(group, terms, suspects, lost, measured, findings)
    elif projection.residual_df().sum() < 0.5:
        findings.fault(
            f"The groups{_with(terms)} take {measured.sum():,} parameters for "
            f"{counted(int(measured.sum()), 'sample')}, which leaves no residual degrees of freedom.",
            "Adjust for fewer columns, or add samples.",
            place=f"option {terms[-1].option if terms else 'condition'}",
        )
    elif blocks and design.has_subjects and projection.residual_df()[len(group) :].sum() < 0.5:
        others = [term for term in terms if term is not blocks]
        findings.fault(
            f"The groups{_with(others)} account for every difference between the values of "
            f"{quoted(blocks.name)}, so the variation between subjects is unknown.",
            "Check that the column names the animal or patient, and that a group has at least 2 of them."
            + " Leave out a pair or a batch that tells the subjects apart." * bool(others),
            place="option subject",
        )
    if idle := [term.name for term, new in adds if not new.any()]:
        findings.warnings.append(
            f"The column {listed(idle)} changes nothing: among the samples in use it is constant, or follows "
            "from the rest of the design."
        )
    return design


def _with(terms: Sequence[Term]) -> str:
    return f" with {listed([term.name for term in terms])}" if terms else ""


def _blocks(terms: Sequence[Term]) -> Term | None:
    factors = [term for term in terms if not term.is_numeric and (term.width or term.option == "subject")]
    return max(factors, key=lambda term: (term.option == "subject", term.width), default=None)


def _covariates(terms: Sequence[Term]) -> list[Term]:
    blocks = _blocks(terms)
    return [term for term in terms if term is not blocks and term.option != "slope"]


def _is_small_enough(group: Rows, terms: Sequence[Term], findings: Findings) -> bool:
    covariates = _covariates(terms)
    columns = group.max() + 1 + sum(term.width for term in covariates)
    if columns > MAX_COLUMNS:
        widest = sorted(covariates, key=lambda term: -term.width)
        findings.fault(
            f"With {listed([term.name for term in widest])} the model would have {columns:,} columns, "
            f"and the limit is {MAX_COLUMNS}. Only the subjects, or else the one pair or batch column that "
            "has the most values, take none.",
            "Adjust for fewer columns, and name columns of numbers in adjust, not in batch.",
            place=f"option {widest[0].option}",
        )
    return bool(columns <= MAX_COLUMNS)


def _unanswered(projection: Projection, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    return [each for each in hypotheses if not projection.can_estimate(each.contrast.T).all()]


def _blame(
    group: Rows,
    terms: Sequence[Term],
    suspects: list[Term],
    lost: list[Hypothesis],
    measured: Mask,
    findings: Findings,
) -> None:
    slope = [term for term in terms if term.option == "slope"]
    others = [term for term in terms if term.option not in ("slope", "subject")]

    def lost_with(*some: Term) -> list[Hypothesis]:
        design = _design(group, [*slope, *some])
        return _unanswered(Projection(design, measured[:, None].astype(float)), lost)

    if slope and lost_with():
        if group.any():
            cause = "does not vary within any group, so its slope cannot be told from the groups' means."
            fix = "Give slope alone, with no reference, comparisons or condition, or choose another column."
        else:
            cause, fix = "has one value in all the samples in use.", "Choose a column that varies."
        findings.fault(f"The column {quoted(slope[0].name)} {cause}", fix, place="option slope")
        return
    alone = [([term], some) for term in suspects[:BLAMED_TERMS] if (some := lost_with(term))]
    for blamed, some in alone or [(others, lost)]:
        names, option = listed([term.name for term in blamed]), blamed[-1].option
        fix = (
            "Name the column that gives the samples of one pair the same value."
            if option == "pair"
            else "Leave the column out, knowing that the result then includes its effect, or add samples "
            "that separate the two."
        )
        findings.fault(
            f"The comparison {listed([each.name for each in some])} is confounded with {names}: their "
            "effects cannot be told apart.",
            fix + " If the column names animals or patients, give it as subject." * (option != "adjust"),
            place=f"option {option}",
        )
