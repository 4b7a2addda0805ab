"""Inputs that would make an auxiliary give T away, or leave nothing to compute."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mvcars
from mvcars import simulate
from mvcars.simulate import Setting


def false_share(alter, setting):
    shares = []
    for seed in range(6):
        study = alter(simulate.draw(setting, seed))
        found = mvcars.analyze(**study.arguments).table["discovery"]
        assert found.sum() > 30
        shares.append((found & ~study.truth).sum() / found.sum())
    return np.mean(shares)


@pytest.mark.parametrize("view", ["primary", "auxiliary"])
@pytest.mark.parametrize("on", ["all", "control", "median"])
def test_rows_that_were_centred_beforehand_hold_the_fdr(view, on):
    def centred(study):
        values = getattr(study, view)
        used = values.loc[:, ~study.treated] if on == "control" else values
        return replace(
            study, **{view: values.sub(used.median(axis=1) if on == "median" else used.mean(axis=1), axis=0)}
        )

    assert false_share(centred, Setting(features=3000, sizes=(8, 14), noise=(2, 1), effect=3.2)) < 0.075


@pytest.mark.parametrize("noise", [0, 0.001, 0.1])
def test_a_view_that_copies_the_primary_holds_the_fdr(noise):
    def copied(study):
        jitter = np.random.default_rng(0).normal(0, noise, study.primary.shape)
        return replace(study, auxiliary=study.primary + jitter)

    assert false_share(copied, Setting(features=3000, effect=3.2)) < 0.075


def test_a_view_that_lacks_a_condition_is_reported_and_gives_no_auxiliary(study):
    result = mvcars.analyze(**replace(study, auxiliary=study.auxiliary.loc[:, study.treated]).arguments)
    assert any("did not help" in warning for warning in result.summary["warnings"])
    assert result.table[["S", "U"]].isna().all(axis=None)
    assert result.summary["discoveries"] == pytest.approx(
        result.summary["discoveries_without_auxiliary"], rel=0.05
    )


def test_replicates_that_do_not_vary_are_refused(study):
    copies = study.primary.iloc[:, np.where(study.treated, 0, -1)].set_axis(study.primary.columns, axis=1)
    with pytest.raises(mvcars.InputError, match="copies"):
        mvcars.analyze(**replace(study, primary=copies).arguments)


@pytest.mark.parametrize("fault", ["shifted", "renamed"])
def test_a_view_whose_names_do_not_pair_the_samples_holds_the_fdr_and_is_named(fault):
    def unmatched(study):
        if fault == "shifted":
            order = [
                name
                for side in (True, False)
                for name in np.roll(study.samples.index[study.treated == side], 1)
            ]
            return replace(study, auxiliary=study.auxiliary.set_axis(order, axis=1))
        sheet = pd.concat([study.samples, study.samples.rename("rna_{}".format)])
        return replace(study, auxiliary=study.auxiliary.add_prefix("rna_"), samples=sheet)

    setting = Setting(features=3000, effect=3.2)
    assert false_share(unmatched, setting) < 0.075
    warnings = mvcars.analyze(**unmatched(simulate.draw(setting, 0)).arguments).summary["warnings"]
    assert any(
        {"shifted": "S01 is like S02", "renamed": "rna_S01 is like S01"}[fault] in each for each in warnings
    )


def test_a_view_of_other_individuals_still_helps():
    study = simulate.draw(Setting(features=3000, correlation=(0, 0)), 0)
    sheet = pd.concat([study.samples, study.samples.rename("other_{}".format)])
    summary = mvcars.analyze(
        **replace(study, auxiliary=study.auxiliary.add_prefix("other_"), samples=sheet).arguments
    ).summary
    assert summary["discoveries"] > 1.3 * summary["discoveries_without_auxiliary"]
    assert not any("mislabelled" in each for each in summary["warnings"])


def test_a_parent_with_a_third_of_the_features_holds_the_fdr():
    def one_big_family(study):
        features = study.primary.index
        big = study.truth | (np.arange(len(features)) % 4 == 0)
        return study.with_options(
            parents=features.to_series().mask(big & (np.arange(len(big)) < 2700), features[0])
        )

    assert false_share(one_big_family, Setting(features=3000, effect=3.5, correlation=(0, 0))) < 0.075


def test_a_sample_with_no_control_is_refused(study):
    primary = study.primary.copy()
    primary.iloc[:5, 2] = np.nan
    facts = pd.DataFrame({"control": np.arange(len(primary)) < 5}, primary.index)
    with pytest.raises(mvcars.InputError, match="S03"):
        mvcars.analyze(**replace(study, primary=primary).arguments, normalize="controls", feature_data=facts)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    features=st.sampled_from([1, 2, 9, 60, 130, 450]),
    size=st.integers(2, 7),
    lost=st.sampled_from([0, 0.1, 0.5]),
    effect=st.sampled_from([3, 300]),
    counts=st.sampled_from([None, None, "primary", "auxiliary"]),
    design=st.sampled_from([None, simulate.with_pairs, simulate.with_covariate]),
    extra=st.sampled_from([{}, {}, {"hidden_factors": True}, {"method": "kernel"}]),
)
def test_any_small_study_gives_a_whole_table_or_a_clear_error(
    seed, features, size, lost, effect, counts, design, extra
):
    study = simulate.draw(
        Setting(features=features, sizes=(size, size), effect=3 if counts else effect, counts=counts), seed
    )
    study = design(study, seed) if design and not counts else study
    rng = np.random.default_rng(seed)
    primary, auxiliary = (
        view.mask(rng.random(view.shape) < lost) for view in (study.primary, study.auxiliary)
    )
    study = replace(study, primary=primary, auxiliary=auxiliary)
    try:
        table = mvcars.analyze(**study.arguments, **extra, normalize="none" if features < 100 else None).table
    except mvcars.InputError as error:
        assert all(fault.cause and fault.fix for fault in error.faults)
        return
    tested = table.loc[table["status"] == "tested"]
    assert len(table) == features
    assert np.isfinite(tested[["log2_fold_change", "T"]]).all(axis=None)
    assert np.isfinite(tested.loc[~tested["is_bound"], ["ci_low", "R"]]).all(axis=None)
    assert all(tested[name].between(0, 1).all() for name in ("t_or", "q_value", "p_value", "bh_q_value"))


@pytest.mark.parametrize("kind", ["another tissue", "counts of zero"])
def test_a_group_that_is_not_compared_does_no_harm(kind):
    sheet = pd.DataFrame({"condition": list("aaaabbbb") + ["c"] * 24}, [f"s{i}" for i in range(32)])
    false, null_effects = [], []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        values = rng.normal(10, 1.5, (800, 1)) + rng.normal(0, 0.3, (800, 32))
        values[:80, 4:8] += rng.choice([-1.2, 1.2], (80, 1))
        if kind == "another tissue":
            values[:, 8:] += rng.normal(0, 3, (800, 1))
        else:
            values = rng.poisson(2**values) * ((np.arange(800) < 600)[:, None] | (np.arange(32) < 8))
        frame, scale = (
            pd.DataFrame(values, columns=sheet.index),
            "log" if kind == "another tissue" else "counts",
        )
        table = mvcars.analyze(frame, sheet, reference="a", treatment="b", scale=scale).table
        assert table["discovery"][:80].sum() > 60
        false.append(table["discovery"][80:].sum() / table["discovery"].sum())
        null_effects.append(table["log2_fold_change"][80:].mean())
    assert np.mean(false) < 0.075
    assert np.abs(null_effects).max() < 0.05


@pytest.mark.parametrize("option", ["pair", "subject"])
def test_a_quiet_third_visit_does_not_make_the_others_look_quiet(option):
    rng, visit, patient = np.random.default_rng(0), np.arange(18) // 6, np.arange(18) % 6
    sheet = pd.DataFrame(
        {"condition": np.take(list("abc"), visit), "patient": patient}, list("ABCDEFGHIJKLMNOPQR")
    )
    values = rng.normal(20, 1, (8000, 6))[:, patient] + rng.normal(
        0, np.where(visit == 2, 0.1, 0.4), (8000, 18)
    )
    frame = pd.DataFrame(values, columns=sheet.index)
    table = mvcars.analyze(frame, sheet, reference="a", treatment="b", **{option: "patient"}).table
    assert (table["p_value"] < 0.05).mean() == pytest.approx(0.05, abs=0.01)


def test_a_mixture_of_the_samples_under_any_name_is_no_auxiliary():
    rng, sheet = (
        np.random.default_rng(0),
        pd.DataFrame({"condition": list("aaaabbbbcccc")}, list("ABCDEFGHIJKL")),
    )
    values = rng.normal(20, 2, (1000, 1)) + rng.normal(0, 0.6, (1000, 12))
    mixture = np.log2((2 ** values[:, :8]).mean(1, keepdims=True)) + rng.normal(0, 0.1, (1000, 4))
    for others, used in ((values[:, 8:], True), (mixture, False)):
        frame = pd.DataFrame(np.hstack([values[:, :8], others]), columns=sheet.index)
        assert ("V1" in mvcars.analyze(frame, sheet, reference="a", treatment="b").table) == used
