"""Options checked against the sheet: which samples and groups the model holds, and what is refused."""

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
    "couple": "1 2 3 4 4 3 2 1",
    "plate": "1 2 3 1 2 3 1 2",
    "day": "mon mon tue tue wed wed wed wed",
    "age": "3 4,5 9 1 7 7 2 8",
    "rest": "-2 -3,5 -8 0 -7 -7 -2 -8",  # with age, it adds up to the condition
    "gappy": "1 2 NA 4 5 9 7 8",
    "wordy": "1 2 4 4 5 9 QC QC",
    "empty": "NA NA NA NA NA NA NA NA",
    "many": "1 2 3 4 1 5 6 7",
    "tube": "1 2 3 4 5 6 7 8",
    "site": "1 1 1 1 1 1 1 1",
    "flag": "0.0 0.0 0.0 0.0 1.0 1.0 1.0 1.0",
    "left": "p:q p:q p p p p p p",
    "right": "r r q:r q:r s s s s",
}
SHEET = pd.DataFrame({name: cells.split() for name, cells in COLUMNS.items()}, IDS).replace("NA", None)
OUTLINE = Outline(SHEET, IDS, {}, features=500, controls=0)
ALONE = {"reference": None}


def planned(outline=OUTLINE, **options):
    return plan(outline, Options(**{"reference": "wt", **options}))


def outline_of(**columns):
    sheet = pd.DataFrame(columns).astype(str).astype(object).rename("s{:05}".format)
    return Outline(sheet, tuple(sheet.index), {}, features=500, controls=0)


def names(found):
    return [each.name for each in found.hypotheses]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (ALONE, "Set reference to the baseline among 'wt', 'ko'"),
        (ALONE | {"treatment": "ko"}, "The reference condition is not given"),
        (ALONE | {"comparisons": "vs_reference"}, "The reference condition is not given"),
        ({"reference": "wild"}, "No sample in use has the condition 'wild'. Choose among 'wt', 'ko'"),
        ({"treatment": "wt"}, "The treatment is the reference. Set treatment to another condition: 'ko'"),
        ({"condition": "site"}, "needs two conditions"),
        ({"condition": "empty"}, "needs two conditions"),
        (
            {"condition": "diet"},
            "no column 'diet'. Set condition to one of its columns: 'condition', 'three'",
        ),
        ({"condition": ["left", "right"]}, "'left', 'right' give one name, since a value has a colon"),
        ({"condition": "lonely", "reference": "y"}, "'x' has 1 sample in the primary view. Each condition"),
        ({"exclude_samples": list("abc")}, "after leaving out 'a (excluded by exclude_samples)'"),
        ({"exclude_samples": "q"}, "The sheet has no sample 'q'"),
        ({"min_values": 5}, "Lower min_values from 5 to 4"),
        ({"normalize": "controls"}, "No feature is marked as a control"),
        ({"rollup": "protein"}, "no column 'protein' to combine its rows by"),
        ({"batch": ["plate", "day"]}, "option batch: The comparison 'ko vs wt' is confounded with 'day':"),
        ({"batch": "tube"}, "is confounded with 'tube'"),
        ({"batch": "empty"}, "'a (no empty in the sheet)'"),
        ({"adjust": "flag"}, "option adjust: The comparison 'ko vs wt' is confounded with 'flag'"),
        ({"adjust": ["age", "rest"]}, "confounded with 'age', 'rest'"),
        ({"pair": "day"}, "If the column names animals or patients, give it as subject"),
        ({"pair": "tube"}, "Name the column that gives the samples of one pair the same value"),
        ({"batch": "many"}, "'many' take 8 parameters for 8 samples"),
        ({"adjust": "day"}, "must hold numbers, and these are not: 'a: mon'"),
        ({"subject": "flag"}, "every difference between the values of 'flag'"),
        (
            {"subject": "couple", "pair": "couple"},
            "Leave out a pair or a batch that tells the subjects apart",
        ),
        ({"subject": "day", "batch": "flag"}, "is confounded with 'flag'"),
        ({"slope": "flag"}, "'flag' does not vary within any group"),
        (ALONE | {"slope": "site"}, "'site' has one value in all the samples in use"),
        (ALONE | {"slope": "day"}, "name the column in condition if it holds categories"),
        (ALONE | {"slope": "empty"}, "to fit the slope to, after leaving out 'a (no empty in the sheet)'"),
        (ALONE | {"slope": "age", "adjust": "age"}, "The comparison 'age' is confounded with 'age'"),
        (ALONE | {"slope": "flag", "batch": "day"}, "The comparison 'flag' is confounded with 'day'"),
        ({"comparisons": "interaction"}, "Give condition two columns"),
        (ALONE | {"condition": ["condition", "day"], "comparisons": "interaction"}, "leave no interaction"),
        ({"comparisons": {"Age": "ko - wt", "age": "wt - ko"}, "slope": "AGE"}, "are called 'age'"),
        ({"method": "kernel", "pair": "couple", "hidden_factors": True}, "takes no pair or hidden_factors"),
        (ALONE | {"condition": "three", "comparisons": "any", "method": "kernel"}, "cannot test 'any'"),
        (
            ALONE | {"condition": "three", "comparisons": "any", "min_log2_fold_change": 1},
            "no one fold change",
        ),
    ],
)
def test_options_that_cannot_work_are_refused(options, message, refusal):
    assert message in refusal(planned, **options)


def test_all_faults_come_in_one_answer(refusal):
    message = refusal(planned, replace(OUTLINE, features=99), pair="rat", exclude_samples="q", batch="day")
    assert [line.split(":")[0] for line in message.splitlines()] == [
        f"option {name}" for name in ("normalize", "exclude_samples", "pair", "batch")
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"condition": "tube"},
            "With 3,000 groups this asks for more than 200 comparisons. Check that 'tube'",
        ),
        ({"condition": "tube", "comparisons": "any"}, "There are 3,000 groups, and a model takes up to 100"),
        ({"condition": "dose"}, "The samples in use make 150 groups, and a model takes up to 100"),
        ({"batch": ["tube", "dose", "cage"]}, "With 'dose', 'cage' the model would have 250 columns"),
        ({"comparisons": ["1" + " " * 4000 + "- 0"] * 30}, "more than 100,000 characters in all"),
    ],
)
def test_limits(options, message, refusal):
    at = np.arange(3000)
    large = outline_of(condition=at % 2, tube=at, dose=at % 150, cage=at // 30)
    assert message in refusal(planned, large, reference="0", **options)


def test_group_is_understood_and_the_reference_may_differ_in_case_or_decimals():
    grouped = replace(OUTLINE, sheet=SHEET.rename(columns={"condition": "Group"}))
    assert names(planned(grouped, reference="KO")) == ["wt vs ko"]
    assert names(planned(condition="flag", reference=0)) == ["1.0 vs 0.0"]


def test_samples_that_cannot_be_used_are_left_out_and_listed():
    found = planned(condition="three", reference="x", treatment="y", adjust="gappy", exclude_samples="g")
    assert found.samples == tuple("abdef")
    assert found.left_out == {
        "c": "no gappy in the sheet",
        "g": "excluded by exclude_samples",
        "h": "the only sample of its condition (z)",
    }
    assert planned(pair="couple", exclude_samples="a").left_out["h"] == "no partner in its pair"


def test_samples_of_any_view_are_in_use():
    found = planned(replace(OUTLINE, samples=IDS[2:], auxiliary_samples={"rna": IDS[1:]}))
    assert (found.samples, found.left_out) == (IDS[1:], {"a": "no values in any view"})
    [warning] = planned(replace(OUTLINE, auxiliary_samples={"rna": IDS[3:]})).warnings
    assert "'rna' has fewer than 2 samples of 'wt'" in warning


def test_batches_are_categories_even_when_numbered_and_covariates_are_numbers():
    design = planned(batch="plate", adjust="age").design
    assert design.blocks.tolist() == [0, 1, 2, 0, 1, 2, 0, 1]
    assert (design.covariates[:, 0] + 3).tolist() == [3, 4.5, 9, 1, 7, 7, 2, 8]


def test_a_column_that_adds_nothing_gets_a_warning():
    [warning] = planned(pair="couple", batch=["site", "couple"]).warnings
    assert "'site', 'couple' changes nothing" in warning


def test_other_groups_stay_in_the_model_but_for_the_kernel_method():
    options = {"condition": "three", "reference": "x", "treatment": "y"}
    assert planned(**options).groups == ("x", "y", "z")
    assert planned(**options, method="kernel").left_out["h"] == "in a condition that is not compared (z)"


@pytest.mark.parametrize(
    ("others", "options", "cause"),
    [
        (np.arange(2, 400) // 2 + 1, {}, "make 201 groups"),
        (np.full(10, 2), {"adjust": "age"}, "these are not: 's00008: QC'"),
        (np.full(900, 2), {"batch": ["plate", "day"]}, "the limit is 200"),
    ],
)
def test_other_groups_never_stop_a_comparison(others, options, cause):
    at = np.arange(8 + len(others))
    outline = outline_of(
        condition=[*at[:8] % 2, *others],
        age=[*at[:8] ** 2, *["QC"] * len(others)],
        plate=at // 4,
        day=at // 2 % 2 + at // 8 * 2,
    )
    found = planned(outline, reference="0", treatment="1", **options)
    assert (found.groups, len(found.samples)) == (("0", "1"), 8)
    assert cause in found.warnings[0]


@pytest.mark.parametrize(
    ("name", "channels", "is_pool"),
    [
        ("Pool", 1, True),
        ("pooled_QC2", 3, True),
        ("QC", 3, True),
        ("MasterMix", 1, True),
        ("Ref", 1, True),
        ("GIS", 2, True),
        ("standard", 3, False),
        ("siRNA_pool", 1, False),
        ("IRS1_KO", 1, False),
    ],
)
def test_pooled_channels_are_told_from_conditions(name, channels, is_pool):
    plex = ["wt", "wt", "ko", "ko", *[name] * channels]
    outline = outline_of(condition=plex * 2, plex=np.repeat([1, 2], len(plex)))
    found = planned(outline, batch="plex")
    assert names(found) == ["ko vs wt"] + [f"{name} vs wt"] * (not is_pool)
    assert any("pooled reference" in each for each in found.warnings) == is_pool
    assert names(planned(outline, batch="plex", treatment=name)) == [f"{name} vs wt"]
