"""Datasets as bytes.

A stored dataset is one line of JSON followed by arrays in NumPy's .npy format, in the order that
`dump_dataset` writes them. Tables of text are Arrow IPC streams, held as arrays of bytes.

Format 2 added the primary view's labels, the likeness of its samples and, after the arrays, the gene sets.
"""

import json
from dataclasses import asdict, replace
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.lib.format import read_array, write_array

from mvcars.inputs.samples.likeness import find_likeness
from mvcars.inputs.samples.sheet import sheet_columns, sheet_frame
from mvcars.inputs.tables.text import to_frame, to_index
from mvcars.model.dataset import Alike, Auxiliary, Dataset, GeneSets, Likeness, Outline, View
from mvcars.model.errors import MvcarsError

FORMAT_VERSION = 2


def dump_dataset(dataset: Dataset, file: BinaryIO) -> None:
    views = [dataset.primary, *(auxiliary.view for auxiliary in dataset.auxiliaries.values())]
    header = _dump_json(
        sheet=_sheet_to_json(dataset.sheet),
        views=[{"samples": v.samples, "counts": v.counts, "set_aside": list(v.set_aside)} for v in views],
        auxiliaries=list(dataset.auxiliaries),
        feature_data=list(dataset.feature_data),
        understood=dataset.understood,
        hashes=dataset.hashes,
        likeness=asdict(dataset.likeness),
        gene_sets=len(dataset.gene_sets),
    )
    file.write(header + b"\n")
    arrays: list[np.ndarray] = []
    for view in views:
        arrays += [_pack_text(view.features, view.annotations), view.values, *view.set_aside.values()]
    for auxiliary in dataset.auxiliaries.values():
        arrays += [auxiliary.parent_rows, _pack_text(auxiliary.parent_names, pd.DataFrame())]
    labels = _pack_text(dataset.primary.features, dataset.primary.labels)
    for array in (*arrays, *dataset.feature_data.values(), dataset.controls, labels):
        write_array(file, array, allow_pickle=False)
    for sets in dataset.gene_sets:
        dump_gene_sets(sets, file)


def load_dataset(file: BinaryIO) -> Dataset:
    header = _load_json(file.readline())
    primary, *others = [_load_view(file, **view) for view in header["views"]]
    auxiliaries = {
        name: Auxiliary(view, read_array(file), _unpack_text(read_array(file))[0])
        for name, view in zip(header["auxiliaries"], others, strict=True)
    }
    feature_data = {name: read_array(file) for name in header["feature_data"]}
    sheet = sheet_frame(**header["sheet"])
    controls = read_array(file)
    if header["format_version"] > 1:
        primary = replace(primary, labels=_unpack_text(read_array(file))[1])
    likeness = _likeness(**header["likeness"]) if "likeness" in header else find_likeness(primary)
    gene_sets = tuple(load_gene_sets(file) for _ in range(header.get("gene_sets", 0)))
    return Dataset(
        primary,
        auxiliaries,
        sheet,
        feature_data,
        controls,
        header["understood"],
        header["hashes"],
        likeness,
        gene_sets,
    )


def dump_gene_sets(sets: GeneSets, file: BinaryIO) -> None:
    file.write(_dump_json(source=sets.source, sha256=sets.sha256) + b"\n")
    names = _pack_text(sets.names, pd.DataFrame({"description": sets.descriptions}))
    for array in (names, _pack_text(sets.genes, pd.DataFrame()), sets.members, sets.ends):
        write_array(file, array, allow_pickle=False)


def load_gene_sets(file: BinaryIO) -> GeneSets:
    header = _load_json(file.readline())
    (names, about), (genes, _) = (_unpack_text(read_array(file)) for _ in range(2))
    descriptions, members, ends = pd.Index(about["description"]), read_array(file), read_array(file)
    return GeneSets(header["source"], header["sha256"], names, descriptions, genes, members, ends)


def dump_outline(outline: Outline) -> bytes:
    return _dump_json(
        **{**vars(outline), "sheet": _sheet_to_json(outline.sheet), "likeness": asdict(outline.likeness)}
    )


def load_outline(data: bytes) -> Outline:
    stored = _load_json(data)
    others = {name: tuple(samples) for name, samples in stored["auxiliary_samples"].items()}
    sheet = sheet_frame(**stored["sheet"])
    # An outline of format 1 knows neither its labels nor its likeness, so the job itself finds out.
    row_labels = tuple(stored.get("row_labels", ("gene", "protein")))
    likeness = _likeness(**stored["likeness"]) if "likeness" in stored else Likeness()
    repeated = tuple(stored.get("repeated_samples", ()))
    sizes = stored["features"], stored["controls"]
    return Outline(sheet, tuple(stored["samples"]), others, *sizes, row_labels, likeness, repeated)


def _likeness(sets: list[dict[str, Any]], nearest: dict[str, float]) -> Likeness:
    return Likeness(tuple(Alike(tuple(each.pop("samples")), **each) for each in sets), nearest)


def _dump_json(**content: Any) -> bytes:
    return json.dumps({"format_version": FORMAT_VERSION, **content}).encode()


def _load_json(data: bytes) -> dict[str, Any]:
    content: dict[str, Any] = json.loads(data)
    if content["format_version"] > FORMAT_VERSION:
        raise MvcarsError(
            f"This dataset was stored in format {content['format_version']} by a later release of mvcars; "
            f"this one reads up to format {FORMAT_VERSION}. Upgrade mvcars."
        )
    return content


def _sheet_to_json(sheet: pd.DataFrame) -> dict[str, Any]:
    columns = {name: list(column.values()) for name, column in sheet_columns(sheet).items()}
    return {"samples": sheet.index.tolist(), "columns": columns}


def _load_view(file: BinaryIO, samples: list[str], counts: bool, set_aside: list[str]) -> View:
    features, annotations = _unpack_text(read_array(file))
    values = read_array(file)
    rows = {status: read_array(file) for status in set_aside}
    return View(features, tuple(samples), values, counts, rows, annotations)


def _pack_text(index: pd.Index, columns: pd.DataFrame) -> np.ndarray:
    arrays = [
        pa.array(each, pa.large_string(), from_pandas=True) for each in (index, *map(columns.get, columns))
    ]
    table = pa.table(arrays, names=["", *columns])
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def _unpack_text(packed: np.ndarray) -> tuple[pd.Index, pd.DataFrame]:
    table = pa.ipc.open_stream(pa.py_buffer(packed)).read_all()
    index = to_index(table[0])
    return index, to_frame({name: table[name] for name in table.column_names[1:]}, len(index))
