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


def test_a_view_that_lacks_a_condition_is_reported_and_changes_nothing(study):
    result = mvcars.analyze(**replace(study, auxiliary=study.auxiliary.loc[:, study.treated]).arguments)
    assert any("did not help" in warning for warning in result.summary["warnings"])
    assert result.summary["discoveries"] == result.summary["discoveries_without_auxiliary"] > 0


def test_copies_of_one_replicate_are_refused(study):
    copies = study.primary.iloc[:, np.where(study.treated, 0, -1)].set_axis(study.primary.columns, axis=1)
    with pytest.raises(mvcars.InputError, match="vary"):
        mvcars.analyze(**replace(study, primary=copies).arguments)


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
    assert np.isfinite(tested[["log2_fold_change", "ci_low", "T", "R"]]).all(axis=None)
    assert all(tested[name].between(0, 1).all() for name in ("t_or", "q_value", "p_value", "bh_q_value"))
