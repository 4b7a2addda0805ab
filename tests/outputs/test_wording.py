"""What the report and the terminal say, above all when the news is bad. No browser is needed."""

from dataclasses import replace
from html import unescape

import numpy as np
import pytest

from mvcars.outputs import wording
from mvcars.outputs.report import quality, render_report
from mvcars.outputs.report.views import views_of


def report_text(result, **changes):
    html = render_report(replace(result, summary=result.summary | changes)).decode()
    return unescape(html[: html.index("</main>")])


@pytest.mark.parametrize(
    ("without", "ending"), [(70, "it added 30."), (100, "it added none."), (120, "it cost 20.")]
)
def test_the_second_views_part_is_given_with_its_sign(result, without, ending):
    summary = result.summary | {"discoveries": 100, "discoveries_without_auxiliary": without}
    assert wording.from_views(summary).endswith(ending)


def test_a_loss_against_bh_is_said(result):
    summary = result.summary | {"discoveries": 0, "bh_discoveries": 3, "gained": 0, "lost": 3}
    assert wording.against_bh(summary).endswith("finds 3; against it, mvcars gained 0 and lost 3.")


def test_a_fallback_is_announced_and_the_methods_claim_no_more(result):
    text = report_text(result, fallback="There was too little to learn from.")
    assert text.index("There was too little to learn from.") < text.index("What changed")
    assert "q-values are those of the BH procedure" in text
    assert "Cai" not in text
    assert "it added" not in text


def test_hidden_factors_and_warnings_come_before_the_figures(result):
    text = report_text(result, hidden_factors=3, warnings=["The loading is unbalanced."])
    top = text[: text.index("What changed")]
    assert "adjusted for 3 hidden factors" in top
    assert "The loading is unbalanced." in top
    assert "3 hidden factors estimated from the data" in text


def test_the_methods_give_their_sources_and_the_provenance(result):
    text = report_text(result)
    for cited in ("Smyth GK (2004)", "Cai TT, Sun W, Wang W (2019)", "Yu G, Bien J", "Benjamini Y"):
        assert cited in text
    assert [digest in text for digest in result.summary["provenance"]["input_sha256"].values()] == [True] * 3


def test_the_same_result_gives_the_same_report(result):
    assert render_report(result) == render_report(result)


def test_the_sample_checks_agree_with_a_direct_calculation(result, study, monkeypatch):
    monkeypatch.setattr(quality, "PCA_FEATURES", len(study.primary))
    check = quality.check(result, views_of(result)[0])
    assert check["missing"] == pytest.approx(study.primary[check["samples"]].isna().mean().tolist(), abs=1e-5)
    complete = result.normalized().dropna().to_numpy()
    _, sizes, axes = np.linalg.svd(complete - complete.mean(axis=1, keepdims=True), full_matrices=False)
    assert check["components"]["shares"] == pytest.approx(sizes[:2] ** 2 / (sizes**2).sum(), abs=1e-4)
    assert np.abs(check["components"]["scores"]) == pytest.approx(
        np.abs(sizes[:2, None] * axes[:2]), abs=1e-3
    )


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (("MSS", "MSI-H"), ("MSS", "MSI-H")),
        (("doxorubicin_10uM_06h", "doxorubicin_10uM_24h"), ("doxorubi…0uM_06h", "doxorubi…0uM_24h")),
        (("HeLa_cells_WT_overnight", "HeLa_cells_KO_overnight"), ("reference", "treatment")),
    ],
)
def test_long_names_of_conditions_stay_apart(names, labels):
    summary = dict(zip(("reference", "treatment"), names, strict=True))
    assert tuple(wording.condition_labels(summary).values()) == labels
