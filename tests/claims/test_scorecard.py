"""A small seeded part of the scorecard, and the scorecard's own arithmetic."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.scorecard import peers, report
from benchmarks.scorecard.measure import OURS, outcomes, pooled_null_fdr, summarise
from benchmarks.scorecard.rows import ROWS
from benchmarks.scorecard.splits import Split

# So few draws are noisy, and many rows are tested, so the bounds are wider than the scorecard's own.
STANDARD_ERRORS = 3


@pytest.fixture
def measure(request):
    def run(name, draws, methods=()):
        folder = request.getfixturevalue("real_data") if isinstance(ROWS[name].source, Split) else None
        return summarise(name, outcomes(name, folder, methods, range(draws)))

    return run


@pytest.mark.parametrize(
    ("name", "draws"),
    [
        ("sparse", 6),
        ("omics", 6),
        ("omics-3v3", 6),
        ("omics-useless-view", 6),
        ("omics-missing", 6),
        ("panel-50", 40),
        ("pairs-missing", 6),
        ("batches-missing", 6),
        ("covariate-missing", 6),
        ("feature-data", 6),
        ("counts-primary", 6),
        ("counts-auxiliary", 6),
        ("parent-adjusted", 6),
        ("detection", 6),
        ("5v5-coupled", 12),
        ("rising", 8),
    ],
)
def test_a_row_with_signal_holds(measure, name, draws):
    lines = measure(name, draws).set_index("method")
    ours = lines.loc[OURS]
    assert ours["fdr"] - STANDARD_ERRORS * ours["fdr_se"] <= 0.05
    assert ours["power"] + STANDARD_ERRORS * ours["power_se"] >= ours["target"]
    assert ours["power"] > 0.05
    assert (lines["gain"] + STANDARD_ERRORS * lines["gain_se"] >= 0).all()


@pytest.mark.parametrize(
    "names",
    [("null-factors", "batches-missing-null", "panel-100-null"), ("3v3-null", "5v5-null", "4v16-null")],
)
def test_null_rows_seldom_give_a_discovery(measure, names):
    fdr, _ = pooled_null_fdr(pd.concat(measure(name, 20) for name in names))
    assert fdr <= 0.05 + STANDARD_ERRORS * (0.05 * 0.95 / 60) ** 0.5


@pytest.mark.parametrize(
    ("fdr", "power", "bh_power", "short"),
    [
        (0.05, 0.31, 0.2, ""),
        (0.08, 0.31, 0.2, "FDR"),
        (0.05, 0.25, 0.2, "power"),
        (0, 0.31, 0.32, "below bh"),
    ],
)
def test_a_row_is_judged_on_fdr_target_and_bh(fdr, power, bh_power, short):
    draws = [
        (seed, method, fdr + jitter, found + jitter)
        for seed, jitter in enumerate([-0.01, 0, 0.01])
        for method, found in [(OURS, power), ("bh", bh_power)]
    ]
    ours, bh = summarise(
        "omics", pd.DataFrame(draws, columns=["seed", "method", "fdr", "power"])
    ).itertuples()
    assert ours.short == short
    assert (bh.gain, bh.gain_se) == pytest.approx((power - bh_power, 0))


@pytest.mark.skipif(not shutil.which("Rscript"), reason="the peers need R with limma, edgeR and IHW")
def test_limma_runs_on_the_same_draws(measure):
    lines = measure("batches-missing", 2, peers.LIMMA).set_index("method")
    assert lines.loc["limma", "power"] == pytest.approx(lines.loc["bh", "power"], rel=0.25)


def test_the_command_writes_figures_that_make_a_table_and_a_plot(tmp_path):
    command = [sys.executable, "-m", "benchmarks.scorecard", "panel-20*", "--draws", "4", "--jobs", "1"]
    run = subprocess.run(
        [*command, "--output", tmp_path / "figures.tsv"], cwd=Path(__file__).parents[2], capture_output=True
    )
    assert b"Rows short" in run.stdout, run.stderr
    figures = report.load([tmp_path / "figures.tsv"] * 2)
    _, _, signal, null = report.table(figures, ["panel-20", "panel-20-null"]).splitlines()
    assert f"| {figures.loc[('panel-20', OURS), 'power']:.3f} ± " in signal
    assert "nan" not in signal + null
    report.plot(figures, tmp_path / "plot.svg")
    assert "panel-20" in (tmp_path / "plot.svg").read_text()
