"""The same table, saved in the ways that people save it."""

import csv
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from mvcars import InputError
from mvcars.inputs.read import read_dataset
from mvcars.inputs.tables import layout, parser, separated, unpacking


def tsv(frame, **style):
    return frame.to_csv(sep="\t", **style)


def gct(frame):
    described = frame.rename_axis("Name").assign(Description="na")[["Description", *frame]]
    return f"#1.2\n{len(frame)}\t{frame.shape[1]}\n{tsv(described)}"


def gct_with_sample_rows(frame):
    header, body = tsv(frame.rename_axis("id")).split("\n", 1)
    return f"#1.3\n{len(frame)}\t6\t0\t1\n{header}\nbatch\tx\ty\tx\ty\tx\ty\n{body}"


def annotated(frame):
    return frame.assign(description='A "kinase", putative;\nsecond line', length=411)[
        ["description", *frame, "length"]
    ]


def short_header(frame, end=""):
    return tsv(frame, na_rep="NA").removeprefix("feature\t").replace("\n", f"{end}\n", 1)


STYLES = {
    "tabs": tsv,
    "commas": lambda m: m.to_csv(),
    "commas and spaces": lambda m: m.to_csv().replace(",", ", "),
    "semicolons": lambda m: m.to_csv(sep=";"),
    "decimal commas": lambda m: m.to_csv(sep=";", decimal=","),
    "decimal commas in tabs": lambda m: tsv(m, decimal=","),
    "decimal commas in quotes": lambda m: m.to_csv(decimal=","),
    "all quoted": lambda m: m.to_csv(quoting=csv.QUOTE_ALL),
    "write.table": lambda m: m.to_csv(sep=" ", na_rep="NA", quoting=csv.QUOTE_NONNUMERIC).split(" ", 1)[1],
    "BOM": lambda m: m.to_csv().encode("utf-8-sig"),
    "CRLF": lambda m: tsv(m, lineterminator="\r\n"),
    "CR": lambda m: tsv(m, lineterminator="\r"),
    "UTF-16": lambda m: tsv(m, lineterminator="\r\n").encode("utf-16"),
    "gzip": lambda m: gzip.compress(tsv(m).encode()),
    "gzip in two members": lambda m: (
        gzip.compress(tsv(m)[:500].encode()) + gzip.compress(tsv(m)[500:].encode())
    ),
    "xlsx": lambda m: lambda path: m.to_excel(path, engine="xlsxwriter"),
    "xlsx from C4": lambda m: lambda path: m.to_excel(path, startrow=3, startcol=2, engine="openpyxl"),
    "Parquet": lambda m: m.to_parquet,
    "Parquet with no index": lambda m: lambda path: m.reset_index().to_parquet(path, index=False),
    "GCT 1.2": gct,
    "GCT 1.3": gct_with_sample_rows,
    "title": lambda m: f"Study 7, second run\nExported on 1 May\n\n{m.to_csv()}",
    "padded title": lambda m: f"Study 7,,,,,,\n,,,,,,\n{m.to_csv()}",
    "comments": lambda m: f"# made by a, b, c, d, e, f, g\n{m.to_csv()}# the end\n",
    "commented header": lambda m: f"#{tsv(m)}",
    "groups above the header": lambda m: f"group,a,a,a,b,b,b\n{m.to_csv()}",
    "Perseus's types": lambda m: tsv(m).replace("\n", "\n#!{Type}T\tE\tE\tE\tE\tE\tE\n", 1),
    "empty rows": lambda m: m.to_csv().replace("\nG7,", "\n\n,,,,,,\n  \nG7,") + "\n\n",
    "footnote": lambda m: f"{tsv(m)}\nValues are log2 intensities\n",
    "totals": lambda m: tsv(pd.concat([m, m.sum().to_frame("Total").T])),
    "R's short header": short_header,
    "R's short header, padded": lambda m: short_header(m, "\t"),
    "a separator ends each row": lambda m: tsv(m, lineterminator="\t\n").replace("\t\n", "\n", 1),
    "a separator ends the header": lambda m: tsv(m).replace("\n", "\t\n", 1),
    "row numbers": lambda m: m.reset_index().to_csv(),
    "annotations": lambda m: annotated(m).to_csv(),
    "ids last": lambda m: m.reset_index()[[*m, "feature"]].to_csv(index=False),
    "samples in rows": lambda m: tsv(m.T),
    "samples in rows, described": lambda m: tsv(m.T.assign(condition=1, site="Basel")),
    "samples in rows of a workbook": lambda m: lambda path: m.T.to_excel(path, engine="xlsxwriter"),
}


@pytest.mark.parametrize("style", STYLES)
def test_every_way_of_saving_gives_the_same_matrix(style, matrix, sheet, save, values_of):
    dataset = read_dataset(save(STYLES[style](matrix), "table.xlsx"), sheet)
    assert_frame_equal(values_of(dataset.primary), matrix, check_exact=True)
    assert dataset.understood["primary"]["samples_in_rows"] == style.startswith("samples in rows")


FRAMES = {
    "transposed": lambda m: m.T,
    "ids in a column": lambda m: m.reset_index(),
    "objects": lambda m: m.astype(object),
    "text": lambda m: m.astype(str),
    "nullable": lambda m: m.astype("Float64"),
    "Arrow": lambda m: m.convert_dtypes(dtype_backend="pyarrow"),
    "row-major": lambda m: pd.DataFrame(np.ascontiguousarray(m), m.index, m.columns, copy=False),
    "annotated": annotated,
    "categorical index": lambda m: m.set_axis(pd.CategoricalIndex(m.index)),
}


@pytest.mark.parametrize("style", FRAMES)
def test_every_kind_of_dataframe_gives_the_same_matrix(style, matrix, sheet, values_of):
    assert_frame_equal(
        values_of(read_dataset(FRAMES[style](matrix), sheet).primary), matrix, check_exact=True
    )


def test_a_dataframe_is_neither_copied_nor_changed(matrix, sheet):
    frame = pd.DataFrame(np.array(matrix, order="F"), matrix.index, matrix.columns, copy=False)
    assert np.shares_memory(read_dataset(frame, sheet).primary.values, frame.to_numpy())
    frame.iloc[0, :2] = [-np.inf, 0]
    before = frame.copy()
    assert np.isnan(read_dataset(frame, sheet).primary.values[0, :2]).all()
    assert_frame_equal(frame, before)


def test_very_wide_and_very_long_files_take_other_paths_to_the_same_matrix(
    matrix, sheet, save, values_of, monkeypatch
):
    monkeypatch.setattr(layout, "WIDE", 50)
    monkeypatch.setattr(separated, "WIDE", 50)
    monkeypatch.setattr(separated, "KEPT_BYTES", 2000)
    monkeypatch.setattr(unpacking, "KEPT_BYTES", 2000)
    for content in (tsv(matrix.T), gzip.compress(tsv(matrix).encode())):
        assert_frame_equal(values_of(read_dataset(save(content), sheet).primary), matrix)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_decoded_as_it_was_written(encoding, matrix, sheet, save):
    names = {"G119": "Müller’s 5 µM"}
    dataset = read_dataset(save(tsv(matrix.rename(names)).encode(encoding)), sheet)
    assert dataset.primary.features[-1] == names["G119"]


@pytest.mark.parametrize("text", ["α\tb\nTNF-α\t1", "µ,é\n±,1", "id\tIL-1β\n", "Å;ü\n°C;1", "日本\tx\n"])
def test_a_few_bytes_are_enough_to_decode(text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"):
        written = text.encode(encoding, errors="replace")
        assert unpacking.decoded("file", written)[0].decode() == written.decode(encoding)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text('ab,"\n ', min_size=1, max_size=20))
def test_rows_of_any_lengths_are_split_as_the_standard_library_splits_them(text):
    text += '\n"x"\n'  # closes a quote that is open
    expected = [row or [""] for row in csv.reader(io.StringIO(text))]
    assert parser.parse_rows("file", text.encode(), ",").to_pylist() == expected


@pytest.mark.parametrize("separator", ",;| ")
def test_spaces_before_a_cell_go_and_those_inside_quotes_stay(separator):
    text = f'a{separator}  "y{separator}  ""z"""{separator}"b{separator} "\n'.encode()
    rows = parser.parse_rows("file", parser.without_padding(text, separator), separator)
    assert rows.to_pylist() == [["a", f'y{separator}  "z"', f"b{separator} "]]


@pytest.mark.parametrize("style", ["tabs", "commas", "xlsx", "Parquet", "samples in rows"])
def test_ids_are_kept_as_written(style, matrix, save):
    features = ["NA", "NAN", "1-Mar", "007", "1e5", "null", "#N/A", "a b", "1.10", "True"]
    samples = ["001", "01", "1", "NA", "a b", "x-1"]
    odd = matrix[:10].set_axis(pd.Index(features, name="feature")).set_axis(samples, axis=1)
    sheet = save("sample,condition\n" + "".join(f"{sample},a\n" for sample in samples))
    view = read_dataset(save(STYLES[style](odd), "table.xlsx"), sheet).primary
    assert (list(view.features), list(view.samples)) == (features, samples)


def test_a_workbook_names_the_sheets_that_it_passed_over(matrix, sheet, save):
    def write(path):
        with pd.ExcelWriter(path, engine="xlsxwriter") as workbook:
            workbook.book.add_worksheet("Read me").write("A1", "Notes")
            matrix.to_excel(workbook, sheet_name="Values")
            workbook.sheets["Values"].write_formula("B2", "=NA()", None, "#N/A")

    dataset = read_dataset(save(write, "study.xlsx"), sheet)
    assert np.isnan(dataset.primary.values[0, 0])
    sheets, errors = dataset.understood["warnings"]
    assert "'Values' was read, not 'Read me'" in sheets
    assert "#DIV/0! in 1 cell" in errors


def test_a_condition_merged_over_its_rows_belongs_to_each(matrix, sheet, save):
    def write(path):
        workbook = openpyxl.Workbook()
        for row in [("sample", "condition"), *sheet.itertuples()]:
            workbook.active.append(row)
        workbook.active.merge_cells("B2:B4")
        workbook.save(path)

    assert list(read_dataset(matrix, save(write)).sheet["condition"]) == list(sheet["condition"])


def zipped(matrix):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("table.tsv", tsv(matrix))
    return archive.getvalue()


BROKEN = {
    "holds no table": lambda m: "",
    "no rows under the header": lambda m: tsv(m[:0]),
    "row 121 ('G119'): The row has 5 cells and the header has 7": lambda m: tsv(m)[:-20],
    "row 9 ('G7'): The row has 8 cells": lambda m: tsv(m).replace("G7\t", "G7\t1\t"),
    "gzip file is damaged or cut short": lambda m: gzip.compress(tsv(m).encode())[:-100],
    "gzip file is damaged": lambda m: gzip.compress(tsv(m).encode())[:20] + b"\xff" * 500,
    "Parquet file is damaged": lambda m: m.to_parquet()[:-100],
    "workbook is damaged": lambda m: zipped(m)[:-30],
    "no xlsx workbook": zipped,
    "old xls format": lambda m: b"\xd0\xcf\x11\xe0" + bytes(100),
    "not a text file": lambda m: np.random.default_rng(0).bytes(5000),
    "declares 120 rows and has 119": lambda m: gct(m).rsplit("G119", 1)[0],
    "row 3, column 1: A quote": lambda m: tsv(m).replace("G1\t", '"G1\t').replace("G2\t", 'G2"\t'),
    "row 9: The feature id is empty": lambda m: tsv(m).replace("G7\t", "\t"),
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_is_refused_with_its_cause(message, matrix, sheet, save, refusal):
    refused = refusal(read_dataset, save(BROKEN[message](matrix), "values.tsv"), sheet)
    assert refused.startswith("values.tsv")
    assert message in refused


def test_faults_in_every_file_come_in_one_answer(matrix, sheet, save):
    with pytest.raises(InputError) as raised:
        read_dataset(
            save(tsv(matrix).replace(str(matrix.iloc[3, 0]), "oops"), "proteins.tsv"),
            save(tsv(sheet) + "c-1\ttreated\n", "samples.tsv"),
            {"rna": save(tsv(matrix.add_prefix("ENS", axis=0)), "rna.tsv"), "b": save("", "empty.tsv")},
            feature_data=save("feature,control\nG1,maybe\n", "facts.csv"),
        )
    files = {fault.file for fault in raised.value.faults}
    assert files == {"proteins.tsv", "samples.tsv", "rna.tsv", "empty.tsv", "facts.csv"}


PIECES = [
    *'\t\t\t,;" #\n\n\r\x00é',
    "c-1",
    "c-2",
    "t-1",
    "G1",
    "G2",
    "1.5",
    "2,5",
    "7",
    "NA",
    "-1e999",
    "sample",
]


@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(PIECES), max_size=30), st.integers(0, 3), st.booleans())
def test_any_text_is_read_or_refused_and_never_crashes(matrix, sheet, save, pieces, part, headed):
    header = ["feature\tc-1\tc-2\n", "sample\tgroup\n", "feature\tparent\n", "feature\tcontrol\tn\n"][part]
    given = [matrix, sheet, matrix.index.to_series(), None]
    given[part] = save(header * headed + "".join(pieces))
    try:
        dataset = read_dataset(given[0], given[1], {"rna": matrix}, {"rna": given[2]}, given[3])
    except InputError as error:
        assert all(fault.cause and fault.fix for fault in error.faults)
    else:
        assert not np.isinf(dataset.primary.values).any()
