"""The comparisons that a job's options ask for, as contrasts of the groups."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations, islice

import numpy as np

from mvcars.design.columns import CHOICES
from mvcars.design.expressions import Weights, parse_contrast
from mvcars.design.groups import Groups
from mvcars.model.design import Hypothesis, Kind
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import EXAMPLES, Findings, listed, quoted
from mvcars.model.options import Options

MAX_COMPARISONS = 200
MAX_GROUPS = 100
# Characters, in all the expressions of a job.
MAX_WRITTEN = 100_000


@dataclass(frozen=True)
class Question:
    """A hypothesis that names its groups, before it is known which others the model will hold."""

    name: str
    kind: Kind
    definition: str
    rows: list[dict[str, float]]

    def among(self, groups: list[str], slopes: int) -> Hypothesis:
        contrast = [[row.get(group, 0.0) for group in groups] + [0.0] * slopes for row in self.rows]
        return Hypothesis(self.name, self.kind, self.definition, np.array(contrast))


def slope_hypothesis(column: str, groups: int) -> Hypothesis:
    return Hypothesis(column, "slope", f"the change for each unit of {column}", np.eye(1, groups + 1, groups))


def named_groups(groups: Groups, options: Options) -> set[int]:
    """The groups that the options call by name."""
    named = {groups.find(name) for name in (options.reference, options.treatment) if name}
    for _, text in _requests(options):
        with suppress(InputError):
            named.update(parse_contrast(text, groups))
    return {group for group in named if group is not None}


def questions(
    groups: Groups, sheet_order: Sequence[int], options: Options, findings: Findings
) -> list[Question]:
    """`sheet_order` has the groups as the sheet lists them. Comparisons with the reference follow it."""
    if len(groups.cells) < 2:
        cause = f"A comparison needs two conditions, and the samples in use have {listed(groups.names)}."
        findings.fault(cause, "Check the sheet's conditions and its sample ids.", place="option condition")
        return []

    @cache
    def requested(text: str) -> list[Question]:
        return list(islice(_requested(text, groups, reference, sheet_order), MAX_COMPARISONS + 1))

    asked: list[Question] = []
    reference, earlier_faults = None, len(findings.faults)
    with findings.attempt():
        reference = _group(groups, "reference", options.reference)
        # Beside `comparisons`, a reference alone only says which way round the pairs are.
        if options.treatment:
            asked.append(_treatment_against(groups, reference, options.treatment))
        elif not options.comparisons:
            asked += requested("vs_reference")
    for name, text in _requests(options):
        with findings.attempt():
            found = requested(text)
            asked += [replace(found[0], name=name)] if name and len(found) == 1 else found
        asked = list({(each.name, each.definition): each for each in asked}.values())
        if len(asked) > MAX_COMPARISONS or len(findings.faults) - earlier_faults >= EXAMPLES:
            break
    if len(asked) > MAX_COMPARISONS:
        cause = f"With {len(groups.cells):,} groups this asks for more than {MAX_COMPARISONS} comparisons."
        fix = f"Check that {listed(groups.factors)} holds the conditions, and list the comparisons you need."
        findings.fault(cause, fix, place="option comparisons")
        return []
    return asked


def _requests(options: Options) -> list[tuple[str, str]]:
    """Each comparison's name, which may be empty, and its text. A name that repeats the text is none."""
    given = options.comparisons
    pairs = list(given.items()) if isinstance(given, dict) else [("", text) for text in given]
    if sum(len(text) for _, text in pairs) > MAX_WRITTEN:
        cause = f"The expressions have more than {MAX_WRITTEN:,} characters in all."
        raise InputError(Fault(cause, "Shorten them, or divide them among jobs.", place="option comparisons"))
    return [("" if name == text else name.strip(), text.strip()) for name, text in pairs]


def _group(groups: Groups, option: str, name: str | None) -> int | None:
    found = groups.find(name) if name else None
    if name and found is None:
        cause = f"No sample in use has the condition {quoted(name)}."
        raise InputError(
            Fault(cause, f"Choose among {listed(groups.names, CHOICES)}.", place=f"option {option}")
        )
    return found


def _required(groups: Groups, reference: int | None) -> int:
    if reference is None:
        fix = f"Set reference to the baseline among {listed(groups.names, CHOICES)}, or give comparisons."
        raise InputError(Fault("The reference condition is not given.", fix, place="option reference"))
    return reference


def _treatment_against(groups: Groups, reference: int | None, name: str) -> Question:
    treatment, reference = _group(groups, "treatment", name), _required(groups, reference)
    if treatment is None or treatment == reference:
        others = [name for group, name in enumerate(groups.names) if group != reference]
        fix = f"Set treatment to another condition: {listed(others, CHOICES)}."
        raise InputError(Fault("The treatment is the reference.", fix, place="option treatment"))
    return _difference(groups, reference, treatment)


def _requested(
    text: str, groups: Groups, reference: int | None, sheet_order: Sequence[int]
) -> Iterator[Question]:
    keyword = text.lower().replace(" ", "_").replace("-", "_")
    others = [group for group in sheet_order if group != reference]
    if keyword == "vs_reference":
        yield from (_difference(groups, _required(groups, reference), group) for group in others)
    elif keyword == "all_pairs":
        if reference is not None:
            yield from (_difference(groups, reference, group) for group in others)
        yield from (_difference(groups, *pair) for pair in combinations(sorted(others), 2))
    elif keyword in ("any", "interaction"):
        if len(groups.cells) > MAX_GROUPS:
            cause = f"There are {len(groups.cells):,} groups, and a model takes up to {MAX_GROUPS}."
            fix = f"Check that {listed(groups.factors)} holds the conditions, or leave samples out."
            raise InputError(Fault(cause, fix, place="option condition"))
        yield _any(groups, reference or 0) if keyword == "any" else _interaction(groups, reference or 0)
    else:
        yield _written(groups, text, parse_contrast(text, groups))


def _difference(groups: Groups, reference: int, treatment: int) -> Question:
    a, b = groups.names[reference], groups.names[treatment]
    return Question(f"{b} vs {a}", "difference", f"{b} - {a}", [{a: -1.0, b: 1.0}])


def _written(groups: Groups, text: str, weights: Weights) -> Question:
    if sorted(weights.values()) == [-1, 1]:
        return _difference(groups, *sorted(weights, key=weights.__getitem__))
    return Question(text, "contrast", text, [{groups.names[group]: w for group, w in weights.items()}])


def _any(groups: Groups, baseline: int) -> Question:
    pairs = [_difference(groups, baseline, group) for group in range(len(groups.cells)) if group != baseline]
    if len(pairs) == 1:
        return replace(pairs[0], name="any")
    return Question("any", "joint", "any difference among the groups", [pair.rows[0] for pair in pairs])


def _interaction(groups: Groups, baseline: int) -> Question:
    """Every departure of the groups' means from a sum of one effect for each factor."""
    if len(groups.factors) < 2:
        fix = "Give condition two columns, such as genotype and treatment."
        raise InputError(Fault("An interaction needs two factors.", fix, place="option comparisons"))
    # The contrasts that are 0 for every such sum. `shared` counts the levels that two groups have in common.
    shared = sum(factor == factor[:, None] for factor in np.array(groups.cells, object).T)
    sizes, directions = np.linalg.eigh(np.asarray(shared, float))
    rows = directions.T[sizes < 1e-9].round(12)
    if not len(rows):
        cause = f"The groups {listed(groups.names)} leave no interaction of {listed(groups.factors)} to test."
        fix = "It needs two levels of each factor in all four combinations."
        raise InputError(Fault(cause, fix, place="option comparisons"))
    definition = f"the interaction of {' and '.join(groups.factors)}"
    if len(rows) > 1:
        return Question(
            "interaction", "joint", definition, [dict(zip(groups.names, row, strict=True)) for row in rows]
        )
    # One coefficient: a difference of differences, in which the baseline is subtracted twice and so added.
    row = (rows[0] / (rows[0, baseline] or rows[0, rows[0].nonzero()[0][0]])).round(9)
    weights = {name: float(weight) for name, weight in zip(groups.names, row, strict=True) if weight}
    terms = {name: name if abs(w) == 1 else f"{abs(w):g} * {name}" for name, w in weights.items()}
    added, subtracted = ([terms[name] for name in weights if weights[name] * sign > 0] for sign in (1, -1))
    formula = f"({' + '.join(added)}) - ({' + '.join(subtracted)})"
    return Question("interaction", "contrast", f"{definition}: {formula}", [weights])
