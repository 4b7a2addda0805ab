"""Agreement with limma, whose output `python -m benchmarks.scorecard.limma_reference` stored."""

import numpy as np
import pandas as pd
import pytest

import mvcars
from benchmarks.scorecard.limma_reference import CASES, STORED, study_of


@pytest.mark.parametrize("case", CASES)
def test_effects_equal_limmas_and_p_values_follow_its(case):
    limma = pd.read_csv(STORED, sep="\t", index_col=["case", "feature"]).loc[case]
    table = mvcars.analyze(**study_of(case).arguments).table
    tested = table[table["status"] == "tested"]
    # limma reports an effect even where missing values confound it with a batch, or leave a single pair.
    untested = table.loc[limma.index.difference(tested.index)]
    assert (untested["status"] == "not_estimable").all()
    assert (untested["n_reference"] + untested["n_treatment"] <= 9).all()
    limma = limma.loc[tested.index]

    np.testing.assert_allclose(tested["log2_fold_change"], limma["effect"], rtol=1e-6, atol=1e-9)
    ours, theirs = np.log(tested["p_value"]), np.log(limma["p_value"])
    assert ours.corr(theirs) >= (0.999 if case == "plain" else 0.99)
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.03)
