"""Missing values as evidence, and the gaps that are none."""

import numpy as np
import pandas as pd
import pytest

import mvcars
from mvcars.analysis import analyze_dataset
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source

SHEET = pd.DataFrame({"condition": list("aaaabbbb")}, [f"s{i}" for i in range(8)])
FALL = 6


def label_free(seed, falling=60, samples=8):
    """The first features fall by FALL in b. Values are lost around a level of 19."""
    rng = np.random.default_rng(seed)
    values = rng.normal(22, 2, (2000, 1)) + rng.normal(0, 0.3, (2000, samples))
    values[:falling, 4:8] -= FALL
    values[values + rng.logistic(0, 0.6, values.shape) < 19] = np.nan
    return pd.DataFrame(values).add_prefix("s")


def analyze(values, sheet=SHEET, **options):
    return mvcars.analyze(values, sheet, scale="log", **{"reference": "a", **options}).table


def test_features_that_vanish_are_discovered_with_a_bound_that_holds():
    table = pd.concat([analyze(label_free(seed)) for seed in range(4)])
    vanished = table[(table.index < 60) & (table["n_reference"] == 4) & (table["n_treatment"] == 0)]
    assert len(vanished) > 100
    assert vanished["is_bound"].all()
    assert vanished["discovery"].mean() > 0.9
    found = vanished[vanished["discovery"]]
    assert found["log2_fold_change"].between(-FALL, -0.5).mean() > 0.9
    assert (found["ci_high"].dropna() > -FALL).all()
    assert found["ci_low"].isna().all()
    assert (table.index[table["discovery"]] >= 60).mean() < 0.08


def test_with_no_change_the_tests_of_absence_are_not_too_small():
    table = pd.concat([analyze(label_free(seed, falling=0)) for seed in range(6)])
    p = table.loc[table["is_bound"], "p_value"]
    assert len(p) > 80
    assert (p < 0.1).mean() < 0.14


def test_one_value_in_a_condition_is_enough_unless_min_values_says_otherwise():
    values = label_free(0)
    values.iloc[0] = [27.1, 26.9, 27.0, 27.2, 21.0, np.nan, np.nan, np.nan]
    row = analyze(values).iloc[0]
    assert row["discovery"]
    assert row["log2_fold_change"] == pytest.approx(-6.05, abs=0.1)
    assert analyze(values, min_values=2)["status"].iloc[0] == "too_few_values"


def test_a_group_that_lacks_a_feature_counts_in_the_test_of_any_difference():
    values = label_free(0, samples=12)
    sheet = pd.DataFrame({"condition": list("aaaabbbbcccc")}, values.columns)
    table = analyze(values, sheet, comparisons="any")[:60]
    vanished = table[table["level_b"].isna() & (table["level_a"] > 23)]
    assert len(vanished) > 5
    assert vanished["discovery"].mean() > 0.8


@pytest.mark.parametrize("gaps", ["at random", "a plex for each condition", "plexes", "plexes as batches"])
def test_gaps_that_are_not_about_level_count_for_nothing(gaps):
    rng = np.random.default_rng(0)
    level = rng.normal(22, 2, (2000, 1))
    values, sheet, options = level + rng.normal(0, 0.3, (2000, 8)), SHEET, {}
    plex = np.array(
        [0, 0, 0, 0, 1, 1, 1, 1] if gaps == "a plex for each condition" else [0, 0, 0, 1, 1, 2, 2, 2]
    )
    if gaps == "at random":
        values[rng.random(values.shape) < 0.45] = np.nan
    else:
        values[(level + rng.normal(0, 2, (2000, 3)) < 20)[:, plex]] = np.nan
    if gaps == "plexes as batches":
        sheet, options = SHEET.assign(plex=plex), {"batch": "plex"}
    table = analyze(pd.DataFrame(values, columns=SHEET.index), sheet, **options)
    one_sided = table[(table["n_reference"] == 0) != (table["n_treatment"] == 0)]
    assert len(one_sided) > 50
    assert one_sided["status"].str.startswith("only_in_").all()


def test_a_gene_that_chance_switches_cannot_be_told_from_a_real_switch():
    """XIST in three women against three men, and a gene that the treatment turns off, give the same numbers.
    A test that finds the second finds the first. Only the sheet can tell them apart, and then the result says
    so."""
    values = pd.DataFrame(np.random.default_rng(0).normal(8, 0.3, (2000, 6)), columns=SHEET.index[1:7])
    values.iloc[0] += [6, 6, 6, 0, 0, 0]
    result = mvcars.analyze(values, SHEET[1:7].assign(sex=list("FFFMMM")), reference="a", scale="log")
    assert result.table["discovery"].iloc[0]
    assert any("'sex'" in each and "coincides" in each for each in result.summary["warnings"])


@pytest.fixture(scope="module", params=["maxquant_proteinGroups.txt", "fragpipe_combined_protein.tsv"])
def pull_down(request, real_data):
    return read_dataset(
        *(Source(name, real_data / "exports" / name) for name in (request.param, "maxquant_samples.txt"))
    )


@pytest.mark.parametrize(("bait", "normalize"), [("Adnp", None), ("Adnp", "none"), ("Chd4BF", "none")])
def test_a_pull_downs_baits_are_among_the_first_ten(pull_down, bait, normalize):
    options = mvcars.Options(reference="RBC_ctrl", treatment=bait, normalize=normalize)
    assert {"Adnp", "Chd4"} <= set(analyze_dataset(pull_down, options).discoveries()["gene"][:10])


def test_a_pull_down_whose_answer_hangs_on_the_centring_is_asked_about(real_data):
    files = (
        Source(name, real_data / "exports" / name)
        for name in ("maxquant_proteinGroups.txt", "maxquant_samples.txt")
    )
    with pytest.raises(mvcars.InputError, match=r"option normalize.*loading or biology"):
        analyze_dataset(read_dataset(*files), mvcars.Options(reference="RBC_ctrl", treatment="Chd4BF"))


@pytest.mark.parametrize("seed", range(4))
def test_an_interaction_leaves_out_the_features_whose_gaps_hide_it(seed):
    rng, cell = np.random.default_rng(seed), np.arange(18) % 6
    sheet = pd.DataFrame({"line": cell % 2, "dose": cell // 2}, [f"s{n}" for n in range(18)]).astype(str)
    values = pd.DataFrame(rng.normal(22, 1, (600, 18)), columns=sheet.index).mask(
        rng.random((600, 18)) < 0.55
    )
    table = mvcars.analyze(values, sheet, condition=["line", "dose"], comparisons="interaction").table
    seen = values.notna().T.groupby(cell).any().to_numpy()
    testable = (seen[::2] & seen[1::2]).sum(0) > 1  # both lines were seen at two doses
    assert 0 < testable.sum() < len(testable)
    assert table["q_value"].notna().tolist() == testable.tolist()
