"""A short, seeded run of the fuzzer on each parser."""

from contextlib import closing
from itertools import islice

import pandas as pd
import pytest

from benchmarks.fuzz import fuzz
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source
from mvcars.model.errors import InputError


@pytest.mark.parametrize(("parser", "inputs"), [("tables", 60), ("expressions", 1000), ("gmt", 100)])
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
