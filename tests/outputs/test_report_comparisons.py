"""The report of a job with a comparison of every kind, in Chromium."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from benchmarks.browser import READY
from tests.outputs.reader import POINTS_BY_TICK, listed, opened, traces, values_by_group

KNOCKOUT, DRUG = "KO:none vs WT:none", "WT:drug vs WT:none"


@pytest.fixture(scope="module")
def result(factorial):
    return factorial


def points(plot):
    """The drawn features of a scatter plot, with their places and their trace's name."""
    rows = [
        (re.search("<b>(.*)</b>", text)[1], x, y, each["name"])
        for each in traces(plot)
        if "customdata" in each
        for text, x, y in zip(each["text"], each["x"], each["y"], strict=True)
    ]
    return pd.DataFrame(rows, columns=["feature", "x", "y", "kind"]).set_index("feature")


def test_the_overview_counts_every_comparison_and_their_overlap(report, result):
    rows = [row.locator("td").all_inner_texts() for row in report.locator("#overview tbody tr").all()]
    assert {row[0].strip(): int(row[2]) for row in rows} == {
        name: each.summary["discoveries"] for name, each in result.comparisons.items()
    }
    plot = report.locator("#overlap-0")
    names, (bars, _, dots) = plot.locator(".y2tick").all_text_contents(), traces(plot)
    drawn = {
        frozenset(names[y] for x, y in zip(dots["x"], dots["y"], strict=True) if x == bar): size
        for bar, size in enumerate(bars["y"])
    }
    found = pd.DataFrame({name: each.table["discovery"] for name, each in result.comparisons.items()})
    expected = Counter(frozenset(found.columns[row]) for row in found.to_numpy() if row.any())
    assert drawn == {members: expected[members] for members in drawn}
    assert bars["y"] == [size for _, size in expected.most_common(15)]


def test_one_comparison_is_plotted_against_another(report, result):
    report.select_option("[name=across]", label=DRUG)
    report.select_option("[name=up]", label=KNOCKOUT)
    drawn = points(report.locator("#versus-0"))
    across, up = (result.comparisons[name].table.loc[drawn.index] for name in (DRUG, KNOCKOUT))
    assert np.allclose(drawn[["x", "y"]].T, [across["log2_fold_change"], up["log2_fold_change"]], atol=1e-3)
    both = across["discovery"] & up["discovery"]
    assert drawn["kind"].eq(f"Both ({both.sum()})").tolist() == both.tolist()
    assert both.sum() >= 10


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("any", "Range of the groups’ log2 levels"),
        ("interaction", "the contrast is positive for"),
        ("age", "log2 change for each unit of age"),
    ],
)
def test_each_kind_of_comparison_has_its_own_page(report, result, name, words):
    report.click(f"[data-comparison={name}]")
    report.wait_for_selector(READY)
    comparison, text = result.comparisons[name], report.inner_text("main")
    assert listed(report) == comparison.discoveries().index[:15].tolist()
    drawn, levels = points(report.locator("#volcano-0")), comparison.table.filter(like="level_")
    effects = comparison.table.get("log2_fold_change", levels.max(axis=1) - levels.min(axis=1))
    assert np.allclose(drawn["x"], effects[drawn.index], atol=0.005 * effects.abs().max())
    assert words in text
    assert not re.search(r"\b(None|nan|NaN|undefined|null(?! distribution|,))\b", text)
    assert report.url.endswith(f"#comparison={name}")
    if name == "age":
        dots = traces(opened(report, listed(report)[0])[0])
        ages = {sample: x for each in dots for sample, x in zip(each["text"], each["x"], strict=True)}
        assert ages == result.dataset.sheet["age"].astype(int).to_dict()


def test_a_features_profile_has_every_group_and_every_comparison(report, result):
    plot, values = opened(report, "G070")[0], result.normalized().loc["G070"]
    groups = result.summary["samples"]["groups"]
    assert plot.evaluate(POINTS_BY_TICK) == [group for group in groups for _ in range(4)]
    assert values_by_group(plot) == {
        group: pytest.approx(dict(values[samples]), abs=0.02) for group, samples in groups.items()
    }
    assert report.locator(".details td:first-child").all_inner_texts() == list(result.comparisons)


def test_the_change_beyond_the_parent_is_a_column_to_sort_and_filter(report, result):
    report.evaluate("location.hash = 'comparison=interaction&filter=beyond&sort=-beyond'")
    report.wait_for_selector("[aria-sort=descending] [data-sort=beyond]")
    comparison = result.comparisons["interaction"]
    assert report.inner_text("#position").endswith(f"of {comparison.summary['beyond_parent']}")
    first = comparison.table.loc[listed(report)[0]]
    columns = ["parent_log2_fold_change", "parent_adjusted_log2_fold_change", "parent_adjusted_q_value"]
    shown = [float(cell.replace("−", "-")) for cell in report.locator("#rows td").all_inner_texts()[6:9]]
    assert shown == pytest.approx(first[columns].tolist(), rel=0.05, abs=0.006)
    assert first[columns[1]] == comparison.discoveries()[columns[1]].max()


def test_the_components_are_coloured_by_any_column_and_shown_without_batches(report):
    figure = report.locator("figure", has=report.locator("#pca-0"))

    def gap_between_plexes():
        one, other = traces(report.locator("#pca-0"))
        assert (one["name"], other["name"]) == ("a", "b")
        return abs(np.mean(one["x"]) - np.mean(other["x"]))

    figure.locator("[name=colour]").select_option(label="plex")
    assert gap_between_plexes() > 15
    figure.locator("[name=batches]").select_option(label="Removed")
    assert gap_between_plexes() < 0.01
    figure.locator("[name=colour]").select_option(label="age")
    assert sorted(traces(report.locator("#pca-0"))[0]["marker"]["color"]) == list(range(0, 1600, 100))


def test_the_gene_sets_are_listed_and_plotted_and_lead_to_their_features(report, result):
    sets = result.gene_sets.query("discovery and folded_into.isna()")
    assert report.locator("[data-set]").all_inner_texts() == sets.index.tolist()
    assert "1 similar set" in report.inner_text("#sets")
    plot = report.locator("#setBars-0")
    names = plot.locator(".ytick").all_text_contents()
    bars = {names[y]: x for each in traces(plot) for x, y in zip(each["x"], each["y"], strict=True)}
    assert bars == sets["stands_out"].to_dict()
    report.click("[data-set='1']")
    assert traces(report.locator("#setRanks-0"))[1]["x"] == sorted(
        map(int, sets["gene_ranks"].iloc[1].split(", "))
    )
    report.click("#sets [data-search] >> nth=1")
    assert set(listed(report)) == set(sets["leading_features"].iloc[1].split(", "))


def test_the_keyboard_changes_the_comparison_on_a_phone(report, result):
    report.set_viewport_size({"width": 375, "height": 800})
    report.press("#comparison", "ArrowDown")
    report.wait_for_selector(READY)
    assert listed(report) == result.comparisons[DRUG].discoveries().index[:15].tolist()
    report.wait_for_selector("#pca-1 .main-svg[width='351']")
    assert report.evaluate("document.documentElement.scrollWidth") == 375
