"""Jobs of several comparisons, over HTTP."""

import io

import pandas as pd
import pytest

from benchmarks.service.studies import as_tsv
from mvcars.model.errors import InputError
from mvcars.model.side_by_side import side_by_side

NAMED = {"drug & vehicle": "treated - sham", "all": "any", "handling": "sham - control"}


@pytest.fixture(scope="module")
def lab(service, new_project):
    return new_project(service)


@pytest.fixture(scope="module")
def job(lab, three_groups):
    return lab.client.wait(lab.client.submit(lab.upload(three_groups), comparisons=NAMED)["id"])


@pytest.fixture(scope="module")
def expected(three_groups):
    return three_groups.result(comparisons=NAMED).comparisons


def test_each_comparison_has_its_own_results(lab, job, expected):
    assert list(job["summary"]["comparisons"]) == list(NAMED)
    for name, comparison in [(None, expected["drug & vehicle"]), *expected.items()]:
        table = io.BytesIO()
        lab.client.download(job["id"], table, comparison=name)
        assert table.getvalue() == as_tsv(comparison.table)
        assert lab.client.discoveries(job["id"], 0.2, name) == list(comparison.discoveries(0.2).index)
        scores = lab.http.get(job["links"]["t_or"], params={"comparison": name} if name else {}).json()
        assert scores["t_or"] == list(comparison.table["t_or"])
    ranks = {lab.http.get(job["links"]["ranks"], params={"comparison": name}).content for name in NAMED}
    assert len(ranks) == len(NAMED)


def test_all_come_side_by_side_and_in_one_workbook(lab, job, expected):
    whole = side_by_side({name: each.table for name, each in expected.items()})
    assert lab.http.get(job["links"]["comparisons"]).content == as_tsv(whole)
    for extension in ("csv", "json", "parquet", "xlsx"):
        assert lab.http.get(f"/v1/jobs/{job['id']}/comparisons.{extension}").is_success

    def sheets(**query):
        answer = lab.http.get(f"/v1/jobs/{job['id']}/results.xlsx", params=query)
        return set(pd.ExcelFile(io.BytesIO(answer.content), engine="calamine").sheet_names)

    assert len(sheets()) > len(sheets(comparison="handling"))


def test_an_unknown_comparison_is_refused_with_the_names(lab, job):
    results = [link for name, link in job["links"].items() if name not in ("self", "dataset")]
    for link in (*results, f"{job['links']['self']}/gene-sets.tsv", lab.client.report_link(job["id"])):
        answer = lab.http.get(link + ("&" if "?" in link else "?") + "comparison=drug")
        assert answer.status_code == 422, link
        assert all(name in answer.json()["detail"] for name in NAMED)


def test_a_form_takes_comparisons_as_a_list_or_by_name(lab, three_groups, expected):
    def send(fields, **query):
        return lab.http.post("/v1/analyze", files=three_groups.form(), data=fields, params=query)

    named = {f"comparisons.{name}": text for name, text in NAMED.items()}
    assert send(named, comparison="handling").content == as_tsv(expected["handling"].table)
    listed = send({"comparisons": ["all_pairs", "any"], "condition": "condition"}, comparison="none")
    assert len(lab.http.get(listed.json()["job"]).json()["summary"]["comparisons"]) == 4
    assert "Some comparisons are named" in send(named | {"comparisons": "any"}).json()["detail"]


def test_an_expression_that_cannot_work_is_refused_before_the_queue(lab, job):
    with pytest.raises(InputError, match="placebo"):
        lab.client.submit(job["dataset_id"], comparisons="placebo - control")


def test_gene_sets_come_for_each_comparison(lab, job, three_groups, expected, tmp_path):
    assert "no gene sets" in lab.http.get(f"/v1/jobs/{job['id']}/gene-sets.tsv").json()["detail"]
    ranked = expected["drug & vehicle"].table["T"].sort_values().index
    sets = {"raised": ranked[-15:], "middling": ranked[100:200:5]}
    gmt = tmp_path / "sets.gmt"
    gmt.write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items()))
    tested = lab.client.wait(
        lab.client.submit(lab.upload(three_groups, gene_sets=gmt), comparisons=NAMED)["id"]
    )
    address = f"/v1/jobs/{tested['id']}/gene-sets.json"
    first, last = (
        {row["set"]: row for row in lab.http.get(address, params={"comparison": name}).json()}
        for name in ("drug & vehicle", "handling")
    )
    assert (first.keys(), first["raised"]["direction"]) == (sets.keys(), "up")
    assert first["raised"]["p_value"] < last["raised"]["p_value"]


def test_the_rat_study_in_one_job(lab, real_data):
    """Proteins helped by RNA: each training time against sedentary rats of its sex, and the interaction."""
    rat = real_data / "studies/rat"
    dataset = lab.client.upload(
        *(rat / f"{name}.tsv.gz" for name in ("matrix", "sheet", "rna", "parents")), auxiliary_scale="counts"
    )
    pairs = [(f"{sex}:{weeks}W", f"{sex}:SED") for sex in ("Female", "Male") for weeks in (1, 2, 4, 8)]
    asked = [*(f"{trained} - {sedentary}" for trained, sedentary in pairs), "interaction"]
    job = lab.client.wait(
        lab.client.submit(dataset["id"], condition=["sex", "timepoint"], comparisons=asked)["id"]
    )
    summaries = job["summary"]["comparisons"]
    assert list(summaries) == [*(f"{trained} vs {sedentary}" for trained, sedentary in pairs), "interaction"]
    assert (len(job["summary"]["samples"]["groups"]), summaries["interaction"]["kind"]) == (10, "joint")
    for name, summary in summaries.items():
        assert len(lab.client.discoveries(job["id"], comparison=name)) == summary["discoveries"]
    assert min(summaries[name]["discoveries"] for name in ("Male:8W vs Male:SED", "interaction")) > 0
    answer = lab.http.get(f"/v1/jobs/{job['id']}/results.parquet", params={"comparison": "interaction"})
    assert pd.read_parquet(io.BytesIO(answer.content))["U"].notna().mean() > 0.5
    whole = pd.read_parquet(io.BytesIO(lab.http.get(f"/v1/jobs/{job['id']}/comparisons.parquet").content))
    assert len(whole) == dataset["understood"]["primary"]["features"]
    assert all(any(name in column for column in whole) for name in summaries)
    assert "Female:2W vs Female:SED" in lab.http.get(job["links"]["report"]).text
