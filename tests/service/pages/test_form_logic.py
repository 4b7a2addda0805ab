"""The guesses that the pages offer, and the comparison form's meaning."""

import pytest
from starlette.datastructures import FormData

from app.pages.field_faults import for_fields
from app.pages.questions import to_fields, to_options
from app.pages.suggestions import baseline_among, conditions_from
from mvcars.model.errors import Fault, InputError
from mvcars.model.options import Options


@pytest.mark.parametrize(
    ("names", "conditions"),
    [
        ("WT1 WT2 KO1 KO2", "WT WT KO KO"),
        ("Adnp_IP04 Adnp_IP05 RBC_ctrl_IP01 RBC_ctrl_IP02", "Adnp Adnp RBC_ctrl RBC_ctrl"),
        ("run_A_Beta_01 run_B_Beta_01 run_A_Gamma_01 run_B_Gamma_01", "A B A B"),
        ("0.5uM_r1 0.5uM_r2 0.25uM_r1 0.25uM_r2", "0.5uM 0.5uM 0.25uM 0.25uM"),
        ("x_day1_a x_day1_b x_day10_a x_day10_b", "day1 day1 day10 day10"),
        ("WT_1 WT_2 WT_drug_1 WT_drug_2", "WT WT WT_drug WT_drug"),
        ("ctl_1 ctl_2 ko_1 ko_2 blank", "ctl ctl ko ko ?"),
        ("p1-N p1-T p2-N p2-T p3-N p3-T", "N T N T N T"),
        ("x_a x_b y_a y_b z_a z_b", "x x y y z z"),
        ("S1 S2 S3 S4", "? ? ? ?"),
        ("1 2 3 4", "? ? ? ?"),
        ("", ""),
    ],
)
def test_conditions_from_names(names, conditions):
    assert [each or "?" for each in conditions_from(names.split())] == conditions.split()


def test_stray_spaces_make_no_condition():
    assert conditions_from(["Ions  E15_1", "Ions E15_2", "Ions P0_1", "Ions   P0_2"]) == [
        "E15",
        "E15",
        "P0",
        "P0",
    ]


def test_a_baseline_is_offered_only_where_one_name_says_so():
    assert baseline_among(["Adnp", "RBC_ctrl"]) == "RBC_ctrl"
    assert baseline_among(["WT:drug", "KO:vehicle"]) is None
    assert baseline_among(["growth", "abnormal"]) is None


@pytest.mark.parametrize(
    "values",
    [
        {"reference": "a", "treatment": "b", "alpha": 0.1, "batch": ["x", "y"], "calibrate": True},
        {"condition": ["sex", "time"], "comparisons": ["all_pairs", "interaction", "`a=1` - b"]},
        {"comparisons": {"any": "any", "both": "(a + b) / 2 - c"}, "exclude_samples": ["s, 1"]},
        {"reference": "a", "comparisons": ["vs_reference", "any"]},
        {"reference": "a", "comparisons": ["all_pairs"]},
        {"reference": "a", "treatment": "b", "comparisons": ["any"], "slope": "age"},
        {
            "slope": "dose",
            "condition": "sex",
            "subject": "rat",
            "min_log2_fold_change": 0.5849625007,
            "normalize": "none",
        },
    ],
)
def test_a_rerun_asks_what_the_first_run_asked(values):
    options = Options(**values)
    fields = {
        name: each if isinstance(each, list | tuple) else [each] for name, each in to_fields(options).items()
    }
    form = FormData([(name, str(value)) for name, each in fields.items() for value in each if value])
    assert to_options(form, options) == options


def test_a_rerun_drops_what_was_cleared():
    earlier = Options(reference="a", treatment="b", batch=["x"], hidden_factors=True)
    form = FormData(condition="condition", ticked="vs_reference", reference="a", alpha="0,1")
    assert to_options(form, earlier) == Options(reference="a", alpha=0.1)


def test_a_slope_alone_ignores_the_groups_that_the_form_still_shows():
    form = FormData(condition="sex", reference="a", treatment="b", slope="dose")
    assert to_options(form, Options(condition="sex", reference="a")) == Options(slope="dose")


def test_a_fault_uses_the_pages_labels_and_keeps_the_users_words():
    fault = Fault("The sheet's 'a rollup' is odd.", "Set normalize.", place="option comparisons, 'a - b'")
    text = "The sheet's 'a rollup' is odd. Set “Normalisation”."
    assert for_fields([fault]) == [{"field": "comparisons", "file": None, "where": "'a - b'", "text": text}]


def test_two_contrasts_cannot_share_a_name():
    with pytest.raises(InputError, match="Two comparisons have the name 'x'"):
        to_options(FormData(comparisons="x = a - b\r\nx = a - c"), Options())
