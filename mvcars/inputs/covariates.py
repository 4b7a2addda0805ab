"""Pairs, batches and numeric covariates as a design, and whether the condition can be told from them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mvcars.inputs.samples.sheet import Column
from mvcars.inputs.tables.numerals import parse_numbers
from mvcars.inputs.tables.text import from_strings
from mvcars.model.findings import Findings, counted, listed, quoted

# A column that keeps less than this share of its length, once others are taken out of it, repeats them.
COLLINEAR = 1e-7
# A column looks like a pairing if it pairs this share of the samples, and at least this many pairs.
PAIRED_SHARE = 0.7
FEWEST_PAIRS = 2

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Term:
    option: str
    name: str
    columns: Matrix


@dataclass(frozen=True)
class Design:
    pair_name: str | None
    groups: NDArray[np.intp]  # each sample's pair; all one group where there are no pairs
    terms: list[Term]

    @property
    def pairs(self) -> NDArray[np.intp] | None:
        return None if self.pair_name is None else self.groups

    @property
    def covariates(self) -> Matrix:
        return np.hstack([np.empty((len(self.groups), 0)), *(term.columns for term in self.terms)])


def encode_design(
    samples: list[str],
    pair: dict[str, Column],
    batches: dict[str, Column],
    numbers: dict[str, Column],
    findings: Findings,
) -> Design | None:
    """The design of these samples, less the columns that only repeat earlier ones. None after a fault."""

    def codes(column: Column) -> NDArray[np.intp]:
        return np.unique([column[sample] or "" for sample in samples], return_inverse=True)[1]

    groups = codes(*pair.values()) if pair else np.zeros(len(samples), np.intp)
    asked = [Term("batch", name, _indicators(codes(column))) for name, column in batches.items()]
    asked += [Term("adjust", name, _numbers(name, col, samples, findings)) for name, col in numbers.items()]
    if not all(np.isfinite(term.columns).all() for term in asked):
        return None
    span, terms = _Span(groups), []
    for term in asked:
        if new := [column for column in term.columns.T if span.add(column)]:
            terms.append(Term(term.option, term.name, np.column_stack(new)))
        else:
            findings.warnings.append(
                f"The column {quoted(term.name)} ({term.option}) changes nothing: among the samples in use "
                "it is constant, or follows from the rest of the design."
            )
    return Design(next(iter(pair), None), groups, terms)


def check_estimable(
    design: Design, treated: NDArray[np.bool_], in_primary: NDArray[np.bool_], findings: Findings
) -> None:
    """Add a fault if the primary view cannot give the condition's effect and its error."""
    if design.pair_name is None and not design.terms:
        return
    groups = np.unique(design.groups[in_primary], return_inverse=True)[1]
    condition = treated[in_primary].astype(float)

    def span_of(terms: list[Term]) -> _Span:
        span = _Span(groups)
        for term in terms:
            for column in term.columns[in_primary].T:
                span.add(column)
        return span

    if not span_of([]).add(condition):
        findings.fault(
            f"No value of the column {quoted(design.pair_name)} has samples in both conditions, so the "
            "pairs are confounded with the condition.",
            "Name the column that gives the samples of one subject the same value, or leave out pair.",
            place="option pair",
        )
        return
    whole = span_of(design.terms)
    if not whole.add(condition):
        alone = [[term] for term in design.terms if not span_of([term]).add(condition)]
        for terms in alone or [design.terms]:
            findings.fault(
                f"The condition is confounded with {listed([term.name for term in terms])}: it follows from "
                "that, so their effects cannot be told apart.",
                "Leave the column out, knowing that the result then includes its effect, or add samples "
                "that separate the two.",
                place=f"option {terms[-1].option}",
            )
    elif whole.rank >= len(condition):
        names = [design.pair_name] * (design.pair_name is not None) + [term.name for term in design.terms]
        findings.fault(
            f"The condition with {listed(names)} takes {whole.rank} parameters for "
            f"{counted(len(condition), 'sample')}, which leaves no residual degrees of freedom.",
            "Adjust for fewer columns, or add samples.",
            place=f"option {design.terms[-1].option if design.terms else 'pair'}",
        )


def pairing_hints(columns: dict[str, Column], samples: list[str], treated: NDArray[np.bool_]) -> list[str]:
    """A warning for each column whose values mostly stand once in each condition."""
    hints = []
    for name, column in columns.items():
        sides: tuple[Counter[str | None], ...] = (Counter(), Counter())
        for sample, side in zip(samples, treated.tolist(), strict=True):
            sides[side][column[sample]] += 1
        pairs = sum(value is not None and n == sides[1][value] == 1 for value, n in sides[0].items())
        if pairs >= FEWEST_PAIRS and 2 * pairs >= PAIRED_SHARE * len(samples):
            hints.append(
                f"The column {quoted(name)} looks like a pairing: {pairs} of its values have one sample in "
                f"each condition. It was not used; if the samples are paired, set pair={name}."
            )
    return hints


def _indicators(codes: NDArray[np.intp]) -> Matrix:
    return (codes[:, None] == np.arange(1, codes.max(initial=0) + 1)).astype(float)


def _numbers(name: str, column: Column, samples: list[str], findings: Findings) -> Matrix:
    parsed = parse_numbers(from_strings([column[sample] for sample in samples]))
    place = f"option adjust, column {quoted(name)}"
    if words := [samples[cell] for cell in np.flatnonzero(~np.isfinite(parsed.values))]:
        cells = listed([f"{sample}: {column[sample]}" for sample in words])
        fix = "Correct these cells, or name the column in batch if it holds categories."
        findings.fault(f"The column must hold numbers, and these are not: {cells}.", fix, place=place)
        return parsed.values[:, None]
    for each in parsed.unreadable:
        sample = samples[each.cells[0]]
        findings.fault(f"{quoted(column[sample])} of {quoted(sample)} {each.cause}", each.fix, place=place)
    return parsed.values[:, None]


class _Span:
    """What the groups' means and the columns added so far can explain."""

    def __init__(self, groups: NDArray[np.intp]) -> None:
        self._groups = groups
        self._sizes = np.bincount(groups)
        self._basis = np.empty((0, len(groups)))

    @property
    def rank(self) -> int:
        return len(self._sizes) + len(self._basis)

    def add(self, column: Matrix) -> bool:
        """Take a column in, and say whether it was new."""
        # Measured from one of its own values, a constant column is exactly zero.
        shifted = column - column[0]
        rest = shifted - (np.bincount(self._groups, shifted) / self._sizes)[self._groups]
        rest -= self._basis @ rest @ self._basis
        length = np.linalg.norm(rest)
        if length <= COLLINEAR * np.linalg.norm(shifted):
            return False
        self._basis = np.vstack([self._basis, rest / length])
        return True
