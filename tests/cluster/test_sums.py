"""Shards' answers are added in one tree, wherever they are computed, and few bytes travel."""

import math
import sys
from typing import NamedTuple

import numpy as np
import pytest
from distributed import Client, get_task_stream
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from cluster import dask_shards
from cluster.shards import load_shards
from cluster.sparse import with_zeros, without_zeros
from crowd.classes.methods import dawid_skene
from crowd.core.shard import shard_from_codes
from crowd.core.shards import LocalShards
from labelvet_base.errors import InputError
from tests.crowd.crowds import split
from tests.processes import wait_for
from tests.traffic import bytes_received


@pytest.fixture(scope="module")
def by_scheduler(client):
    with Client(client.scheduler.address, direct_to_workers=False, set_as_default=False) as indirect:
        yield indirect


@pytest.fixture(params=["directly", "as tasks"])
def either(request, client, by_scheduler):
    return client if request.param == "directly" else by_scheduler


def connected(shards):
    """A Dask worker that is starting or compiling may answer late."""
    if shards.client.direct_to_workers is not False:
        wait_for(shards.homes.is_connected)
    return shards


def test_the_tree_joins_four_neighbours_at_a_time():
    class Term(str):
        def __add__(self, other):
            return Term(f"({self}{other})")

    assert LocalShards("abcdefghi").sum(Term) == "(((((ab)c)d)(((ef)g)h))i)"


@pytest.mark.parametrize("count", [2, 4, 5, 7, 16, 21, 37])
def test_dask_gives_the_same_bits(either, count):
    rng = np.random.default_rng(count)
    tables = rng.normal(size=(count, 2000)) * 10.0 ** rng.integers(-6, 6, (count, 2000))
    tables *= rng.random(tables.shape) < 0.5  # some zeros are negative
    calls = [(table,) for table in tables]
    here = load_shards(None, np.copy, calls).sum(np.copy)
    there = connected(load_shards(either, np.copy, calls)).sum(np.copy)
    assert there.tobytes() == here.tobytes()
    np.testing.assert_allclose(here, [math.fsum(column) for column in tables.T], atol=1e-8)


def test_a_pass_runs_no_task_even_after_its_inputs_were_computed_elsewhere(client):
    shards = connected(load_shards(client, float, [(number,) for number in range(6)]))
    kept = shards.keep(np.square)
    assert shards.sum(np.add, kept) == 70
    shards.homes.of_shard.reverse()  # as if Dask had overruled every preference
    assert shards.sum(np.add, kept) == 70
    with get_task_stream(client) as stream:
        assert shards.sum(np.add, kept) == 70
        assert shards.map(np.add, kept) == [0, 2, 6, 12, 20, 30]
    assert not stream.data


def test_requests_resume_after_they_have_failed(client):
    shards = connected(load_shards(client, float, [(number,) for number in range(6)]))
    client.run(lambda dask_worker: dask_worker.handlers.pop("labelvet") and None)  # as if they had been restarted
    assert shards.sum(np.square) == 55
    with get_task_stream(connected(shards).client) as stream:
        assert shards.sum(np.square) == 55
    assert not stream.data


def refuse_odd(number):
    if number % 2:
        raise InputError(f"shard {number}")
    return number


@pytest.mark.parametrize("verb", ["map", "sum"])
def test_the_first_shards_error_is_raised(either, verb):
    shards = connected(load_shards(either, int, [(number,) for number in (0, 2, 4, 5, 6, 7, 9, 11)]))
    with pytest.raises(InputError, match="shard 5"):
        getattr(shards, verb)(refuse_odd)
    with pytest.raises(InputError, match="shard 5"):
        getattr(shards, verb)(max, shards.keep(refuse_odd))


def bytes_of_a_pass(shards, *call):
    if sys.platform != "linux":
        pytest.skip("needs Linux to count bytes")
    connected(shards).sum(*call)
    before = bytes_received(shards.client)
    shards.sum(*call)
    return bytes_received(shards.client) - before


def test_what_the_client_receives_does_not_grow_with_the_shards(either):
    table = np.ones(100_000)
    for count in (4, 16, 64):
        received = bytes_of_a_pass(load_shards(either, float, [(1,)] * count), np.multiply, table)
        assert 2 * table.nbytes < received < 4.5 * table.nbytes


def test_a_shard_sends_only_the_workers_that_it_has(either):
    rng = np.random.default_rng(0)
    workers, classes, labels = 100_000, 5, 1000
    codes = np.arange(labels) // 5, rng.integers(workers, size=labels), rng.integers(classes, size=labels)
    received = bytes_of_a_pass(split(shard_from_codes(*codes, workers, classes), 4, either), dawid_skene._from_vote)
    assert labels * 8 < received < labels * classes * 12 + 50_000  # one whole table has 20 MB


class Statistics(NamedTuple):
    table: np.ndarray
    rest: tuple


@given(
    st.sampled_from(["f8", "f4", "i8", "u1"]).flatmap(
        lambda kind: arrays(kind, array_shapes(min_side=30, max_side=50))
    ),
    st.booleans(),
)
def test_every_bit_of_a_table_comes_back(table, transposed):
    table[::2] = table[1::4] = 0
    table = table.T if transposed else table
    back = with_zeros(without_zeros(Statistics(table, (1.5, None))))
    assert (type(back), back.rest) == (Statistics, (1.5, None))
    assert (back.table.dtype, back.table.shape, back.table.strides) == (table.dtype, table.shape, table.strides)
    assert back.table.tobytes() == table.tobytes()


@pytest.mark.parametrize(("size", "times_sent_once"), [(10, 0), (100_000, 1)])
def test_only_large_parameters_travel_as_a_task_of_their_own(by_scheduler, size, times_sent_once, monkeypatch):
    sent, send = [], dask_shards.send
    monkeypatch.setattr(dask_shards, "send", lambda client, value: sent.append(value) or send(client, value))
    parameters = np.random.default_rng(0).random(size)
    total = load_shards(by_scheduler, float, [(number,) for number in range(8)]).sum(np.multiply, parameters)
    np.testing.assert_allclose(total, 28 * parameters)
    assert len(sent) == times_sent_once


def test_the_passes_over_one_shard_run_here(client):
    with get_task_stream(client) as stream:
        shards = load_shards(client, float, [(3,)]).derive(np.square)
        assert shards.sum(np.add, shards.keep(np.sqrt)) == 12
    assert not stream.data
