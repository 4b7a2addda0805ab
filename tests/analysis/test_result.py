"""The table and the summary."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import mvcars
from mvcars import simulate
from mvcars.analysis import analyze_dataset
from mvcars.outputs.report import render_report


@pytest.fixture(scope="module")
def result(study):
    return mvcars.analyze(**study.arguments)


def test_the_table_has_the_public_columns_in_input_order(study, result):
    assert result.table.index.equals(study.primary.index)
    assert " ".join(result.table) == (
        "parent status n_reference n_treatment log2_fold_change ci_low ci_high T R S U t_or q_value "
        "discovery p_value bh_q_value parent_adjusted_log2_fold_change parent_adjusted_p_value "
        "detection_p_value detection_q_value is_bound parent_log2_fold_change parent_adjusted_q_value"
    )


def test_q_values_rise_with_t_or(result):
    assert result.table.sort_values(["t_or", "q_value"])["q_value"].is_monotonic_increasing
    assert result.table["t_or"].between(0, 1).all()


def test_effects_are_differences_of_the_normalised_means(study, result):
    values = result.normalized()
    expected = values.loc[:, study.treated].mean(axis=1) - values.loc[:, ~study.treated].mean(axis=1)
    assert result.table["log2_fold_change"].to_numpy() == pytest.approx(expected)


def test_intervals_exclude_zero_where_p_is_below_five_percent(result):
    table = result.table
    assert ((table["ci_low"] * table["ci_high"] > 0) == (table["p_value"] < 0.05)).all()


def test_the_summary_counts_the_table(study, result):
    summary, found, by_bh = result.summary, result.table["discovery"], result.table["bh_q_value"] <= 0.05
    assert (summary["discoveries"], summary["bh_discoveries"]) == (found.sum(), by_bh.sum())
    assert (summary["gained"], summary["lost"]) == ((found & ~by_bh).sum(), (by_bh & ~found).sum())
    assert summary["gained"] > summary["lost"]
    assert summary["beyond_parent"] == (found & (result.table["parent_adjusted_q_value"] <= 0.05)).sum()
    assert found.equals(result.table["t_or"] <= summary["t_or_threshold"])
    assert summary["strongest"] == result.discoveries().index[:5].tolist()
    alone = mvcars.analyze(**study.with_options(auxiliary=None).arguments)
    assert summary["discoveries_without_auxiliary"] == alone.summary["discoveries"] < summary["discoveries"]
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary


def test_discoveries_at_another_level_need_no_new_analysis(study, result):
    strict = mvcars.analyze(**study.arguments, alpha=0.01).discoveries()
    assert 0 < len(strict) < len(result.discoveries())
    pd.testing.assert_frame_equal(result.discoveries(alpha=0.01), strict)
    with pytest.raises(mvcars.InputError, match="alpha"):
        result.discoveries(alpha=5)


def test_the_boundary_comes_nearer_where_the_parent_moves_along(result):
    change = next(c for c in result.diagnostics["contributions"][result.summary["name"]] if c["name"] == "U")
    assert change["strength"] == max(
        c["strength"] for c in result.diagnostics["contributions"][result.summary["name"]]
    )
    assert change["upper"][-3] < change["upper"][len(change["upper"]) // 2]
    assert change["lower"][2] > change["lower"][len(change["lower"]) // 2]


def test_each_untested_feature_says_why(study):
    primary, treated = study.primary.copy(), study.treated
    primary.iloc[0, treated] = np.nan
    primary.iloc[1, ~treated] = np.nan
    primary.iloc[2, 1:6] = np.nan
    primary.iloc[3] = np.nan
    primary.iloc[4] = 21.0
    batch = np.arange(13) % 2
    primary.iloc[5, batch == treated] = np.nan
    sheet = study.samples.assign(run=batch)
    result = mvcars.analyze(
        **replace(study, primary=primary, samples=sheet).arguments, batch="run", min_values=2
    )
    assert " ".join(result.table["status"][:7]) == (
        "only_in_reference only_in_treatment too_few_values too_few_values constant not_estimable tested"
    )
    assert result.table["q_value"][:6].isna().all()
    assert {row["feature"] for row in result.summary["one_condition_only"]} == set(primary.index[:2])


def test_a_feature_with_no_parent_is_still_tested(study):
    table = mvcars.analyze(**replace(study, auxiliary=study.auxiliary.iloc[300:]).arguments).table
    assert table[["S", "U"]][:300].isna().all(axis=None)
    assert table[["S", "U"]][300:].notna().all(axis=None)
    assert table["discovery"][:300].sum() > 10


def test_named_views_get_their_own_columns(study):
    renamed = study.auxiliary.rename(index=str.lower)
    views = {"rna": study.auxiliary, "protein": renamed.iloc[:1000]}
    parents = {"protein": dict(zip(study.primary.index, renamed.index, strict=True))}
    table = mvcars.analyze(**study.with_options(auxiliary=views, parents=parents).arguments).table
    assert table["U"].equals(table["U_rna"])
    assert table["U_protein"].notna().sum() == 1000
    assert table["parent_protein"].iloc[0] == renamed.index[0]


def test_the_change_beyond_the_parent_is_the_test_of_their_ratio(study):
    table = mvcars.analyze(**study.arguments, normalize="none").table
    ratio = replace(study, primary=study.primary - study.auxiliary).with_options(
        auxiliary=None, normalize="none"
    )
    expected = mvcars.analyze(**ratio.arguments).table
    assert table["parent_adjusted_log2_fold_change"].to_numpy() == pytest.approx(expected["log2_fold_change"])
    assert table["parent_adjusted_q_value"].to_numpy() == pytest.approx(
        false_discovery_control(table["parent_adjusted_p_value"])
    )
    parts = table["parent_log2_fold_change"] + table["parent_adjusted_log2_fold_change"]
    assert parts.to_numpy() == pytest.approx(table["log2_fold_change"])
    assert np.corrcoef(np.log(table["parent_adjusted_p_value"]), np.log(expected["p_value"]))[0, 1] > 0.998


def test_controls_set_the_zero_when_most_features_move(study):
    controls = ~study.truth & (np.arange(len(study.truth)) < 200)
    moved = replace(study, primary=study.primary + 2.0 * np.outer(~controls, study.treated))
    facts = pd.DataFrame({"control": controls})
    effects = mvcars.analyze(**moved.arguments, normalize="controls", feature_data=facts).table[
        "log2_fold_change"
    ]
    assert effects[controls].median() == pytest.approx(0, abs=1e-9)
    assert effects[~controls].median() == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        (simulate.Setting(features=150), "features"),
        (simulate.Setting(features=1000, sizes=(2, 2), effect=6), "degrees of freedom"),
    ],
)
def test_a_fallback_announces_itself(setting, reason):
    result = mvcars.analyze(**simulate.draw(setting, 1).arguments)
    assert reason in result.summary["fallback"]
    assert result.table["q_value"].to_numpy() == pytest.approx(result.table["bh_q_value"])
    assert result.table.sort_values("t_or")["q_value"].is_monotonic_increasing


def test_progress_only_goes_forward(result):
    seen = []
    analyze_dataset(result.dataset, mvcars.Options(reference="control"), lambda *step: seen.append(step))
    assert [stage for stage, _ in seen] == ["fitting", "testing", "checking the samples"]
    assert np.all(np.diff([done for _, done in seen]) > 0)


def test_an_unknown_option_is_named(study):
    with pytest.raises(mvcars.InputError, match=r"option alfa.*alpha"):
        mvcars.analyze(**study.arguments, alfa=0.1)


def test_the_library_loads_no_web_or_queue_package():
    script = "import sys, mvcars; mvcars.analyze; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" in loaded
    assert not {"fastapi", "starlette", "celery", "redis", "httpx", "uvicorn"} & set(loaded)


def test_numbers_as_ids_stay_numbers(study, result):
    ids = pd.Index(np.arange(len(study.primary))[::-1] * 3 + 7)
    views = {name: study.arguments[name].set_axis(ids) for name in ("primary", "auxiliary")}
    numbered = mvcars.analyze(**study.arguments | views)
    assert numbered.table.index.equals(ids)
    assert numbered.normalized().index.equals(ids)
    assert numbered.table["q_value"].to_numpy() == pytest.approx(result.table["q_value"])
    assert str(numbered.discoveries().index[0]) in numbered.summary["strongest"]
    assert b"<html" in render_report(numbered)
