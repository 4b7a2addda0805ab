"""Each kind of comparison, through the library."""

import numpy as np
import pandas as pd
import pytest

from mvcars import analyze
from tests.design.lab import CHANGED, as_counts, crossed, found, mean_effect, measure, with_gaps

DOSES = crossed(4, condition="low control high")
DOSE_EFFECT = DOSES["condition"].map({"control": 0, "low": 1.5, "high": 3})
FACTORS = crossed(4, genotype="KO WT", drug="drug none")
BY_FACTORS = ["genotype", "drug"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"reference": "control"}, ["low vs control", "high vs control"]),
        ({"reference": "control", "treatment": "high"}, ["high vs control"]),
        ({"comparisons": "all_pairs"}, ["high vs control", "low vs control", "low vs high"]),
        (
            {"comparisons": "all pairs", "reference": "high"},
            ["low vs high", "control vs high", "low vs control"],
        ),
        (
            {"comparisons": ["any", "vs_reference", "high - low"], "reference": "low"},
            ["any", "control vs low", "high vs low"],
        ),
        ({"comparisons": {"step": "high - low", "overall": "any"}}, ["step", "overall"]),
        ({"comparisons": "(low + high) / 2 - control"}, ["(low + high) / 2 - control"]),
    ],
)
def test_names_and_their_order(options, expected):
    assert list(analyze(measure(DOSES), DOSES, **options).comparisons) == expected


def test_pairs_run_from_baselines_and_in_natural_order():
    sheet = crossed(2, sex="Male", time="10W 8W SED")
    result = analyze(measure(sheet), sheet, condition=["sex", "time"], comparisons="all_pairs")
    assert list(result.comparisons) == ["Male:8W vs Male:SED", "Male:10W vs Male:SED", "Male:10W vs Male:8W"]


def test_the_sheet_orders_the_comparisons_and_changes_no_number():
    values = with_gaps(measure(DOSES, DOSE_EFFECT))
    one, other = (analyze(values, sheet, reference="control").comparisons for sheet in (DOSES, DOSES[::-1]))
    assert list(one) == list(other)[::-1]
    for name in one:
        pd.testing.assert_frame_equal(one[name].table, other[name].table, check_exact=True)


def test_effects_are_differences_of_means_and_add_up():
    values = with_gaps(measure(DOSES, DOSE_EFFECT))
    result = analyze(values, DOSES, comparisons=["all_pairs", "(low + high) / 2 - control", "any"])
    means = result.normalized().T.groupby(DOSES["condition"]).mean().T.dropna()
    high, low, between, both, joint = (each.table.loc[means.index] for each in result.comparisons.values())
    change = "log2_fold_change"
    np.testing.assert_allclose(low[change], means["low"] - means["control"], atol=1e-9)
    np.testing.assert_allclose(high[change] + between[change], low[change], atol=1e-9)
    np.testing.assert_allclose(both[change], (high[change] + low[change]) / 2, atol=1e-9)
    np.testing.assert_allclose(joint["level_high"] - joint["level_control"], high[change], atol=1e-9)
    assert result.side_by_side()["any: q_value"].equals(result.comparisons["any"].table["q_value"])


def test_a_noisier_group_keeps_its_own_scale():
    sheet = crossed(5, condition="a b c")
    values = measure(sheet, noise=np.where(sheet["condition"] == "c", 0.9, 0.3))
    result = analyze(values, sheet, comparisons=["b - a", "c - a", "any"], normalize="none")
    for name, spread in (("b vs a", 0.3), ("c vs a", 0.9)):
        table = result.comparisons[name].table
        error = np.sqrt((0.3**2 + spread**2) / 5)
        assert (table["ci_high"] - table["ci_low"]).median() == pytest.approx(4 * error, rel=0.15)
    for each in result.comparisons.values():
        assert 0.02 < (each.table["p_value"] < 0.05).mean() < 0.085
    assert not result.summary["sample_weights"]


def test_an_interaction_is_the_difference_of_differences_and_ignores_main_effects():
    ko, drug = FACTORS["genotype"] == "KO", FACTORS["drug"] == "drug"
    asked = {"interaction": "interaction", "written": "(KO:drug - KO:none) - (WT:drug - WT:none)"}
    result = analyze(measure(FACTORS, 2.0 * ko + 3 * drug), FACTORS, condition=BY_FACTORS, comparisons=asked)
    assert sum(found(result)) <= 1
    pd.testing.assert_frame_equal(*(each.table for each in result.comparisons.values()))


def test_an_interaction_of_several_coefficients_ignores_main_effects():
    sheet = crossed(3, sex="F M", time="0 1 2").iloc[:-3]  # one combination is absent
    sheet = pd.concat([sheet, crossed(3, sex="F M", time="3").rename("x{}".format)])
    male, time = sheet["sex"] == "M", sheet["time"].astype(int)
    additive, crossing = (
        analyze(measure(sheet, effect), sheet, condition=["sex", "time"], comparisons="interaction")
        for effect in (2.0 * male + time, 1.0 * male * time)
    )
    assert additive.summary["kind"] == "joint"
    assert sum(found(additive)) <= 1
    assert found(crossing)[0] == CHANGED


def test_a_slope_is_least_squares_alone_or_within_groups():
    sheet = DOSES.assign(age=np.arange(12.0))
    values = measure(sheet, 0.5 * sheet["age"] + DOSE_EFFECT)
    for options, columns in (({}, np.ones(12)), ({"reference": "low"}, pd.get_dummies(sheet["condition"]))):
        table = analyze(values, sheet, slope="age", normalize="none", **options).comparisons["age"].table
        expected = np.linalg.lstsq(np.column_stack([sheet["age"], columns]), values.T)[0][0]
        np.testing.assert_allclose(table["log2_fold_change"], expected, atol=1e-9)


def test_a_least_change_is_a_test_and_not_a_filter():
    sheet = crossed(5, condition="control edge far")
    values = measure(sheet, sheet["condition"].map({"control": 0, "edge": 1, "far": 2.5}))
    edge, far = analyze(values, sheet, reference="control", min_log2_fold_change=1).comparisons.values()
    assert (edge.table["log2_fold_change"].abs() > 1).sum() > 10
    assert sum(found(edge)) <= 1
    assert found(far) == (CHANGED, 0)


def test_changes_beyond_the_parent_are_counted():
    parents = measure(DOSES, DOSE_EFFECT, seed=1)
    parents.iloc[:10] = measure(DOSES, seed=2).iloc[:10]
    result = analyze(measure(DOSES, DOSE_EFFECT), DOSES, parents, comparisons=["high - control", "any"])
    for each in result.comparisons.values():
        beyond = each.table["parent_adjusted_q_value"] <= 0.05
        assert beyond.iloc[:10].all()
        assert 0.02 < (each.table["parent_adjusted_p_value"].iloc[10:] < 0.05).mean() < 0.085
        assert each.summary["beyond_parent"] == (beyond & each.table["discovery"]).sum()


VISITS = crossed(6, arm="placebo drug", visit="before after")
VISITS["patient"] = VISITS["arm"] + np.tile(list("123456"), 4)
PLEXES = crossed(2, plex="1 2 3", condition="control treated pool")
AGES = crossed(12, condition="all").assign(age=np.linspace(0, 1, 12))
BOTH = (FACTORS["genotype"] == "KO") & (FACTORS["drug"] == "drug")
# The sheet, the options, each sample's share of the effect, and the nuisances.
DESIGNS = {
    "groups": (DOSES, {"comparisons": ["low - control", "any"]}, DOSES["condition"] == "low", {}),
    "interaction": (FACTORS, {"condition": BY_FACTORS, "comparisons": "interaction"}, BOTH, {}),
    "slope": (AGES, {"slope": "age"}, AGES["age"], {}),
    "subject": (
        VISITS,
        {"condition": ["arm", "visit"], "subject": "patient", "comparisons": ["interaction", "any"]},
        (VISITS["arm"] == "drug") & (VISITS["visit"] == "after"),
        {"patient": 0.5},
    ),
    "tmt": (PLEXES, {"reference": "control", "batch": "plex"}, PLEXES["condition"] == "treated", {"plex": 1}),
}


@pytest.mark.parametrize("data", ["gaps", "counts", "second view", "rollup"])
@pytest.mark.parametrize("design", DESIGNS)
def test_every_design_on_every_kind_of_data(design, data):
    sheet, options, share, nuisances = DESIGNS[design]
    values, other = (measure(sheet, 2.0 * share, seed=seed, **nuisances) for seed in (3, 4))
    given = {
        "gaps": {"primary": with_gaps(values)},
        "counts": {"primary": as_counts(values), "scale": "counts"},
        "second view": {"primary": values, "auxiliary": with_gaps(other).iloc[:, 1:]},
        "rollup": {
            "primary": pd.concat([each.assign(protein=each.index) for each in (values, with_gaps(other) - 2)])
            .reset_index(drop=True)
            .rename("peptide{}".format),
            "rollup": "protein",
        },
    }[data]
    result = analyze(samples=sheet, **given, **options)
    assert mean_effect(result) == pytest.approx(2, abs=0.2)
    for each in result.comparisons.values():
        true, false = found(each)
        assert true >= CHANGED - 4
        assert false <= 7  # 2 are expected
