"""What the report and the terminal say, above all when the news is bad. No browser is needed."""

from dataclasses import replace
from html import unescape

import numpy as np
import pytest

import mvcars
from mvcars.outputs import wording
from mvcars.outputs.report import methods, render_report
from mvcars.outputs.report.shown import views_of


def report_text(result, **changes):
    name, own = result.summary["name"], result.summary["comparisons"]
    summary = result.summary | changes | {"comparisons": {name: own[name] | changes}}
    html = render_report(replace(result, comparisons={name: replace(result.first, summary=summary)})).decode()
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


def test_shifted_columns_are_the_first_thing_on_the_page(study):
    shifted = study.auxiliary.set_axis(np.roll(study.auxiliary.columns, 1), axis=1)
    text = report_text(mvcars.analyze(**study.arguments | {"auxiliary": shifted}))
    assert text.index("look mislabelled: 0 of 20 match themselves best") < text.index("<h1>")


def test_subjects_weights_rollup_and_the_least_change_are_told(result):
    options = {"subject": "rat", "rollup": "protein", "min_log2_fold_change": 0.5}
    provenance = result.summary["provenance"] | {"options": result.summary["provenance"]["options"] | options}
    text = report_text(result, provenance=provenance, subject_correlation=0.4, sample_weights={"S03": 0.25})
    top, end = text[: text.index("What changed")], text[text.index('id="methods-text"') :]
    for words in (
        "same 'rat' were treated as correlated, at 0.40",
        "by 'protein'",
        "more than 0.5",
    ):
        assert words in top
    for words in ("same rat were modelled as correlated", "S03 (0.25)", "combined by protein", "at most 0.5"):
        assert words in end


def test_the_methods_cover_every_comparison(factorial):
    paragraph = methods.describe(factorial, views_of(factorial)).paragraph
    found = {name: each.summary["discoveries"] for name, each in factorial.comparisons.items()}
    for words in (
        f"{found['WT:drug vs WT:none']} features differed between WT:drug and WT:none",
        f"(any difference among the groups) found {found['any']} features",
        f"{found['interaction']} features differed in ",
        f"{found['age']} features had a linear trend with age",
        "KO:drug (n = 4)",
        "adjusted for plex",
        "changed differently from it",
        "Each gene set with 5 or more",
    ):
        assert words in paragraph
