"""Agreement with limma, whose output `python -m benchmarks.scorecard.limma_reference` stored."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import mvcars
from benchmarks.scorecard.limma_reference import REAL_CASES, SIMULATED_CASES, STORED


@cache
def stored():
    return dict(iter(pd.read_csv(STORED, sep="\t", index_col="feature").groupby("case")))


def assert_agreement(case, arguments):
    limma = stored()[case]
    table = mvcars.analyze(**arguments).table.loc[limma.index]
    # A feature that is tested by its gaps has no counterpart. And limma reports an effect even where missing
    # values confound it with a batch, or leave a group empty.
    alike = (
        (table["status"] == "tested") & ~table["is_bound"] & table.filter(like="level_").notna().all(axis=1)
    )
    assert alike.mean() > 0.9
    table, limma = table[alike], limma[alike]

    if "log2_fold_change" in table:
        np.testing.assert_allclose(table["log2_fold_change"], limma["effect"], rtol=1e-6, atol=1e-9)
    ours, theirs = np.log(table["p_value"]), np.log(limma["p_value"])
    assert ours.corr(theirs) >= (0.999 if case == "plain" else 0.99)
    return ours.mean() / theirs.mean()


@pytest.mark.parametrize("case", SIMULATED_CASES)
def test_effects_equal_limmas_and_p_values_follow_its(case):
    arguments, _ = SIMULATED_CASES[case]()
    assert assert_agreement(case, arguments) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("case", REAL_CASES)
def test_so_they_do_on_real_designs(case, real_data):
    arguments, _ = REAL_CASES[case](real_data)
    assert_agreement(case, arguments)


@pytest.mark.parametrize(("case", "limmas"), [("lens-P0", 627), ("lens-any", 1518), ("purity", 2340)])
def test_the_defaults_find_as_many_as_limma(case, limmas, real_data):
    arguments, _ = REAL_CASES[case](real_data)
    assert len(mvcars.analyze(**arguments | {"normalize": None}).discoveries()) >= limmas
