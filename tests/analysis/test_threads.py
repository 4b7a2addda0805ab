"""Work that is shared between threads."""

import threading

import pytest

from mvcars.analysis.threads import each_of
from mvcars.stats.iteration import record_unsettled, until_settled


def test_outcomes_come_in_order_from_two_threads_at_once():
    both, shares = threading.Barrier(2, timeout=30), []

    def work(item):
        if item:
            both.wait()
        return 10 * item

    assert each_of(range(5), work, shares.append) == [0, 10, 20, 30, 40]
    assert shares == [0, 0.2, 0.4, 0.6, 0.8]


def test_a_loop_that_runs_out_of_steps_in_a_thread_is_recorded():
    with record_unsettled() as unsettled:
        each_of("abc", lambda name: list(until_settled(name)), lambda share: None)
    assert sorted(unsettled) == ["a", "b", "c"]


def test_the_earliest_failure_is_the_one_raised():
    with pytest.raises(KeyError, match="b"):
        each_of("abc", {"a": 1}.__getitem__, lambda share: None)
