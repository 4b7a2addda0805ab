"""The groups of a study: their names, their order, and how a user's spelling finds them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import pandas as pd

SEPARATOR = ":"
# These come first, so that a pair of groups reads as "drug vs vehicle" when no reference is given.
BASELINE = re.compile(
    r"controls?|ctrl?|ctl|wt|wild.?type|untreated|vehicle|dmso|mock|sham|placebo|none|normal|baseline|"
    r"healthy|sed|sedentary|before|pre",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Groups:
    """The combinations of the condition columns that occur, baselines first and then in natural order."""

    factors: tuple[str, ...]  # the columns
    cells: tuple[tuple[str, ...], ...]  # for each group, its level of each

    @classmethod
    def of(cls, conditions: pd.DataFrame) -> "Groups":
        return cls.among(conditions.columns, conditions.dropna().itertuples(index=False, name=None))

    @classmethod
    def among(cls, factors: Iterable[str], cells: Iterable[tuple[str, ...]]) -> "Groups":
        order = cache(_level_order)
        return cls(tuple(factors), tuple(sorted(set(cells), key=lambda cell: [*map(order, cell)])))

    @cached_property
    def names(self) -> list[str]:
        return [SEPARATOR.join(cell) for cell in self.cells]

    def find(self, name: str) -> int | None:
        """The group of that name, which may differ by case, outer spaces, or as 1 and 1.0 do."""
        alike = self._by_spelling.get(_spelling(name), [])
        exact = [at for at in alike if self.names[at] == name]
        return exact[0] if exact else alike[0] if len(alike) == 1 else None

    def only(self, kept: Iterable[int]) -> "Groups":
        return Groups(self.factors, tuple(self.cells[at] for at in sorted(kept)))

    @cached_property
    def _by_spelling(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for at, name in enumerate(self.names):
            found.setdefault(_spelling(name), []).append(at)
        return found


def group_names(conditions: pd.DataFrame) -> "pd.Series[str]":
    """Each sample's group; missing where one of its cells is."""
    complete = conditions.dropna()
    names = [SEPARATOR.join(cell) for cell in complete.itertuples(index=False, name=None)]
    return pd.Series(names, complete.index, dtype=object).reindex(conditions.index)


def _level_order(level: str) -> tuple[bool, list[str | float], str]:
    """Baselines first, and day2 before day10."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", level.casefold())
    return not BASELINE.fullmatch(level), [float(p) if at % 2 else p for at, p in enumerate(parts)], level


def _spelling(name: str) -> str:
    return SEPARATOR.join(level.strip().casefold().removesuffix(".0") for level in name.split(SEPARATOR))
