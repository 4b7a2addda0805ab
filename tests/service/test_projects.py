import subprocess

import httpx

from benchmarks.service.stack import KEY, until
from mvcars.cli.processes import mvcars_command


def test_every_v1_call_needs_a_key(service):
    with httpx.Client(base_url=service.url) as stranger:
        paths = stranger.get("/openapi.json").json()["paths"]
        calls = [(method, path) for path in paths for method in paths[path] if path.startswith("/v1")]
        assert len(calls) > 15
        for method, path in calls:
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Basic {KEY}"}):
                response = stranger.request(method, path, headers=headers)
                assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_a_project_finds_nothing_of_another(service, new_project, lab, dataset, job, files):
    other = new_project(service)
    here = job["links"]["self"]
    attempts = [
        *(other.http.get(link) for link in job["links"].values()),
        *(other.http.post(f"{here}/{action}") for action in ("cancel", "report-link")),
        *(other.http.delete(job["links"][name]) for name in ("self", "dataset")),
        other.http.post("/v1/jobs", json={"dataset_id": dataset, "reference": "control"}),
        other.http.get(f"{here}:scores"),
        other.http.get("/v1/jobs/job_absent"),
    ]
    assert len({(response.status_code, response.json()["detail"]) for response in attempts}) == 1
    assert attempts[0].status_code == 404
    assert other.ids("/v1/jobs", dataset_id=dataset) == other.ids("/v1/datasets") == []
    assert other.upload(files, idempotency_key="same") != lab.upload(files, idempotency_key="same")
    assert lab.client.job(job["id"]) == job


def test_keys_are_made_listed_and_revoked_and_never_stored(service):
    def keys(*words):
        return subprocess.run(
            mvcars_command("keys", *words), env=service.environment(), capture_output=True, text=True
        )

    secret = keys("create", "proteomics", "--note", "the LIMS").stdout.strip()
    http = service.http_as(secret)
    assert http.get("/v1/jobs").status_code == 200
    (line,) = [line.split("\t") for line in keys("list").stdout.splitlines() if "proteomics" in line]
    assert line[3:] == ["active", "the LIMS"]
    assert keys("revoke", line[0]).returncode == 0
    assert http.get("/v1/jobs").status_code == 401
    assert "cannot name a project" in keys("create", "a:b").stderr
    written = b"".join(path.read_bytes() for path in (service.folder / "data/redis").rglob("*.aof"))
    assert line[0].encode() in written
    assert not any(each.encode() in written or each in service.log_text() for each in (secret, KEY))


def test_logs_and_metrics_follow_a_job(service, lab, dataset):
    body = {"dataset_id": dataset, "reference": "control", "tags": ["patient-name"]}
    accepted = lab.http.post("/v1/jobs", json=body, headers={"X-Request-ID": "from-the-lims"})
    job = lab.client.wait(accepted.json()["id"])["id"]
    lab.ids("/v1/jobs", tag="patient-name")
    until(lambda: any(each["event"] == "job_ended" and each["job_id"] == job for each in service.events()))
    (request,) = [each for each in service.events() if each.get("request_id") == "from-the-lims"]
    assert (request["job_id"], request["status"], accepted.headers["X-Request-ID"]) == (
        job,
        202,
        "from-the-lims",
    )
    assert not any(word in service.log_text() for word in ("patient-name", "gene1", "primary.tsv"))
    metrics = lab.http.get("/metrics").text
    assert 'mvcars_http_requests_total{method="POST",route="/v1/jobs",status="202"}' in metrics
    assert "mvcars_workers 1.0" in metrics
    assert job not in metrics
