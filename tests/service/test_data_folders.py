"""Data folders that earlier releases wrote. Every later release must open them whole.

When a stored format changes, keep the archives that are here, and add the new one's:

    python -m tests.service.test_data_folders tests/service/format-2.tar.gz
"""

import json
import sys
import tarfile
import tempfile
from itertools import product
from pathlib import Path

import pytest
import redis

from app.http.splicing import RESULT_PATHS
from app.reports import sign
from benchmarks.service.stack import KEY, Stack, until
from benchmarks.service.studies import write_study
from mvcars.jobs.database import key
from mvcars.jobs.wakeups import QUEUE

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.gz"))
PUBLIC_URL = "http://localhost"
ANSWERS = ("", "/t_or", "/discoveries?alpha=0.2", "/results.json", "/normalized.json?view=auxiliary")
LINK_EXPIRES = 4102444800  # in the year 2100
# Signed by release 0.1.0 for format-1.tar.gz. Later archives hold their own.
FIRST_LINK = (
    f"/reports/job_f06fcdc342fceade923224cd?expires={LINK_EXPIRES}"
    "&signature=a7dc4c75b14b23c5a77b348a8edcaa1d11fc4fdc62f3675e7ae8147e3bc2caae"
)


def includes(now, then):
    """A later release may add fields, but must keep every one that there was."""
    if isinstance(then, dict):
        return all(name in now and includes(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(includes, now, then))
    return now == pytest.approx(then, rel=1e-12, abs=0) if isinstance(then, float) else now == then


def submit_once(client, dataset):
    return client.submit(dataset, reference="control", tags=["kept"], idempotency_key="once")["id"]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_an_earlier_data_folder_opens_whole(archive, stack):
    with tarfile.open(archive) as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)
        packed.extractall(stack.folder)
    then = json.loads((stack.folder / "expected.json").read_text())
    stack.settings["public_url"] = PUBLIC_URL
    stack.start_redis(package="redis-server")  # Valkey wrote it
    client = stack.start().client
    for address, answer in then["answers"].items():
        assert includes(stack.http.get(address).json(), answer), address
    job, link = client.job(then["succeeded"]), then.get("link", FIRST_LINK)
    assert list(job["summary"]["comparisons"]) == ["treated vs control"]
    for name in (*RESULT_PATHS.values(), "results.xlsx"):
        answer = stack.http.get(f"/v1/jobs/{job['id']}/{name}", params={"comparison": "treated vs control"})
        assert answer.status_code == 200, name
    assert stack.http.get(link).text.lower().startswith("<!doctype html>")
    stack.http.post("/sign-in", data={"key": KEY}, headers={"Origin": stack.url})
    study = f"/studies/{then['dataset']}"
    for page in ("/", study, f"{study}/sheet", f"{study}/compare?like={job['id']}", f"/analyses/{job['id']}"):
        assert stack.http.get(page).status_code == 200, page
    assert submit_once(client, then["dataset"]) == then["succeeded"]
    assert client.wait(then["queued"])["summary"]["features"] == 150
    stack.keys("revoke", stack.keys("by_secret", KEY).id)
    assert stack.http.get(link).status_code == 403


def write_archive(archive, folder):
    files = write_study(folder, features=150, per_condition=4)
    facts = folder / "facts.tsv"
    facts.write_text("feature\tpeptides\n" + "".join(f"gene{n}\t{n % 7 + 1}\n" for n in range(150)))
    with Stack(folder, public_url=PUBLIC_URL) as stack:
        client = stack.start().client
        dataset = client.upload(**vars(files), feature_data=facts, tags=["kept"])["id"]
        succeeded = client.wait(submit_once(client, dataset))["id"]
        groups = write_study(folder / "groups", features=120, per_condition=3, conditions=3)
        sets = folder / "sets.gmt"
        sets.write_text(
            "".join(f"set{n}\t\t" + "\t".join(f"gene{g}" for g in range(n, 120, 6)) + "\n" for n in range(3))
        )
        named = {"drug": "treated - sham", "any": "any"}
        several = client.wait(
            client.submit(client.upload(**vars(groups), gene_sets=sets)["id"], comparisons=named)["id"]
        )["id"]
        stack.stop("worker")
        canceled, queued = (client.submit(dataset, reference="treated")["id"] for _ in range(2))
        client.cancel(canceled)
        addresses = [f"/v1/jobs/{succeeded}{answer}" for answer in ANSWERS]
        addresses += [f"/v1/jobs/{canceled}", "/v1/jobs?tag=kept", "/v1/datasets", "/v1/webhook-secret"]
        addresses += [f"/v1/jobs/{several}", f"/v1/jobs/{several}/comparisons.json"]
        for answer, name in product(("t_or", "discoveries", "results.json", "gene-sets.json"), named):
            addresses.append(f"/v1/jobs/{several}/{answer}?comparison={name}")
        key_id = stack.keys("by_secret", KEY).id
        answers = {address: stack.http.get(address).raise_for_status().json() for address in addresses}
        stack.stop("api")
        with redis.Redis.from_url(stack.settings["redis_url"]) as database:
            signature = sign(database.hget(key("installation"), "link_secret"), several, LINK_EXPIRES, key_id)
            database.delete(QUEUE)  # Celery's messages are no part of the format
            database.bgrewriteaof()
            until(lambda: not database.info("persistence")["aof_rewrite_in_progress"])
        stack.stop("redis")
    expected = {"dataset": dataset, "succeeded": succeeded, "queued": queued, "answers": answers}
    expected["link"] = f"/reports/{several}?expires={LINK_EXPIRES}&by={key_id}&signature={signature}"
    (folder / "expected.json").write_text(json.dumps(expected))
    with tarfile.open(archive, "w:gz") as packed:
        for name in ("expected.json", "data/store", "data/redis/appendonlydir"):
            packed.add(folder / name, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_archive(sys.argv[1], Path(scratch))
