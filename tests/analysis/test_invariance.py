"""What must not change a result."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import mvcars
from mvcars import arrays, simulate
from mvcars.analysis import threads
from mvcars.simulate import experiments

COLUMNS = ["T", "U", "t_or", "q_value", "p_value"]


@pytest.fixture(scope="module", params=[1500, 7000], ids=["all features learnt from", "a sample"])
def rounded(request):
    """Files hold few digits, so that means and differences tie."""
    study = simulate.with_missing(simulate.draw(simulate.Setting(features=request.param), 3), 3)
    study = replace(study, primary=study.primary.round(2), auxiliary=study.auxiliary.round(2))
    return study, mvcars.analyze(**study.arguments).table


def assert_same(table, expected):
    assert expected["discovery"].sum() > 10
    pd.testing.assert_frame_equal(table.loc[expected.index, COLUMNS], expected[COLUMNS], rtol=1e-5, atol=1e-9)


def test_the_order_of_rows_and_columns(rounded):
    study, expected = rounded
    primary, auxiliary, samples = (
        frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
        for seed, frame in enumerate((study.primary, study.auxiliary, study.samples))
    )
    table = mvcars.analyze(
        **replace(study, primary=primary, auxiliary=auxiliary, samples=samples).arguments
    ).table
    assert table.index.equals(primary.index)
    assert_same(table, expected)


def test_the_units(rounded):
    """Intensities in other units are shifted on the log scale."""
    study, expected = rounded
    other = replace(study, primary=study.primary - 3, auxiliary=study.auxiliary * 1.443 + 5)
    assert_same(mvcars.analyze(**other.arguments).table, expected)


def test_the_loading_of_each_sample(rounded):
    study, expected = rounded
    loading = np.random.default_rng(0).normal(size=len(study.samples))
    table = mvcars.analyze(**replace(study, primary=study.primary + loading).arguments).table
    assert_same(table, expected)


def test_swapping_the_conditions_only_turns_the_signs(rounded):
    study, expected = rounded
    table = mvcars.analyze(**study.with_options(reference="treated").arguments).table
    assert table["log2_fold_change"].to_numpy() == pytest.approx(-expected["log2_fold_change"], nan_ok=True)
    assert table["q_value"].to_numpy() == pytest.approx(expected["q_value"], rel=1e-3, nan_ok=True)


def test_the_inputs_are_left_as_they_were(study):
    before = study.primary.copy(), study.auxiliary.copy()
    mvcars.analyze(**study.arguments)
    assert study.primary.equals(before[0])
    assert study.auxiliary.equals(before[1])


def test_the_number_of_threads_changes_no_digit():
    study, tables = simulate.draw(simulate.Setting(features=20_000), 1), []
    for count in (1, 2):
        with threadpool_limits(count):
            tables.append(mvcars.analyze(**study.arguments).table)
    assert tables[0].equals(tables[1])


def test_comparisons_that_run_side_by_side_equal_those_run_in_turn(monkeypatch):
    arguments = experiments.several_groups().arguments | {"reference": None, "comparisons": "all_pairs"}
    together = mvcars.analyze(**arguments)
    monkeypatch.setattr(threads, "THREADS", 1)
    in_turn = mvcars.analyze(**arguments)
    assert len(together.comparisons) > 2
    assert together.summary == in_turn.summary
    assert together.side_by_side().equals(in_turn.side_by_side())


@pytest.mark.parametrize("gappy", ["primary", "auxiliary"])
def test_the_size_of_the_blocks(monkeypatch, gappy):
    """One view has gaps in a few blocks, so that the two views' runs of complete blocks differ."""
    study = simulate.draw(simulate.Setting(features=3000), 2)
    view = getattr(study, gappy).copy()
    view.iloc[1000:1300:3, 4] = np.nan
    arguments = study.arguments | {gappy: view}
    expected = mvcars.analyze(**arguments).table
    monkeypatch.setattr(arrays, "BLOCK_CELLS", 1)
    assert_same(mvcars.analyze(**arguments).table, expected)


def test_the_units_where_gaps_leave_features_no_residuals():
    arguments = experiments.pairs().arguments
    shifted = arguments | {"primary": arguments["primary"] + 0.7}
    first, second = (mvcars.analyze(**each).table["q_value"].to_numpy() for each in (arguments, shifted))
    assert second == pytest.approx(first, rel=1e-3, nan_ok=True)
