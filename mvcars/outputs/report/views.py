"""The primary and the auxiliary views in one shape, as the report draws them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mvcars.model.dataset import UNNAMED, View
from mvcars.model.options import Options
from mvcars.model.result import PRIMARY, Result
from mvcars.model.understood import ViewUnderstood


@dataclass(frozen=True)
class ShownView:
    name: str
    title: str
    suffix: str  # of its columns in the table
    source: View
    understood: ViewUnderstood
    rows: NDArray[np.intp]  # its row for each primary feature; -1 where there is none
    samples: list[str]  # those in use
    treated: NDArray[np.bool_]
    values: NDArray[np.float64]  # normalised, for the samples in use


def options_of(result: Result) -> Options:
    used = result.summary["provenance"]["options"]
    return Options(**{name: used[name] for name in Options.model_fields if name in used})


def views_of(result: Result) -> list[ShownView]:
    """The primary view, then the others."""
    dataset, inferred = result.dataset, result.summary["inferred"]

    def shown(name: str, source: View, understood: ViewUnderstood, rows: NDArray[np.intp]) -> ShownView:
        frame = result.normalized(name)
        title = {PRIMARY: "Primary view", UNNAMED: "Second view"}.get(name, name)
        suffix = "" if name in (PRIMARY, UNNAMED) else f"_{name}"
        samples = list(frame.columns)
        conditions = np.array(
            [result.diagnostics["group_of"][s] == result.summary["treatment"] for s in samples]
        )
        return ShownView(name, title, suffix, source, understood, rows, samples, conditions, frame.to_numpy())

    return [
        shown(PRIMARY, dataset.primary, inferred["primary"], np.arange(len(result.table))),
        *(
            shown(name, auxiliary.view, inferred["auxiliaries"][name], auxiliary.parent_rows)
            for name, auxiliary in dataset.auxiliaries.items()
        ),
    ]
