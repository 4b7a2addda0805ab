"""Parents, repeated ids, facts about the features, and swapped samples."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mvcars.inputs.read import read_dataset
from mvcars.inputs.tables.text import from_strings, repeated
from mvcars.model.dataset import UNNAMED
from mvcars.model.options import ReadOptions


def parent_ids(dataset):
    auxiliary = dataset.auxiliaries["rna"]
    return [auxiliary.view.features[row] if row >= 0 else None for row in auxiliary.parent_rows]


def named(matrix, ids):
    return matrix[: len(ids)].set_axis(ids)


PAIRS = pd.Series({"s2": "G1", "s1": "G0", "s3": "G1", "s4": "absent", "other": "G5"})
LISTINGS = {
    "Series": lambda: PAIRS,
    "mapping": PAIRS.to_dict,
    "DataFrame": lambda: PAIRS.to_frame("protein"),
    "two columns": lambda: PAIRS.rename_axis("feature").reset_index(name="parent"),
    "file": lambda: PAIRS.rename_axis("site").rename("protein").to_csv(),
    "file with no header": lambda: PAIRS.to_csv(header=False),
    "file with the parents first": lambda: "gene,x\n" + "".join(f"{p},{f}\n" for f, p in PAIRS.items()),
    "file with more columns": lambda: PAIRS.to_frame("parent").assign(note="x").to_csv(),
}


@pytest.mark.parametrize("style", LISTINGS)
def test_a_table_of_parents_maps_many_features_to_one(style, matrix, sheet, save):
    listing = LISTINGS[style]()
    parents = {UNNAMED: save(listing) if isinstance(listing, str) else listing}
    dataset = read_dataset(named(matrix, ["s1", "s2", "s3", "s4", "s5"]), sheet, {"rna": matrix}, parents)
    assert parent_ids(dataset) == ["G0", "G1", "G1", None, None]
    assert list(dataset.auxiliaries["rna"].parent_names.fillna("")) == ["G0", "G1", "G1", "absent", ""]


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_groups_find_the_same_parents_in_any_order_of_rows(order, matrix, sheet):
    primary = named(matrix, ["p1", "p2", "p3", "p4", "p5", "p6"]).assign(
        Genes=["A;B", "Z; B", "C", "D", "E;F", ""]
    )
    rna = named(matrix, ["B", "A", "X;C", "C;Y", "D;Q", "D", "E", "E;F"])
    dataset = read_dataset(primary, sheet, {"rna": rna[order]})
    assert parent_ids(dataset) == ["A", "B", "C;Y", "D", "E;F", None]
    assert dataset.understood["auxiliaries"]["rna"]["parents_from"] == "gene to id"


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_several_rows_for_a_feature_are_a_group_in_any_order(order, matrix, sheet):
    listing = pd.Series(["G2", "G1", "G0x", "G3"], ["s1", "s1", "s1", "s2"])[order]
    dataset = read_dataset(named(matrix, ["s1", "s2"]), sheet, {"rna": matrix}, {"rna": listing})
    assert parent_ids(dataset) == ["G1", "G3"]


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_repeated_ids_stay_apart_and_the_best_measured_is_the_parent(order, matrix, sheet):
    twice = matrix.rename({"G20": "G21"})[order]
    dataset = read_dataset(twice, sheet, {"rna": twice})
    assert list(dataset.primary.features) == list(twice.index)
    assert dataset.understood["primary"]["repeated_ids"] == 1
    assert "repeats 1 feature id ('G21')" in dataset.understood["warnings"][0]
    rna = dataset.auxiliaries["rna"]
    np.testing.assert_array_equal(
        rna.view.values[rna.parent_rows[twice.index == "G21"]], matrix.loc[["G21"] * 2]
    )


def test_contaminants_are_no_parents(matrix, sheet):
    both = matrix.rename({"G0": "CON__P1"})
    assert parent_ids(read_dataset(both, sheet, {"rna": both}))[:2] == [None, "G1"]


@pytest.mark.parametrize(
    ("ours", "theirs"), [("Adnp{}", "ADNP{}"), ("ENSG0{}.12", "ENSG0{}"), ("P{}", "sp|P{}|NAME_HUMAN")]
)
def test_case_versions_and_fasta_fields_are_ignored_when_nothing_else_matches(ours, theirs, matrix, sheet):
    ids = [[pattern.format(number) for number in range(9)] for pattern in (ours, theirs)]
    assert parent_ids(read_dataset(named(matrix, ids[0]), sheet, {"rna": named(matrix, ids[1])})) == ids[1]


def test_hardly_any_match_is_refused_with_examples_from_both_sides(matrix, sheet, refusal):
    rna = matrix.add_prefix("ENS", axis=0).rename({"ENSG9": "G9"})
    message = refusal(read_dataset, matrix, sheet, {"rna": rna})
    assert all(part in message for part in ("for 1 of 120", "'G0', 'G1'", "'ENSG0', 'ENSG1'", "give parents"))
    assert "It lists 's2'" in refusal(read_dataset, matrix, sheet, {"rna": matrix}, {"rna": PAIRS})


def test_a_small_panel_may_help_a_large_view(matrix, sheet):
    assert (
        read_dataset(matrix, sheet, {"rna": matrix[:3]}).understood["auxiliaries"]["rna"]["parents_matched"]
        == 3
    )


def test_parts_that_name_no_view_are_refused(matrix, sheet, refusal):
    options = ReadOptions(auxiliary_scale={"dna": "log"})
    message = refusal(read_dataset, matrix, sheet, {"primary": matrix}, {"rna": PAIRS}, options=options)
    assert all(part in message for part in ("called 'primary'", "parents.rna: There", "auxiliary_scale.dna"))


def test_facts_are_joined_by_id_and_controls_are_marked(matrix, sheet, save):
    source = save(
        "note;feature;peptides;p;seen;Control\nx;G2;7;0,5;TRUE;yes\ny;G0;;1e-3;FALSE;\nz;none;1;1;TRUE;1\n"
    )
    dataset = read_dataset(matrix[:3], sheet, feature_data=source)
    expected = {"peptides": [np.nan, np.nan, 7], "p": [0.001, np.nan, 0.5], "seen": [0, np.nan, 1]}
    np.testing.assert_equal(dataset.feature_data, {name: np.array(each) for name, each in expected.items()})
    assert dataset.controls.tolist() == [2]
    assert dataset.understood["feature_data"]["columns_left_out"] == ["note"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("feature,n\nG0,1\nG1,2\nG2,few\n", "row 4 ('G2'), column 'n': 'few' is not a number"),
        ("feature,n\nG0,1\nG1,2\nG0,3\n", "rows 2, 4: The feature 'G0' has several rows"),
        ("feature,n\nP0,1\n", "None of the primary features is here"),
        ("feature,n\nG0,kinase\n", "no facts that can be used"),
        ("G0,1\nG1,2\n", "no header"),
    ],
)
def test_faulty_facts_are_refused(content, message, matrix, sheet, save, refusal):
    assert message in refusal(read_dataset, matrix, sheet, feature_data=save(content))


def two_views(samples, correlation, seed):
    """Views that share a strong effect of the condition, and each individual's noise to some degree."""
    rng = np.random.default_rng(seed)
    treated = np.arange(samples) % 2
    shared, own = rng.normal(size=(2, 2000, samples))
    effects = rng.normal(size=(2000, 1)) * treated
    other = correlation * shared + np.sqrt(1 - correlation**2) * own
    names = [f"s{sample:02}" for sample in range(samples)]
    views = [
        pd.DataFrame(view, columns=names)
        for view in (shared + effects, other + np.sign(correlation + 1e-9) * effects)
    ]
    return views[0], pd.DataFrame({"condition": treated}, names), views[1]


@pytest.mark.parametrize(
    ("samples", "correlation"), [(6, 0.5), (20, 0.4), (20, -0.4), (60, 0.4), (300, -0.4)]
)
def test_two_swapped_samples_are_flagged(samples, correlation):
    primary, sheet, rna = two_views(samples, correlation, seed=0)
    understood = read_dataset(
        primary, sheet, {"rna": rna.rename(columns={"s01": "s03", "s03": "s01"})}
    ).understood
    assert understood["auxiliaries"]["rna"]["swapped_samples"] == [["s01", "s03"]]
    assert "'s01' and 's03' look swapped" in understood["warnings"][0]


@pytest.mark.parametrize("samples", [4, 6, 20])
def test_samples_that_are_merely_alike_are_not_flagged(samples):
    for seed in range(10):
        primary, sheet, rna = two_views(samples, 0, seed)
        assert read_dataset(primary, sheet, {"rna": rna}).understood["warnings"] == []


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(["", "a", "é", "CON__", "CON_", "12345678"]).flatmap(
            lambda start: st.text("ab", max_size=2).map(lambda middle: start + middle + start)
        )
    )
)
def test_sifting_ids_by_their_bytes_agrees_with_reading_them(ids):
    text = from_strings(["skipped", *ids])[1:]
    assert repeated(text) == sorted({name for name in ids if ids.count(name) > 1})
