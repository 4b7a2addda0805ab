"""What else a study offers: its peptides, its other groups, and the quality of its samples."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mvcars
from mvcars import simulate
from mvcars.stats import rollup

SHEET = pd.DataFrame({"condition": list("aaabbb")}, [f"s{i}" for i in range(6)])


@pytest.fixture(scope="module")
def peptides():
    """400 proteins of 1 to 8 peptides, of which the first 60 rise by 1. One value in 30 is wild or
    missing."""
    rng = np.random.default_rng(0)
    protein = np.repeat(np.arange(400), np.arange(400) % 8 + 1)
    levels = (
        rng.normal(22, 2, (400, 1))
        + rng.normal(0, 0.1, (400, 6))
        + np.outer(np.arange(400) < 60, [0, 0, 0, 1, 1, 1])
    )
    values = levels[protein] + rng.normal(0, 2, (len(protein), 1)) + rng.normal(0, 0.3, (len(protein), 6))
    values += rng.choice([0, 4, np.nan], values.shape, p=[29 / 30, 1 / 60, 1 / 60])
    return (
        pd.DataFrame(values, columns=SHEET.index)
        .rename("peptide{}".format)
        .assign(protein=[f"P{each}" for each in protein])
    )


def test_a_rollup_has_a_row_for_each_protein_and_beats_the_peptides_mean(peptides):
    result = mvcars.analyze(peptides, SHEET, reference="a", scale="log", rollup="protein")
    table = result.table
    plain = mvcars.analyze(
        peptides.groupby("protein", sort=False).mean(), SHEET, reference="a", scale="log"
    ).table
    assert table.index.tolist() == [f"P{each}" for each in range(400)]
    assert table["log2_fold_change"][:60].median() == pytest.approx(1, abs=0.1)
    assert table["discovery"][:60].sum() > plain["discovery"][:60].sum() > 40
    assert table["discovery"][60:].sum() <= 6
    widths = table["ci_high"] - table["ci_low"]
    assert widths[7::8].median() < 0.7 * widths[::8].median()
    assert not result.summary["warnings"]


def test_a_rollup_sums_counts_and_finds_each_proteins_parent(peptides):
    counts = peptides.assign(
        **{name: np.round(2 ** (peptides[name].fillna(22) - 14)) for name in SHEET.index}
    )
    rna = pd.DataFrame(
        np.random.default_rng(1).normal(8, 1, (400, 6)), [f"P{n}" for n in range(400)], SHEET.index
    )
    result = mvcars.analyze(counts, SHEET, rna, reference="a", scale="counts", rollup="protein")
    np.testing.assert_array_equal(result.dataset.primary.values, counts.groupby("protein", sort=False).sum())
    assert result.table["parent"].tolist() == result.table.index.tolist()


def test_a_rollup_by_an_unknown_column_names_the_choices(peptides):
    with pytest.raises(mvcars.InputError, match=r"option rollup.*'gene'.*'protein'"):
        mvcars.analyze(peptides, SHEET, reference="a", scale="log", rollup="gene")


def test_a_clearly_bad_sample_loses_weight_and_is_named(study):
    noise = np.random.default_rng(0).normal(0, 2.5, len(study.primary))
    spoilt = replace(study, primary=study.primary.assign(S02=study.primary["S02"] + noise))
    clean, weighted = (mvcars.analyze(**each.arguments) for each in (study, spoilt))
    left_out = mvcars.analyze(**spoilt.arguments, exclude_samples="S02")
    assert clean.summary["sample_weights"] == {}
    assert list(weighted.summary["sample_weights"]) == ["S02"]
    assert any("S02" in each and "less weight" in each for each in weighted.summary["warnings"])
    assert weighted.summary["discoveries"] > 0.9 * left_out.summary["discoveries"]


@pytest.mark.parametrize(("spread", "named"), [(3, []), (8, ["s0"])])
def test_one_of_three_samples_must_be_far_worse_to_lose_weight(spread, named):
    rng = np.random.default_rng(0)
    values = rng.normal(20, 2, (1000, 1)) + rng.normal(0, 0.2, (1000, 6)) * [spread, 1, 1, 1, 1, 1]
    result = mvcars.analyze(pd.DataFrame(values, columns=SHEET.index), SHEET, reference="a")
    assert list(result.summary["sample_weights"]) == named


def test_a_noisier_group_or_an_uncentred_loading_is_no_bad_sample():
    noisy = simulate.draw(simulate.Setting(features=1000, sizes=(4, 8), noise=(3, 1)), 0)
    assert mvcars.analyze(**noisy.arguments).summary["sample_weights"] == {}
    even = simulate.draw(simulate.Setting(features=1000, sizes=(4, 4)), 0)
    loaded = replace(even, primary=even.primary + np.eye(8)[0] * 2)
    assert mvcars.analyze(**loaded.arguments, normalize="none").summary["sample_weights"] == {}


def test_the_other_groups_serve_as_auxiliaries_and_are_independent_of_a_null_t():
    rng, dose = np.random.default_rng(0), np.repeat([0, 1, 2, 3], 3)
    sheet = pd.DataFrame({"condition": [f"d{each}" for each in dose]}, [f"s{i}" for i in range(12)])
    slopes = np.where(np.arange(6000) < 600, rng.choice([-0.6, 0.6], 6000), 0)
    values = pd.DataFrame(
        rng.normal(20, 2, (6000, 1)) + np.outer(slopes, dose) + rng.normal(0, 0.3, (6000, 12))
    )
    table = mvcars.analyze(values.set_axis(sheet.index, axis=1), sheet, reference="d0", treatment="d1").table
    assert table["discovery"][:600].sum() > 2 * (table["bh_q_value"][:600] <= 0.05).sum()
    assert table["discovery"][600:].sum() < 0.07 * table["discovery"].sum()
    assert table[600:][["V1", "V2"]].abs().corrwith(table["T"][600:].abs()).abs().max() < 0.04


def test_one_telling_fact_among_a_hundred_helps_and_the_others_change_nothing():
    study = simulate.draw(simulate.Setting(features=2000, sizes=(5, 5), effect=3.5, coupling=0), 0)
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(2000, 100)), study.truth.index).add_prefix("x")
    plain, useless, helped = (
        mvcars.analyze(**study.arguments, feature_data=facts)
        for facts in (None, noise, noise.assign(x77=noise["x77"] + 3 * study.truth))
    )
    assert useless.table["q_value"].equals(plain.table["q_value"])
    assert helped.summary["discoveries"] > 1.3 * plain.summary["discoveries"]


def drifting(seed, drift):
    """Each peptide differs between the conditions by an amount of its own. The first 40 proteins rise."""
    rng, protein = np.random.default_rng(seed), np.repeat(np.arange(600), 4)
    change = rng.normal(0, drift, len(protein)) + 1.5 * (protein < 40)
    values = rng.normal(rng.normal(20, 2, (len(protein), 1)), 0.3, (len(protein), 6))
    peptides = pd.DataFrame(values + np.outer(change, [0, 0, 0, 1, 1, 1]), columns=SHEET.index)
    peptides = peptides.rename("peptide{}".format).assign(protein=[f"P{each}" for each in protein])
    return mvcars.analyze(peptides, SHEET, reference="a", scale="log", rollup="protein").table


def test_a_drift_that_the_peptides_show_is_not_taken_for_change():
    steady, drifted = drifting(0, 0), drifting(0, 0.4)
    assert drifted["log2_fold_change"][40:].std() > 1.7 * steady["log2_fold_change"][40:].std()
    assert [table["T"][40:].std() for table in (steady, drifted)] == pytest.approx([1, 1], abs=0.15)
    assert drifted["discovery"][:40].all()
    assert drifted["discovery"][40:].sum() <= 8


def test_the_rollup_is_the_same_in_parts(peptides, monkeypatch):
    def levels():
        shuffled = peptides.sample(frac=1, random_state=0)
        return mvcars.analyze(shuffled, SHEET, reference="a", scale="log", rollup="protein").normalized()

    whole = levels()
    monkeypatch.setattr(rollup, "PART_CELLS", 300)
    pd.testing.assert_frame_equal(levels(), whole, atol=1e-5)


def test_one_value_against_one_needs_a_larger_change():
    values = pd.DataFrame(np.random.default_rng(0).normal(20, 0.3, (2000, 6)), columns=SHEET.index)
    values.iloc[0] = [20, np.nan, np.nan, 22.5, np.nan, np.nan]
    values.iloc[1] = [20, 20.3, np.nan, 22.5, np.nan, np.nan]
    table = mvcars.analyze(values, SHEET, reference="a", scale="log").table
    assert table["status"].iloc[0] == "tested"
    assert table["discovery"].iloc[:2].tolist() == [False, True]
