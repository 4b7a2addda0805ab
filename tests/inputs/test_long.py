"""Long reports, with a row for each run and feature."""

import gzip

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import mvcars
from mvcars import LimitError
from mvcars.inputs.limits import Limits
from mvcars.inputs.read import read_dataset
from mvcars.inputs.tables import cells, parquet, parser, separated, unpacking
from mvcars.model.options import ReadOptions


@pytest.fixture
def rows(matrix):
    """A row for each value that is present, in no order. Three features make a protein."""
    long = np.exp2(matrix).melt(ignore_index=False, var_name="run").dropna().reset_index()
    return long.assign(protein="P" + (long.feature.str[1:].astype(int) // 3).astype(str)).sample(
        frac=1, random_state=0, ignore_index=True
    )


def diann(rows):
    columns = {"Run": rows.run, "Protein.Group": rows.protein, "Genes": rows.protein.str.lower()}
    columns |= {"Precursor.Id": rows.feature, "Precursor.Normalised": rows.value, "Q.Value": 0.001}
    totals = rows.groupby(["protein", "run"]).value.transform("sum")
    return pd.DataFrame(columns | {"Global.PG.Q.Value": 0.002, "PG.MaxLFQ": totals, "Decoy": 0})


def spectronaut(rows):
    columns = {"R.Condition": rows.run.str[0], "R.FileName": rows.run, "PG.ProteinGroups": rows.protein}
    columns |= {"EG.PrecursorId": rows.feature, "EG.Qvalue": 0.001, "EG.IsDecoy": False}
    return pd.DataFrame(columns | {"FG.Quantity": rows.value})


def msstats(rows):
    columns = {"ProteinName": rows.protein, "PeptideSequence": rows.feature, "PrecursorCharge": "NA"}
    columns |= {"IsotopeLabelType": "L", "Condition": rows.run.str[0], "BioReplicate": rows.run.str[-1]}
    return pd.DataFrame(columns | {"Run": rows.run, "Intensity": rows.value})


def olink(rows):
    columns = {"SampleID": rows.run, "OlinkID": "OID" + rows.feature, "UniProt": rows.protein}
    return pd.DataFrame(
        columns | {"Assay": rows.feature, "NPX": np.log2(rows.value), "Group": rows.run.str[0]}
    )


def tidy(rows):
    return rows.rename(columns={"run": "sample"}).assign(condition=rows.run.str[0])


SAVED = {
    "DataFrame": None,
    "TSV": lambda report: report.to_csv(sep="\t", index=False),
    "decimal commas": lambda report: report.to_csv(sep=";", decimal=",", index=False).encode("utf-16"),
    "gzip": lambda report: gzip.compress(report.to_csv(index=False).encode()),
    "Parquet": lambda report: report.to_parquet(),
}


@pytest.fixture(params=["whole", "streamed"])
def size(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(separated, "KEPT_BYTES", 5000)
        monkeypatch.setattr(unpacking, "KEPT_BYTES", 5000)
        monkeypatch.setattr(parser, "STREAM_BYTES", 5000)
        monkeypatch.setattr(parquet, "BATCH_ROWS", 100)
        monkeypatch.setattr(cells, "BATCH_BYTES", 10_000)


@pytest.mark.parametrize(
    ("program", "style"),
    [*((diann, style) for style in SAVED), *((each, "TSV") for each in (spectronaut, msstats, olink, tidy))],
)
def test_a_long_report_gives_the_matrix(program, style, size, rows, matrix, sheet, save, values_of):
    view = read_dataset(save(SAVED[style](program(rows))) if SAVED[style] else program(rows), sheet).primary
    assert_frame_equal(values_of(view).loc[matrix.index], matrix)
    assert list(view.annotations["protein"]) == [f"P{int(name[1:]) // 3}" for name in view.features]


@pytest.mark.parametrize("program", [spectronaut, msstats, olink, tidy])
def test_a_report_that_holds_the_conditions_needs_no_sheet_and_feeds_rollup(program, rows):
    result = mvcars.analyze(program(rows), reference="c", rollup="protein", normalize="none")
    assert len(result.table) == 40
    assert result.table.loc[[f"P{n}" for n in range(5)], "discovery"].all()


@pytest.mark.parametrize(
    ("program", "heading", "cell"),
    [
        (diann, "Q.Value", 0.02),
        (diann, "Global.PG.Q.Value", 0.02),
        (diann, "Decoy", 1),
        (spectronaut, "EG.Qvalue", 0.02),
        (spectronaut, "EG.IsDecoy", True),
        (spectronaut, "FG.Quantity", 1),
        (msstats, "IsotopeLabelType", "H"),
    ],
)
def test_rows_that_fail_a_filter_are_missing(program, heading, cell, rows, matrix, sheet, values_of):
    report = program(rows)
    report.loc[(rows.feature == "G3") & (rows.run == "t-1"), heading] = cell
    matrix.loc["G3", "t-1"] = np.nan
    assert_frame_equal(values_of(read_dataset(report, sheet).primary).loc[matrix.index], matrix)


def test_quantity_picks_the_proteins_which_are_also_what_a_second_view_gives(rows, sheet, values_of):
    sums = np.log2(rows.pivot_table("value", "protein", "run", "sum"))
    picked = read_dataset(diann(rows), sheet, options=ReadOptions(quantity="PG.MaxLFQ")).primary
    second = read_dataset(diann(rows), sheet, {"proteins": diann(rows)}).auxiliaries["proteins"]
    for view in (picked, second.view):
        np.testing.assert_allclose(values_of(view).loc[sums.index], sums)
    assert (second.parent_rows >= 0).all()


def test_the_runs_of_one_bioreplicate_are_combined(rows, matrix, values_of):
    first = msstats(rows)
    again = first.assign(Run=first.Run + "_again", Intensity=first.Intensity * 4)
    view = read_dataset(pd.concat([first, again]), None).primary
    np.testing.assert_allclose(values_of(view).loc[matrix.index], matrix + 1)


def test_two_values_for_one_cell_are_not_resolved_in_silence(rows, sheet, refusal):
    twice = pd.concat([olink(rows), olink(rows).query("SampleID == 't-1'").assign(NPX=5.5)])
    assert "several sets of values under each of 't-1'" in refusal(
        mvcars.analyze, twice, sheet, reference="control"
    )


def test_a_table_of_peptides_that_names_only_their_proteins_is_refused(rows, sheet, refusal):
    assert "several different values" in refusal(read_dataset, tidy(rows).drop(columns="feature"), sheet)


def test_a_fault_names_its_row_and_limits_hold(size, rows, sheet, save, refusal):
    report = diann(rows).astype(object)
    with pytest.raises(LimitError, match="119 features"):
        read_dataset(report, sheet, limits=Limits(features=119))
    with pytest.raises(LimitError, match="700 rows"):
        read_dataset(save(diann(rows).to_parquet()), sheet, limits=Limits(report_rows=700))
    text = report.to_csv(index=False)
    assert "cut short" in refusal(read_dataset, save(text[:-30]), sheet)
    report.loc[600, "Precursor.Normalised"] = "low"
    assert "row 602" in refusal(read_dataset, save(report.to_csv(index=False)), sheet)
