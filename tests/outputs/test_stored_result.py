import io
import tarfile
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from pydantic import TypeAdapter

import mvcars
from mvcars.inputs.storage import load_dataset
from mvcars.model.errors import InputError, MvcarsError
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


def test_a_result_comes_back_whole(factorial):
    loaded = load_result(stored(factorial), factorial.dataset)
    assert list(loaded.comparisons) == list(factorial.comparisons)
    for name, comparison in factorial.comparisons.items():
        assert_same(loaded.comparisons[name], comparison)
    assert loaded.diagnostics == factorial.diagnostics


def test_one_comparison_loads_without_the_others(factorial):
    part = io.BytesIO()
    with ZipFile(stored(factorial)) as whole, ZipFile(part, "w") as archive:
        for name in ("result.json", "1/table.arrow", "1/gene_sets.arrow"):
            archive.writestr(name, whole.read(name))
    part.seek(0)
    assert_same(load_comparison(part, "WT:drug vs WT:none"), factorial.comparisons["WT:drug vs WT:none"])
    assert_same(load_comparison(stored(factorial)), factorial.first)


def test_an_unknown_comparison_is_refused_with_the_names(factorial):
    with pytest.raises(InputError, match=r"no comparison 'x'.*'any', 'interaction', 'age'"):
        load_comparison(stored(factorial), "x")


def test_the_rows_of_a_rollup_are_stored_with_the_result(study):
    peptides = study.primary[:600].assign(protein=[f"P{row // 3}" for row in range(600)])
    rolled = mvcars.analyze(peptides, study.samples, reference="control", rollup="protein")
    loaded = load_result(stored(rolled), dataset=None)
    assert len(loaded.table) == 200
    pd.testing.assert_frame_equal(loaded.normalized(), rolled.normalized(), check_exact=True)
    assert b"The 600 rows were combined by" in render_report(loaded)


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


def test_the_comparisons_stand_side_by_side(factorial):
    table = factorial.side_by_side()
    assert table.index.equals(factorial.table.index)
    assert list(table.columns[:2]) == ["parent", "KO:none vs WT:none: status"]
    for name, comparison in factorial.comparisons.items():
        effect = "level_KO:drug" if name == "any" else "log2_fold_change"
        for column in (effect, "q_value", "discovery", "parent_adjusted_q_value"):
            assert table[f"{name}: {column}"].equals(comparison.table[column])
