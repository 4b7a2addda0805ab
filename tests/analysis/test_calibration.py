from dataclasses import replace

import numpy as np

import mvcars
from mvcars import simulate


def calibration(study):
    return mvcars.analyze(**study.arguments, calibrate=True).summary["calibration"]


def test_splits_of_clean_data_find_little_although_the_conditions_differ(study):
    found = calibration(study)
    assert found["splits"] == 10 + 20  # every halving of six samples, and a sample of those of seven
    assert found["splits_with_discoveries"] <= 4
    assert "no more than chance" in found["message"]


def test_a_hidden_batch_shows_and_goes_once_it_is_declared():
    study = simulate.draw(simulate.Setting(features=600, sizes=(4, 4), variance_df=50), 0)
    batch = np.arange(8) % 2
    shifts = np.outer(np.random.default_rng(0).normal(0, 3, 600), batch)
    study = replace(study, primary=study.primary + shifts, samples=study.samples.assign(run=batch))
    hidden, declared = calibration(study), calibration(study.with_options(batch="run"))
    assert hidden["splits_with_discoveries"] >= 2
    assert hidden["mean_discoveries"] > 50
    assert "look for a batch" in hidden["message"]
    assert declared["mean_discoveries"] < 2


def test_small_groups_are_said_to_be_too_small():
    found = calibration(simulate.draw(simulate.Setting(features=300, sizes=(3, 3)), 0))
    assert found["splits"] == 0
    assert "too small" in found["message"]
