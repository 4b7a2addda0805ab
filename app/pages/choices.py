"""What a study's sheet offers to choose from. It is worked out in a capped process, and is small."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from app.pages.suggestions import baseline_among
from mvcars.inputs.contrast import FEATURES_TO_NORMALIZE
from mvcars.inputs.samples.sheet import condition_column, sheet_columns
from mvcars.inputs.tables.text import find_heading
from mvcars.model.dataset import Outline

MOST_COLUMNS, MOST_GROUPS, MOST_SAMPLES = 200, 100, 1000
NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Choices:
    condition: list[str]  # the columns that make the groups
    groups: dict[str, int]  # each one's samples, for the first MOST_GROUPS
    written: dict[str, str]  # each of those as a contrast must spell it
    ungrouped: int  # samples that lack a value in one of those columns
    baseline: str | None
    categories: list[str]  # columns in which values repeat
    numbers: list[str]
    samples: dict[str, str | None]  # each one's group, for the first MOST_SAMPLES
    row_labels: tuple[str, ...]
    must_choose_normalization: bool


def offer(outline: Outline, condition: Sequence[str] | None) -> Choices:
    """`condition` is None until the person has chosen."""
    sheet = sheet_columns(outline.sheet.loc[list(outline.samples)])
    header = list(sheet)
    values = {name: Counter(filter(None, column.values())) for name, column in sheet.items()}
    categories = [name for name, own in values.items() if 1 < len(own) < own.total()][:MOST_COLUMNS]
    numbers = [name for name, own in values.items() if len(own) > 1 and all(map(NUMBER.fullmatch, own))]
    if condition is None:
        condition = [condition_column(header) or next(iter(categories), "")]
    found = (header.index(name) if name in header else find_heading(header, [name]) for name in condition)
    chosen = [header[at] for at in found if at is not None]
    group_of = {sample: _group([sheet[name][sample] for name in chosen]) for sample in outline.samples}
    sizes = Counter(filter(None, group_of.values()))
    groups = dict(sorted(sizes.items())[:MOST_GROUPS])
    return Choices(
        condition=chosen,
        groups=groups,
        written={name: name if name.replace(":", "_").isidentifier() else f"`{name}`" for name in groups},
        ungrouped=len(group_of) - sizes.total(),
        baseline=baseline_among(groups),
        categories=categories,
        numbers=numbers[:MOST_COLUMNS],
        samples=dict(islice(group_of.items(), MOST_SAMPLES)),
        row_labels=outline.row_labels,
        must_choose_normalization=outline.features < FEATURES_TO_NORMALIZE,
    )


def _group(cells: list[str | None]) -> str | None:
    return ":".join(map(str, cells)) if cells and all(cells) else None
