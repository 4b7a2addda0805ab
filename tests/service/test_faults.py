"""The scripts in benchmarks/service, in short."""

import pytest

from benchmarks.service import faults
from benchmarks.service.histories import check_history
from benchmarks.service.load import load
from benchmarks.service.soak import soak


@pytest.mark.parametrize("scenario", faults.SCENARIOS)
def test_the_service_survives(scenario, stack, files):
    assert scenario(stack, files)


def test_random_kills_lose_nothing(stack, three_groups):
    stack.settings["lease_seconds"] = faults.SHORT_LEASE_SECONDS
    assert faults.random_kills(stack, three_groups, jobs=8, kills=4).startswith("8 jobs succeeded")


def test_a_model_explains_a_random_history(stack, three_groups):
    tally = check_history(stack, three_groups, rounds=40, crashes=2)
    assert min(tally["done"], tally["refused"]) > 10


def test_many_clients_meet_no_error(service, files):
    tally = load(service, files, clients=200, seconds=2)
    assert not tally.errors
    assert len(tally.polls) >= 150
    assert set(tally.done) == {"compute", "upload", "download", "wait"}


def test_jobs_leave_no_open_files_or_memory_behind(service, files):
    early, late = soak(service, files, [5, 30])
    assert late["worker files"] < early["worker files"] + 10  # its pools of connections may yet grow
    assert late["worker MB"] < early["worker MB"] + 20
