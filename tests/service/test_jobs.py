import json
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from benchmarks.service.stack import is_alive, until
from benchmarks.service.studies import write_study
from mvcars.client import JobFailed
from mvcars.model.errors import InputError
from mvcars.model.options import LIST_LIMITS


def test_a_job_gives_the_summary_of_the_library(lab, dataset, files):
    accepted = lab.http.post("/v1/jobs", json={"dataset_id": dataset, "reference": "control", "alpha": 0.1})
    assert (accepted.status_code, accepted.json()["state"]) == (202, "queued")
    job = lab.http.get(accepted.headers["Location"], headers={"Prefer": "respond-async, wait=60"}).json()
    assert (job["state"], job["progress"]["share"], job["error"]) == ("succeeded", 1, None)
    assert job["summary"] == json.loads(json.dumps(files.result(reference="control", alpha=0.1).summary))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "control"),
        ({"reference": "placebo"}, "placebo"),
        ({"reference": "control", "batch": "plate"}, "plate"),
        ({"reference": "control", "alpha": 5}, "alpha"),
        ({"reference": "control", "scale": "log"}, "scale"),
    ],
)
def test_options_that_cannot_work_are_refused_before_the_queue(lab, dataset, options, words):
    response = lab.http.post("/v1/jobs", json={"dataset_id": dataset, **options})
    assert response.status_code == 422
    assert words in response.json()["detail"]
    assert lab.ids("/v1/jobs") == []


@pytest.mark.parametrize("rest", ['"reference": ', r'"reference": "\ud800"}', '"alpha": NaN}'])
def test_odd_json_is_refused(lab, dataset, rest):
    headers = {"Content-Type": "application/json", "Idempotency-Key": "odd"}
    response = lab.http.post("/v1/jobs", content=f'{{"dataset_id": "{dataset}", {rest}', headers=headers)
    assert response.status_code == 422


def test_concurrent_retries_queue_one_job(lab, dataset):
    def send(alpha):
        body = {"dataset_id": dataset, "reference": "control", "alpha": alpha}
        return lab.http.post("/v1/jobs", json=body, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(8) as pool:
        (made,) = {response.json()["id"] for response in pool.map(send, [0.1] * 8)}
    assert lab.ids("/v1/jobs") == [made]
    assert send(0.2).json()["code"] == "idempotency_key_reused"
    lab.client.delete_job(made)
    assert send(0.2).status_code == 202
    lab.client.wait(*lab.ids("/v1/jobs"))


def test_lists_are_filtered_and_paged(lab, files):
    first, second = lab.upload(files, tags=["été:1"]), lab.upload(files)
    jobs = [lab.submit([first, second][n % 2], tags=["all", f"n{n % 3}"]) for n in range(7)]
    lab.client.wait(jobs[-1])
    assert lab.ids("/v1/datasets", tag="été:1") == [first]
    assert lab.ids("/v1/jobs", dataset_id=second) == jobs[5::-2]
    assert lab.ids("/v1/jobs", tag=["all", "n0"], dataset_id=first, state="succeeded") == [jobs[6], jobs[0]]
    assert lab.ids("/v1/jobs", state="failed") == []
    for query in ("", "&tag=all&state=succeeded"):
        pages, address = [], f"/v1/jobs?limit=3{query}"
        while address:
            page = lab.http.get(address).json()
            pages.append([job["id"] for job in page["items"]])
            address = page["next"]
        assert pages == [jobs[6:3:-1], jobs[3:0:-1], jobs[:1]]


def test_cancel_stops_a_running_job_and_drops_a_queued_one(service, lab, dataset):
    computing = service.computing_process()
    with service.stalling(dataset):
        running, queued = lab.submit(dataset), lab.submit(dataset)
        until(lambda: lab.client.job(running)["state"] == "running")
        assert lab.http.get(f"/v1/jobs/{running}", headers={"Prefer": "wait=1"}).json()["state"] == "running"
        assert lab.http.get(f"/v1/jobs/{running}/results.tsv").status_code == 409
        assert lab.http.delete(f"/v1/datasets/{dataset}").json()["code"] == "dataset_in_use"
        assert [lab.client.cancel(job)["state"] for job in (queued, running, running)] == ["canceled"] * 3
        until(lambda: not is_alive(computing))
    after = lab.client.wait(lab.submit(dataset))
    assert lab.client.job(queued)["attempts"] == 0
    assert lab.http.post(f"/v1/jobs/{after['id']}/cancel").json()["code"] == "job_ended"


def test_progress_names_the_stage_that_is_under_way(service, lab, tmp_path):
    job = lab.submit(lab.upload(write_study(tmp_path, 40_000, per_condition=8)), calibrate=True)
    progress = until(lambda: (seen := lab.client.job(job)["progress"])["stage"] == "calibrating" and seen)
    assert 0 < progress["share"] < 1
    lab.client.delete_job(job)


def test_deleting_removes_records_and_files(service, lab, dataset, job):
    other = lab.client.wait(lab.submit(dataset))["id"]
    kept = {f"dataset/{dataset}", f"job/{other}.1"}
    before = service.stored_files()
    assert lab.http.delete(job["links"]["self"]).status_code == 204
    assert before - service.stored_files() == {f"job/{job['id']}.1"}
    assert kept <= service.stored_files()
    assert lab.http.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert not kept & service.stored_files()
    assert {lab.http.get(link).status_code for link in job["links"].values()} == {404}
    assert lab.ids("/v1/jobs") == lab.ids("/v1/datasets") == []


def test_a_worker_with_the_wrong_store_says_so(service, lab, dataset):
    (service.folder / "data/store/dataset" / dataset).unlink()
    with pytest.raises(JobFailed, match="same MVCARS_STORE_URL"):
        lab.client.wait(lab.submit(dataset))


def test_the_first_wait_among_several_prefer_headers_counts(service, lab, dataset):
    with service.stalling(dataset):
        job = lab.submit(dataset)
        headers = [("Prefer", "respond-async"), ("Prefer", "wait=1"), ("Prefer", "wait=300")]
        answer = lab.http.get(f"/v1/jobs/{job}", headers=headers)
        lab.client.cancel(job)
    assert answer.elapsed.total_seconds() > 0.9


@pytest.mark.parametrize("option", LIST_LIMITS)
def test_a_huge_list_gets_a_short_refusal(lab, dataset, option):
    body = json.dumps({"dataset_id": dataset, option: [1] * 490_000}, separators=",:")
    response = lab.http.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"})
    (fault,) = response.json()["faults"]
    assert (response.status_code, fault["place"]) == (422, f"body.{option}")
    assert f"the limit is {LIST_LIMITS[option]:,}" in fault["cause"]


def test_an_answer_lists_only_so_many_faults(lab, dataset):
    unknown = {f"{number}{'x' * 3000}": 1 for number in range(300)}
    response = lab.http.post("/v1/jobs", json={"dataset_id": dataset, **unknown})
    faults = response.json()["faults"]
    assert (len(faults), faults[-1]["cause"]) == (50, "There are 251 more faults.")
    assert len(response.content) < 250_000


def test_a_batch_for_each_of_many_samples_is_refused(lab, tmp_path):
    files = write_study(tmp_path, features=5, per_condition=1250)
    sheet = pd.read_csv(files.samples, sep="\t")
    sheet.assign(run=sheet["sample"] + "-run").to_csv(files.samples, sep="\t", index=False)
    dataset = lab.client.upload(files.primary, files.samples)["id"]
    with pytest.raises(InputError, match="run"):
        lab.submit(dataset, batch="run", normalize="none")
