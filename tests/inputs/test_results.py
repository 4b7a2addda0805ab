"""Awkward inputs, followed through to the result."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import mvcars
from mvcars.outputs.report import render_report
from mvcars.outputs.tables import write_table


def analyze(primary, sheet, auxiliary=None, **options):
    return mvcars.analyze(primary, sheet, auxiliary, **{"reference": "control", **options})


@pytest.fixture
def rna(matrix):
    return matrix + np.random.default_rng(1).normal(0, 0.3, matrix.shape)


def test_the_order_of_rows_and_columns_changes_nothing(matrix, sheet, rna):
    def shuffled(frame, seed):
        return frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)

    first = analyze(matrix, sheet, rna).table
    assert first["discovery"][:15].all()
    assert_frame_equal(analyze(matrix, sheet, rna).table, first, check_exact=True)
    assert_frame_equal(analyze(matrix, shuffled(sheet, 1), rna).table, first, check_exact=True)
    assert_frame_equal(
        analyze(shuffled(matrix, 2), sheet, shuffled(rna, 3)).table.loc[first.index], first, rtol=1e-4
    )


def test_the_sign_follows_the_reference_alone(matrix, sheet):
    plain = analyze(matrix, sheet).table["log2_fold_change"]
    assert (plain[:15] > 1).all()
    renamed = sheet.replace({"control": "z", "treated": "a"})
    np.testing.assert_allclose(
        analyze(matrix, renamed, reference="z").table["log2_fold_change"], plain, atol=1e-9
    )
    np.testing.assert_allclose(
        analyze(matrix, renamed, reference="a").table["log2_fold_change"], -plain, atol=1e-3
    )


def test_samples_in_one_view_only_are_used_and_listed(matrix, sheet, rna):
    result = analyze(matrix.drop(columns="c-1"), sheet, {"rna": rna.drop(columns="t-3")})
    assert result.table.loc["G0", ["n_reference", "n_treatment"]].tolist() == [2, 3]
    samples = result.summary["samples"]
    assert (samples["only_in_primary"], samples["only_in_auxiliary"]) == ({"rna": ["t-3"]}, {"rna": ["c-1"]})


def test_a_sample_with_no_condition_is_left_out_and_listed(matrix, sheet):
    sheet.loc["c-1", "condition"] = None
    result = analyze(matrix, sheet)
    assert result.summary["samples"]["left_out"] == {"c-1": "no condition in the sheet"}
    assert_frame_equal(result.table, analyze(matrix.drop(columns="c-1"), sheet).table)


def test_missing_values_are_never_imputed(matrix, sheet):
    row = analyze(np.exp2(matrix).fillna(0), sheet, normalize="none").table.loc["G20"]
    assert row["n_reference"] == 2
    assert row["log2_fold_change"] == pytest.approx(matrix.iloc[20, 3:].mean() - matrix.iloc[20, :3].mean())


def test_repeated_ids_each_get_their_own_result(matrix, sheet, rna):
    result = analyze(matrix.rename({"G50": "G0"}), sheet, rna)
    assert result.table.loc["G0", "discovery"].tolist() == [True, False]
    assert any("repeats 1 feature id" in warning for warning in result.summary["warnings"])
    assert b"G0" in render_report(result)


def test_features_that_cannot_be_tested_say_why_and_the_bait_leads(matrix, sheet):
    matrix.iloc[30:33, :3] = matrix.iloc[33, 3:] = matrix.iloc[34, :2] = np.nan
    matrix.iloc[31, 3:] += 12
    matrix.iloc[35] = 20.0
    result = analyze(matrix, sheet, normalize="none", min_values=2)
    statuses = ["only_in_treatment"] * 3 + ["only_in_reference", "too_few_values", "constant"]
    assert list(result.table["status"][30:36]) == statuses
    assert result.summary["one_condition_only"][0]["feature"] == "G31"
    assert not result.table["discovery"][30:36].any()


def test_the_summary_points_out_a_pairing_and_uses_it_when_asked(matrix, sheet):
    sheet["mouse"] = list("xyzxyz")
    mice = matrix + np.tile(np.random.default_rng(2).normal(0, 2, (120, 3)), 2)
    unpaired = analyze(mice, sheet, normalize="none").summary
    assert any("pair=mouse" in warning for warning in unpaired["warnings"])
    assert (
        unpaired["discoveries"]
        < 5
        < 14
        < analyze(mice, sheet, pair="mouse", normalize="none").summary["discoveries"]
    )


def test_counts_are_normalised_and_low_ones_set_aside_blind_to_the_condition(sheet):
    rng = np.random.default_rng(3)
    means = np.exp(rng.normal(5.5, 1, (1000, 1))) * [1, 1, 1, 3, 3, 3]
    means[:40, 3:] *= 6
    means[-50:] = 0.3
    counts = pd.DataFrame(rng.poisson(means * rng.gamma(50, 1 / 50, means.shape)), columns=sheet.index)
    table = analyze(counts, sheet, scale="counts").table
    assert (table["status"].iloc[-50:] == "low_counts").all()
    assert abs(table["log2_fold_change"].iloc[40:].median()) < 0.1
    assert table["discovery"].iloc[:40].all()
    assert table["discovery"].iloc[40:].sum() <= 6
    relabelled = sheet.assign(condition=["control", "treated"] * 3)
    assert list(analyze(counts, relabelled, scale="counts").table["status"]) == list(table["status"])
    assert analyze(counts * 1.01, sheet, scale="counts").table["discovery"].iloc[:40].all()


def test_half_the_loading_in_one_condition_is_reported_and_the_fdr_holds():
    sheet = pd.DataFrame({"condition": ["control"] * 5 + ["treated"] * 5})
    shares = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        values = rng.normal(22, 2, (2000, 1)) + rng.normal(0, 0.3, (2000, 10))
        values[:200, 5:] += rng.choice([-1, 1], (200, 1))
        values[:, 5:] -= 1
        values[values + rng.normal(0, 0.5, values.shape) < 19.5] = np.nan
        result = analyze(pd.DataFrame(values), sheet)
        found = result.table["discovery"].to_numpy()
        assert found[:200].sum() > 100
        assert any("loading" in warning for warning in result.summary["warnings"])
        shares.append(found[200:].sum() / found.sum())
    assert np.mean(shares) <= 0.05 + 2 * np.std(shares, ddof=1) / np.sqrt(len(shares))


def test_extreme_studies_give_a_result(matrix, sheet, rna):
    assert analyze(matrix[15:], sheet, rna).summary["discoveries"] == 0
    everything = analyze(matrix + np.array([0, 0, 0, 5, 5, 5]), sheet, rna, normalize="none")
    assert everything.table["discovery"].all()
    ten = analyze(matrix[10:20], sheet, rna, normalize="none")
    assert ten.table["discovery"][:5].all()


def test_ids_that_look_like_formulas_or_markup_stay_text(matrix, sheet):
    ids = ["=1+1", "<b>bold</b>"]
    result = analyze(matrix.rename(dict(zip(matrix.index, ids, strict=False))), sheet)
    assert list(result.table.index[:2]) == ids
    workbook, text = io.BytesIO(), io.BytesIO()
    write_table(result.table, "xlsx", workbook)
    cell = openpyxl.load_workbook(workbook).active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    write_table(result.table, "csv", text)
    first = list(csv.reader(text.getvalue().decode().splitlines()))[1][0]
    assert first.endswith("=1+1")
    assert not first.startswith("=")
    assert b"<b>bold" not in render_report(result)
