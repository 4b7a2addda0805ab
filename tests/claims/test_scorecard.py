"""A small seeded part of the scorecard, and the scorecard's own arithmetic."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mvcars
from benchmarks.scorecard.measure import NOISE, OURS, outcomes, score, shortfalls, summarise
from benchmarks.scorecard.rows import GROUPS, ROWS
from mvcars.simulate import Setting

# So few draws are noisy, and many rows are tested, so one row's bounds are wider than the scorecard's own.
STANDARD_ERRORS = 3


@pytest.fixture
def folder_for(request):
    return lambda name: (
        None if isinstance(ROWS[name].source, Setting) else request.getfixturevalue("real_data")
    )


@pytest.mark.parametrize(
    ("name", "draws"),
    [
        ("sparse", 4),
        ("omics", 4),
        ("omics-missing", 4),
        ("view-mislabelled", 4),
        ("panel-50", 30),
        ("pairs-missing", 5),
        ("feature-data", 4),
        ("counts-primary", 4),
        ("detection", 4),
        ("5v5-coupled", 20),
        ("rising", 6),
        ("lfqbench", 1),
    ],
)
def test_a_row_with_signal_holds(folder_for, name, draws):
    assert not shortfalls(ROWS[name], outcomes(name, folder_for(name), (), range(draws)), STANDARD_ERRORS)


def test_each_kind_of_comparison_holds_and_so_do_all_together(real_data):
    """Each has seeds of its own, so that together they have 90 independent draws."""
    names = [name for name in GROUPS["comparisons"] if "null" not in name and "3v3" not in name]
    rows = {name: outcomes(name, real_data, (), range(5 * at, 5 * at + 5)) for at, name in enumerate(names)}
    assert {name: short for name in names if (short := shortfalls(ROWS[name], rows[name], 4))} == {}
    ours = pd.concat(draws.assign(power=draws["power"] - ROWS[name].power) for name, draws in rows.items())
    together = summarise(ours).loc[OURS]
    assert together["fdr"] - NOISE * together["fdr_se"] <= 0.05
    assert together["power"] + NOISE * together["power_se"] >= 0


@pytest.mark.parametrize(
    ("names", "draws"),
    [
        (["null-factors", "batches-missing-null", "panel-100-null"], 120),
        (["3v3-null", "5v5-null", "4v16-null", "any-null", "slope-null", "measured-thrice-null"], 300),
    ],
)
def test_null_rows_seldom_give_a_discovery(folder_for, names, draws):
    """Fails above 0.077 on real noise and 0.092 on simulated. Few features keep each draw cheap."""
    wrong = 0
    for seed, name in enumerate(np.resize(names, draws)):
        arguments, _ = ROWS[name].draw(folder_for(name), seed)
        views = {view: arguments[view][:600] for view in ("primary", "auxiliary")}
        wrong += mvcars.analyze(**arguments | views).table["discovery"].any()
    assert wrong <= stats.binom.isf(0.02, draws, 0.05)


def test_every_row_with_signal_has_a_power_target():
    judged = {name: row for name, row in ROWS.items() if row.judged and "null" not in name}
    assert [name for name, row in judged.items() if row.power < 0.1 and row.rival[0] != "limma"] == []


@pytest.mark.parametrize(
    ("fdr", "power", "bh_power", "short"),
    [
        (0.05, 0.31, 0.2, []),
        (0.08, 0.31, 0.2, ["FDR"]),
        (0.05, 0.25, 0.2, ["power"]),
        (0, 0.31, 0.33, ["below BH"]),
    ],
)
def test_a_row_is_judged_on_fdr_target_and_bh(fdr, power, bh_power, short):
    draws = [
        (seed, method, fdr + jitter, found + jitter)
        for seed, jitter in enumerate([-0.01, 0, 0.01])
        for method, found in [(OURS, power), ("BH", bh_power)]
    ]
    assert shortfalls(ROWS["omics"], pd.DataFrame(draws, columns=["seed", "method", "fdr", "power"])) == short


def test_a_discovery_is_judged_by_its_sign_where_one_is_known():
    found, effect = pd.Series([True, True, True, True, False]), pd.Series([2.0, 1, 0, 1, 1])
    assert score(found, effect, pd.Series([1, -1, 0, np.nan, 1])) == (2 / 3, 1)
    assert score(found, effect, pd.Series([True, False, False, False, True])) == (3 / 4, 1 / 2)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="the peers need R with limma")
def test_the_command_prints_a_table_with_limma_on_the_same_draws():
    if subprocess.run(["Rscript", "-e", "library(limma)"], capture_output=True).returncode:
        pytest.skip("the peers need R with limma")
    arguments = ["batches", "--draws", "2", "--jobs", "1", "--peers", "limma"]
    command = [sys.executable, "-m", "benchmarks.scorecard", *arguments]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert "`batches`" in run.stdout, run.stderr
    others = run.stdout.splitlines()[2].split("|")[6]
    bh, limma = (float(each.split("/")[1]) for each in others.split(";"))
    assert limma == pytest.approx(bh, rel=0.25)
