"""The programs' tables as their files in programs/ describe them, and which of them a header is."""

import re
import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from mvcars.inputs.tables.text import find_heading, squeezed
from mvcars.model.options import Scale

_FIELD = re.compile(r"([^{]*)\{([^}]*?)(\??)\}")

ColumnSets = dict[str, dict[int, str]]  # quantity to its columns, and the sample that each names


@dataclass(frozen=True)
class Mark:
    """What sets a row aside with a status."""

    status: str
    column: str = ""  # a pattern for the squeezed headings that `values` or `below` looks under
    values: str = ""  # a pattern for a cell, in lower case
    below: float | None = None  # the row's highest number is under this
    leading: str = ""  # a pattern for the start of the row's id or protein
    member: str = ""  # the same for any member of a group, as in A;B
    major: str = ""  # the same, but only in the group that a known program reports as the row's protein


@dataclass(frozen=True)
class Export:
    """One kind of table. Keys at the top of a program's file hold for each [[table]] that does not set them.

    Headings match in any case and punctuation, and `A|B` is the first of those that the table has.
    """

    program: str
    rows: str = "features"  # what a row is
    has: list[str] = field(default_factory=list)  # headings that tell it from others, beside those of `id`
    id: str = ""  # such as "{Protein}_{Amino acid}{Position}"; a part like "_{Charge?}" may be absent
    leads: bool = False  # the id must be the first column, since other tables have these headings too
    distinct: str = ""  # a heading whose cell is added to an id that repeats
    annotations: dict[str, str] = field(default_factory=dict)  # tried before those in common.toml
    members: str = ""  # a pattern for what parts a group's genes or proteins, where that is no semicolon
    peptides: str = ""  # the heading of each protein's count of peptides or spectra, over the whole study
    marks: list[Mark] = field(default_factory=list)  # beside those in common.toml
    marked: list[str] = field(default_factory=list)  # further headings whose ids may carry a mark
    quantities: list[str] = field(default_factory=list)  # best first
    scale: Scale = "linear"  # a quantity with `count` in its name is counts; "auto" if it varies
    floor: float = 0  # intensities up to this stand for missing

    # A wide table has a column for each sample.
    heading: str = ""  # a pattern such as "{quantity} {sample}"; none if they have only their names
    sample: str = ".+"  # a pattern for the sample in a heading
    part: str = ""  # a pattern that ends the headings which are summed where the table has no total
    described: list[str] = field(default_factory=list)  # with no `heading`: others that are no samples

    # A long table has a row for each sample and feature, and its quantities are headings.
    run: str = ""  # the name of a row's sample, written as `id` is
    q_values: dict[str, float] = field(default_factory=dict)  # a row is left out if it is past one of these
    left_out: dict[str, str] = field(default_factory=dict)  # or if its cell, in lower case, fits the pattern
    repeats: Literal["differ", "highest"] = "differ"  # what to make of several values for one cell
    about: dict[str, str] = field(default_factory=dict)  # the sheet's columns, written as `id` is
    described_runs: bool = False  # any further column that is the same throughout each run describes it

    frame: dict[str, Any] = field(default_factory=dict)  # what surrounds the table: see framed.py
    # A table that is known but not read.
    instead: str = ""  # what to give
    opening: str = ""  # a pattern for the file's first bytes, where it has no header to go by

    @cached_property
    def needs(self) -> list[set[str]]:
        """For each heading that it must have, the squeezed spellings."""
        fields = [name for _, name, optional in template(self.id + self.run) if not optional]
        return [set(map(squeezed, each.split("|"))) for each in (*self.has, *fields)]

    def offered(self, header: list[str]) -> list[str]:
        """The quantities that a table with this header has."""
        if self.run:
            return [each for each in self.quantities if locate(header, each) is not None]
        return list(self.column_sets(header)[0]) if self.heading else self.quantities

    def column_sets(self, header: list[str]) -> tuple[ColumnSets, dict[int, list[int]]]:
        """Each quantity's columns, best first; and for a sample in parts, its first column's others."""
        found: dict[str, dict[str, tuple[list[int], list[int]]]] = {each: {} for each in self.quantities}
        for at, heading in enumerate(header):
            for quantity, pattern in self._patterns:
                if match := pattern.fullmatch(heading):
                    if re.fullmatch(self.sample, match["sample"]):
                        found[quantity].setdefault(match["sample"], ([], []))[bool(match["part"])].append(at)
                    break
        sets: ColumnSets = {}
        others = {}
        for quantity, samples in found.items():
            for sample, (whole, parts) in samples.items():
                if not whole and not is_ratio(quantity):  # ratios do not add up
                    whole, others[parts[0]] = parts[:1], parts[1:]
                sets.setdefault(quantity, {}).update(dict.fromkeys(whole or parts, sample))
        return sets, others

    @cached_property
    def _patterns(self) -> list[tuple[str, re.Pattern[str]]]:
        def pattern(quantity: str) -> re.Pattern[str]:
            written = self.heading.replace(" ", r"[\W_]+").replace("{sample}", "(?P<sample>.+?)")
            words = r"[\W_]*".join(squeezed(quantity))
            written = written.replace("{quantity}", words)
            # A total in parts, such as Intensity___1, is no sample.
            total = f"(?!{words}{self.part}$)" if self.part else ""
            return re.compile(f"{total}{written}(?P<part>{self.part})?", re.IGNORECASE)

        # The longest first, since `MaxLFQ Intensity` also ends in `Intensity`.
        return [(each, pattern(each)) for each in sorted(self.quantities, key=len, reverse=True)]


def is_ratio(quantity: str | None) -> bool:
    return str(quantity).startswith("Ratio")


def template(text: str) -> list[tuple[str, str, str]]:
    """Each part of a template: the text before it, its heading, and `?` if it may be absent."""
    return _FIELD.findall(text)


def locate(header: Iterable[str], heading: str) -> int | None:
    return find_heading(header, heading.split("|")) if heading else None


@cache
def catalogue() -> list[Export]:
    files = sorted(Path(__file__).with_name("programs").glob("*.toml"))
    return [export for file in files for export in _load(file)]


@cache
def common() -> Export:
    """What holds for any table, whoever wrote it."""
    [export] = _load(Path(__file__).with_name("common.toml"))
    return export


def _load(file: Path) -> list[Export]:
    shared = tomllib.loads(file.read_text("utf-8"))
    tables = [shared | table for table in shared.pop("table", [{}])]
    return [Export(**keys | {"marks": [Mark(**mark) for mark in keys.get("marks", [])]}) for keys in tables]


def recognise(header: list[str]) -> list[Export]:
    """The tables that this header may be, all of one program and in the order of its file.

    Of several programs, the one that is known by the most headings wins.
    """
    headings = set(map(squeezed, header))
    fitting = [
        export
        for export in catalogue()
        if export.needs
        and not any(map(headings.isdisjoint, export.needs))
        and (not (export.run or export.heading) or export.offered(header))
    ]
    best = max(fitting, key=lambda export: len(export.needs), default=None)
    return [export for export in fitting if best and export.program == best.program]


def asked_for(quantities: Collection[str], asked: str | None) -> str | None:
    """The quantity of that name, or else the best that ends so, as `Normalized abundance` does."""
    if not asked or not squeezed(asked):
        return None
    same = [each for each in quantities if squeezed(each) == squeezed(asked)]
    return next(iter(same or [each for each in quantities if squeezed(each).endswith(squeezed(asked))]), None)
