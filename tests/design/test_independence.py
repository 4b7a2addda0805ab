"""Copies and technical replicates never pass as independent, and real studies always do."""

import numpy as np
import pandas as pd
import pytest

from mvcars import InputError
from mvcars.design.plan import plan
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source
from mvcars.inputs.storage import dump_outline, load_outline
from mvcars.model.options import Options, ReadOptions


def study(runs, technical=0.1, features=300, seed=0):
    """Animals with this many runs each, of which the first half are controls. Nothing changes."""
    rng = np.random.default_rng(seed)
    animal = np.repeat(range(len(runs)), runs)
    values = rng.normal(22, 2, (features, 1)) + rng.normal(0, 0.3, (features, len(runs)))[:, animal]
    values += rng.normal(0, technical, values.shape) + rng.normal(0, 0.5, len(animal))
    values[rng.random(values.shape) < 0.1] = np.nan
    names = [f"s{at:02}" for at in range(len(animal))]
    columns = {"condition": np.where(animal < len(runs) / 2, "a", "b"), "cage": animal, "tube": names}
    return pd.DataFrame(values, columns=names).rename("f{}".format), pd.DataFrame(columns, names)


def planned(matrix, sheet, scale="log", **options):
    dataset = read_dataset(matrix, sheet, options=ReadOptions(scale=scale))
    question = {} if "slope" in options else {"comparisons": "all_pairs"}
    return plan(load_outline(dump_outline(dataset.outline)), Options(**question, **options))


def refusal(*inputs, **options):
    try:
        planned(*inputs, **options)
    except InputError as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    ("runs", "technical"),
    [
        ([3] * 4, 0.05),
        ([2] * 6, 0.2),
        ([2, 1, 1, 1, 1, 1], 0.05),
        ([2, 1, 2, 1], 0.05),
        ([2, 3, 1, 2, 1, 1], 0.12),
        ([2] * 400, 0.1),
    ],
)
def test_technical_replicates_are_refused_by_name(runs, technical):
    message = refusal(*study(runs, technical))
    assert "technical replicates" in message
    assert "Set subject" in message
    assert len(runs) > 100 or "'s00', 's01'" in message


def test_one_library_sequenced_twice_is_refused():
    logs, sheet = study([2] * 6, technical=0)
    counts = logs * 0 + np.random.default_rng(0).poisson(np.exp2(logs.fillna(0) - 13))
    assert "'s00', 's01'; 's02', 's03'" in refusal(counts.fillna(0), sheet, "counts")


def test_replicates_do_not_hide_behind_a_covariate_that_is_each_subjects_own():
    matrix, sheet = study([2] * 12)
    assert "technical replicates" in refusal(matrix, sheet.assign(age=sheet.cage + 40), slope="age")


def test_a_sheet_that_numbers_technical_replicates_is_believed():
    matrix, sheet = study([2] * 6, technical=0.5)
    numbered = sheet.assign(**{"Technical replicate": [1, 2] * 6})
    assert "'Technical replicate' says" in refusal(matrix, numbered)
    assert not refusal(matrix, numbered, subject="cage")


def test_the_options_can_account_for_replicates():
    matrix, sheet = study([3] * 4)
    assert "such as 'cage'" in refusal(matrix, sheet)
    assert not refusal(matrix, sheet, subject="cage")
    assert not refusal(matrix, sheet, subject="tube")
    assert not refusal(matrix, sheet, exclude_samples=[s for s in matrix if int(s[1:]) % 3])


@pytest.mark.parametrize("option", ["pair", "subject"])
def test_pairing_the_patients_does_not_account_for_injections_within_a_condition(option):
    matrix, sheet = study([2] * 6)
    assert "column `run`" in refusal(matrix, sheet.assign(cage=sheet.cage % 3), **{option: "cage"})


def test_a_sheet_that_marks_the_subjects_lowers_the_bar_and_otherwise_gets_a_warning():
    matrix, sheet = study([2, 1, 1, 1, 1, 1], technical=0.15)
    marked = sheet.rename(columns={"cage": "Patient ID"})
    assert not refusal(matrix, sheet)
    assert "such as 'Patient ID'" in refusal(matrix, marked)
    [warning] = planned(study([1] * 7)[0], marked).warnings
    assert "set subject to 'Patient ID'" in warning


@pytest.mark.parametrize("change", [lambda v: v, lambda v: v + 1, lambda v: v.round(2)])
@pytest.mark.parametrize("copy", ["s01", "s05"])
def test_a_copy_is_refused_in_any_group_even_if_scaled_or_rounded(change, copy):
    matrix, sheet = study([1] * 8)
    matrix[copy] = change(matrix["s00"])
    for options in ({}, {"subject": "tube"}):
        assert f"copies of each other: 's00', '{copy}'" in refusal(matrix, sheet, **options)
    assert not refusal(matrix, sheet, exclude_samples=copy)


def test_strong_changes_batches_pairs_and_a_failed_run_are_no_replicates():
    matrix, sheet = study([1] * 8)
    rng = np.random.default_rng(1)

    def shifted(levels):
        return matrix + rng.normal(0, 3, (len(matrix), 8))[:, levels]

    tissues = [0] * 4 + [1] * 4
    assert not refusal(shifted(tissues), sheet)
    assert not refusal(shifted([0, 1, 2, 3] * 2), sheet)
    assert not refusal(shifted([0, 1] * 4), sheet)
    assert not refusal(shifted([2, *tissues[1:]]), sheet)
    both = shifted([0, 0, 1, 1, 2, 2, 3, 3]), sheet.assign(sex=list("ffmm" * 2))
    assert "set batch" in refusal(*both)
    assert not refusal(*both, batch="sex")


@pytest.mark.parametrize("name", ["yeast", "hepg2", "rat", "brain", "cptac6"])
def test_draws_from_real_studies_pass(name, real_data):
    matrix, sheet = (
        pd.read_csv(real_data / f"studies/{name}/{table}.tsv.gz", sep="\t", index_col=0)
        for table in ("matrix", "sheet")
    )
    scale, rng = "counts" if name == "yeast" else "log", np.random.default_rng(0)
    assert sheet.condition.nunique() == 1 or not refusal(matrix, sheet, scale)
    for size in (3, 4, 5) * 5:
        drawn = rng.permutation(sheet.index[sheet.condition == sheet.condition.iloc[0]])[: 2 * size]
        halves = pd.DataFrame({"condition": np.arange(len(drawn)) % 2}, drawn)
        assert not refusal(matrix[drawn], halves, scale)


def test_the_lens_passes_unless_neighbouring_ages_are_offered_as_a_groups_replicates(real_data):
    proteins = Source("proteins", real_data / "studies/lens/proteins.csv.gz")
    sheet = pd.read_csv(real_data / "studies/lens/sheet.tsv", sep="\t", index_col=0)
    assert not refusal(proteins, sheet, "linear")
    assert not refusal(proteins, sheet, "linear", condition="plex")
    # Two old lenses and an embryo's are not three draws from one population, until age is in the model.
    uneven = sheet[sheet.condition.isin(["E15", "P6", "P9"])]
    assert "set batch" in refusal(proteins, uneven, "linear", condition="plex")
    assert not refusal(proteins, uneven, "linear", condition="plex", batch="condition")
