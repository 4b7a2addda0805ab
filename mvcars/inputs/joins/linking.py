"""Each primary feature's parent in an auxiliary view."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mvcars.inputs.joins.lookup import Rows, find_rows
from mvcars.inputs.read_view import ReadView
from mvcars.inputs.tables.cells import Expected, Table, is_row_numbers
from mvcars.inputs.tables.text import (
    Text,
    as_text,
    empty_as_null,
    examples,
    find_heading,
    from_strings,
    has_any,
    heading_counter,
    mask,
    positions,
    repeated,
)
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import counted, listed

FEATURE_HEADINGS = ("feature", "feature id", "child", "site", "id")
PARENT_HEADINGS = ("parent", "parent id", "parents")
# With a smaller share matched on both sides, the ids are of two kinds and the matches are chance.
FEWEST_MATCHED = 0.05
# With this share matched, no looser spelling or other pair of columns is tried.
WELL_MATCHED = 0.5

EXPECTED_PARENTS = Expected(heading_counter(*FEATURE_HEADINGS, *PARENT_HEADINGS))


@dataclass(frozen=True)
class Parents:
    rows: Rows
    names: Text
    origin: str

    @property
    def matched(self) -> int:
        return int(np.count_nonzero(self.rows >= 0))


def link_parents(primary: ReadView, auxiliary: ReadView, listing: Table | None, view: str) -> Parents:
    """By the parents table if there is one, and otherwise by the ids, genes or proteins that match best."""
    ids, height = primary.names["id"], auxiliary.understood["features"]
    unambiguous = not auxiliary.understood["repeated_ids"] and not auxiliary.view.set_aside
    if listing is None and unambiguous and ids.equals(auxiliary.names["id"]):
        return Parents(np.arange(height), ids, "id to id")

    wanted = primary.names if listing is None else {"parents": _listed_parents(listing, ids, view)}
    order = _preferred_rows(auxiliary)

    def link(ours: str, theirs: str, loosely: bool) -> Parents:
        names, among = wanted[ours], auxiliary.names[theirs]
        rows, found = find_rows(
            *((loose_names(names), loose_names(among)) if loosely else (names, among)), order
        )
        found = empty_as_null(names) if loosely else found
        origin = f"{ours} to {theirs}" + ", ignoring case and versions" * loosely
        # A feature's own id names a parent only if there is such a row.
        return Parents(rows, pc.if_else(rows < 0, None, found) if ours == "id" else found, origin)

    best = link(next(iter(wanted)), "id", loosely=False)
    for loosely in (False, True):
        if best.matched < WELL_MATCHED * len(ids):
            others = [link(ours, theirs, loosely) for ours in wanted for theirs in auxiliary.names]
            best = max([best, *others], key=lambda each: each.matched)
    if best.matched < FEWEST_MATCHED * len(ids) and len(np.unique(best.rows)) - 1 < FEWEST_MATCHED * height:
        ours = wanted.get("gene", next(iter(wanted.values())))
        raise InputError(
            Fault(
                f"This view has a parent for {best.matched:,} of {counted(len(ids), 'feature')}. "
                f"{(listing.name if listing else primary.understood['file'])} has {examples(ours)}; "
                f"this view has {examples(auxiliary.names['id'])}.",
                "Use the same kind of id in both, or give parents: a table of feature and parent.",
                auxiliary.understood["file"],
            )
        )
    return best


def loose_names(names: Text) -> Text:
    """In upper case, with no version on an Ensembl id and no FASTA fields around an accession."""
    upper = pc.replace_substring_regex(pc.utf8_upper(names), r"\b(ENS[A-Z]*\d+)\.\d+", r"\1")
    return pc.replace_substring_regex(upper, r"\b(?:SP|TR)\|([^|;]+)\|[^;]*", r"\1")


def _preferred_rows(auxiliary: ReadView) -> Rows:
    """The rows that may be parents. Where names may be shared, the best measured come first."""
    view, ids = auxiliary.view, auxiliary.names["id"]
    order = np.arange(len(ids))
    if auxiliary.understood["repeated_ids"] or len(auxiliary.names) > 1 or has_any(ids, ";"):
        # Nothing here knows the conditions, or depends on the order of the rows or columns.
        values = view.values[:, np.argsort(view.samples)]
        seen = np.count_nonzero(values > 0 if view.counts else ~np.isnan(values), axis=1)
        spread = np.nansum(values * np.arange(values.shape[1]), axis=1)
        keys = pa.table({"seen": -seen, "level": -np.nansum(values, axis=1), "id": ids, "rest": spread})
        order = np.asarray(pc.sort_indices(keys, [(key, "ascending") for key in keys.column_names]), np.intp)
    return order[view.kept[order]]


def _listed_parents(table: Table, ids: Text, view: str) -> Text:
    """Each feature's parent as the table gives it. Several rows for a feature make a group."""
    features, parents = _columns(table, ids, view)
    known = ~mask(pc.is_in(parents, from_strings(["", "NA", "#N/A"])))
    pairs = pa.table({"feature": features, "parent": parents}).filter(known)
    if repeated(as_text(pairs["feature"])):
        pairs = (
            pairs.sort_by("parent").group_by("feature", use_threads=False).aggregate([("parent", "distinct")])
        )
        joined = pc.binary_join(pairs["parent_distinct"].cast(pa.list_(pa.string())), ";")
        pairs = pa.table({"feature": pairs["feature"], "parent": joined})
    rows, _ = find_rows(ids, as_text(pairs["feature"]), np.arange(len(pairs)))
    if not (rows >= 0).any():
        raise InputError(
            Fault(
                f"No primary feature has a parent in this table. It lists {examples(features)}; "
                f"the primary view has {examples(ids)}.",
                "Put the primary view's ids in a column `feature`, and their parents in a column `parent`.",
                table.name,
            )
        )
    return as_text(as_text(pairs["parent"]).take(pa.array(rows, mask=rows < 0)))


def _columns(table: Table, ids: Text, view: str) -> tuple[Text, Text]:
    """The table's features and parents."""
    if len(table.header) > 2 and is_row_numbers(table, 0):
        table = table.select(range(1, len(table.header)))
    parent = find_heading(table.header, (f"parent {view}", *PARENT_HEADINGS, view))
    others = [at for at in range(len(table.header)) if at != parent]
    feature = find_heading(table.header, FEATURE_HEADINGS)
    if feature is None and table.indexed:
        feature = 0
    if feature not in others:
        feature = max(others, key=lambda at: np.count_nonzero(positions(table.text(at), ids) >= 0))
    if parent is None:
        if len(others) != 2:
            fix = f"Call one of them `parent`: {listed(table.header)}."
            raise InputError(Fault("It is not clear which column holds the parents.", fix, table.name))
        parent = 1 - feature
    columns = table.text(feature), table.text(parent)
    if table.lines is not None and positions(from_strings([table.header[feature]]), ids)[0] >= 0:
        # The file has no header: its first row is a feature's.
        first = (from_strings([table.header[at]]) for at in (feature, parent))
        return tuple(pa.concat_arrays(each) for each in zip(first, columns, strict=True))
    return columns
