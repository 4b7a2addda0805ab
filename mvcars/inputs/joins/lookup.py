"""Finding rows by name, where a name may be a group (`A;B`) and may stand on several rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mvcars.inputs.tables.text import Text, as_text, empty_as_null, has_any, positions

Rows = NDArray[np.intp]


def find_rows(wanted: Text, names: Text, order: Rows) -> tuple[Rows, Text]:
    """For each wanted name, a row among those in `order` (or -1), and the name that found it.

    A whole name is tried first, then a group's members from first to last. Of the rows that have a name,
    one that has it alone comes before a group that it leads, and that before any other group. `order`
    settles the rest.
    """
    wanted, names = empty_as_null(wanted), empty_as_null(names.take(order))
    if has_any(names, ";"):
        members, owners, places = _members(names)
        ranked = np.lexsort((owners, places))
        names = pa.concat_arrays([names, members.take(ranked)])
        order = np.concatenate([order, order[owners[ranked]]])
    order = np.append(order, -1)
    rows = order[positions(wanted, names)]
    if not has_any(wanted, ";"):
        return rows, wanted
    members, owners, _ = _members(wanted)
    found = order[positions(members, names)]
    useful = np.flatnonzero((found >= 0) & (rows[owners] < 0))
    served, first = np.unique(owners[useful], return_index=True)
    rows[served] = found[useful[first]]
    chosen = np.arange(len(wanted))
    chosen[served] = len(wanted) + useful[first]
    return rows, pa.concat_arrays([wanted, members]).take(chosen)


def _members(names: Text) -> tuple[Text, Rows, Rows]:
    """Every member of every name, the name that it is in, and its place there."""
    lists = pc.split_pattern(names, ";")
    owners = np.asarray(pc.list_parent_indices(lists), np.intp)
    places = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return empty_as_null(as_text(lists.flatten())), owners, places
