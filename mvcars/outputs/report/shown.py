"""The primary and the auxiliary views in one shape, as the report draws them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mvcars.model.dataset import UNNAMED, View
from mvcars.model.result import PRIMARY, Result
from mvcars.model.understood import ViewUnderstood

# So much of the sample sheet is carried, for colouring the samples.
SHEET_CELLS = 200_000


@dataclass(frozen=True)
class ShownView:
    name: str
    title: str
    suffix: str  # of its columns in the table
    source: View
    understood: ViewUnderstood
    rows: NDArray[np.intp]  # its row for each primary feature; -1 where there is none
    samples: list[str]  # those in use
    groups: NDArray[np.intp]  # each one's place in `group_names`
    is_normalised: bool
    values: Callable[[NDArray[np.intp]], pd.DataFrame]  # of these rows, as they were analysed


def group_names(result: Result) -> list[str]:
    return list(
        dict.fromkeys([*result.summary["samples"]["groups"], *result.diagnostics["group_of"].values()])
    )


def views_of(result: Result) -> list[ShownView]:
    """The primary view, then the others."""
    dataset, inferred = result.dataset, result.summary["inferred"]
    place = {group: at for at, group in enumerate(group_names(result))}

    def shown(name: str, source: View, understood: ViewUnderstood, rows: NDArray[np.intp]) -> ShownView:
        offsets = result.diagnostics["offsets"][name]
        return ShownView(
            name=name,
            title={PRIMARY: "Primary view", UNNAMED: "Second view"}.get(name, name),
            suffix="" if name in (PRIMARY, UNNAMED) else f"_{name}",
            source=source,
            understood=understood,
            rows=rows,
            samples=list(offsets),
            groups=np.array([place[result.diagnostics["group_of"][sample]] for sample in offsets], np.intp),
            is_normalised=any(offsets.values()),
            values=partial(result.normalized, name),
        )

    return [
        shown(PRIMARY, dataset.primary, inferred["primary"], np.arange(len(result.table))),
        *(
            shown(name, auxiliary.view, inferred["auxiliaries"][name], auxiliary.parent_rows)
            for name, auxiliary in dataset.auxiliaries.items()
        ),
    ]


def sheet_columns_shown(result: Result) -> list[str]:
    """The sheet's columns that vary among the samples in use, starting with those in the model."""
    sheet, options = result.dataset.sheet, result.summary["provenance"]["options"]
    in_use = sheet[sheet.index.isin(list(result.diagnostics["group_of"]))]
    modelled = [*(options.get(name) for name in ("slope", "pair", "subject")), *options.get("batch", ())]
    ordered = [str(name) for name in dict.fromkeys([*modelled, *sheet.columns]) if name in sheet.columns]
    return [name for name in ordered[: 1 + SHEET_CELLS // len(in_use)] if in_use[name].nunique() > 1]


def view_numbers(result: Result, view: ShownView, columns: list[str]) -> dict[str, Any]:
    sheet = result.dataset.sheet[columns].reindex(view.samples)
    return {
        "title": view.title,
        "samples": view.samples,
        "groups": view.groups.tolist(),
        "counts": view.source.counts,
        "isNormalised": view.is_normalised,
        "sheet": [column.fillna("").tolist() for _, column in sheet.items()],
        **result.diagnostics["checks"][view.name],
    }
