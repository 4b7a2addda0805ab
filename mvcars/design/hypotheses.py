"""The comparisons that a job's options ask for, as contrasts of the groups."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations, islice

import numpy as np

from mvcars.design.columns import CHOICES
from mvcars.design.expressions import Weights, parse_contrast
from mvcars.design.groups import Groups
from mvcars.model.design import Hypothesis, Kind
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import Findings, listed, quoted
from mvcars.model.options import Options

MAX_COMPARISONS = 200
MAX_GROUPS = 100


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


def questions(groups: Groups, options: Options, findings: Findings) -> list[Question]:
    if len(groups.cells) < 2:
        cause = f"A comparison needs two conditions, and the samples in use have {listed(groups.names)}."
        findings.fault(cause, "Check the sheet's conditions and its sample ids.", place="option condition")
        return []
    asked: list[Question] = []
    reference = None
    with findings.attempt():
        reference = _group(groups, "reference", options.reference)
        # Beside `comparisons`, a reference alone only says which way round the pairs are.
        if options.treatment or not options.comparisons:
            asked += islice(_against_reference(groups, reference, options), MAX_COMPARISONS + 1)
    for name, text in _requests(options):
        with findings.attempt():
            found = list(islice(_requested(text, groups, reference), MAX_COMPARISONS + 1))
            asked += [replace(found[0], name=name)] if name and len(found) == 1 else found
        if len(asked) > MAX_COMPARISONS:
            break
    distinct = list({(each.name, each.definition): each for each in asked}.values())
    if len(asked) > MAX_COMPARISONS:
        cause = f"With {len(groups.cells):,} groups this asks for more than {MAX_COMPARISONS} comparisons."
        fix = "Check that condition names the right column, and list the comparisons that you need."
        findings.fault(cause, fix, place="option comparisons")
        return []
    names = Counter([*(each.name for each in distinct), options.slope])
    if repeated := [name for name, count in names.items() if count > 1]:
        cause = f"Different comparisons are called {listed(repeated)}."
        findings.fault(cause, "Give each its own name.", place="option comparisons")
    return distinct


def _requests(options: Options) -> list[tuple[str, str]]:
    """Each comparison's name, which may be empty, and its text. A name that repeats the text is none."""
    given = options.comparisons
    pairs = given.items() if isinstance(given, dict) else (("", text) for text in given)
    first = islice(pairs, MAX_COMPARISONS + 1)
    return [("" if name == text else name.strip(), text.strip()) for name, text in first]


def _group(groups: Groups, option: str, name: str | None) -> int | None:
    found = groups.find(name) if name else None
    if name and found is None:
        cause = f"No sample in use has the condition {quoted(name)}."
        raise InputError(
            Fault(cause, f"Choose among {listed(groups.names, CHOICES)}.", place=f"option {option}")
        )
    return found


def _against_reference(groups: Groups, reference: int | None, options: Options) -> Iterator[Question]:
    treatment = _group(groups, "treatment", options.treatment)
    if reference is None:
        fix = f"Set reference to the baseline among {listed(groups.names, CHOICES)}, or give comparisons."
        raise InputError(Fault("The reference condition is not given.", fix, place="option reference"))
    others = [group for group in range(len(groups.cells)) if group != reference]
    if treatment == reference:
        fix = f"Set treatment to another condition: {listed([groups.names[g] for g in others], CHOICES)}."
        raise InputError(Fault("The treatment is the reference.", fix, place="option treatment"))
    return (_difference(groups, reference, group) for group in (others if treatment is None else [treatment]))


def _requested(text: str, groups: Groups, reference: int | None) -> Iterator[Question]:
    keyword = text.lower().replace(" ", "_").replace("-", "_")
    if keyword == "all_pairs":
        order = sorted(range(len(groups.cells)), key=lambda group: group != reference)
        yield from (_difference(groups, *pair) for pair in combinations(order, 2))
    elif keyword == "vs_reference":
        yield from _against_reference(groups, reference, Options())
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
    levels = np.array(groups.cells).T
    additive = np.vstack([factor == np.unique(factor)[:, None] for factor in levels]).astype(float)
    rows = np.linalg.svd(additive).Vh[np.linalg.matrix_rank(additive) :].round(12)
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
    added, subtracted = ([name for name in weights if weights[name] * sign > 0] for sign in (1, -1))
    formula = f"({' + '.join(added)}) - ({' + '.join(subtracted)})"
    return Question("interaction", "contrast", f"{definition}: {formula}", [weights])
