"""The report as a reader meets it, in Chromium. Every visit fails on a console message or a request."""

import io
import re

import numpy as np
import pytest
from PIL import Image

import mvcars
from benchmarks.browser import READY
from mvcars import simulate
from mvcars.analysis import analyze_dataset
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source
from mvcars.model.result import best_first
from mvcars.outputs.report import listing, page, render_report
from tests.outputs.reader import (
    POINTS_BY_TICK,
    copied,
    csv_rows,
    downloaded,
    listed,
    opened,
    paste,
    traces,
    values_by_group,
)


def test_it_opens_with_the_answer_and_every_figure_agrees_with_the_result(report, result):
    summary = result.summary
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


def test_the_table_searches_filters_sorts_and_pages(report, result):
    table = result.table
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
    report.click("[data-sort=effect]")
    assert listed(report)[0] == table.loc[best, "log2_fold_change"].idxmax()
    report.click("#leaders-one-sided [data-feature] >> nth=0")
    assert result.summary["one_condition_only"][0]["feature"] in report.inner_text(".details")


def test_a_list_finds_whole_names_and_says_which_are_absent(report, result):
    one, two, three, four = result.discoveries().index[:4]
    for separator in (" ", ";", ", "):
        report.fill("#search", separator.join([two.lower(), one, "G0000", "Nope"]))
        assert listed(report) == [one, two]
        assert report.inner_text("#absent") == "Not found (2): G0000, Nope."
    report.fill("#search", "G0000")
    assert len(listed(report)) == 9
    report.fill("#search", "")
    paste(report, f"{one}\r\n{two}\r\n")
    paste(report, f"{three}\n{four}")
    assert (listed(report), report.inner_text("#absent")) == ([one, two, three, four], "")


def test_the_filtered_table_can_be_taken_away(report, result):
    report.select_option("#filter", "up")
    expected = result.discoveries().query("T > 0")
    rows = csv_rows(downloaded(report, "#download-rows"))
    assert [row["feature"] for row in rows] == expected.index.tolist()
    for column in ("log2_fold_change", "q_value"):
        assert [float(row[column]) for row in rows] == pytest.approx(expected[column].tolist(), rel=0.006)
    assert copied(report, "#copy-names").split() == expected.index.tolist()
    lines = copied(report, "#copy-rows").splitlines()
    assert [line.split("\t")[0] for line in lines] == ["feature", *expected.index]
    assert copied(report, "#copy").startswith(
        "The groups control (n = 10) and treated (n = 10) were analysed"
    )


def test_the_address_keeps_the_state_through_a_click_on_a_plot_and_a_reload(report, result):
    report.fill("#search", "G01")
    report.select_option("#filter", "down")
    report.click("[data-sort=name]")
    report.click("nav a >> nth=0")
    before, strongest = listed(report), result.table["p_value"].idxmin()
    report.mouse.click(*highest_point(report))
    report.wait_for_selector("#feature[open]")
    report.reload()
    report.wait_for_selector(READY)
    assert (listed(report), report.inner_text("#feature h2")) == (before, strongest)


def highest_point(report):
    report.locator("#volcano-0").scroll_into_view_if_needed()
    boxes = "points => points.map(point => point.getBoundingClientRect().toJSON())"
    box = min(report.locator("#volcano-0 .point").evaluate_all(boxes), key=lambda each: each["y"])
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_feature_with_no_value_in_the_reference_is_drawn_over_the_treatment(report, result):
    feature = result.table.query("n_reference == 0 and n_treatment > 6").iloc[0]
    plot = opened(report, feature.name)[0]
    assert plot.evaluate(POINTS_BY_TICK) == ["treated"] * feature["n_treatment"]
    box, area = (plot.locator(each).bounding_box() for each in ("path.box", ".nsewdrag"))
    assert box["x"] > area["x"] + area["width"] / 2


def test_the_keyboard_reaches_a_feature_and_comes_back(report, result):
    best = result.discoveries().index
    report.focus("#next")
    report.keyboard.press("Enter")
    report.focus("#filter")
    while not report.evaluate("Boolean(document.activeElement.closest('#rows'))"):
        report.keyboard.press("Tab")
    report.keyboard.press("Enter")
    assert report.inner_text("#feature h2") == best[15]
    for key in ("Tab", "Enter"):
        report.keyboard.press(key)
    report.wait_for_selector("#saving[open] #preview .point")
    for dialog in ("#saving", "#feature"):
        report.keyboard.press("Escape")
        report.wait_for_selector(f"{dialog}[open]", state="detached")
    assert report.evaluate("document.activeElement.textContent") == best[15]


def test_the_heatmaps_show_each_value_under_its_own_sample(report, result, study):
    values = result.normalized()
    z_scores = values.sub(values.mean(axis=1), axis=0).div(values.std(axis=1), axis=0)
    for figure, expected, order in (
        ("#heatmap-0", z_scores, "By group"),
        ("#heatmap-0", z_scores, "Clustered"),
        ("#correlations-0", values.dropna().corr(), None),
    ):
        if order:
            report.select_option("[name=order]", label=order)
        plot = report.locator(figure)
        rows, columns = (plot.locator(f".{axis}tick").all_text_contents() for axis in "yx")
        cells, *bands = traces(plot)
        assert np.array(cells["z"], float) == pytest.approx(
            expected.loc[rows, columns].to_numpy(), abs=0.01 if order else 0.02, nan_ok=True
        )
        groups = {columns[x]: band["name"] for band in bands if band.get("type") == "bar" for x in band["x"]}
        assert groups == study.samples["condition"].to_dict()
        assert order != "By group" or [groups[each] for each in columns] == sorted(groups.values())


def test_a_feature_shows_its_values_and_short_of_room_a_weak_one_its_boxes(show, study, monkeypatch):
    # Rows and columns in another order, and a sample that only one view has, must not shift any value.
    changed = {"auxiliary": study.auxiliary.iloc[::-1, ::-1], "primary": study.primary.iloc[:, 1:]}
    result = mvcars.analyze(**study.arguments | changed)
    monkeypatch.setattr(listing, "MAX_ROWS", 3000)
    monkeypatch.setattr(page, "TARGET_BYTES", len(render_report(result)) - 40_000)
    assert len(render_report(result)) == pytest.approx(page.TARGET_BYTES, abs=1000)
    report, condition = show(result), study.samples["condition"]
    assert "3,000 of the 5,000 features" in report.inner_text("#features")
    assert report.is_visible("#boxes")
    report.select_option("#filter", "discoveries")
    assert report.inner_text("#position").endswith(f"of {result.summary['discoveries']}")

    feature = result.discoveries().query("U.notna() and 0 < n_reference < 10").index[0]
    for view, plot in zip(("primary", "auxiliary"), opened(report, feature), strict=True):
        values = result.normalized(view).loc[feature].dropna()
        for group, drawn in values_by_group(plot).items():
            assert drawn == pytest.approx(dict(values[condition == group]), abs=0.02)
        assert len(plot.evaluate(POINTS_BY_TICK)) == len(values)

    report.keyboard.press("Escape")
    report.select_option("#filter", "all")
    weak = result.table.index[best_first(result.table)[2300]]
    box = traces(opened(report, weak)[0])[1]
    expected = result.normalized().loc[weak][condition == "treated"].quantile([0, 0.25, 0.5, 0.75, 1])
    drawn = [box[key][0] for key in ("lowerfence", "q1", "median", "q3", "upperfence")]
    assert (box["x"], drawn) == ([1], pytest.approx(expected.tolist(), abs=0.02))


def test_many_samples_are_thinned_on_the_screen_and_all_saved(show):
    rng = np.random.default_rng(0)
    study = simulate.with_missing(simulate.draw(simulate.Setting(features=200, sizes=(400, 400)), rng), rng)
    result = mvcars.analyze(**study.arguments)
    report = show(result)
    assert 300 < report.locator("#pca-0 .scatterlayer .point").count() < 800
    shares = [share for trace in traces(report.locator("#missing-0")) for share in trace["y"]]
    assert sorted(shares) == sorted(result.diagnostics["checks"]["primary"]["missing"])
    report.click("figure:has(#pca-0) .save")
    assert downloaded(report, "[data-format=svg]").count(b'<path class="point') == 800


def test_zooming_draws_the_points_that_were_thinned_out_and_a_double_click_zooms_out(report):
    volcano = report.locator("#volcano-0")

    def drawn_near_zero():
        return sum(abs(x) < 0.1 for each in traces(volcano) for x in each["x"])

    before, whole = drawn_near_zero(), volcano.evaluate("node => node.layout.xaxis.range")
    volcano.evaluate("node => Plotly.relayout(node, {'xaxis.range': [-0.1, 0.1], 'yaxis.range': [0, 0.6]})")
    assert drawn_near_zero() > 3 * before
    # The page's clock is stopped, so that the two clicks are close together on a busy machine too.
    point = highest_point(report)
    report.clock.install()
    report.mouse.move(*point)
    report.clock.pause_at(report.evaluate("Date.now()") / 1000 + 60)
    report.mouse.dblclick(*point)
    report.clock.run_for(2000)
    report.clock.resume()
    assert (drawn_near_zero(), volcano.evaluate("node => node.layout.xaxis.range")) == (before, whole)
    assert report.is_hidden("#feature")


def test_users_text_stays_text_and_the_kernel_estimator_is_drawn_and_described(show):
    study = small(features=300)
    hostile = [
        "<b>x</b>",
        "</script><img src=x onerror=alert(1)>",
        "=1+1",
        "1-Mar",
        "{{ 7*7 }}",
        "a&amp;b",
        '"<!--',
    ]
    strongest = mvcars.analyze(**study.arguments, method="kernel").discoveries().index
    names = dict(zip(strongest, hostile, strict=False))
    samples = {name: f"<i>{name}</script>" for name in study.samples.index}
    result = mvcars.analyze(
        study.primary.rename(index=names, columns=samples),
        study.samples.rename(index=samples).replace("treated", "<a href=x>t</a>"),
        study.auxiliary.rename(index=names, columns=samples),
        reference="control",
        method="kernel",
    )
    report = show(result)
    assert "reproduce published work" in report.inner_text("#answer")
    assert "using the kernel estimator" in report.inner_text("#methods")
    assert set(hostile) <= set(listed(report))
    assert report.inner_text("h1") == "<a href=x>t</a> against control"
    assert "<a href=x>t</a>" in report.locator("#pca-0 .legendtext").all_text_contents()
    assert set(hostile) & set(report.locator("#volcano-0 .annotation-text").all_text_contents())
    assert report.locator("main img, main i, main a:not(nav a)").count() == 0
    report.locator("#rows .link", has_text="onerror").click()
    assert hostile[1] in report.inner_text(".details dl")
    report.keyboard.press("Escape")
    assert "'=1+1" in [row["feature"] for row in csv_rows(downloaded(report, "#download-rows"))]


def small(**setting):
    return simulate.draw(simulate.Setting(**{"features": 600, "changed": 0.15, "effect": 4} | setting))


def several_views():
    study = simulate.with_batches(small(features=1500), 0)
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
            lambda: small(sizes=(3, 3), counts="primary", changed=0).arguments | {"calibrate": True},
            ["counts of zero", "Counts were log2", "too small for the calibration", "No discoveries among"],
        ),
        (ten_features, ["10 features", "no auxiliary view", "the feature’s level", "were not normalised"]),
    ],
    ids=["several views", "counts and no discoveries", "ten features"],
)
def test_every_kind_of_analysis_is_drawn_and_described(show, arguments, words):
    report = show(mvcars.analyze(**arguments()))
    report.click("#rows [data-row]")
    report.wait_for_selector(".details .main-svg")
    text = report.inner_text("body")
    assert [each for each in words if each not in text] == []
    assert ("normalised" in text.replace("not normalised", "")) == ("not normalised" not in text)
    assert not re.search(r"\b(None|nan|NaN|undefined|null(?! distribution|,))\b", text)


def test_the_volcano_is_saved_with_every_point_and_the_chosen_labels_size_and_colours(report, result):
    summary, chosen = result.summary, result.discoveries().index[[0, 30]].tolist()
    report.click("#changes .save >> nth=0")
    report.wait_for_selector("#preview .point")
    for name, value in {"labels": " ".join([*chosen, "Nope"]), "width": "85", "height": "76.2"}.items():
        report.fill(f"#saving [name={name}]", value)
    report.fill("[data-name='Higher in treated']", "#00aa00")
    assert "Not found: Nope." in report.inner_text("#saving-note")
    svg = downloaded(report, "[data-format=svg]").decode()
    assert svg.count('class="point ') == summary["tested"]
    assert len(re.findall(r'class="point [^>]*rgb\(0, 170, 0\)', svg)) == summary["up"]
    assert re.findall(r'class="annotation-text"[^>]*>([^<]*)', svg) == chosen
    legend = re.findall(r'class="legendtext"[^>]*>([^<]*)', svg)
    assert legend == ["Not significant", "Lower in treated", "Higher in treated"]
    picture = Image.open(io.BytesIO(downloaded(report, "[data-format=png]")))
    assert picture.size == pytest.approx((85 / 25.4 * 600, 1800), abs=3)
    assert picture.info["dpi"] == pytest.approx((600, 600), abs=0.01)


def test_the_other_kinds_of_figure_can_be_saved(report):
    for figure in ("#heatmap-0", "#histogram-0", "#pca-0"):
        report.locator("figure", has=report.locator(figure)).locator(".save").click()
        assert downloaded(report, "[data-format=svg]").count(b"<text") > 5
        report.keyboard.press("Escape")


def test_a_phone_shows_the_change_the_q_value_and_the_plot_and_paper_fits_too(report):
    report.set_viewport_size({"width": 375, "height": 800})
    widths = (
        "() => [...document.querySelectorAll('[data-figure]')].map(n => n.clientWidth - n._fullLayout.width)"
    )
    for plot in report.locator("[data-figure]").all():
        plot.locator(".main-svg[width='351']").first.wait_for()
    assert report.evaluate("document.documentElement.scrollWidth") == 375
    assert report.locator("#features th").all_inner_texts()[1:4] == ["log2 change", "q-value", "Primary view"]
    strip = report.locator("#rows .strip").first.bounding_box()
    assert strip["x"] + strip["width"] <= 375
    plot = opened(report, listed(report)[0])[0].bounding_box()
    assert plot["x"] + plot["width"] <= 375
    assert plot["y"] + plot["height"] <= 800
    assert re.search(r"log2 change .+, q-value \d", report.inner_text("#feature-result"))
    report.keyboard.press("Escape")
    report.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert report.evaluate("document.body.clientWidth") > 1000
    assert max(map(abs, report.evaluate(widths))) <= 1
    assert 3 <= len(re.findall(rb"/Type /Page\b", report.pdf(format="A4"))) <= 8


def test_a_pull_downs_bait_is_on_the_first_screen_and_its_values_are_over_its_own_name(show, real_data):
    names = ("maxquant_proteinGroups.txt", "maxquant_samples.txt")
    files = (Source(name, real_data / "exports" / name) for name in names)
    options = mvcars.Options(reference="RBC_ctrl", treatment="Adnp", normalize="none")
    report = show(analyze_dataset(read_dataset(*files), options))
    assert report.locator("#leaders-up").get_by_text("Adnp", exact=True).bounding_box()["y"] < 800
    assert set(opened(report, "Cbx1")[0].evaluate(POINTS_BY_TICK)) - {"Chd4BF"} == {"Adnp"}
    report.keyboard.press("Escape")
    report.fill("#search", "Cbx1 Cbx3 Rpl7 H2afy")
    assert sorted(listed(report)) == ["Cbx1", "Cbx3", "H2afy", "Rpl7"]
    report.fill("#search", "ribosomal protein")
    assert len(listed(report)) == 15
