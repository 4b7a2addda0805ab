"""A short, seeded run of the fuzzer on each parser."""

from contextlib import closing
from itertools import islice

import pytest

from benchmarks.fuzz import fuzz


@pytest.mark.parametrize(("parser", "inputs"), [("tables", 60), ("expressions", 1000), ("gmt", 100)])
def test_damaged_input_is_read_or_refused(parser, inputs):
    with closing(fuzz(parser)) as outcomes:
        assert set(islice(outcomes, inputs)) == {"read", "refused"}
