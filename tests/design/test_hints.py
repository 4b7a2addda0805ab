"""Columns of the sheet that are pointed out, and those that are not."""

import numpy as np
import pytest

from mvcars import analyze
from tests.design.lab import as_counts, crossed, measure, with_gaps

SHEET = crossed(6, condition="a b c")
EFFECT = 1.0 * (SHEET["condition"] == "b")


def hints(values, sheet, **options):
    warnings = analyze(values, sheet, **{"reference": "a"} | options).summary["warnings"]
    return [each for each in warnings if each.startswith("The column")]


@pytest.mark.parametrize(("data", "scale"), [(with_gaps, "log"), (as_counts, "counts")])
def test_a_numbered_batch_that_explains_more_than_the_condition(data, scale):
    sheet = SHEET.assign(plex=[1, 2, 3] * 6)
    values = data(measure(sheet, EFFECT, plex=0.25))
    [hint] = hints(values, sheet, scale=scale)
    assert "'plex' explains more" in hint
    assert hint.endswith("set batch=plex.")
    assert not hints(values, sheet, scale=scale, batch="plex")
    assert not hints(data(measure(sheet, EFFECT, plex=0.25, condition=1)), sheet, scale=scale)


def test_a_batch_that_makes_samples_look_like_replicates_is_named(refusal):
    values = measure(SHEET.assign(plex=[1, 2, 3] * 6), plex=0.6, condition=1.5)
    assert "set batch to 'plex'" in refusal(hints, values, SHEET.assign(plex=[1, 2, 3] * 6))
    assert "'replicate'" not in refusal(hints, values, SHEET.assign(replicate=[1, 2, 3] * 6))


def test_a_drift_is_a_number():
    sheet = SHEET.assign(order=np.random.default_rng(0).permutation(18))
    values = measure(sheet) + np.outer(np.random.default_rng(1).normal(0, 0.08, 400), sheet["order"])
    [hint] = hints(values, sheet)
    assert hint.endswith("set adjust=order.")


def test_a_batch_of_subjects():
    sheet = crossed(2, condition="a b", day="mon tue", number="1 2 3")
    sheet["animal"] = sheet["condition"] + sheet["day"] + sheet.pop("number")
    assert not hints(measure(sheet, noise=0.1, animal=0.3), sheet, subject="animal")
    [hint] = hints(measure(sheet, noise=0.1, animal=0.3, day=0.5), sheet, subject="animal")
    assert hint.endswith("set batch=day.")


@pytest.mark.parametrize(
    ("cells", "coincides"),
    [
        ("mmmmmm ffffff mmmmmm", True),
        ("mmmmmm ffffff mfmfmf", True),
        ("111222 333444 555666", True),
        ("mmmmmm mmmmmm ffffff", False),  # the same on both sides of the comparison
        ("112345 678899 abcdef", False),  # such as ages
    ],
)
def test_a_column_that_coincides_with_the_comparison(cells, coincides):
    found = hints(measure(SHEET), SHEET.assign(fact=list(cells.replace(" ", ""))), treatment="b")
    assert ["'fact' coincides with the condition" in each for each in found] == [True] * coincides


def test_no_hint_names_a_copy_of_the_condition_or_a_column_that_fixes_the_slope():
    assert not hints(measure(SHEET), SHEET.assign(copy=SHEET["condition"]), treatment="b")
    sheet = SHEET.assign(dose=SHEET["condition"].map({"a": 0, "b": 1, "c": 2}))
    assert not hints(measure(sheet, noise=0.1, condition=0.5), sheet, reference=None, slope="dose")


def test_a_pairing_that_is_not_used():
    sheet = SHEET.assign(litter=list("uvwxyz") * 3)
    [hint] = hints(measure(sheet), sheet)
    assert "6 of its values have one sample in each of several conditions" in hint
    assert "set pair=litter" in hint
    assert not hints(measure(sheet), sheet, pair="litter")


def test_innocent_columns_get_no_hint():
    rng = np.random.default_rng(0)
    columns = {f"number{at}": rng.normal(size=18).round(3) for at in range(12)}
    columns |= {f"kind{at}": rng.choice(list("xyz"), 18) for at in range(12)}
    columns |= {"file": SHEET.index + ".raw", "species": "rat", "note": [None] * 17 + ["cloudy"]}
    assert not hints(with_gaps(measure(SHEET)), SHEET.assign(**columns))
