"""Sheets as people keep them, and samples that have several runs."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import mvcars
from mvcars.inputs.read import read_dataset
from mvcars.model.options import ReadOptions


def twice(matrix, sheet, second, heading="run"):
    """The matrix with a second run of each sample, and the sheet with a row for each run."""
    runs = matrix.add_suffix("_a").join(second.add_suffix("_b"))
    return runs, pd.concat([sheet, sheet]).assign(**{heading: runs.columns}).reset_index()


def test_injections_are_averaged_at_a_common_loading_in_every_view(matrix, sheet, values_of):
    second = matrix + 1
    second.iloc[:30] = np.nan
    runs, listing = twice(matrix, sheet, second)
    dataset = read_dataset(
        runs, listing.assign(injection=[1] * 6 + [2] * 6), {"runs": runs, "samples": matrix + 0.5}
    )
    for view in (dataset.primary, *(each.view for each in dataset.auxiliaries.values())):
        assert_frame_equal(values_of(view), matrix + 0.5)
    assert dataset.sheet.to_dict() == sheet.to_dict()


def test_fractions_and_lanes_add_up(matrix, sheet, values_of):
    runs, listing = twice(matrix, sheet, matrix + np.log2(3), "file")
    fractions = read_dataset(runs, listing.assign(fraction=[1] * 6 + [2] * 6))
    assert_frame_equal(values_of(fractions.primary), matrix + 2)
    counts = np.exp2(matrix - 14).round().fillna(0)
    lanes = read_dataset(*twice(counts, sheet, counts + 1), options=ReadOptions(scale="counts"))
    assert_frame_equal(values_of(lanes.primary), 2 * counts + 1)


def test_injections_that_only_the_columns_name_are_combined(matrix, sheet, values_of):
    runs = matrix.add_suffix("_inj1").join((matrix + 1).add_suffix("_inj2"))
    assert_frame_equal(values_of(read_dataset(runs, sheet).primary), matrix + 0.5)


def test_runs_that_differ_in_a_factor_stay_apart_and_the_job_must_relate_them(matrix, sheet, refusal):
    noise = np.random.default_rng(1).normal(0, 0.2, matrix.shape)
    runs, listing = twice(matrix + noise, sheet, matrix - noise)
    listing["day"] = [1] * 6 + [2] * 6
    assert "Set subject to 'sample'" in refusal(mvcars.analyze, runs, listing, reference="control")
    result = mvcars.analyze(runs, listing, reference="control", subject="sample")
    assert len(result.summary["samples"]["reference"]) == 6


def test_fractions_that_have_names_are_conditions(matrix, sheet):
    runs, listing = twice(matrix, sheet, matrix[::-1].set_axis(matrix.index))
    dataset = read_dataset(runs, listing.assign(fraction=["cytosol"] * 6 + ["nucleus"] * 6))
    assert len(dataset.primary.samples) == 12


def test_sdrf(matrix, sheet, save):
    listing = pd.DataFrame({"source name": [f"Source {n}" for n in range(6)]})
    for n in range(15):
        listing[f"characteristics[c{n}]"] = "not available"
    listing["comment[data file]"] = sheet.index + ".raw"
    listing["factor value[compound]"] = list(sheet.condition)
    listing[["comment[modification]", "comment[modification] "]] = "NT=One", "NT=Two"
    dataset = read_dataset(matrix, save(listing.to_csv(sep="\t", index=False)))
    assert dataset.understood["primary"]["samples_by_condition"] == {"control": 3, "treated": 3}
    assert dataset.sheet["characteristics[c0]"].isna().all()


def test_a_repeated_heading_is_never_used_by_chance(matrix, sheet, refusal):
    listing = pd.concat(
        [sheet, *(pd.DataFrame({"day": list(d)}, sheet.index) for d in ("121212", "112211"))], axis=1
    )
    assert "'day (1)', 'day (2)'" in refusal(
        mvcars.analyze, matrix, listing, reference="control", batch="day"
    )


@pytest.mark.parametrize("heading", ["condition", "diet"])
def test_a_sheet_with_its_samples_in_columns(heading, matrix, sheet, save):
    listing = sheet.rename(columns={"condition": heading}).assign(age=list("345678"))
    for given in (listing.T, save(listing.T.to_csv())):
        assert read_dataset(matrix, given).sheet.to_dict() == listing.to_dict()


def test_labels_that_differ_by_case_spaces_or_unicode_form_are_one(matrix, sheet):
    labels = {
        "dose": ["5 µM", "5 µM", "5μm", "Cafe\u0301", "Café", "Café"],
        "genotype": ["AA", "Aa", "aa"] * 2,
    }
    dataset = read_dataset(matrix, sheet.assign(**labels))
    assert list(dataset.sheet["dose"]) == ["5 µM"] * 3 + ["Café"] * 3
    assert list(dataset.sheet["genotype"]) == labels["genotype"]
    assert "spellings were merged" in dataset.understood["warnings"][0]


HOLDING = {
    "a column": lambda m, s: s.assign(arm=[0, 1] * 3).join(m.T).to_csv(),
    "the last column": lambda m, s: m.T.join(s).to_csv(),
    "ids after the conditions": lambda m, s: s.assign(sample=s.index).join(m.T).to_csv(index=False),
    "totals below": lambda m, s: pd.concat([s.join(m.T), m.sum(axis=1).to_frame("Total").T]).to_csv(),
    "a row": lambda m, s: pd.concat([s.T, m]).to_csv(),
    "the last row": lambda m, s: pd.concat([m, s.T]).to_csv(),
}


@pytest.mark.parametrize("style", HOLDING)
def test_one_table_can_hold_the_values_and_the_conditions(style, matrix, sheet, save, values_of):
    text = HOLDING[style](matrix, sheet)
    dataset = read_dataset(save(text), save(text))
    assert_frame_equal(values_of(dataset.primary), matrix)
    assert dataset.sheet["condition"].to_dict() == sheet["condition"].to_dict()


@pytest.mark.parametrize("row", ["Class,a,a,a,b,b,b", "Batch,1,2,1,2,1,2", "Total,9e9,9e9,9e9,9e9,9e9,9e9"])
def test_a_row_of_labels_or_totals_is_no_feature(row, matrix, sheet, save, values_of):
    dataset = read_dataset(save(matrix.to_csv().replace("\n", f"\n{row}\n", 1)), sheet)
    assert_frame_equal(values_of(dataset.primary), matrix)
    assert "row 2" in dataset.understood["warnings"][0]


def test_a_repeated_control_does_harm_only_to_a_job_that_uses_it(matrix, sheet, refusal):
    table = pd.concat([matrix, *((matrix["c-1"] + n).rename("pool") for n in (1, 2))], axis=1)

    def job(condition, **options):
        controls = pd.DataFrame({"condition": condition, "plate": [1, 2]}, ["pool"] * 2)
        return mvcars.analyze(table, pd.concat([sheet, controls]), reference="control", **options).table

    expected = mvcars.analyze(matrix, sheet, reference="control").table
    for found in (job(None), job("QC", treatment="treated"), job("control", exclude_samples="pool")):
        assert_frame_equal(found, expected)
    assert "several sets of values under each of 'pool'" in refusal(job, "control")


def test_the_summary_counts_the_samples_by_the_jobs_condition(matrix, sheet):
    result = mvcars.analyze(matrix, sheet.set_axis(["diet"], axis=1), reference="control", condition="diet")
    assert result.summary["inferred"]["primary"]["samples_by_condition"] == {"control": 3, "treated": 3}


def test_the_worksheet_with_the_samples_is_read_unless_another_is_named(
    matrix, sheet, save, values_of, refusal
):
    def write(path):
        with pd.ExcelWriter(path, engine="xlsxwriter") as workbook:
            pd.DataFrame("run", ["file", "title"], matrix.columns).to_excel(workbook, sheet_name="Settings")
            matrix.to_excel(workbook, sheet_name="Values")
            sheet.to_excel(workbook, sheet_name="Samples")
            matrix.replace(matrix.iloc[0, 0], "oops").to_excel(workbook, sheet_name="Draft")

    source = save(write, "study.xlsx")
    dataset = read_dataset(source, source)
    assert_frame_equal(values_of(dataset.primary), matrix)
    assert dataset.sheet.to_dict() == sheet.to_dict()
    assert dataset.understood["primary"]["other_worksheets"] == ["Settings", "Samples", "Draft"]
    message = refusal(read_dataset, source, sheet, options=ReadOptions(worksheet="draft"))
    assert message.startswith("study.xlsx, worksheet 'Draft', row 2 ('G0')")
    assert "Choose among 'Values'" in refusal(
        read_dataset, source, sheet, options=ReadOptions(worksheet="Data")
    )
