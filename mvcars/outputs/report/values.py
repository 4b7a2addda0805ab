"""Each feature's values in each view, at one byte a value, in the room that the report has left.

A view's rows are stored once, as slots, in the order in which the listed features first need them. Where
every sample does not fit, the later slots hold a box plot's five numbers for each condition instead.
assets/values.js reads what this writes.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mvcars.outputs.report.views import ShownView

# A value is a step between its row's extremes, which are steps between the view's.
VALUE_STEPS = 254
MISSING = 255
RANGE_STEPS = 65_535
BOX_LEVELS = np.array([0, 0.25, 0.5, 0.75, 1])
BOX_BYTES = 2 * len(BOX_LEVELS)
RANGE_BYTES = 4
SLOT_BYTES = 4
# So many features keep every sample, however little room there is.
MIN_DETAILED = 200
# Rows worked on at a time, so that the temporary copies stay small.
BLOCK_ROWS = 2_000


def pack(views: list[ShownView], rows: NDArray[np.intp], room: int) -> tuple[list[dict[str, Any]], bytes]:
    """For each view, how its arrays are to be read; and the bytes of all the arrays."""
    slots = [_slots(view.rows[rows]) for view in views]
    detailed_features = _features_that_fit(views, [slot for slot, _ in slots], room)
    layout, content = [], bytearray()
    for view, (slot, source_rows) in zip(views, slots, strict=True):
        boxes_save_room = len(view.samples) > BOX_BYTES
        detailed = int(slot[: detailed_features if boxes_save_room else None].max()) + 1
        extent, arrays = _quantized(view, source_rows, detailed)
        starts = {}
        for name, array in {"slots": slot.astype("<i4"), **arrays}.items():
            starts[name] = len(content)
            content += array.tobytes()
        starts["end"] = len(content)
        layout.append({"detailed": detailed, "extent": extent, "starts": starts})
    return layout, bytes(content)


def _slots(source_rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each listed feature's slot (-1 for none), and each slot's row in the view."""
    slot = np.full(len(source_rows), -1)
    measured = source_rows >= 0
    slot[measured], distinct = pd.factorize(source_rows[measured])
    return slot, distinct


def _features_that_fit(views: list[ShownView], slots: list[NDArray[np.intp]], room: int) -> int:
    """How many of the first features can have every sample, in all the views."""
    cost = np.zeros(len(slots[0]), dtype=np.int64)
    for view, slot in zip(views, slots, strict=True):
        needed = np.maximum.accumulate(slot) + 1
        least = min(len(view.samples), BOX_BYTES)
        cost += SLOT_BYTES * len(slot) + (RANGE_BYTES + least) * needed[-1]
        cost += (len(view.samples) - least) * needed
    return max(int(np.searchsorted(cost, room, "right")), MIN_DETAILED)


def _quantized(
    view: ShownView, rows: NDArray[np.intp], detailed: int
) -> tuple[list[float], dict[str, NDArray[Any]]]:
    """The view's lowest value and its step, with the ranges, values and boxes of the given rows."""
    low, high = (f.reduce(view.values, axis=1, initial=np.nan)[rows] for f in (np.fmin, np.fmax))
    seen = ~np.isnan(low)
    floor, ceiling = (low[seen].min(), high[seen].max()) if seen.any() else (0.0, 0.0)
    step = (ceiling - floor) / (RANGE_STEPS - 1) or 1.0
    bottoms = np.floor(np.nan_to_num(low - floor) / step)
    tops = np.floor(np.nan_to_num(high - floor) / step) + 1

    def steps(first: int, last: int, boxed: bool) -> NDArray[np.uint8]:
        parts = [np.empty(0, np.uint8)]
        for start in range(first, last, BLOCK_ROWS):
            block = slice(start, min(start + BLOCK_ROWS, last))
            values = view.values[rows[block]]
            if boxed:
                values = np.hstack([_box(values[:, ~view.treated]), _box(values[:, view.treated])])
            share = ((values - floor) / step - bottoms[block, None]) / (tops - bottoms)[block, None]
            parts.append(np.nan_to_num(np.rint(share * VALUE_STEPS), nan=MISSING).astype(np.uint8).ravel())
        return np.concatenate(parts)

    return [float(floor), float(step)], {
        "ranges": np.column_stack([bottoms, tops]).astype("<u2"),
        "values": steps(0, detailed, boxed=False),
        "boxes": steps(detailed, len(rows), boxed=True),
    }


def _box(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each row's five numbers. `np.nanquantile` gives the same, but loops over the rows in Python."""
    if not values.shape[1]:
        return np.full((len(values), len(BOX_LEVELS)), np.nan)
    ordered = np.sort(values, axis=1)  # NaN goes last
    place = np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True) - 1, 0) * BOX_LEVELS
    below, above = (np.take_along_axis(ordered, f(place).astype(np.intp), 1) for f in (np.floor, np.ceil))
    return below + (above - below) * (place % 1)
