"""Shards on threads, against shards one after the other."""

import multiprocessing
import threading

import numpy as np
import pytest

from cluster import threads
from cluster.threads import ThreadedShards, on_threads
from crowd.classes.simulate import simulate_crowd
from crowd.core.registry import fit_method
from crowd.core.shards import LocalShards


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(threads, "default_jobs", lambda: 4)


@pytest.mark.parametrize("method", ["auto", "dawid-skene", "glad"])
def test_a_fit_has_the_same_bits(method):
    rng = np.random.default_rng(0)
    whole = simulate_crowd(rng.integers(3, size=900), 3, good=12, random=4, malicious=4, votes=5, rng=rng).shard
    pieces = [whole.take_tasks(tasks) for tasks in np.split(np.arange(900), 9)]
    alone, together = (fit_method(method, kind(pieces)).probabilities.pieces for kind in (LocalShards, ThreadedShards))
    np.testing.assert_array_equal(together, alone)


def test_calls_overlap_and_the_first_error_in_order_is_raised():
    second_has_failed = threading.Event()

    def fail(number):
        if number == 0:
            assert second_has_failed.wait(30)
        second_has_failed.set()
        raise ValueError(number)

    with pytest.raises(ValueError, match="0"):
        list(on_threads(fail, [(0,), (1,)], 2))


def test_only_a_few_answers_wait_to_be_taken():
    drawn = []
    answers = on_threads(abs, (drawn.append(number) or (number,) for number in range(100)), 100)
    assert next(answers) == 0
    assert len(drawn) == 4
    assert list(answers) == list(range(1, 100))


def test_calls_may_start_calls_of_their_own():
    def inner_sum(count):
        return sum(on_threads(abs, [(-number,) for number in range(count)], count))

    assert list(on_threads(inner_sum, [(count,) for count in range(40)], 40)) == [n * (n - 1) // 2 for n in range(40)]


def meet():
    barrier = threading.Barrier(2, timeout=30)
    assert sorted(on_threads(barrier.wait, [(), ()], 2)) == [0, 1]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_calls_overlap_in_a_forked_process_too():
    meet()
    child = multiprocessing.get_context("fork").Process(target=meet)
    child.start()
    child.join(60)
    assert child.exitcode == 0
