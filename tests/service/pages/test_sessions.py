"""Who may see and do what through the pages."""

import asyncio
import html
import re

import pytest

from app.pages import analysis_pages, new_analysis, new_study, study_pages
from mvcars.jobs import tickets
from mvcars.jobs.api_keys import Keys
from mvcars.jobs.database import Database

ROUTES = [
    (method, route.path)
    for part in (analysis_pages, new_analysis, new_study, study_pages)
    for route in part.router.routes
    for method in route.methods
]


def with_key(service, secret, action):
    async def act():
        database = Database(service.settings["redis_url"])
        try:
            return await action(database, (await Keys(database).by_secret(secret)).id)
        finally:
            await database.close()

    return asyncio.run(act())


def addresses(job):
    ids = {"job_id": job["id"], "dataset_id": job["dataset_id"], "name": "results.tsv"}
    return [(method, path.format(**ids)) for method, path in ROUTES]


def test_the_cookie_is_hidden_from_scripts_and_is_no_key(lab, visitor):
    browser = visitor()
    refused = browser.post("/sign-in", data={"key": lab.key[:-1]})
    assert (refused.status_code, dict(browser.cookies)) == (403, {})
    assert "not valid" in refused.text and lab.key[:-1] not in refused.text

    cookie = browser.post("/sign-in", data={"key": f" {lab.key}\n"}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and lab.key not in cookie
    home = browser.get("/")
    assert home.status_code == 200
    policy = home.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    [ticket] = browser.cookies.values()
    assert browser.get("/v1/jobs", headers={"Authorization": f"Bearer {ticket}"}).status_code == 401


def test_a_session_ends_on_signing_out_and_with_its_key(service, lab, visitor):
    first, second, copy = visitor(lab.key), visitor(lab.key), visitor()
    copy.cookies.update(first.cookies)
    assert copy.get("/").status_code == 200
    first.post("/sign-out")
    assert [each.get("/").status_code for each in (first, copy, second)] == [303, 303, 200]
    with_key(service, lab.key, lambda database, key_id: Keys(database).revoke(key_id))
    assert second.get("/").headers["Location"] == "/sign-in"


def test_a_link_signs_in_once(service, lab, visitor):
    ticket = with_key(service, lab.key, lambda database, key_id: tickets.issue(database, "link", key_id))
    first, second = visitor(), visitor()
    for browser, status in [(first, 200), (first, 200), (second, 403)]:
        answer = browser.get("/sign-in", params={"ticket": ticket}, follow_redirects=True)
        assert answer.status_code == status
    assert "has been used" in answer.text and not second.cookies


@pytest.mark.parametrize("then", ["//example.org", "/\\example.org", "https://example.org", "/a\r\nb: c"])
def test_signing_in_leads_nowhere_but_here(lab, visitor, then):
    assert visitor().post("/sign-in", data={"key": lab.key, "then": then}).headers["Location"] == "/"


def test_every_route_needs_a_session_of_its_own_project(service, lab, job, new_project, visitor):
    nobody, stranger = visitor(), visitor(new_project(service).key)
    for method, path in addresses(job):
        assert nobody.request(method, path).headers["Location"].startswith("/sign-in"), path
        if re.search("job_|dataset_", path):
            answer = stranger.request(method, path, data={"days": 1, "reference": "control"})
            assert answer.status_code == 404, path
    assert job["dataset_id"] not in stranger.get("/").text
    assert job["dataset_id"] in visitor(lab.key).get("/").text


def test_no_other_site_can_send_a_form(service, lab, job, visitor):
    browser = visitor(lab.key)
    del browser.headers["Origin"]
    posts = [path for method, path in addresses(job) if method == "POST"]
    foreign = [
        {},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": service.url, "Sec-Fetch-Site": "same-site"},
    ]
    for path in (*posts, "/sign-in", "/sign-out"):
        for headers in foreign:
            assert browser.post(path, headers=headers, data={"key": lab.key}).status_code == 403, path
    assert lab.ids("/v1/jobs") == [job["id"]]
    assert browser.get(f"/analyses/{job['id']}").status_code == 200


def test_the_report_is_sandboxed_and_only_this_site_may_frame_it(lab, job, visitor):
    policy = visitor(lab.key).get(f"/analyses/{job['id']}/report").headers["Content-Security-Policy"]
    assert "frame-ancestors 'self'" in policy and "sandbox" in policy and "allow-same-origin" not in policy


def test_the_page_around_a_report_lets_firefox_save_its_figures(lab, job, visitor):
    policy = visitor(lab.key).get(f"/analyses/{job['id']}").headers["Content-Security-Policy"]
    assert "frame-src 'self' blob: data:;" in policy


def test_older_studies_are_a_page_away_and_a_search_reaches_them(lab, visitor, tmp_path):
    (tmp_path / "values.csv").write_text("id,a,b,c,d\ngene,1.5,2.5,3.1,4.2\n")
    (tmp_path / "sheet.csv").write_text("sample,condition\na,x\nb,x\nc,y\nd,y\n")
    for number in range(study_pages.PAGE_SIZE + 1):
        lab.client.upload(
            tmp_path / "values.csv", tmp_path / "sheet.csv", scale="log", tags=[f"name:Run {number:02}"]
        )
    browser = visitor(lab.key)
    first = browser.get("/").text
    older = browser.get(html.unescape(re.search(r'href="([^"]*)">Older', first)[1])).text
    found = browser.get("/", params={"search": "00 run"}).text
    names = [re.findall(r"Run (\d+)", text) for text in (first, older, found)]
    assert names == [[f"{number:02}" for number in range(study_pages.PAGE_SIZE, 0, -1)], ["00"], ["00"]]
