"""Samples that are related: subjects, pairs and plexes."""

import numpy as np
import pandas as pd
import pytest

from mvcars import analyze
from tests.design.lab import CHANGED, crossed, found, mean_effect, measure, with_gaps

INJECTIONS = crossed(3, condition="control treated", number="1 2 3 4")
INJECTIONS["animal"] = INJECTIONS["condition"] + INJECTIONS.pop("number")


def width(comparison):
    return (comparison.table["ci_high"] - comparison.table["ci_low"]).median()


def test_three_injections_count_as_one_animal(refusal):
    values = measure(INJECTIONS, noise=0.1, animal=0.4)
    options = {"reference": "control", "normalize": "none"}
    assert "Set subject to a column" in refusal(analyze, values, INJECTIONS, **options)
    result = analyze(values, INJECTIONS, subject="animal", **options)
    assert found(result) == (0, 0)
    assert result.summary["subject_correlation"] == pytest.approx(0.16 / 0.17, abs=0.02)
    means = values.T.groupby(INJECTIONS["animal"]).mean().T
    averaged = analyze(means, INJECTIONS.drop_duplicates().set_index("animal"), **options)
    np.testing.assert_allclose(*(each.table["log2_fold_change"] for each in (result, averaged)), atol=1e-9)
    assert width(result) == pytest.approx(width(averaged), rel=0.05)


def test_comparisons_within_subjects_are_sharper_than_those_between():
    sheet = crossed(8, arm="placebo drug", visit="before after")
    sheet["patient"] = sheet["arm"] + np.tile(list("12345678"), 4)
    asked = {"within": "drug:after - drug:before", "between": "drug:after - placebo:after"}
    result = analyze(
        measure(sheet, patient=0.9), sheet, condition=["arm", "visit"], subject="patient", comparisons=asked
    )
    for each, variance in zip(result.comparisons.values(), (0.09, 0.09 + 0.81), strict=True):
        assert width(each) == pytest.approx(4 * np.sqrt(2 * variance / 8), rel=0.1)
        assert 0.02 < (each.table["p_value"] < 0.05).mean() < 0.085


@pytest.mark.parametrize("option", ["pair", "batch"])
def test_subjects_inside_pairs_or_batches(option):
    sheet = INJECTIONS.assign(litter=INJECTIONS["animal"].str[-1])
    values = measure(sheet, 2.0 * (sheet["condition"] == "treated"), noise=0.1, animal=0.3, litter=2)
    result = analyze(with_gaps(values), sheet, reference="control", subject="animal", **{option: "litter"})
    assert found(result)[0] == CHANGED
    assert 0.02 < (result.table["p_value"].iloc[CHANGED:] < 0.05).mean() < 0.085


def test_a_subject_for_every_sample_changes_nothing():
    sheet = crossed(4, condition="a b").assign(tube=list("stuvwxyz"))
    plain, named = (analyze(measure(sheet), sheet, reference="a", subject=name) for name in (None, "tube"))
    pd.testing.assert_frame_equal(plain.table, named.table)
    assert named.summary["subject_correlation"] is None


def test_plexes_with_pooled_channels_and_proteins_that_a_plex_missed():
    sheet = crossed(2, plex="1 2 3 4 5 6", condition="control treated Pool")
    pooled = sheet["condition"] == "Pool"
    values = measure(sheet, 1.0 * (sheet["condition"] == "treated"), np.where(pooled, 0.02, 0.3), plex=1)
    values.loc[values.index[::3], sheet["plex"] < "3"] = np.nan
    result = analyze(values, sheet, comparisons="all_pairs", batch="plex")
    assert list(result.comparisons) == ["treated vs control"]
    assert result.summary["samples"]["left_out"] == dict.fromkeys(
        sheet.index[pooled], "a pooled reference (Pool)"
    )
    assert (found(result)[0], mean_effect(result)) == (CHANGED, pytest.approx(1, abs=0.1))
    without = analyze(values.loc[:, ~pooled], sheet[~pooled], reference="control", batch="plex")
    pd.testing.assert_frame_equal(result.table, without.table)


def test_replicates_in_a_group_that_is_not_compared_do_not_stop_the_job():
    sheet = crossed(6, condition="a b c")
    sheet["vial"] = [*range(12), 12, 12, 13, 13, 14, 14]
    result = analyze(measure(sheet, noise=0.03, vial=0.3), sheet, reference="a", treatment="b")
    assert list(result.summary["samples"]["groups"]) == ["a", "b"]
    assert "not compared ('c') were left out" in result.summary["warnings"][0]


def calibration(values, sheet, **options):
    return analyze(values, sheet, calibrate=True, **options).summary["calibration"]


def test_calibration_splits_every_group_that_is_large_enough():
    sheet = crossed(4, condition="a b c d").iloc[:-1]
    values = with_gaps(measure(sheet, 3.0 * (sheet["condition"] == "a")))
    checked = calibration(values, sheet, comparisons="any", auxiliary=measure(sheet, seed=1))
    assert checked["splits"] == 3 * 3
    assert checked["splits_with_discoveries"] <= 2


def test_calibration_keeps_a_subject_together():
    values, options = (
        measure(INJECTIONS, noise=0.1, animal=0.4),
        {"reference": "control", "subject": "animal"},
    )
    checked = calibration(values, INJECTIONS, **options)
    assert checked["splits"] == 2 * 3
    assert checked["splits_with_discoveries"] <= 1
    fewer = INJECTIONS.index[INJECTIONS["animal"].str.endswith("4")].tolist()
    assert "needs 4 subjects" in calibration(values, INJECTIONS, exclude_samples=fewer, **options)["message"]


def test_calibration_after_a_rollup():
    sheet = crossed(4, condition="a b")
    peptides = with_gaps(measure(sheet)).assign(protein=[f"P{at // 3}" for at in range(400)])
    checked = calibration(peptides, sheet, reference="a", rollup="protein")
    assert checked["splits"] == 2 * 3
    assert checked["splits_with_discoveries"] <= 1


def test_a_group_of_more_variable_subjects_keeps_its_own_scale():
    sheet = pd.concat(
        [INJECTIONS, INJECTIONS[:12].assign(animal=lambda s: s["animal"] + "b").rename("x{}".format)]
    )
    animal = pd.factorize(sheet["animal"])[0]
    spread = np.where(sheet["condition"] == "treated", 0.9, 0.3)
    values = measure(sheet, noise=0.1) + np.random.default_rng(1).normal(size=(400, 12))[:, animal] * spread
    result = analyze(values, sheet, reference="control", subject="animal")
    assert 0.02 < (result.table["p_value"] < 0.05).mean() < 0.085
