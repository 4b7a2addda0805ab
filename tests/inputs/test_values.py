"""Cells as numbers, and the scale that they are on."""

import numpy as np
import pandas as pd
import pytest

from mvcars.inputs.read import read_dataset
from mvcars.inputs.tables.numerals import parse_numbers
from mvcars.inputs.tables.text import from_strings
from mvcars.model.options import ReadOptions


def with_cell(matrix, text, row=100, column=4):
    written = matrix.astype(object)
    written.iloc[row, column] = text
    return written.to_csv(sep="\t")


@pytest.mark.parametrize("word", ["NA", "NaN", "nan", "", " ", "Filtered", "#N/A", "-Inf", "-inf", "n/a"])
def test_words_for_missing_are_missing(word, matrix, sheet, save):
    values = read_dataset(save(with_cell(matrix, word)), sheet).primary.values
    assert np.argwhere(np.isnan(values)).tolist() == [[20, 1], [100, 4]]


@pytest.mark.parametrize("word", ["n.d.", "<LOD", "#DIV/0!", "21.5 mg", "1.234.567", "True"])
def test_other_text_is_refused_with_file_row_column_and_value(word, matrix, sheet, save, refusal):
    message = refusal(read_dataset, save("A title\n\n" + with_cell(matrix, word), "values.tsv"), sheet)
    assert message.startswith(f"values.tsv, row 104 ('G100'), column 't-2': '{word}' is not a number.")


def test_infinity_is_refused(matrix, sheet, refusal):
    matrix.iloc[2, 3] = np.inf
    assert "row 3 ('G2'), column 't-1': 'inf' is infinite" in refusal(read_dataset, matrix, sheet)


def test_a_fault_is_placed_rightly_when_samples_are_in_rows(matrix, sheet, save, refusal):
    message = refusal(read_dataset, save(with_cell(matrix.T, "oops", 4, 100)), sheet)
    assert "column 102 ('G100'), row 't-2': 'oops'" in message


@pytest.mark.parametrize("row", [0, 100])
@pytest.mark.parametrize("decimals", [3, 4])
def test_mixed_decimal_marks_are_refused_naming_the_cells(row, decimals, matrix, sheet, save, refusal):
    message = refusal(read_dataset, save(with_cell(matrix.round(decimals), "21,345", row)), sheet)
    assert (
        f"('G{row}'), column 't-2': '21,345' has a decimal comma, while other cells have a point" in message
    )


def test_a_column_of_decimal_commas_among_points_is_refused(matrix, sheet, save, refusal):
    matrix["t-2"] = matrix["t-2"].astype(str).str.replace(".", ",")
    assert "120 cells in all" in refusal(read_dataset, save(matrix.to_csv(sep="\t")), sheet)


@pytest.mark.parametrize(
    "cells",
    [
        ["1,234,567.5", "1,234", "12.5"],
        ["1.234.567,5", "1.234", "12,5"],
        ["1 234 567,5", "1\u00a0234", "12,5"],
        ["1'234'567.5", "1'234", "12.5"],
        ["1,2345675E+06", "+1234", " 12,5 "],
    ],
)
def test_separators_of_thousands_are_read_where_they_are_beyond_doubt(cells):
    parsed = parse_numbers(from_strings(cells))
    assert (parsed.values.tolist(), parsed.unreadable) == ([1234567.5, 1234, 12.5], [])


@pytest.mark.parametrize("mark", ".,")
def test_a_mark_that_may_separate_thousands_is_refused(mark, matrix, sheet, save, refusal):
    counts = (2 ** (matrix.fillna(20) - 12)).map(lambda count: f"{count:,.0f}".replace(",", mark))
    assert "may mark decimals or thousands" in refusal(read_dataset, save(counts.to_csv(sep=";")), sheet)


@pytest.mark.parametrize("mark", ".,")
def test_logs_with_three_decimals_are_not_taken_for_thousands(mark, matrix, sheet, save):
    source = save(matrix.to_csv(sep=";", decimal=mark, float_format="%.3f"))
    np.testing.assert_allclose(read_dataset(source, sheet).primary.values, matrix, atol=1e-3)


def test_intensities_become_logs_with_zero_missing(matrix, sheet):
    dataset = read_dataset(np.exp2(matrix).fillna(0), sheet)
    assert dataset.understood["primary"]["scale"] == "linear"
    np.testing.assert_allclose(dataset.primary.values, matrix)


def test_negative_values_are_logs_even_if_whole(matrix, sheet):
    assert read_dataset((matrix - 22).round(), sheet).understood["primary"]["scale"] == "log"


def test_whole_numbers_need_a_scale_for_each_view(matrix, sheet, refusal):
    whole = np.exp2(matrix - 14).round()
    message = refusal(read_dataset, whole, sheet, {"rna": whole})
    assert "Set scale to counts" in message
    assert "Set auxiliary_scale.rna to counts" in message
    options = ReadOptions(scale="linear", auxiliary_scale={"rna": "counts"})
    dataset = read_dataset(whole, sheet, {"rna": whole, "other": matrix}, options=options)
    views = [dataset.primary, *(each.view for each in dataset.auxiliaries.values())]
    assert [view.counts for view in views] == [False, True, False]
    np.testing.assert_array_equal(views[1].values, whole)


@pytest.mark.parametrize(
    ("change", "scale", "message"),
    [
        (np.exp2, "log", "cannot be log2 values"),
        (lambda m: m, "linear", "cannot be linear intensities"),
        (lambda m: m, "counts", "cannot be counts"),
        (lambda m: m - 22, "linear", "cannot be linear intensities"),
        (lambda m: np.exp2(m) - 2e5, "auto", "Write NA for the negative ones"),
        (lambda m: m.replace(m.iloc[0, 0], 2134.0), "auto", "Are those mistyped?"),
        (lambda m: np.exp2(m).assign(**{"t-1": m["t-1"]}), "auto", "'t-1' look like logs"),
        (lambda m: m * np.nan, "auto", "Every value is missing"),
        (lambda m: m * 1e200, "linear", "no measurements"),
    ],
)
def test_a_scale_that_the_data_contradict_is_refused(change, scale, message, matrix, sheet, refusal):
    assert message in refusal(read_dataset, change(matrix), sheet, options=ReadOptions(scale=scale))


def test_small_ratios_may_be_declared_linear_and_logs_may_be_in_other_units(matrix, sheet):
    ratios = matrix.sub(matrix.mean(axis=1), axis=0)
    read = read_dataset(np.exp2(ratios), sheet, options=ReadOptions(scale="linear"))
    np.testing.assert_allclose(read.primary.values, ratios, atol=1e-12)
    read = read_dataset(1000 * matrix, sheet, options=ReadOptions(scale="log"))
    assert "Check its scale" in read.understood["warnings"][0]


def test_zero_is_a_log_value_unless_it_stands_far_below_all_the_others(matrix, sheet):
    expression = (matrix - 19).clip(lower=0)
    np.testing.assert_array_equal(read_dataset(expression, sheet).primary.values, expression)
    dataset = read_dataset(matrix.fillna(0), sheet)
    np.testing.assert_array_equal(dataset.primary.values, matrix)
    assert "1 zero among log values" in dataset.understood["warnings"][0]


def test_a_sample_with_no_values_is_left_out_and_listed(matrix, sheet):
    dataset = read_dataset(matrix.assign(**{"t-3": np.nan}), sheet)
    assert dataset.understood["primary"]["absent_samples"] == ["t-3"]
    np.testing.assert_array_equal(dataset.primary.values, matrix.iloc[:, :5])


def test_what_is_no_table_is_refused(matrix, sheet, refusal):
    assert "This is a str. Give a pandas DataFrame" in refusal(read_dataset, "values.tsv", sheet)
    assert "empty" in refusal(read_dataset, pd.DataFrame(), sheet)
    assert "MultiIndex" in refusal(read_dataset, matrix.set_index("c-1", append=True), sheet)


@pytest.mark.parametrize(("scale", "log"), [("log10", np.log10), ("ln", np.log)])
def test_logs_of_another_base_become_log2(scale, log, matrix, sheet):
    dataset = read_dataset(log(np.exp2(matrix)).fillna(0), sheet, options=ReadOptions(scale=scale))
    np.testing.assert_allclose(dataset.primary.values, matrix)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (np.positive, -999),
        (np.positive, -1),
        (np.positive, -99.9),
        (np.positive, 9999),
        (lambda m: m - 22, -99),
        (np.exp2, -1),
        (np.exp2, 1),
    ],
)
def test_a_code_far_from_every_value_is_missing_and_said_so(change, code, matrix, sheet):
    matrix.iloc[30, 4] = np.nan
    dataset = read_dataset(change(matrix).fillna(code), sheet)
    np.testing.assert_allclose(dataset.primary.values, read_dataset(change(matrix), sheet).primary.values)
    assert "counted as missing" in dataset.understood["warnings"][0]


def test_zeros_among_log10_intensities_are_missing_even_if_the_base_is_not_given(matrix, sheet):
    logs = np.log10(np.exp2(matrix))
    np.testing.assert_array_equal(read_dataset(logs.fillna(0), sheet).primary.values, logs)


def test_the_log_of_half_a_read_is_no_code(reads, sheet):
    logs = np.log2(reads + 0.5)
    np.testing.assert_array_equal(read_dataset(logs, sheet).primary.values, logs)


@pytest.fixture
def reads(matrix):
    rng = np.random.default_rng(0)
    return matrix.fillna(0) * 0 + rng.poisson(np.exp2(rng.normal(6, 4, (120, 1))), (120, 6))


def test_estimated_counts_are_counts_and_tpm_is_linear(reads, sheet):
    estimated = reads.add(np.arange(120) % 3 // 2 * 0.372, axis=0)
    table = estimated.rename_axis("gene_id").assign(gene_name="A")[["gene_name", *reads]]
    for given in (estimated, table):
        np.testing.assert_array_equal(read_dataset(given, sheet).primary.values, estimated)
    assert read_dataset(1e6 * reads / reads.sum(), sheet).understood["primary"]["scale"] == "linear"


@pytest.mark.parametrize("digits", [4, 6])
def test_intensities_written_with_few_digits_are_no_counts(digits, matrix, sheet):
    written = np.exp2(2 * matrix - 35).map(lambda value: float(f"{value:.{digits}g}"))
    assert read_dataset(written, sheet).understood["primary"]["scale"] == "linear"


@pytest.mark.parametrize(
    "change",
    [
        lambda m, reads: np.exp2(m - 25),
        lambda m, reads: np.exp2(m.sub(m.mean(axis=1), axis=0)),
        lambda m, reads: np.exp2(m.sub(m.mean(axis=1) / 2, axis=0) - 8.5),
        lambda m, reads: reads / 1.0371,
    ],
)
def test_values_that_could_be_on_two_scales_are_asked_about(change, matrix, reads, sheet, refusal):
    assert "option scale" in refusal(read_dataset, change(matrix, reads), sheet)


def test_a_dataframe_is_not_copied_and_later_changes_to_it_do_not_show(matrix, sheet):
    frame = pd.DataFrame(np.asfortranarray(matrix), matrix.index, matrix.columns, copy=True)
    values = read_dataset(frame, sheet).primary.values
    assert np.shares_memory(values, frame.to_numpy())
    frame.iloc[0, 0] = -1
    np.testing.assert_array_equal(values, matrix)
