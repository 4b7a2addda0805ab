"""Stored datasets, hashes, and datasets sent as JSON."""

import hashlib
import io
import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal
from pydantic import ValidationError

from mvcars import MvcarsError
from mvcars.analysis import analyze_dataset
from mvcars.inputs.payload import EXAMPLE, DatasetPayload, read_payload
from mvcars.inputs.read import read_dataset
from mvcars.inputs.storage import dump_dataset, dump_outline, load_dataset, load_outline
from mvcars.model.options import Options, ReadOptions


@pytest.fixture
def dataset(matrix, sheet):
    primary = matrix.assign(gene=["Gé", None] * 60, family=["a", "b", None] * 40).rename({"G5": "CON__5"})
    views = {"rna": np.exp2(matrix[10:] - 14).round().fillna(0), "other": matrix[::-1]}
    facts = pd.DataFrame({"peptides": range(120), "control": [True, False] * 60}, matrix.index)
    sheet = sheet.assign(age=[1, 2, None, 4, 5, 6])
    return read_dataset(primary, sheet, views, None, facts, ReadOptions(auxiliary_scale={"rna": "counts"}))


def stored(dataset):
    file = io.BytesIO()
    dump_dataset(dataset, file)
    return file.getvalue()


def test_a_stored_dataset_comes_back_whole(dataset):
    loaded = load_dataset(io.BytesIO(stored(dataset)))
    assert stored(loaded) == stored(dataset)
    assert loaded.understood == dataset.understood
    assert_frame_equal(loaded.sheet, dataset.sheet)
    assert_frame_equal(loaded.primary.annotations, dataset.primary.annotations)
    assert_frame_equal(loaded.primary.labels, dataset.primary.labels)
    assert loaded.outline.row_labels == ("gene", "family")
    assert_index_equal(loaded.auxiliaries["rna"].parent_names, dataset.auxiliaries["rna"].parent_names)
    options = Options(reference="control", normalize="controls")
    assert_frame_equal(
        *(analyze_dataset(each, options).table for each in (loaded, dataset)), check_exact=True
    )


def test_a_stored_outline_comes_back_whole(dataset):
    loaded, outline = vars(load_outline(dump_outline(dataset.outline))), vars(dataset.outline)
    assert_frame_equal(loaded.pop("sheet"), outline.pop("sheet"))
    assert loaded == outline


def test_a_later_format_or_a_cut_file_is_not_misread(dataset):
    with pytest.raises(MvcarsError, match="later release"):
        load_dataset(io.BytesIO(stored(dataset).replace(b'"format_version": 2', b'"format_version": 3')))
    with pytest.raises(ValueError, match="EOF"):
        load_dataset(io.BytesIO(stored(dataset)[:-10]))


def test_hashes_follow_the_content(matrix, sheet, save):
    def primary_hash(given):
        return read_dataset(given, sheet).hashes["primary"]

    assert primary_hash(save(matrix.to_csv())) == hashlib.sha256(matrix.to_csv().encode()).hexdigest()
    row_major = pd.DataFrame(np.ascontiguousarray(matrix), matrix.index, matrix.columns, copy=False)
    assert primary_hash(row_major) == primary_hash(matrix)
    changed = [
        matrix,
        matrix.replace(matrix.iloc[7, 2], 20.0),
        matrix.rename({"G7": "g7"}),
        matrix.iloc[:, ::-1],
    ]
    assert len(set(map(primary_hash, changed))) == 4


def posted(**changes):
    return read_payload(DatasetPayload.model_validate_json(json.dumps(EXAMPLE | changes)))


def test_the_json_example_runs():
    result = analyze_dataset(posted(), Options(reference="control", normalize="none"))
    assert list(result.table["parent"]) == ["AKT1", "AKT1", "MTOR"]
    assert list(result.table["n_reference"]) == [3, 2, 3]
    assert result.table["log2_fold_change"].iloc[0] == pytest.approx(2.1667, abs=1e-4)


def test_json_takes_named_views_facts_and_numbered_samples():
    numbered = {"samples": [1, 2, 3, 4, 5, 6]}
    dataset = posted(
        primary=EXAMPLE["primary"] | numbered,
        samples=[{"sample": n, "condition": n > 3, "batch": 7 if n > 1 else None} for n in range(1, 7)],
        auxiliary={"proteins": EXAMPLE["auxiliary"] | numbered},
        parents={"proteins": EXAMPLE["parents"] | {"AKT1_T308": None}},
        feature_data=[{"feature": "MTOR_S2448", "peptides": 4, "control": True}],
    )
    assert dataset.auxiliaries["proteins"].parent_rows.tolist() == [0, -1, 1]
    assert list(dataset.sheet["batch"]) == [None] + ["7"] * 5
    assert (dataset.controls.tolist(), dataset.feature_data["peptides"][2]) == ([2], 4)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([[1.5] * 6] * 2, "`values` has 2 rows for 3 features"),
        ([[1.5] * 6, [1.5] * 5, [1.5] * 6], "row 2 ('AKT1_T308'): The row has 5 values for 6 samples"),
        ([[1.5] * 6, ["NA", "low", 1, 2, 3, 4], [1.5] * 6], "column 'c2': 'low' is not a number"),
    ],
)
def test_faulty_json_matrices_are_refused(values, message, refusal):
    assert message in refusal(posted, primary=EXAMPLE["primary"] | {"values": values})


@pytest.mark.parametrize(
    "changes",
    [
        {"primary": EXAMPLE["primary"] | {"values": [[{}] * 100] * 100}},
        {"samples": [{"sample": []}] * 10_000},
        {"parents": {f"site{n}": [] for n in range(10_000)}},
    ],
)
def test_json_of_the_wrong_type_is_not_described_item_by_item(changes):
    with pytest.raises(ValidationError) as refused:
        posted(**changes)
    assert refused.value.error_count() < 10


def test_json_text_that_is_no_unicode_is_refused(refusal):
    payload = DatasetPayload.model_validate(EXAMPLE | {"samples": [{"sample": "\ud800"}]})
    assert "surrogate" in refusal(read_payload, payload)
