"""The report as a reader meets it, in Chromium. Every visit fails on a console message or a request."""

import re

import numpy as np
import pytest

import mvcars
from mvcars import simulate
from mvcars.analysis import analyze_dataset
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source
from mvcars.outputs.report import features, page, render_report

TRACES = "node => node.data.map(({name, x, y, text}) => ({name, x, y, text}))"


@pytest.fixture(autouse=True)
def no_problems(problems):
    yield
    found, problems[:] = problems[:], []
    assert found == []


def traces(locator):
    locator.locator(".main-svg").first.wait_for()
    return locator.evaluate(TRACES)


def listed(report):
    return report.locator("#rows [data-row] .link").all_inner_texts()


def opened_values(report, feature):
    """For each view, the traces that a feature's opened row shows."""
    report.fill("#search", feature)
    report.click("#rows [data-row]")
    return [traces(plot) for plot in report.locator(".details .plot").all()]


def test_it_opens_with_the_answer_and_every_figure_agrees_with_the_result(served, result):
    report, summary = served, result.summary
    assert report.inner_text(".lead").startswith(
        f"{summary['discoveries']} discoveries among {summary['tested']:,}"
    )
    counts = [str(summary[key]) for key in ("discoveries", "bh_discoveries", "gained", "lost")]
    assert report.locator(".tile b").all_inner_texts() == counts
    assert f"mvcars finds {summary['discoveries_without_auxiliary']}" in report.inner_text("#answer")

    curves = {
        each["name"]: each["y"][each["x"].index(0.05)] for each in traces(report.locator("#alphaCurve-0"))
    }
    assert curves == {"mvcars": summary["discoveries"], "BH": summary["bh_discoveries"]}
    others, found, _ = traces(report.locator("#histogram-0"))
    assert (sum(found["y"]), sum(others["y"] + found["y"])) == (summary["discoveries"], summary["tested"])

    gained = result.table.query("discovery and bh_q_value > 0.05")
    for figure, x, y in (
        ("#volcano-0", gained["log2_fold_change"], -np.log10(gained["p_value"])),
        ("#boundary-0", gained["U"], gained["T"]),
    ):
        drawn = next(each for each in traces(report.locator(figure)) if each["name"] == "Gained")
        names = [re.search("<b>(.*)</b>", text)[1] for text in drawn["text"]]
        assert np.allclose([drawn["x"], drawn["y"]], [x[names], y[names]], atol=0.006)
    learnt = next(
        each for each in result.diagnostics["contributions"][result.summary["name"]] if each["name"] == "U"
    )
    assert [each["y"] for each in traces(report.locator("#boundary-0"))[-2:]] == [
        learnt["upper"],
        learnt["lower"],
    ]
    assert (
        report.locator("#contributions .main-svg").count()
        >= len(result.diagnostics["contributions"][result.summary["name"]])
        > 0
    )
    assert report.locator("#pca-0, #pca-1, #missing-0, #matching-1").count() == 4


def test_the_table_searches_filters_sorts_and_pages(served, result):
    report, table = served, result.table
    best = result.discoveries().index.tolist()
    assert listed(report) == best[:15]
    report.click("#next")
    assert listed(report) == best[15:30]
    report.fill("#search", f"{best[40].lower()}, {best[3]}")
    assert listed(report) == [best[3], best[40]]
    report.fill("#search", "no such gene")
    assert report.inner_text("#position") == "No feature matches."
    report.fill("#search", "")
    for name in ("gained", "lost", "up", "down", "discoveries"):
        report.select_option("#filter", name)
        assert report.inner_text("#position").endswith(
            f"of {result.summary[name]}" if result.summary[name] else "matches."
        )
    report.click("[data-sort=log2_fold_change]")
    assert listed(report)[0] == table.loc[best, "log2_fold_change"].idxmax()
    report.click("#leaders-one-sided .link >> nth=0")
    assert result.summary["one_condition_only"][0]["feature"] in report.inner_text(".details")


def test_a_row_shows_its_values_in_both_views(show, study):
    # Rows and columns in another order, and a sample that only one view has, must not shift any value.
    changed = {"auxiliary": study.auxiliary.iloc[::-1, ::-1], "primary": study.primary.iloc[:, 1:]}
    result = mvcars.analyze(**study.arguments | changed)
    feature = result.discoveries().query("U.notna() and n_reference < 10").index[0]
    report = show(result)
    for view, drawn in zip(("primary", "auxiliary"), opened_values(report, feature), strict=True):
        values = result.normalized(view).loc[feature].dropna()
        for condition, trace in zip(("control", "treated"), drawn, strict=True):
            expected = values[study.samples["condition"] == condition]
            assert dict(zip(trace["text"], trace["y"], strict=True)) == pytest.approx(
                dict(expected), abs=0.02
            )
    assert report.locator("#rows .strip").count() == 2
    assert report.is_hidden("#boxes")


def test_short_of_room_weak_features_get_boxes_and_strong_ones_keep_their_samples(
    show, result, study, monkeypatch
):
    monkeypatch.setattr(page, "TARGET_BYTES", len(render_report(result)) - 60_000)
    assert len(render_report(result)) == pytest.approx(page.TARGET_BYTES, abs=1000)
    report = show(result)
    assert report.is_visible("#boxes")
    assert opened_values(report, result.discoveries().index[0])[0][0]["text"]
    weakest = result.table.query("2 < n_treatment < 10")["t_or"].idxmax()
    opened_values(report, weakest)
    numbers = "node => ['lowerfence', 'q1', 'median', 'q3', 'upperfence'].map(key => node.data[1][key][0])"
    expected = np.nanquantile(result.normalized().loc[weakest, study.treated], [0, 0.25, 0.5, 0.75, 1])
    assert report.locator(".details .plot").first.evaluate(numbers) == pytest.approx(expected, abs=0.02)


def test_past_the_most_rows_it_keeps_the_strongest_and_says_so(show, result, monkeypatch):
    monkeypatch.setattr(features, "MAX_ROWS", 1000)
    monkeypatch.setattr(features, "SAMPLED_ROWS", 200)
    report = show(result)
    assert "1,000 of the 5,000 features" in report.inner_text("#features")
    report.select_option("#filter", "discoveries")
    assert report.inner_text("#position").endswith(f"of {result.summary['discoveries']}")


def test_zooming_draws_the_points_that_were_thinned_out(served):
    volcano = served.locator("#volcano-0")

    def drawn_near_zero():
        return sum(abs(x) < 0.1 for each in traces(volcano) for x in each["x"])

    before = drawn_near_zero()
    volcano.evaluate("node => Plotly.relayout(node, {'xaxis.range': [-0.1, 0.1], 'yaxis.range': [0, 0.6]})")
    assert drawn_near_zero() > 3 * before
    volcano.locator(".modebar-btn").last.dispatch_event("click")
    assert drawn_near_zero() == before


def test_users_text_stays_text(show, study):
    hostile = [
        "<b>x</b>",
        "</script><img src=x onerror=alert(1)>",
        "=1+1",
        "1-Mar",
        "{{ 7*7 }}",
        "a&amp;b",
        '"<!--',
    ]
    strongest = mvcars.analyze(**study.arguments).discoveries().index
    names = dict(zip(strongest, hostile, strict=False))
    samples = {name: f"<i>{name}</script>" for name in study.samples.index}
    result = mvcars.analyze(
        study.primary.rename(index=names, columns=samples),
        study.samples.rename(index=samples).replace("treated", "<a href=x>t</a>"),
        study.auxiliary.rename(index=names, columns=samples),
        reference="control",
    )
    report = show(result)
    assert set(hostile) <= set(listed(report))
    assert report.inner_text("h1") == "<a href=x>t</a> against control"
    assert "<a href=x>t</a>" in report.locator("#pca-0 .legendtext").all_text_contents()
    assert set(hostile) & set(report.locator("#volcano-0 .annotation-text").all_text_contents())
    assert report.locator("main img, main i, main a:not(nav a, .modebar a)").count() == 0
    report.locator("[data-feature]", has_text="onerror").click()
    assert hostile[1] in report.inner_text(".details dl")


def small(**setting):
    return simulate.draw(simulate.Setting(**{"features": 1500, "changed": 0.15, "effect": 4} | setting))


def several_views():
    study = simulate.with_batches(small(), 0)
    swapped = study.auxiliary.rename(columns={"S01": "S02", "S02": "S01"})
    views = {"rna": swapped, "ribo": -study.auxiliary.iloc[::2, 4:-4]}
    facts = study.primary.mean(axis=1).to_frame("peptides")
    return study.arguments | {"auxiliary": views, "feature_data": facts, "hidden_factors": True}


def ten_features():
    study = small(features=10, sizes=(2, 2))
    repeated = study.primary.rename(index={"G00002": "G00001"})
    return study.arguments | {"primary": repeated, "auxiliary": None, "normalize": "none"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (
            several_views,
            [
                "parent’s change in rna",
                "parent’s change in ribo",
                "Feature data: peptides",
                "S01 and S02 each match the other best",
                "the views move against each other",
                "adjusted for batch",
            ],
        ),
        (
            lambda: small(sizes=(3, 3), counts="primary").arguments | {"calibrate": True},
            ["counts of zero", "Counts were log2-transformed", "too small for the calibration check"],
        ),
        (
            lambda: small().arguments | {"method": "kernel"},
            ["reproduce published work", "using the kernel estimator"],
        ),
        (lambda: small(changed=0).arguments, ["No discoveries", "does not show that nothing changed"]),
        (ten_features, ["10 features", "no auxiliary view", "the feature’s level", "were not normalised"]),
    ],
    ids=["several views", "counts", "kernel", "no discoveries", "ten features"],
)
def test_every_kind_of_analysis_is_drawn_and_described(show, arguments, words):
    report = show(mvcars.analyze(**arguments()))
    report.click("#rows [data-row]")
    report.wait_for_selector(".details .main-svg")
    text = report.inner_text("body")
    assert [each for each in words if each not in text] == []
    assert not re.search(r"\b(None|nan|NaN|undefined|null(?! distribution|,))\b", text)


def test_a_figure_can_be_saved_and_the_methods_copied(served):
    report = served
    report.hover("#volcano-0")
    with report.expect_download() as download:
        report.click("#volcano-0 .modebar-btn >> nth=0")
    assert download.value.path().read_text().startswith("<svg")
    report.click("#copy")
    assert report.inner_text("#copy") == "Copied"


def test_figures_fit_a_phone_and_then_paper(served):
    report = served
    report.set_viewport_size({"width": 400, "height": 800})
    widths = (
        "() => [...document.querySelectorAll('[data-figure]')].map(n => n.clientWidth - n._fullLayout.width)"
    )
    report.wait_for_selector("#matching-1 .main-svg[width='352']")
    assert report.evaluate("document.documentElement.scrollWidth") == 400
    report.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert report.evaluate("document.body.clientWidth") > 1000
    assert max(map(abs, report.evaluate(widths))) <= 1
    assert 3 <= len(re.findall(rb"/Type /Page\b", report.pdf(format="A4"))) <= 6
    report.set_viewport_size({"width": 1200, "height": 900})


@pytest.mark.parametrize(
    ("export", "list_name"),
    [("maxquant_proteinGroups.txt", "up"), ("fragpipe_combined_protein.tsv", "one-sided")],
)
def test_a_pull_downs_bait_is_on_the_first_screen(show, real_data, export, list_name):
    files = (Source(name, real_data / "exports" / name) for name in (export, "maxquant_samples.txt"))
    options = mvcars.Options(reference="RBC_ctrl", treatment="Adnp", normalize="none")
    links = show(analyze_dataset(read_dataset(*files), options)).locator(f"#leaders-{list_name} .link")
    place = links.all_inner_texts().index("Adnp")
    assert place < 3
    assert links.nth(place).bounding_box()["y"] < 800
