"""Dealing shards to the Dask workers."""

import os
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cluster import homes
from cluster.client import local_client
from cluster.homes import deal
from cluster.shards import load_shards
from tests.processes import wait_for

clusters = st.dictionaries(st.sampled_from("abcdef"), st.integers(1, 3), min_size=1)


def test_neighbours_share_a_home():
    assert "".join(deal([None] * 8, {"a": 1, "b": 2, "c": 1})) == "aabbbbcc"


@given(st.integers(1, 70), clusters, clusters)
def test_shares_stay_even_and_no_dask_worker_both_gives_and_takes(count, first, then):
    before = deal([None] * count, first)
    after = deal(before, then)
    held = Counter(after)
    assert held.keys() <= then.keys()
    assert all(abs(held[home] - count * threads / sum(then.values())) < 1 for home, threads in then.items())
    moves = [(old, new) for old, new in zip(before, after, strict=True) if old != new]
    assert not {old for old, _ in moves} & {new for _, new in moves}


def process_id(_):
    return os.getpid()


def test_a_late_dask_worker_takes_its_share_of_the_shards(monkeypatch):
    monkeypatch.setattr(homes, "RECOUNT_SECONDS", 0.05)
    with local_client(1) as client:
        shards = load_shards(client, float, [(number,) for number in range(6)])
        kept = shards.keep(np.square)
        assert shards.sum(np.add, kept) == 70
        client.cluster.scale(2)
        wait_for(lambda: len(client.nthreads()) == 2 and len(set(shards.map(process_id))) == 2)
        wait_for(shards.homes.is_connected)
        assert list(Counter(shards.map(process_id)).values()) == [3, 3]
        assert shards.sum(np.add, kept) == 70
