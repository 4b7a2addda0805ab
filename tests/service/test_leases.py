"""The steps in Redis, driven directly, for races that a running service seldom shows."""

import asyncio
import os
import time

import pytest

from benchmarks.service.stack import Stack
from mvcars.jobs import scores
from mvcars.jobs.api_keys import Keys
from mvcars.jobs.cancelling import cancel_all
from mvcars.jobs.database import CHUNK_BYTES, Database, key
from mvcars.jobs.failures import Incompatible, Refused
from mvcars.jobs.leases import SPARE, Leases, StoredResult
from mvcars.jobs.models import DatasetRecord, JobRecord
from mvcars.jobs.records import Records, Retry, StoredDataset, dataset_file, result_file
from mvcars.jobs.settings import Settings
from mvcars.jobs.store import open_store
from mvcars.model.options import Options


class Bench:
    def __init__(self, url, folder, runner):
        self.run = runner.run
        self.database = Database(url)
        self.store = open_store(str(folder))
        self.run(self.database.open())
        self.records = Records(self.database, self.store, Settings())
        self.leases = Leases(self.database, seconds=0.01)
        self.dataset = self.upload()

    def upload(self, project="lab", size=10, understood="{}"):
        stored = StoredDataset(DatasetRecord.new_id(), size, understood, b"outline")
        self.store.write(dataset_file(stored.id), lambda file: None)
        return self.run(self.records.add_dataset(project, stored, ["tag"], None))

    def submit(self, *tags, on=None, retry=None, **webhook):
        dataset = on or self.dataset
        return self.run(self.records.submit(dataset.project, dataset.id, Options(), tags, retry, **webhook))

    def finish(self, count):
        for _ in range(count):
            self.submit("a", "b")
            job = self.run(self.leases.claim())
            self.store.write(result_file(job), lambda file: None)
            self.run(self.leases.succeed(job, StoredResult(5, b"{}", [b"scores"])))
        return job

    def job_ids(self):
        return [job.id for job in self.run(self.records.page(JobRecord, "lab", [], 200, None))[0]]

    def files(self):
        return [*self.store.listing("dataset"), *self.store.listing("job")]

    def get(self, job):
        return self.run(self.records.get(JobRecord, "lab", job.id))

    def claim_and_expire(self):
        job = self.run(self.leases.claim())
        time.sleep(0.02)
        assert self.run(self.leases.requeue_expired()) == [job.id]
        return job


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("steps")) as stack:
        stack.start_redis(appendonly="no")
        yield stack


@pytest.fixture
def bench(server, tmp_path):
    with asyncio.Runner() as runner:
        bench = Bench(server.settings["redis_url"], tmp_path, runner)
        yield bench
        runner.run(bench.database.redis.flushall())
        runner.run(bench.database.close())


def test_a_late_worker_cannot_overwrite_the_result(bench):
    bench.submit()
    late, current = bench.claim_and_expire(), bench.run(bench.leases.claim())
    encoded = os.urandom(2 * CHUNK_BYTES + 1)
    assert not bench.run(bench.leases.heartbeat(late, "stale", 0.5))
    for job, result, accepted in [
        (late, StoredResult(1, b'"late"', [b"late"]), False),
        (current, StoredResult(1, b'"current"', [encoded]), True),
        (current, StoredResult(1, b'"current"', [encoded]), True),  # as if the first reply had been lost
        (late, StoredResult(1, b'"late"', [b"late"]), False),
    ]:
        assert bench.run(bench.leases.succeed(job, result)) is accepted
    assert bench.get(current).summary == "current"
    assert bench.run(scores.get_scores(bench.database, current, 0)) == encoded
    assert bench.run(bench.database.redis.ttl(key("job", current.id, "scores"))) == -1
    assert bench.run(bench.leases.census()).counts["succeeded_total"] == 1


def test_only_lost_attempts_count_towards_the_three(bench):
    job = bench.submit()
    for _ in range(5):
        bench.run(bench.leases.release(bench.run(bench.leases.claim())))
    states = [bench.get(bench.claim_and_expire()).state for _ in range(3)]
    assert (states, bench.get(job).error.code) == (["queued", "queued", "failed"], "worker_lost")


def test_deleting_a_dataset_with_many_jobs_leaves_no_key(bench):
    bench.finish(120)
    bench.run(bench.records.delete(bench.dataset))
    assert set(bench.run(bench.database.redis.keys())) == {
        f"mvcars:{name}".encode() for name in ("format", "installation", "counts", "project:lab")
    }
    assert bench.run(bench.database.redis.hget(key("project", "lab"), "bytes")) == b"0"


def test_retention_spares_what_is_young_or_in_use(bench):
    ended, waiting = bench.run(bench.records.cancel(bench.submit())), bench.submit()

    def kept_after_expiring(age):
        bench.run(bench.records.expire(age))
        pages = [
            bench.run(bench.records.page(kind, "lab", [], 10, None)) for kind in (DatasetRecord, JobRecord)
        ]
        return {record.id for records, _ in pages for record in records}

    assert kept_after_expiring(3600) == {bench.dataset.id, ended.id, waiting.id}
    assert kept_after_expiring(0) == {bench.dataset.id, waiting.id}
    bench.run(bench.records.cancel(waiting))
    assert kept_after_expiring(0) == set()


def test_a_task_that_is_talking_to_redis_can_be_ended_at_any_point(bench):
    async def chatter():
        while True:
            await bench.leases.census()
            await asyncio.sleep(0.001)

    async def end_after(turns):
        task = asyncio.create_task(chatter())
        for _ in range(turns):
            await asyncio.sleep(0)
        await asyncio.wait([asyncio.create_task(cancel_all([task]))], timeout=10)
        return task.cancelled()

    assert all(bench.run(end_after(turns)) for turns in range(40))


def test_the_records_of_a_later_release_are_left_alone(bench):
    bench.run(bench.database.redis.set(key("format"), 3))
    with pytest.raises(Incompatible, match="Upgrade"):
        bench.run(bench.database.open())


def test_a_dataset_is_deleted_whole_by_its_first_step_even_if_the_deleter_then_dies(bench):
    last, once = bench.finish(130), Retry.of("once", None)
    bench.run(bench.records.cancel(bench.submit(retry=once)))
    active = bench.submit()
    with pytest.raises(Refused, match="dataset_in_use"):
        bench.run(bench.records.delete(bench.dataset))
    assert len(bench.job_ids()) == 132
    bench.run(bench.records.cancel(active))

    done, _ = bench.run(bench.database.step("delete_dataset", project="lab", id=bench.dataset.id))
    assert not done
    for too_late in (bench.submit, lambda: bench.get(last), lambda: bench.run(bench.records.cancel(active))):
        with pytest.raises(Refused, match="not_found"):
            too_late()
    assert bench.job_ids() == []
    other = bench.upload()
    again = bench.submit(on=other, retry=once)
    bench.run(bench.records.finish_deleting())
    assert (bench.files(), bench.submit(on=other, retry=once).id) == ([other.file], again.id)
    assert bench.run(bench.database.redis.hget(key("project", "lab"), "bytes")) == b"10"


def test_what_a_dead_worker_wrote_is_removed(bench):
    bench.submit()
    job = bench.claim_and_expire()
    for name in (result_file(job), f"{result_file(job)}.part"):
        bench.store.write(name, lambda file: None)
    bench.run(bench.records.finish_deleting())
    assert bench.files() == [bench.dataset.file]


def test_evicted_records_hold_nothing_up(bench):
    owed = bench.run(bench.records.cancel(bench.submit(webhook="http://lims")))
    running, queued, healthy = (bench.submit() for _ in range(3))
    bench.run(bench.leases.claim())
    evicted = {job.id for job in (owed, running, queued)}
    bench.run(bench.database.redis.delete(*(key("job", job_id) for job_id in evicted)))
    assert bench.job_ids() == [healthy.id]
    time.sleep(0.02)
    bench.run(bench.leases.requeue_expired())
    assert bench.run(bench.leases.claim()).id == healthy.id
    assert bench.run(bench.database.step("take_webhook", passed={}, lease=1)) is None
    assert set(bench.run(bench.leases.take_vanished())) == evicted
    assert bench.run(bench.leases.census()).counts.items() >= {"queued": 0, "running": 1}.items()
    bench.run(bench.records.cancel(healthy))
    bench.run(bench.records.expire(0))
    assert bench.files() == []


def test_projects_take_turns_and_a_spare_slot_serves_only_those_that_have_none(bench):
    small, large = bench.upload("small"), bench.upload("large", size=10**9)
    many = [bench.submit() for _ in range(3)]
    assert bench.run(bench.leases.claim()).id == many[0].id
    heavy, light, next_light = bench.submit(on=large), bench.submit(on=small), bench.submit(on=small)
    time.sleep(SPARE["after"] + 0.1)
    assert bench.run(bench.leases.claim(beside=1)).id == light.id
    assert bench.run(bench.leases.claim(beside=1)) is None
    order = [bench.run(bench.leases.claim()).id for _ in range(4)]
    assert order == [job.id for job in (many[1], heavy, next_light, many[2])]


def test_a_spare_slot_leaves_a_job_to_a_slot_that_has_just_come_free(bench):
    waiting = bench.submit()
    time.sleep(SPARE["after"] + 0.1)
    assert bench.run(bench.leases.claim(beside=1)) is None
    assert bench.run(bench.leases.claim()).id == waiting.id


def test_a_page_of_large_records_is_cut_short_and_goes_on(bench):
    made = [bench.upload(understood=f'"{"x" * 600_000}"').id for _ in range(3)]
    first, cursor = bench.run(bench.records.page(DatasetRecord, "lab", [], 200, None))
    rest, end = bench.run(bench.records.page(DatasetRecord, "lab", [], 200, cursor))
    assert (len(first), end) == (2, None)
    assert [each.id for each in (*first, *rest)] == [*reversed(made), bench.dataset.id]


def test_webhooks_that_format_1_owed_are_still_sent(bench):
    job = bench.run(bench.records.cancel(bench.submit(webhook="http://lims")))
    redis = bench.database.redis
    bench.run(redis.rename(key("project", "lab", "webhooks"), key("webhooks")))
    bench.run(redis.delete(key("webhook_turns")))
    bench.run(redis.set(key("format"), 1))
    bench.run(bench.database.open())
    assert job.id.encode() in bench.run(bench.database.step("take_webhook", passed={}, lease=1))
    assert bench.run(redis.get(key("format"))) == b"2"


def test_a_new_first_key_replaces_the_old_and_a_revoked_one_stays_so(bench):
    keys = Keys(bench.database)
    for secret in ("the old one", "the new one"):
        bench.run(keys.set_first(secret))
    assert bench.run(keys.by_secret("the old one")) is None
    bench.run(keys.revoke(bench.run(keys.by_secret("the new one")).id))
    bench.run(keys.set_first("the new one"))
    assert bench.run(keys.by_secret("the new one")) is None
