import io

import httpx
import numpy as np
import pandas as pd
import pytest

from benchmarks.service.stack import until
from mvcars.outputs.tables import write_ranks

READERS = {
    "tsv": lambda file: pd.read_csv(file, sep="\t"),
    "csv": pd.read_csv,
    "json": lambda file: pd.read_json(file, precise_float=True),
    "parquet": pd.read_parquet,
    "xlsx": lambda file: pd.read_excel(file, engine="openpyxl"),
}


@pytest.fixture(scope="module")
def expected(files):
    return files.result(reference="control")


def test_the_table_comes_whole_in_every_format(lab, job, expected):
    for extension, read in READERS.items():
        response = lab.http.get(f"/v1/jobs/{job['id']}/results.{extension}")
        table = read(io.BytesIO(response.content)).set_index("feature")
        assert response.headers["Content-Disposition"].endswith(f'.{extension}"')
        if extension == "xlsx":  # which is ordered for a person
            table = table.loc[expected.table.index, list(expected.table)]
        assert (list(table), list(table.index)) == (list(expected.table), list(expected.table.index))
        np.testing.assert_allclose(table["q_value"], expected.table["q_value"], rtol=1e-9)


def test_scores_and_discoveries_come_from_redis_alone(service, lab, job, expected):
    (service.folder / f"data/store/job/{job['id']}.1").unlink()
    scores = lab.http.get(job["links"]["t_or"]).json()
    assert scores == {"features": list(expected.table.index), "t_or": list(expected.table["t_or"])}
    assert len(lab.client.discoveries(job["id"])) == job["summary"]["discoveries"] > 0
    for alpha in (1e-300, 0.01, 0.3):
        found, wanted = (
            lab.http.get(job["links"]["discoveries"], params={"alpha": alpha}),
            expected.discoveries(alpha),
        )
        assert found.json() == {
            "alpha": alpha,
            "count": len(wanted),
            "discoveries": list(wanted.index),
            "q_values": list(wanted["q_value"]),
            "t_or": list(wanted["t_or"]),
        }
    assert lab.http.get(job["links"]["discoveries"], params={"alpha": 1}).status_code == 422


def test_filters_and_paging(lab, job, expected):
    table = expected.table
    wanted = list(table.index[(table["q_value"] <= 0.1) & (table["log2_fold_change"].abs() >= 1)])
    address = (
        f"/v1/jobs/{job['id']}/results.json?status=tested&max_q_value=0.1&min_abs_log2_fold_change=1&limit=30"
    )
    seen = []
    while address:
        page = lab.http.get(address)
        assert (int(page.headers["X-Total-Count"]), len(page.json()) <= 30) == (len(wanted), True)
        seen += [row["feature"] for row in page.json()]
        address = page.links.get("next", {}).get("url")
    assert seen == wanted
    assert len(wanted) > 30
    assert lab.http.get(f"/v1/jobs/{job['id']}/results.json?status=constant").json() == []


def test_the_normalised_matrix_and_the_ranks(lab, job, expected):
    for view in ("primary", "auxiliary"):
        matrix = READERS["tsv"](
            io.BytesIO(lab.http.get(job["links"]["normalized"], params={"view": view}).content)
        )
        np.testing.assert_allclose(matrix.set_index("feature"), expected.normalized(view))
    assert (
        "primary, auxiliary"
        in lab.http.get(job["links"]["normalized"], params={"view": "x"}).json()["detail"]
    )
    ranks = io.BytesIO()
    write_ranks(expected.table, ranks)
    assert lab.http.get(job["links"]["ranks"]).content == ranks.getvalue()


def test_a_signed_link_opens_one_report_until_it_expires(service, lab, dataset, job):
    other = lab.client.wait(lab.submit(dataset))["id"]
    link, brief = lab.client.report_link(job["id"]), lab.client.report_link(job["id"], expires_in=1)
    with httpx.Client() as browser:
        page = browser.get(link)
        assert page.content == lab.http.get(job["links"]["report"]).content
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        for forged in (
            link.replace(job["id"], other),
            link.replace("expires=", "expires=9"),
            link[:-1],
            link + "é",
        ):
            assert browser.get(forged).status_code == 403
        assert browser.get(job["links"]["report"], params=httpx.URL(link).params).status_code == 401
        until(lambda: browser.get(brief).status_code == 403)
        assert browser.get(brief).json()["code"] == "bad_link"
        notice = browser.get(brief, headers={"Accept": "text/html,*/*"})
        assert (notice.status_code, notice.headers["Content-Type"]) == (403, "text/html; charset=utf-8")
        assert "The link expired on" in notice.text
        lab.client.delete_job(job["id"])
        assert browser.get(link).status_code == 404
    assert httpx.URL(link).params["signature"] not in service.log_text()


def test_a_link_ends_with_the_key_that_made_it(service, lab, job):
    secret, second = service.keys("create", service.keys("by_secret", lab.key).project)
    own = lab.client.report_link(job["id"])
    others = service.http_as(secret).post(f"{job['links']['self']}/report-link").json()["url"]
    assert service.http.get(others).status_code == 200
    service.keys("revoke", second.id)
    assert "withdrawn" in service.http.get(others).json()["detail"]
    assert service.http.get(own).status_code == 200
    assert service.http.get(httpx.URL(others).copy_remove_param("by")).status_code == 403
