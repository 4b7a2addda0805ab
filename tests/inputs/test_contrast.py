"""Options checked against the sheet."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mvcars.design.plan import plan
from mvcars.model.dataset import Outline
from mvcars.model.options import Options

IDS = tuple("abcdefgh")
COLUMNS = {
    "condition": "wt wt wt wt ko ko ko ko",
    "three": "x x x y y y z z",
    "lonely": "x y y y y y y y",
    "mouse": "1 2 3 4 4 3 2 1",
    "plate": "1 2 3 1 2 3 1 2",
    "day": "mon mon tue tue wed wed wed wed",
    "age": "3 4,5 9 1 7 7 2 8",
    "rest": "-2 -3,5 -8 0 -7 -7 -2 -8",  # with age, it adds up to the condition
    "gappy": "1 2 NA 4 5 9 7 8",
    "many": "1 2 3 4 1 5 6 7",
    "tube": "1 2 3 4 5 6 7 8",
    "site": "z z z z z z z z",
    "flag": "0.0 0.0 0.0 0.0 1.0 1.0 1.0 1.0",
}
SHEET = pd.DataFrame({name: cells.split() for name, cells in COLUMNS.items()}, IDS).replace("NA", None)
OUTLINE = Outline(SHEET, IDS, {}, features=500, controls=0)


def planned(outline=OUTLINE, **options):
    return plan(outline, Options(**{"reference": "wt", **options}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": None}, "Set reference to the baseline among 'ko', 'wt'"),
        ({"reference": "wild"}, "No sample in use has the condition 'wild'. Choose among 'ko', 'wt'"),
        ({"treatment": "wt"}, "The treatment is the reference"),
        ({"condition": "three", "reference": "x"}, "compare with the reference: 'y', 'z'"),
        ({"condition": "site"}, "needs two conditions"),
        (
            {"condition": "diet"},
            "no column 'diet'. Set condition to one of its columns: 'condition', 'three'",
        ),
        (
            {"condition": "lonely", "reference": "y"},
            "'x' has 1 sample in the primary view. Each condition needs",
        ),
        ({"exclude_samples": list("abc")}, "after leaving out 'a (excluded by exclude_samples)'"),
        ({"exclude_samples": "q"}, "The sheet has no sample 'q'"),
        ({"min_values": 5}, "Lower min_values from 5 to 4"),
        ({"normalize": "controls"}, "No feature is marked as a control"),
        ({"batch": ["plate", "day"]}, "option batch: The condition is confounded with 'day':"),
        ({"adjust": "flag"}, "option adjust: The condition is confounded with 'flag'"),
        ({"adjust": ["age", "rest"]}, "confounded with 'age', 'rest'"),
        ({"pair": "day"}, "No value of the column 'day' has samples in both conditions"),
        ({"pair": "tube"}, "No value of the column 'tube' has samples in both conditions"),
        ({"batch": "many"}, "'many' takes 8 parameters for 8 samples"),
        ({"adjust": "day"}, "must hold numbers, and these are not: 'a: mon'"),
        ({"method": "kernel", "pair": "mouse", "hidden_factors": True}, "takes no pair or hidden_factors"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message, refusal):
    assert message in refusal(planned, **options)


def test_all_faults_come_in_one_answer(refusal):
    message = refusal(planned, replace(OUTLINE, features=99), pair="rat", exclude_samples="q", batch="day")
    assert [line.split(":")[0] for line in message.splitlines()] == [
        f"option {name}" for name in ("normalize", "exclude_samples", "pair", "batch")
    ]


def test_normalisation_has_a_default_from_100_features():
    assert planned(replace(OUTLINE, features=100)).normalize == "robust"
    assert planned(replace(OUTLINE, features=10), normalize="none").normalize == "none"


def test_group_is_understood_and_the_reference_may_differ_in_case_or_decimals():
    grouped = replace(OUTLINE, sheet=SHEET.rename(columns={"condition": "Group"}))
    contrast = planned(grouped, reference="KO")
    assert (contrast.reference, contrast.treatment) == ("ko", "wt")
    assert contrast.treated.tolist() == [True] * 4 + [False] * 4
    assert planned(condition="flag", reference=0).reference == "0.0"


def test_samples_that_cannot_be_used_are_left_out_and_listed():
    contrast = planned(condition="three", reference="x", treatment="y", adjust="gappy", exclude_samples="d")
    assert contrast.samples == ("a", "b", "e", "f")
    assert contrast.left_out == {
        "c": "no gappy in the sheet",
        "d": "excluded by exclude_samples",
        "g": "in another condition (z)",
        "h": "in another condition (z)",
    }


def test_samples_of_any_view_are_in_use():
    contrast = planned(replace(OUTLINE, samples=IDS[2:], auxiliary_samples={"rna": IDS[1:]}))
    assert (contrast.samples, contrast.left_out) == (IDS[1:], {"a": "no values in any view"})


def test_batches_are_categories_even_when_numbered_and_covariates_are_numbers():
    covariates = planned(batch="plate", adjust="age").covariates
    expected = [[0, 1, 0, 0, 1, 0, 0, 1], [0, 0, 1, 0, 0, 1, 0, 0], [3, 4.5, 9, 1, 7, 7, 2, 8]]
    np.testing.assert_array_equal(covariates.T, expected)


def test_a_column_that_adds_nothing_is_dropped_with_a_warning():
    contrast = planned(pair="mouse", batch=["site", "mouse"])
    assert contrast.covariates.shape == (8, 0)
    assert sum("changes nothing" in warning for warning in contrast.warnings) == 2


def test_a_pairing_is_used_when_named_and_pointed_out_when_not():
    [hint] = planned().warnings
    assert "set pair=mouse" in hint
    contrast = planned(pair="mouse", exclude_samples="a")
    assert (contrast.pairs.tolist(), contrast.warnings) == ([0, 1, 2, 2, 1, 0], ())
    assert contrast.left_out["h"] == "no partner in its pair"


def test_conditions_that_differ_only_by_case_are_pointed_out(refusal):
    slipped = replace(OUTLINE, sheet=SHEET.assign(condition=["WT", "wt", "wt", "wt", "ko", "ko", "ko", "ko"]))
    assert "'WT' and 'wt' are taken as different" in refusal(planned, slipped)
    assert "'WT' and 'wt' are taken as different" in planned(slipped, treatment="ko").warnings[0]
