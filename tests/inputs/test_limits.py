"""Input past a limit is refused before it fills the memory."""

import json
import subprocess
import sys
import zipfile

import h5py
import pyarrow as pa
import pytest
import xlsxwriter
from isal import igzip
from pyarrow import parquet

from mvcars import LimitError
from mvcars.inputs.limits import Limits
from mvcars.inputs.payload import EXAMPLE, DatasetPayload, read_payload
from mvcars.inputs.read import read_dataset

WRITERS = {
    "DataFrame": None,
    "TSV": lambda m: m.to_csv(sep="\t"),
    "gzip": lambda m: igzip.compress(m.to_csv().encode()),
    "samples in rows": lambda m: m.T.to_csv(),
    "xlsx": lambda m: lambda path: m.to_excel(path, engine="xlsxwriter"),
    "Parquet": lambda m: m.to_parquet,
}


@pytest.mark.parametrize("style", WRITERS)
@pytest.mark.parametrize(("limit", "size"), [("features", 120), ("samples", 6), ("cells", 720)])
def test_input_at_a_limit_is_read_and_one_past_it_is_refused(style, limit, size, matrix, sheet, save):
    given = save(WRITERS[style](matrix), "table.xlsx") if WRITERS[style] else matrix
    assert read_dataset(given, sheet, limits=Limits(**{limit: size})).primary.values.shape == (120, 6)
    with pytest.raises(LimitError, match=f"limit of {size - 1} {limit}"):
        read_dataset(given, sheet, limits=Limits(**{limit: size - 1}))


@pytest.mark.parametrize("style", ["TSV", "gzip", "xlsx", "Parquet"])
def test_bytes_are_counted_as_unpacked(style, matrix, sheet, save):
    source = save(WRITERS[style](matrix), "table.xlsx")
    with pytest.raises(LimitError, match="once unpacked"):
        read_dataset(
            source,
            sheet,
            limits=Limits(bytes_unpacked=source.path.stat().st_size - (style in ("TSV", "Parquet"))),
        )


def test_the_defaults_admit_a_million_features_of_a_hundred_samples():
    Limits().check_shape(1_000_000, 100, "table")
    with pytest.raises(LimitError):
        Limits().check_shape(1_000_000, 1_000, "table")


def test_json_objects_that_share_no_keys_are_not_spread_into_a_table():
    payload = DatasetPayload(**EXAMPLE, feature_data=[{f"key{n}": 1} for n in range(20_000)])
    with pytest.raises(LimitError, match="20,000 different keys"):
        read_payload(payload)


def test_a_converter_that_runs_out_of_time_is_stopped(matrix, sheet, save):
    hasty = Limits().model_copy(update={"seconds": 0.001})
    with pytest.raises(LimitError, match="seconds"):
        read_dataset(save(WRITERS["xlsx"](matrix), "table.xlsx"), sheet, limits=hasty)


def gzip_bomb(start, filling, megabytes):
    member = igzip.compress(filling * (2**24 // len(filling)))
    return igzip.compress(start) + member * (megabytes // 16)


def far_cell(path):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "feature")
        sheet.write("CV1000000", 1)


def hidden_span(path):
    """A workbook of 17 billion cells that states a size of one."""
    plain = path.with_suffix(".plain")
    far_cell(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            xml = source.read(name).replace(b"A1:CV1000000", b"A1").replace(b"CV1000000", b"XFD1048576")
            target.writestr(name, xml)


def one_text_many_times(path):
    with xlsxwriter.Workbook(path) as workbook:
        sheet, text = workbook.add_worksheet(), "x" * 32_000
        for row in range(700):
            sheet.write_row(row, 0, [text] * 100)


def one_text_in_parquet(encoding):
    def write(path):
        texts = pa.DictionaryArray.from_arrays(pa.array([0] * 60, pa.int8()), ["x" * 2**20])
        table = pa.table(
            {"feature": texts if encoding is None else texts.cast(pa.string()), "c-1": [1.5] * 60}
        )
        style = {"use_dictionary": False, "column_encoding": {"feature": encoding}} if encoding else {}
        with parquet.ParquetWriter(
            path, table.schema, compression="zstd", store_schema=False, **style
        ) as file:
            for _ in range(1 if encoding else 30):
                file.write_table(table)

    return write


def empty_h5ad(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (1000, 100_000), float, chunks=True)
        file.create_group("obs"), file.create_group("var")


BOMBS = {
    "a tail of tabs": gzip_bomb(b"feature\tc-1\n" + b"a\t1\n" * 300, b"\t", 230),
    "a long report": gzip_bomb(b"sample,feature,value\n", b"c-1,a,1.5\n", 1_000),
    "Parquet's dictionary": one_text_in_parquet(None),
    "Parquet's deltas": one_text_in_parquet("DELTA_BYTE_ARRAY"),
    "an empty h5ad": empty_h5ad,
    "bytes_unpacked": gzip_bomb(b"feature,c-1\n", b"a", 2_100),
    "features": gzip_bomb(b"feature,c-1\n", b"a,1\n", 1_000),
    "cells": gzip_bomb(b"", b"1," * 999 + b"1\n", 1_000),
    "one line of features": gzip_bomb(b"", b"12,", 1_000),
    "a late line of cells": gzip_bomb(b"feature,c-1\n" + b"a,1\n" * 300, b",", 1_000),
    "far cell": far_cell,
    "hidden span": hidden_span,
    "one text many times": one_text_many_times,
}
READ_ALL = """
import json, resource, sys
from pathlib import Path
import pandas as pd
from mvcars import LimitError
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source

refused = []
for path in map(Path, sys.argv[1:]):
    try:
        read_dataset(Source(path.name, path), pd.DataFrame({"condition": ["a"]}, ["c-1"]))
    except LimitError:
        refused.append(path.name)
peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
converter = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([refused, max(int(peak.split()[1]), converter) / 1024]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_small_files_that_unpack_to_gigabytes_are_refused_in_under_500_mb(save):
    paths = [save(content, name).path for name, content in BOMBS.items()]
    ran = subprocess.run([sys.executable, "-c", READ_ALL, *paths], capture_output=True, check=True)
    refused, megabytes = json.loads(ran.stdout)
    assert refused == [path.name for path in paths]
    assert megabytes < 500
