"""The gene sets that the report lists for one comparison."""

from typing import Any

from mvcars.model.result import Comparison
from mvcars.outputs.frames import records

# The most sets listed for one comparison, and about the most in the whole report.
MOST_SETS = 150
MOST_IN_ALL = 900
FEWEST_SETS = 15
FOR_THE_FIGURES = ("set", "direction", "size", "q_value", "stands_out")
SEPARATOR = ", "


def listed_sets(comparison: Comparison, comparisons: int) -> list[dict[str, Any]]:
    """The distinct discoveries, from the one that stands out most, each with the sets folded into it."""
    if comparison.gene_sets is None:
        return []
    found = comparison.gene_sets[comparison.gene_sets["discovery"]]
    most = max(min(MOST_SETS, MOST_IN_ALL // comparisons), FEWEST_SETS)
    folded = found.groupby("folded_into").groups
    return [
        each | {"repeated_by": list(folded.get(each["set"], ()))}
        for each in records(found[found["folded_into"].isna()][:most])
    ]


def set_numbers(comparison: Comparison, listed: list[dict[str, Any]]) -> dict[str, Any] | None:
    if not listed:
        return None
    return {
        "genes": comparison.summary["gene_sets"]["genes"],
        "listed": [
            {name: each[name] for name in FOR_THE_FIGURES}
            | {
                "genes": each["genes"].split(SEPARATOR),
                "ranks": list(map(int, each["gene_ranks"].split(SEPARATOR))),
            }
            for each in listed
        ],
    }
