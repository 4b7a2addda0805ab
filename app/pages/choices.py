"""What a study's sheet offers to choose from. It is worked out in a capped process, and is small."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import pandas as pd

from app.pages.suggestions import baseline_among
from mvcars.inputs.contrast import FEATURES_TO_NORMALIZE
from mvcars.inputs.samples.sheet import condition_column, sheet_columns
from mvcars.inputs.tables.text import find_heading
from mvcars.model.dataset import Outline

MOST_COLUMNS, MOST_GROUPS, MOST_SAMPLES = 200, 100, 1000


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
    measured = outline.sheet.loc[list(outline.samples)]
    header = list(measured)
    varied = measured.loc[:, measured.nunique() > 1]
    categories = list(varied.loc[:, varied.nunique() < varied.count()])[:MOST_COLUMNS]
    numbers = list(islice(filter(lambda name: _holds_numbers(varied[name]), varied), MOST_COLUMNS))
    if condition is None:
        condition = [condition_column(header) or next(iter(categories), "")]
    found = (header.index(name) if name in header else find_heading(header, [name]) for name in condition)
    chosen = [header[at] for at in found if at is not None]
    group_of = _group_of(measured[chosen])
    sizes = Counter(filter(None, group_of.values()))
    groups = dict(sorted(sizes.items())[:MOST_GROUPS])
    return Choices(
        condition=chosen,
        groups=groups,
        written={name: name if name.replace(':', '_').isidentifier() else f'`{name}`' for name in groups},
        ungrouped=len(group_of) - sizes.total(),
        baseline=baseline_among(groups),
        categories=categories,
        numbers=numbers,
        samples=dict(islice(group_of.items(), MOST_SAMPLES)),
        row_labels=outline.row_labels,
        must_choose_normalization=outline.features < FEATURES_TO_NORMALIZE,
    )


def _group_of(sheet: pd.DataFrame) -> dict[str, str | None]:
    columns = sheet_columns(sheet).values()
    cells = {sample: [column[sample] or "" for column in columns] for sample in sheet.index}
    return {sample: ":".join(own) if own and all(own) else None for sample, own in cells.items()}


def _holds_numbers(cells: pd.Series) -> bool:
    return bool(pd.to_numeric(cells.dropna().str.replace(",", "."), errors="coerce").notna().all())
