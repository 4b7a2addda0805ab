import csv
import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape
from python_calamine import CalamineWorkbook

from mvcars.outputs import frames, worksheets
from mvcars.outputs.formats import FORMATS
from mvcars.outputs.frames import records
from mvcars.outputs.tables import select, write_ranks, write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1+1", "\t=1+1"]
OTHER_IDS = [
    "<b>",
    "1-Mar",
    "SEPT2",
    "NA",
    "007",
    "-",
    "-1.5",
    "1e5",
    "a,b",
    'say "so"',
    "a\tb",
    "a\nb",
    "β-actin",
]
OTHER_IDS += ["<r>x</r>", "http://localhost/", "{=1}"]


def frame_of(ids, **columns):
    return pd.DataFrame(columns or {"T": 1.5}, pd.Index(ids, name="feature"))


def written(frame, extension):
    file = io.BytesIO()
    write_table(frame, extension, file)
    return file.getvalue()


def rows_of(content, extension):
    """The header and the rows, as an independent reader of each format sees them."""
    if extension in ("tsv", "csv"):
        text = io.StringIO(content.decode(), newline="")
        return list(csv.reader(text, delimiter="\t" if extension == "tsv" else ","))
    if extension == "xlsx":
        return [list(row) for row in openpyxl.load_workbook(io.BytesIO(content)).active.values]
    frame = pd.DataFrame(json.loads(content)) if extension == "json" else pd.read_parquet(io.BytesIO(content))
    return [list(frame.columns), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


@pytest.mark.parametrize("extension", FORMATS)
def test_numbers_keep_every_digit(extension):
    rng = np.random.default_rng(0)
    numbers = [0.1 + 0.2, 5e-324, 1e300, 0.0, *(rng.normal(size=200) * 10.0 ** rng.integers(-200, 9, 200))]
    rows = rows_of(written(frame_of([f"f{i}" for i in range(len(numbers))], p=numbers), extension), extension)
    assert rows[0] == ["feature", "p"]
    assert [float(row[1]) for row in rows[1:]] == numbers


@pytest.mark.parametrize("extension", FORMATS)
def test_missing_cells_are_empty(extension):
    frame = frame_of(["a", "b"], parent=[None, "p"], T=[np.nan, 1.0], n=[0, 3], discovery=[False, True])
    empty, no = ("", "false") if extension in ("tsv", "csv") else (None, False)
    _, parent, t, n, discovery = rows_of(written(frame, extension), extension)[1]
    assert (parent, t, int(n), discovery) == (empty, empty, 0, no)


@pytest.mark.parametrize("extension", ["tsv", "json", "parquet", "xlsx"])
def test_text_is_as_written(extension):
    ids = FORMULAS + OTHER_IDS
    rows = rows_of(written(frame_of(ids, **{"=gene": ids}), extension), extension)
    assert rows == [["feature", "=gene"], *([each, each] for each in ids)]


def test_csv_changes_only_what_a_spreadsheet_would_run():
    ids = FORMULAS + OTHER_IDS
    content = written(frame_of(ids, **{"=gene": ids, "T": -1.5}), "csv")
    expected = ["'" + each for each in FORMULAS] + OTHER_IDS
    assert rows_of(content, "csv") == [["feature", "'=gene", "T"], *([e, e, "-1.5"] for e in expected)]
    assert b'\n"1-Mar","1-Mar",-1.5\n' in content


def test_xlsx_cells_are_typed_as_text():
    sheet = openpyxl.load_workbook(io.BytesIO(written(frame_of(FORMULAS + OTHER_IDS), "xlsx"))).active
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}


def test_tsv_quotes_only_the_cell_that_needs_it():
    content = written(frame_of(["a", "b"], about=['5" end', "plain"]), "tsv")
    assert content == b'feature\tabout\na\t"5"" end"\nb\tplain\n'


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1), min_size=1))
@example(["_x0041_", "a\rb\x01", " padded ", "]]>&amp;", "\uffff"])
def test_any_text_survives_tsv_and_xlsx(ids):
    assert [row[0] for row in rows_of(written(frame_of(ids), "tsv"), "tsv")[1:]] == ids
    book = CalamineWorkbook.from_filelike(io.BytesIO(written(frame_of(ids), "xlsx")))
    assert [row[0] for row in book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]] == ids
    # This reader refuses XML that is not well formed, and leaves the escapes to its caller.
    assert [unescape(row[0]) for row in rows_of(written(frame_of(ids), "xlsx"), "xlsx")[1:]] == ids


def test_a_table_larger_than_a_worksheet_goes_on_in_further_sheets(monkeypatch):
    monkeypatch.setattr(worksheets, "SHEET_ROWS", 2)
    monkeypatch.setattr(worksheets, "SHEET_COLUMNS", 2)
    frame = frame_of(list("abc"), x=[1, 2, 3], y=[4, 5, 6], z=[7, 8, 9])
    book = openpyxl.load_workbook(io.BytesIO(written(frame, "xlsx")))
    assert [list(sheet.values) for sheet in book] == [
        [("feature", "x", "y"), ("a", 1, 4), ("b", 2, 5)],
        [("feature", "z"), ("a", 7), ("b", 8)],
        [("feature", "x", "y"), ("c", 3, 6)],
        [("feature", "z"), ("c", 9)],
    ]


@pytest.mark.parametrize("extension", ["tsv", "csv", "json", "xlsx"])
def test_batches_leave_no_seam(extension, monkeypatch):
    frame = frame_of([f"f{i}" for i in range(23)], T=np.arange(23) / 7)
    whole = rows_of(written(frame, extension), extension)
    monkeypatch.setattr(frames, "BATCH_CELLS", 8)
    monkeypatch.setattr(frames, "BATCH_ROWS", 1)
    assert rows_of(written(frame, extension), extension) == whole


@pytest.mark.parametrize("extension", FORMATS)
def test_no_rows_is_still_a_table(extension):
    rows = rows_of(written(frame_of(["a"])[:0], extension), extension)
    assert rows == [[] if extension == "json" else ["feature", "T"]]


def test_a_sample_called_feature_does_not_hide_the_ids():
    assert records(frame_of(["a"], feature=[2.0])) == [{"feature_id": "a", "feature": 2.0}]


def test_records_are_strict_json():
    frame = frame_of(list("abc"), T=[np.nan, np.inf, 1.0])
    assert [row["T"] for row in records(frame)] == [None, None, 1.0]
    assert json.loads(written(frame, "json")) == records(frame)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({}, "abcd"),
        ({"status": "constant"}, "d"),
        ({"status": ["tested", "constant"]}, "abcd"),
        ({"max_q_value": 0.05}, "ab"),
        ({"max_q_value": 0}, "a"),
        ({"min_abs_log2_fold_change": 1}, "bc"),
        ({"min_abs_log2_fold_change": 0}, "abc"),
        ({"status": "tested", "max_q_value": 0.05, "min_abs_log2_fold_change": 1}, "b"),
    ],
)
def test_filters(filters, expected):
    frame = frame_of(
        list("abcd"),
        status=["tested"] * 3 + ["constant"],
        q_value=[0, 0.05, 0.5, np.nan],
        log2_fold_change=[0.5, -1, 2, np.nan],
    )
    assert "".join(select(frame, **filters).index) == expected


def test_ranks_are_the_tested_features_by_signed_evidence():
    file = io.BytesIO()
    write_ranks(frame_of(list("edcba"), T=[-2.5, np.nan, 3.25, 0.5, 0.5]), file)
    assert file.getvalue() == b"c\t3.25\na\t0.5\nb\t0.5\ne\t-2.5\n"


def test_ranks_name_each_gene_once():
    file = io.BytesIO()
    write_ranks(frame_of(list("abcde"), T=[1, 2, 9, -1, -2], gene=["X", "X;Y", "X", None, ""]), file)
    assert file.getvalue() == b"X\t2\nd\t-1\ne\t-2\n"
