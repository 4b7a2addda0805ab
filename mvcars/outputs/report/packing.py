"""Each feature's values in each view, at one byte a value, in the room that the report has left.

A view's rows are stored once, as slots, in the order in which the listed features first need them. Where
every sample does not fit, the later slots hold a box plot's five numbers for each group instead.
assets/values.js reads what this writes.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mvcars.outputs.frames import rows_at_a_time
from mvcars.outputs.report.shown import ShownView

# A value is a step between its row's extremes.
VALUE_STEPS = 254
MISSING = 255
BOX_LEVELS = np.array([0, 0.25, 0.5, 0.75, 1])
RANGE_BYTES = 8
SLOT_BYTES = 4
# So many features keep every sample, however little room there is.
MIN_DETAILED = 200


def pack(
    views: list[ShownView], groups: int, rows: NDArray[np.intp], room: int
) -> tuple[list[dict[str, Any]], bytes]:
    """For each view, how its arrays are to be read; and the bytes of all the arrays."""
    slots, box_bytes = [_slots(view.rows[rows]) for view in views], groups * len(BOX_LEVELS)
    detailed_features = _features_that_fit(views, [slot for slot, _ in slots], box_bytes, room)
    layout, content = [], bytearray()
    for view, (slot, source_rows) in zip(views, slots, strict=True):
        boxes_save_room = len(view.samples) > box_bytes
        detailed = int(slot[: detailed_features if boxes_save_room else None].max()) + 1
        ranges, values = _quantized(view, source_rows[:detailed])
        box_ranges, boxes = _quantized(view, source_rows[detailed:], groups)
        arrays = {"slots": slot.astype("<i4").tobytes(), "ranges": ranges + box_ranges, "values": values}
        starts = {}
        for name, array in (*arrays.items(), ("boxes", boxes), ("end", b"")):
            starts[name] = len(content)
            content += array
        layout.append({"detailed": detailed, "starts": starts})
    return layout, bytes(content)


def _slots(source_rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each listed feature's slot (-1 for none), and each slot's row in the view."""
    slot = np.full(len(source_rows), -1)
    measured = source_rows >= 0
    slot[measured], distinct = pd.factorize(source_rows[measured])
    return slot, distinct


def _features_that_fit(
    views: list[ShownView], slots: list[NDArray[np.intp]], box_bytes: int, room: int
) -> int:
    """How many of the first features can have every sample, in all the views."""
    cost = np.zeros(len(slots[0]), dtype=np.int64)
    for view, slot in zip(views, slots, strict=True):
        needed = np.maximum.accumulate(slot) + 1
        least = min(len(view.samples), box_bytes)
        cost += SLOT_BYTES * len(slot) + (RANGE_BYTES + least) * needed[-1]
        cost += (len(view.samples) - least) * needed
    return max(int(np.searchsorted(cost, room, "right")), MIN_DETAILED)


def _quantized(view: ShownView, rows: NDArray[np.intp], boxes: int = 0) -> tuple[bytes, bytes]:
    """Each row's extremes, and the steps of its values or else of so many groups' boxes."""
    ranges, steps = bytearray(), bytearray()
    block = rows_at_a_time(len(view.samples))
    for start in range(0, len(rows), block):
        values = view.values(rows[start : start + block]).to_numpy()
        if boxes:
            values = np.hstack([_box(values[:, view.groups == group]) for group in range(boxes)])
        low, high = (extreme.reduce(values, axis=1, keepdims=True) for extreme in (np.fmin, np.fmax))
        share = (values - low) / np.where(high > low, high - low, 1)
        ranges += np.hstack([low, high]).astype("<f4").tobytes()
        steps += np.nan_to_num(np.rint(share * VALUE_STEPS), nan=MISSING).astype(np.uint8).tobytes()
    return bytes(ranges), bytes(steps)


def _box(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each row's five numbers. `np.nanquantile` gives the same, but loops over the rows in Python."""
    if not values.shape[1]:
        return np.full((len(values), len(BOX_LEVELS)), np.nan)
    ordered = np.sort(values, axis=1)  # NaN goes last
    place = np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True) - 1, 0) * BOX_LEVELS
    below, above = (np.take_along_axis(ordered, f(place).astype(np.intp), 1) for f in (np.floor, np.ceil))
    return below + (above - below) * (place % 1)
