"""A Redis that is full, demoted, evicting, too old or damaged is named as such, and loses nothing."""

import asyncio
import shutil
import sys
from pathlib import Path
from unittest.mock import AsyncMock

import pytest
import redis

from benchmarks.service.stack import Stack, until
from mvcars.cli import embedded
from mvcars.cli.processes import free_port
from mvcars.jobs.database import Database
from mvcars.jobs.failures import Incompatible

# The start method of macOS, set before Celery is imported.
SPAWNING = "import billiard; billiard.set_start_method('spawn'); from mvcars.cli import main; main()"


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """Each test leaves it in working order."""
    with Stack(tmp_path_factory.mktemp("troubled"), lease_seconds=2) as stack:
        stack.start_redis(maxmemory="1gb", **{"maxmemory-policy": "allkeys-lru"})
        yield stack.start()


@pytest.fixture
def admin(troubled):
    with redis.Redis.from_url(troubled.settings["redis_url"]) as connection:
        yield connection


def run_job(stack, dataset):
    return stack.client.wait(stack.client.submit(dataset, reference="control")["id"])


def test_an_evicting_redis_is_reported_and_the_queue_goes_on(troubled, admin, files):
    until(lambda: [each["event"] for each in troubled.events()].count("redis_evicts") == 2)
    assert "evicting (allkeys-lru)" in troubled.readiness()["warnings"][0]
    dataset = troubled.client.upload(**vars(files))["id"]
    with troubled.stalling(dataset):
        blocker, evicted = (troubled.client.submit(dataset, reference="control")["id"] for _ in range(2))
        admin.delete(f"mvcars:job:{evicted}")
        troubled.client.cancel(blocker)
    run_job(troubled, dataset)
    until(
        lambda: any(
            each["event"] == "record_vanished" and each["id"] == evicted for each in troubled.events()
        )
    )


def test_a_queue_that_no_worker_serves_is_not_ready(troubled, files):
    dataset = troubled.client.upload(**vars(files))["id"]
    pool = troubled.computing_process().parent()
    pool.suspend()
    job = troubled.client.submit(dataset, reference="control")["id"]
    try:
        until(lambda: "no worker takes them" in str(troubled.readiness()["cause"]))
    finally:
        pool.resume()
    troubled.client.wait(job)
    assert troubled.readiness()["ready"]


def test_a_full_redis_still_serves_reads_and_deletes(troubled, admin, files):
    client, http = troubled.client, troubled.http
    spent, kept = (client.upload(**vars(files))["id"] for _ in range(2))
    done, computing = run_job(troubled, spent), troubled.computing_process()
    computing.suspend()
    running, queued, unwanted = (client.submit(kept, reference="control")["id"] for _ in range(3))
    troubled.when(running, "running")
    admin.config_set("maxmemory-policy", "noeviction")
    admin.config_set("maxmemory", 1)
    computing.resume()
    troubled.start_api()

    assert client.wait(running)["attempts"] == 1
    assert all(
        http.get(link).is_success for link in [*done["links"].values(), client.report_link(done["id"])]
    )
    before = troubled.stored_files()
    for refused in (
        http.post("/v1/datasets", files=files.form()),
        http.post("/v1/jobs", json={"dataset_id": kept, "reference": "control"}),
    ):
        assert (refused.status_code, refused.json()["code"]) == (507, "redis_full")
    assert troubled.stored_files() == before
    assert (http.get("/readyz").status_code, "Redis is full" in troubled.readiness()["cause"]) == (503, True)
    client.cancel(unwanted)
    client.delete_dataset(spent)
    assert f"dataset/{spent}" not in troubled.stored_files()
    troubled.keys("revoke", troubled.keys("create", "leaked")[1].id)
    assert client.job(queued)["state"] == "queued"
    admin.config_set("maxmemory", 0)
    client.wait(queued)


def test_every_part_follows_a_failover(troubled, admin, files, tmp_path):
    """The address leads to the new primary, while the old one keeps its connections as a replica."""
    dataset = troubled.client.upload(**vars(files))["id"]
    address = admin.connection_pool.connection_kwargs["path"]
    admin.save()
    admin.replicaof("127.0.0.1", free_port())
    refused = troubled.http.delete(f"/v1/datasets/{dataset}")
    assert (refused.status_code, "read-only" in refused.json()["detail"]) == (503, True)
    assert "read-only" in troubled.readiness()["cause"]

    shutil.copy(troubled.folder / "data/redis/dump.rdb", tmp_path)
    program = embedded.conda_forge_program("valkey-server", "valkey-server")
    troubled.run("promoted", embedded.server_command(program, tmp_path, Path(address), appendonly="no"))
    run_job(troubled, dataset)
    assert troubled.parts["redis"].status is None


def test_jobs_run_and_are_stopped_under_the_spawn_start_method(troubled, files):
    troubled.run("worker", [sys.executable, "-P", "-c", SPAWNING, "worker"], workers=1, shutdown_seconds=0)
    dataset = troubled.client.upload(**vars(files))["id"]
    table = troubled.http.get(run_job(troubled, dataset)["links"]["results"])
    assert table.content == files.tsv(reference="control")
    commands = [" ".join(process.cmdline()) for process in troubled.family("worker")]
    assert any("billiard.spawn" in command for command in commands)
    assert any("multiprocessing.spawn" in command for command in commands)
    with troubled.stalling(dataset):
        job = troubled.client.submit(dataset, reference="control")["id"]
        troubled.when(job, "running")
        assert troubled.stop("worker") == 0
    assert troubled.client.cancel(job)["attempts"] == 1
    assert any(each.get("outcome") == "requeued" and each["job_id"] == job for each in troubled.events())


def test_zeros_at_the_end_of_the_log_are_cut_off_and_a_copy_is_kept(stack):
    stack.start_redis()
    secret, _ = stack.keys("create", "kept")
    stack.parts["redis"].end()
    folder = stack.folder / "data/redis"
    (log,) = folder.glob("appendonlydir/*.incr.aof")
    damaged = log.read_bytes() + b"*3\r\n$3\r\nSE" + bytes(2 * embedded.BLOCK_BYTES + 5)
    log.write_bytes(damaged)
    for _ in range(2):
        embedded.repair_log(folder)
    assert [copy.read_bytes() for copy in folder.glob("*.damaged-*")] == [damaged]
    del stack.settings["redis_url"]
    stack.start_redis()
    assert stack.keys("by_secret", secret).project == "kept"


def test_a_redis_that_is_too_old_is_refused(monkeypatch):
    database = Database("unix:///nowhere")
    monkeypatch.setattr(database.redis, "info", AsyncMock(return_value={"redis_version": "6.0.16"}))
    with pytest.raises(Incompatible, match=r"Redis 6\.0\.16 is too old"):
        asyncio.run(database.open())
