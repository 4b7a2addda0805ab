"""What the service does at its limits. The tests share one whose limits are low, and which has no worker."""

import gzip

import pytest

from benchmarks.service.stack import Stack, is_alive, until
from benchmarks.service.studies import write_study
from mvcars.client import JobFailed, ServiceError
from mvcars.model.errors import InputError

LOW = {
    "limits_bytes_sent": 10**6,
    "limits_bytes_unpacked": 10**6,
    "max_json_bytes": 1000,
    "analyze_seconds": 0.1,
    "max_queued_jobs": 2,
    "max_stored_bytes": 500_000,
    "requests_per_second": 20,
}


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("strict"), **LOW) as stack:
        yield stack.start(workers=0)


def test_limits_hold_where_no_size_is_declared(strict, new_project, files):
    http, before = new_project(strict).http, strict.stored_files()
    opening = b'--b\r\nContent-Disposition: form-data; name="primary"; filename="p"\r\n\r\n'
    for path, media_type in [
        ("/v1/datasets", "multipart/form-data; boundary=b"),
        ("/v1/datasets", "application/json"),
        ("/v1/jobs", "application/json"),
    ]:
        chunks = iter([opening, *[b"1" * 10**5] * 30])
        response = http.post(path, content=chunks, headers={"Content-Type": media_type})
        assert (response.status_code, response.json()["code"]) == (413, "too_large")
    bomb = files.form() | {"primary": ("bomb.gz", gzip.compress(b"a\t1.5\n" * 10**6))}
    response = http.post("/v1/datasets", files=bomb)
    assert (response.status_code, response.json()["faults"][0]["file"]) == (413, "bomb.gz")
    assert (strict.stored_files(), strict.scratch_files()) == (before, [])


def test_analyze_gives_the_link_of_a_slow_job_and_keeps_nothing_of_a_refused_one(
    strict, new_project, tmp_path
):
    lab, before, small = new_project(strict), strict.stored_files(), write_study(tmp_path, features=200)
    *slow, refused = (
        lab.http.post("/v1/analyze", files=small.form(), data={"reference": "control"}) for _ in range(3)
    )
    assert [each.status_code for each in (*slow, refused)] == [504, 504, 429]
    assert len(strict.stored_files() - before) == 2
    for each in slow:
        assert lab.http.get(each.json()["job"]).json()["state"] == "queued"
        lab.http.delete(each.json()["job"])


def test_each_project_has_its_own_limits(strict, new_project, files):
    before = strict.stored_files()
    greedy, other = new_project(strict), new_project(strict)
    dataset = greedy.upload(files, idempotency_key="first")
    jobs = [greedy.submit(dataset) for _ in range(2)]
    refusals = [
        greedy.http.post("/v1/jobs", json={"dataset_id": dataset, "reference": "control"}),
        greedy.http.post("/v1/datasets", files=files.form()),
        next(answer for _ in range(2000) if (answer := greedy.http.get("/v1/jobs?limit=1")).is_error),
    ]
    assert [each.json()["code"] for each in refusals] == ["queue_limit", "storage_limit", "rate_limit"]
    assert all(each.status_code == 429 and int(each.headers["Retry-After"]) > 0 for each in refusals)
    other.client.cancel(other.submit(other.upload(files)))
    assert len(strict.stored_files() - before) == 2

    assert greedy.upload(files, idempotency_key="first") == dataset
    with pytest.raises(ServiceError, match="storage is full"):
        greedy.upload(files)
    for job in jobs:
        greedy.client.cancel(job)
    greedy.client.delete_dataset(dataset)
    greedy.upload(files)


def test_a_job_past_its_time_is_killed_and_fails_with_the_cause(strict, new_project, files):
    lab = new_project(strict)
    dataset = lab.upload(files)
    strict.start_worker(job_seconds=0.3)
    computing = strict.computing_process()
    with strict.stalling(dataset), pytest.raises(JobFailed, match="MVCARS_JOB_SECONDS") as failure:
        lab.client.wait(lab.submit(dataset))
    assert (failure.value.job["error"]["code"], failure.value.job["attempts"]) == ("time_limit", 1)
    assert not is_alive(computing)
    strict.parts["worker"].end()


def test_a_request_past_its_memory_is_stopped_and_leaves_nothing(stack, tmp_path):
    stack.settings |= {"request_memory_bytes": "1MB"}
    large = write_study(tmp_path, features=40_000)
    response = stack.start(workers=0).http.post("/v1/datasets", files=large.form())
    assert (response.status_code, "MVCARS_REQUEST_MEMORY_BYTES" in response.json()["detail"]) == (413, True)
    assert (stack.stored_files(), stack.scratch_files()) == (set(), [])


def test_webhooks_are_off_by_default(strict, new_project, files, hooks):
    lab = new_project(strict)
    with pytest.raises(InputError, match="MVCARS_WEBHOOK_HOSTS"):
        lab.submit(lab.upload(files), webhook=hooks.url)


def test_retention_removes_records_and_files(strict, new_project, files):
    lab = new_project(strict)
    lab.submit(lab.upload(files))
    strict.start_worker(sweep_seconds=0.1, retention_days=0.2 / 86_400)
    until(lambda: not strict.stored_files())
    assert lab.ids("/v1/jobs") == lab.ids("/v1/datasets") == []
    strict.parts["worker"].end()
