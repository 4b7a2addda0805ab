import io
import tarfile
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from pydantic import TypeAdapter

from mvcars.inputs.storage import load_dataset
from mvcars.model.errors import InputError, MvcarsError
from mvcars.model.result import Comparison
from mvcars.model.summary import ComparisonSummary, Diagnostics, Summary
from mvcars.outputs import stored_result
from mvcars.outputs.format_1 import upgrade_summary
from mvcars.outputs.report import render_report
from mvcars.outputs.stored_result import dump_result, load_comparison, load_comparisons, load_result

FORMAT_1 = Path(__file__).parents[1] / "service/format-1.tar.gz"


def stored(result):
    file = io.BytesIO()
    dump_result(result, file)
    return io.BytesIO(file.getvalue())


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.table, other.table, check_exact=True)
    assert one.summary == other.summary
    assert (one.gene_sets is None) == (other.gene_sets is None)
    if one.gene_sets is not None:
        pd.testing.assert_frame_equal(one.gene_sets, other.gene_sets, check_exact=True)


@pytest.fixture(scope="module")
def several(result):
    sets = pd.DataFrame({"size": [12], "direction": "up"}, pd.Index(["Immune"], name="set"))
    summary = result.summary | {"name": "a/b", "discoveries": 0}
    other = Comparison(result.table.assign(T=-result.table["T"]), summary, sets)
    return replace(result, comparisons=result.comparisons | {"a/b": other})


def test_a_result_comes_back_whole(several):
    loaded = load_result(stored(several), several.dataset)
    assert list(loaded.comparisons) == list(several.comparisons)
    for name, comparison in several.comparisons.items():
        assert_same(loaded.comparisons[name], comparison)
    assert loaded.diagnostics == several.diagnostics


def test_one_comparison_loads_without_the_others(several):
    part = io.BytesIO()
    with ZipFile(stored(several)) as whole, ZipFile(part, "w") as archive:
        for name in ("result.json", "1/table.arrow", "1/gene_sets.arrow"):
            archive.writestr(name, whole.read(name))
    part.seek(0)
    assert_same(load_comparison(part, "a/b"), several.comparisons["a/b"])
    assert_same(load_comparison(stored(several)), several.first)


def test_an_unknown_comparison_is_refused_with_the_names(several):
    with pytest.raises(InputError, match=r"no comparison 'x'.*'treated vs control', 'a/b'"):
        load_comparison(stored(several), "x")


def test_the_rows_of_a_rollup_are_stored_with_the_result(result):
    provenance = result.summary["provenance"] | {"options": {"rollup": "protein"}}
    summary = result.summary | {"provenance": provenance}
    rolled = replace(result, comparisons={summary["name"]: Comparison(result.table, summary)})
    loaded = load_result(stored(rolled), dataset=None)
    pd.testing.assert_frame_equal(loaded.normalized(), result.normalized(), check_exact=True)


def test_a_later_format_is_refused_by_name(result, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(stored_result, "FORMAT_VERSION", stored_result.FORMAT_VERSION + 1)
        file = stored(result)
    with pytest.raises(MvcarsError, match="Upgrade mvcars"):
        load_comparisons(file)


def test_a_result_of_format_1_opens_in_todays_shape():
    with tarfile.open(FORMAT_1) as packed:
        files = {
            Path(m.name).parent.name: io.BytesIO(packed.extractfile(m).read()) for m in packed if m.isfile()
        }
    result = load_result(files["job"], load_dataset(files["dataset"]))
    assert list(result.comparisons) == ["treated vs control"]
    TypeAdapter(ComparisonSummary).validate_python(result.summary["comparisons"]["treated vs control"])
    assert set(Summary.__required_keys__) <= set(result.summary)
    TypeAdapter(Diagnostics).validate_python(result.diagnostics)
    assert upgrade_summary(result.summary) == result.summary
    groups = result.summary["samples"]["groups"]
    assert result.diagnostics["group_of"] == {s: group for group, samples in groups.items() for s in samples}
    assert b"treated" in render_report(result)
    files["job"].seek(0)
    assert_same(load_comparison(files["job"], "treated vs control"), result.first)


def test_the_comparisons_stand_side_by_side(several):
    table = several.side_by_side()
    assert table.index.equals(several.table.index)
    assert list(table.columns[:2]) == ["parent", "treated vs control: status"]
    for name, comparison in several.comparisons.items():
        for column in ("log2_fold_change", "T", "q_value", "discovery"):
            pd.testing.assert_series_equal(
                table[f"{name}: {column}"], comparison.table[column], check_names=False
            )
