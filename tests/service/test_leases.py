"""The steps in Redis, driven directly, for races that a running service seldom shows."""

import asyncio
import os
import time

import pytest

from mvcars.jobs import scores
from mvcars.jobs.cancelling import cancel_all
from mvcars.jobs.database import Database, key
from mvcars.jobs.failures import Incompatible
from mvcars.jobs.leases import Leases, StoredResult
from mvcars.jobs.models import DatasetRecord, JobRecord
from mvcars.jobs.records import Records, StoredDataset
from mvcars.jobs.settings import Settings
from mvcars.jobs.store import open_store
from mvcars.model.options import Options


class Bench:
    def __init__(self, stack, runner):
        self.run = runner.run
        self.database = Database(stack.settings["redis_url"])
        self.run(self.database.open())
        self.records = Records(self.database, open_store(str(stack.folder)), Settings())
        self.leases = Leases(self.database, seconds=0.01)
        stored = StoredDataset(DatasetRecord.new_id(), 10, "{}", b"outline")
        self.dataset = self.run(self.records.add_dataset("lab", stored, ["tag"], None))

    def submit(self, *tags):
        return self.run(self.records.submit("lab", self.dataset.id, Options(), tags, None))

    def get(self, job):
        return self.run(self.records.get(JobRecord, "lab", job.id))

    def claim_and_expire(self):
        job = self.run(self.leases.claim())
        time.sleep(0.02)
        assert self.run(self.leases.requeue_expired()) == [job.id]
        return job


@pytest.fixture
def bench(stack):
    stack.start_redis()
    with asyncio.Runner() as runner:
        bench = Bench(stack, runner)
        yield bench
        runner.run(bench.database.close())


def test_a_late_worker_cannot_overwrite_the_result(bench):
    bench.submit()
    late, current = bench.claim_and_expire(), bench.run(bench.leases.claim())
    encoded = os.urandom(2 * scores.CHUNK_BYTES + 1)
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
    for _ in range(120):
        bench.submit("a", "b")
        bench.run(bench.leases.succeed(bench.run(bench.leases.claim()), StoredResult(5, b"{}", [b"scores"])))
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
