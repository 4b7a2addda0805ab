"""What the null law makes of features that move together."""

import numpy as np
import pytest

from mvcars import Options
from mvcars.analysis.problem import measure, pose
from mvcars.inputs.contrast import plan
from mvcars.inputs.read import read_dataset
from mvcars.simulate import Study
from mvcars.stats.estimators import adaptive_estimate

TREATED = np.repeat([True, False], 10)


def null_width(share, gap):
    """With no change, and one factor whose mean differs between the conditions by `gap` standard errors."""
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((2, 10))
    scores = (scores - scores.mean(1, keepdims=True)).ravel() + gap * np.sqrt(2 / 10) * TREATED
    values = np.sqrt(1 - share) * rng.standard_normal((3000, 20))
    values += np.sqrt(share) * np.outer(rng.standard_normal(3000), scores)
    study = Study.of(values, values, TREATED, np.zeros(len(values), bool))
    dataset, options = read_dataset(study.primary, study.samples), Options(reference="control")
    measured = measure(pose(dataset, plan(dataset.outline, options), options))
    return measured.dependence.clean(adaptive_estimate(measured).primary.t).null_width


def test_independent_features_keep_the_standard_null():
    assert null_width(share=0, gap=0) == pytest.approx(1, abs=0.002)


def test_the_null_follows_part_of_a_factor_that_chance_put_along_the_contrast():
    assert 0.91 < null_width(share=0.3, gap=0) < 0.97
    assert 1.05 < null_width(share=0.3, gap=2) < 1.12
