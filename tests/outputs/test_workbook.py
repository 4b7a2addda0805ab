import io
from dataclasses import replace

import openpyxl
import pandas as pd
import pytest

from mvcars.model.result import best_first
from mvcars.outputs.glossary import EFFECT, PROBABILITY
from mvcars.outputs.tables import write_results


def workbook(comparisons):
    file = io.BytesIO()
    write_results(comparisons, "xlsx", file)
    return file


@pytest.fixture(scope="module")
def short(result):
    return replace(
        result.first, table=result.table[:300], summary=result.summary | {"warnings": ["=Look out."]}
    )


def test_the_first_sheet_is_the_table_with_the_best_and_the_plain_first(short):
    read = pd.read_excel(workbook({"treated vs control": short}), index_col=0, engine="openpyxl")
    assert list(read.columns[:3]) == ["log2_fold_change", "q_value", "discovery"]
    expected = short.table.iloc[best_first(short.table)]
    pd.testing.assert_frame_equal(read[expected.columns], expected, check_dtype=False, check_exact=True)


def test_a_cell_has_its_columns_number_format(short):
    sheet = openpyxl.load_workbook(workbook({"treated vs control": short}), read_only=True).active
    assert [cell.number_format for cell in sheet[2][:4]] == ["General", EFFECT, PROBABILITY, "General"]
    assert sheet.max_row == 301


def test_the_last_sheet_gives_the_warnings_and_explains_every_column(short):
    book = openpyxl.load_workbook(workbook({"treated vs control": short}))
    assert (book.sheetnames, book.active.title) == (["treated vs control", "About"], "treated vs control")
    assert (book["About"]["B2"].value, book["About"]["B2"].data_type) == ("=Look out.", "s")
    about = dict(book["About"].values)
    assert about["treated vs control"].startswith("treated (10 samples) against control (10 samples). ")
    filled = short.table.dropna(axis=1, how="all").columns
    assert [name for name in filled if about[name] == "From the input."] == []


def test_every_comparison_has_a_sheet_whatever_its_name(short):
    names = ["Male:8W vs Male:SED", "about", "History", "'[x]/?'", "x" * 40 + "1", "X" * 40 + "2"]
    comparisons = {name: replace(short, table=short.table[: n + 1]) for n, name in enumerate(names)}
    book = openpyxl.load_workbook(workbook(comparisons))
    assert book.sheetnames[:4] == ["Male 8W vs Male SED", "about (2)", "History (2)", "x"]
    assert [sheet.max_row - 1 for sheet in book][:-1] == [1, 2, 3, 4, 5, 6]
    links = [cell.hyperlink.location for cell in book.active["A"] if cell.hyperlink]
    assert links == [f"'{name}'!A1" for name in book.sheetnames[:-1]]


def test_the_gene_sets_of_every_comparison_share_a_sheet(factorial):
    sheets = pd.read_excel(workbook(factorial.comparisons), sheet_name=None, engine="openpyxl")
    assert list(sheets)[2:] == ["any", "interaction", "age", "Gene sets", "About"]
    assert list(sheets["any"].columns[1:6]) == [
        *factorial.comparisons["any"].table.filter(like="level_"),
        "q_value",
    ]
    for name, comparison in factorial.comparisons.items():
        sets = sheets["Gene sets"].groupby("comparison").get_group(name)
        assert sets["set"].tolist() == comparison.gene_sets.index.tolist()
    assert "From the input." not in sheets["About"].to_numpy()
