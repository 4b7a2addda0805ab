"""The sheet, and which column is which sample."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from mvcars.inputs.read import read_dataset
from mvcars.model.options import ReadOptions

NAMES = {
    "paths": lambda s: f"/data/run 7/{s}.mzML",
    "Windows paths": lambda s: rf"D:\raw\{s}.d",
    "folders": lambda s: f"/aligned/{s}/accepted_hits.bam",
    "STAR's": lambda s: f"{s}Aligned.sortedByCoord.out.bam",
    "a quantity": lambda s: f"LFQ intensity {s}",
    "dates": lambda s: f"2024010{s[-1]}_QE_{s}_run.raw",
    "case": str.upper,
    "R's dots": lambda s: s.replace("-", "."),
}


@pytest.mark.parametrize("style", NAMES)
def test_columns_match_the_sheet_where_that_is_unique_and_the_match_is_reported(
    style, matrix, sheet, values_of
):
    renamed = matrix.rename(columns=NAMES[style]).iloc[:, ::-1]
    dataset = read_dataset(renamed, sheet, {"rna": renamed})
    for view in (dataset.primary, dataset.auxiliaries["rna"].view):
        assert_frame_equal(values_of(view), matrix)
    assert dataset.understood["primary"]["matched_columns"] == {NAMES[style](s): s for s in matrix}


@pytest.mark.parametrize(
    ("columns", "ids"),
    [
        (["X01", "X02", "X3.a"], ["01", "02", "3-a"]),
        ([" a ", "b ", "c"], ["a", " b", "c  "]),
        (["007", "008", "010"], ["7", "8", "10"]),
        (["s1", "S1", "s2"], ["s1", "S1", "S2"]),
        (["Area S1", "Area S10", "Area S1_2"], ["S1", "S10", "S1_2"]),
        ([1, 2, 3], [1, 2, 3]),
    ],
)
def test_names_that_were_rewritten_match(columns, ids, matrix):
    dataset = read_dataset(matrix.iloc[:, :3].set_axis(columns, axis=1), pd.DataFrame({"group": "a"}, ids))
    assert dataset.primary.samples == tuple(str(name).strip() for name in ids)


@pytest.mark.parametrize(
    ("columns", "ids", "message"),
    [
        (["a.1", "b", "c"], ["a-1", "a 1", "b", "c"], "'a.1' here, and 'a 1', 'a-1' in the sheet"),
        (["/x/a.raw", "/y/a.raw", "/x/b.raw"], ["a", "b"], "'/x/a.raw', '/y/a.raw' here"),
        (["a", "a", "b"], ["a", "b"], "columns 2, 3: The sample 'a' has 2 columns"),
        (["a", "b", "c"], ["x", "y"], "The columns are 'a', 'b', 'c'; the sheet has 'x', 'y'"),
    ],
)
def test_an_ambiguous_or_absent_match_is_refused(columns, ids, message, matrix, save, refusal):
    frame = matrix.iloc[:, :3].set_axis(columns, axis=1)
    for given in (frame, save(frame.to_csv())):
        assert message in refusal(read_dataset, given, pd.DataFrame({"group": "a"}, ids))


def test_a_column_that_only_resembles_an_absent_sample_is_not_taken_for_it(matrix, sheet):
    understood = read_dataset(matrix.rename(columns={"t-3": "t-3.normal"}), sheet).understood
    assert understood["primary"]["absent_samples"] == ["t-3"]
    assert understood["primary"]["columns_left_out"] == ["t-3.normal"]
    assert "no sample for 't-3.normal'" in understood["warnings"][0]


def test_quantity_chooses_among_a_plain_tables_sets_of_columns(matrix, sheet, refusal, values_of):
    both = matrix.add_prefix("Area ").join((matrix - 1).add_prefix("Height "))
    assert "Set quantity to the one to read: 'Area', 'Height'" in refusal(read_dataset, both, sheet)
    dataset = read_dataset(both, sheet, options=ReadOptions(quantity="height"))
    assert_frame_equal(values_of(dataset.primary), matrix - 1)


def test_numbered_samples_and_numbered_features_do_not_turn_the_matrix(matrix):
    sheet = pd.DataFrame({"condition": list("aaabbb")})
    for frame in (pd.DataFrame(matrix.to_numpy()), pd.DataFrame(matrix.to_numpy().T)):
        np.testing.assert_array_equal(read_dataset(frame, sheet).primary.values, matrix)
    few = matrix.to_numpy()[:4]
    np.testing.assert_array_equal(read_dataset(pd.DataFrame(few), sheet).primary.values, few)


def test_the_sheets_numbering_is_not_matched_to_numbers_inside_the_names(matrix, sheet, save, refusal):
    names = [f"S_{number}" for number in range(1, 7)]
    numbered = matrix.set_axis(names, axis=1)
    assert "No column holds the sample ids" in refusal(read_dataset, numbered, sheet.reset_index(drop=True))
    listing = sheet.assign(id=range(1, 7), tube=names[::-1]).to_csv(index=False)
    assert read_dataset(numbered, save(listing)).sheet.loc["S_1", "condition"] == "treated"
    numbers = pd.DataFrame({"condition": list("aaabbb")}, pd.Index(range(1, 7), name="sample"))
    assert "None of the samples" in refusal(
        read_dataset, matrix.reset_index(drop=True).set_axis(list("abcdef"), axis=1), numbers
    )


SHEETS = {
    "ids in a column": lambda s: s.reset_index(),
    "ids last": lambda s: s.reset_index().iloc[:, ::-1].to_csv(index=False),
    "ids under another heading": lambda s: s.reset_index(names="tube").iloc[:, ::-1].to_csv(index=False),
    "R's short header": lambda s: s.to_csv(sep="\t").removeprefix("sample\t"),
    "no heading over the ids": lambda s: s.rename_axis("").to_csv(),
    "row numbers": lambda s: s.reset_index().to_csv(),
    "a title": lambda s: f"Project,7\nSamples\n{s.to_csv()}",
    "outer spaces": lambda s: s.to_csv().replace(",", " , "),
    "repeated rows": lambda s: pd.concat([s, s]).to_csv(),
    "a row for each fraction": lambda s: pd.concat([s.assign(Fraction=n) for n in (1, 2)]).to_csv(),
}


@pytest.mark.parametrize("style", SHEETS)
def test_every_way_of_writing_the_sheet_gives_the_same_sheet(style, matrix, sheet, save):
    given = SHEETS[style](sheet)
    dataset = read_dataset(matrix, save(given) if isinstance(given, str) else given)
    assert dataset.sheet.to_dict() == sheet.to_dict()


def test_repeated_rows_that_disagree_are_refused_naming_the_rows(matrix, sheet, save, refusal):
    message = refusal(read_dataset, matrix, save(sheet.to_csv() + "c-2,treated\n", "samples.csv"))
    assert message.startswith("samples.csv, rows 3, 8: The sample 'c-2' has several rows")
    assert "'condition'" in message


def test_na_and_empty_cells_are_missing_but_none_and_null_are_conditions(matrix, save):
    source = save("sample,group,note\nc-1,NA,x\nc-2,,x\nc-3\nt-1,None\nt-2,null,\nt-3,Na,x\n")
    dataset = read_dataset(matrix, source)
    assert list(dataset.sheet["group"]) == [None, None, None, "None", "null", "Na"]
    assert dataset.understood["sheet"]["without_condition"] == ["c-1", "c-2", "c-3"]


def test_an_upload_needs_no_condition_column(matrix, sheet):
    understood = read_dataset(matrix, sheet.rename(columns={"condition": "diet"})).understood
    assert (understood["sheet"]["condition_column"], understood["primary"]["samples_by_condition"]) == (
        None,
        {},
    )


def test_files_given_the_wrong_way_round_are_refused(matrix, sheet, refusal):
    assert "looks like a sample sheet" in refusal(read_dataset, sheet, sheet)
    assert "looks like a sample sheet" in refusal(read_dataset, sheet, matrix)


def test_the_answer_says_what_each_view_has(matrix, sheet):
    understood = read_dataset(
        matrix.drop(columns="c-1"), sheet, {"rna": matrix[:90].drop(columns="t-3")}
    ).understood
    primary, rna = understood["primary"], understood["auxiliaries"]["rna"]
    assert (primary["format"], primary["scale"], primary["features"]) == ("matrix", "log", 120)
    assert primary["samples_by_condition"] == {"control": 2, "treated": 3}
    assert primary["share_missing"] == 1 / 600
    assert (rna["only_in_primary"], rna["only_in_auxiliary"], rna["parents_matched"]) == (
        ["t-3"],
        ["c-1"],
        90,
    )
