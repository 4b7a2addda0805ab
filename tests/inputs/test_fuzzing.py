"""A short, seeded run of the fuzzer on each parser."""

from contextlib import closing
from itertools import islice

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from benchmarks.fuzz import fuzz
from mvcars.inputs.read import read_dataset
from mvcars.inputs.samples.matching import match_columns
from mvcars.inputs.source import Source
from mvcars.model.errors import InputError


@pytest.mark.parametrize(("parser", "inputs"), [("tables", 60), ("expressions", 400), ("gmt", 100)])
def test_damaged_input_is_read_or_refused(parser, inputs):
    with closing(fuzz(parser)) as outcomes:
        assert set(islice(outcomes, inputs)) == {"read", "refused"}


def test_a_workbook_that_has_lost_bytes_is_called_damaged(tmp_path):
    """Its directory then points to before the file's start."""
    path = tmp_path / "matrix.xlsx"
    pd.DataFrame({"a": [1.5], "b": [2.5]}).to_excel(path, engine="xlsxwriter")
    path.write_bytes(path.read_bytes()[:40] + path.read_bytes()[2500:])
    with pytest.raises(InputError, match="damaged"):
        read_dataset(Source(path.name, path), None)


@pytest.mark.parametrize("notes", [b'{"index\\_columns": []}', b"{}", b'{"columns": 1}', b"\xff"])
def test_a_parquet_file_whose_notes_for_pandas_are_broken_is_called_damaged(notes, save):
    table = pa.table({"a": [1.5], "b": [2.5]}, metadata={"pandas": notes})
    with pytest.raises(InputError, match="damaged"):
        read_dataset(save(lambda path: parquet.write_table(table, path)), None)


@pytest.mark.parametrize("name", ["x" * 500_000, ".d" * 30_000 + "x"], ids=["letters", "extensions"])
def test_a_huge_name_does_not_stall_the_matching(name):
    """In quadratic time, either would take many minutes."""
    assert match_columns({0: name, 1: "/runs/a.raw"}, ["a", "b"]).samples == {1: "a"}


@pytest.mark.filterwarnings("error")
def test_runs_with_absurd_values_are_refused_without_an_overflow(matrix, sheet):
    matrix.iloc[0] = 1e308
    with pytest.raises(InputError, match="no measurements"):
        read_dataset(matrix.add_suffix("_inj1").join(matrix.add_suffix("_inj2")), sheet)
