"""What a study's sheet offers to choose from. It is worked out in a capped process, and is small."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from app.pages.suggestions import baseline_among
from mvcars.design.compatibility import FEATURES_TO_NORMALIZE
from mvcars.design.expressions import written
from mvcars.design.groups import Groups, group_names
from mvcars.design.hypotheses import MAX_GROUPS
from mvcars.inputs.samples.sheet import condition_column, sheet_columns
from mvcars.inputs.tables.text import find_heading
from mvcars.model.dataset import Outline

MOST_COLUMNS, MOST_SAMPLES = 200, 1000
NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Choices:
    condition: list[str]  # the columns that make the groups
    groups: dict[str, int]  # each one's samples, for the first MAX_GROUPS
    written: dict[str, str]  # each of those as a contrast must spell it
    ungrouped: int  # samples that lack a value in one of those columns
    baseline: str | None
    columns: list[str]  # those that vary
    categories: list[str]  # columns in which values repeat
    numbers: list[str]
    samples: dict[str, str | None]  # each one's group, for the first MOST_SAMPLES
    row_labels: tuple[str, ...]
    must_choose_normalization: bool


def offer(outline: Outline, condition: Sequence[str] | None) -> Choices:
    """`condition` is None until the person has chosen."""
    measured = outline.sheet.loc[list(outline.samples)]
    sheet = sheet_columns(measured)
    header = list(sheet)
    values = {name: Counter(filter(None, column.values())) for name, column in sheet.items()}
    categories = [name for name, own in values.items() if 1 < len(own) < own.total()][:MOST_COLUMNS]
    numbers = [name for name, own in values.items() if len(own) > 1 and all(map(NUMBER.fullmatch, own))]
    if condition is None:
        usual = condition_column(header)
        condition = [usual] if usual and values[usual] else categories if len(categories) == 1 else []
    found = (header.index(name) if name in header else find_heading(header, [name]) for name in condition)
    chosen = [header[at] for at in found if at is not None]
    conditions = measured[chosen]
    group_of = group_names(conditions).dropna() if chosen else pd.Series()
    sizes = Counter(group_of)
    groups = {name: sizes[name] for name in Groups.of(conditions).names[:MAX_GROUPS] if chosen}
    return Choices(
        condition=chosen,
        groups=groups,
        written={name: written(name) for name in groups},
        ungrouped=len(measured) - len(group_of),
        baseline=baseline_among(groups),
        columns=[name for name, own in values.items() if len(own) > 1][:MOST_COLUMNS],
        categories=categories,
        numbers=numbers[:MOST_COLUMNS],
        samples={sample: group_of.get(sample) for sample in outline.samples[:MOST_SAMPLES]},
        row_labels=outline.row_labels,
        must_choose_normalization=outline.features < FEATURES_TO_NORMALIZE,
    )
