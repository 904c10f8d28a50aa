"""Comparisons as plain arrays, whichever side each item was shown on, and the groups of items that they connect."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array

from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import AnswerShards
from crowd.core.payloads import PAIR, columns_of, structs_of
from crowd.core.task_index import WORKER_CODE, starts_of
from labelvet_base.arrays import Floats, Ints


class Ordered(NamedTuple):
    """Comparisons with the lower item code first."""

    first: Ints
    second: Ints
    outcome: Ints  # 1 if the first wins, 0 for a tie, −1 if the second wins
    side: Ints  # 1 if the first was shown on the left, else −1


def ordered(answers: pa.Array) -> Ordered:
    left, right, outcome = columns_of(answers)
    side = np.where(left <= right, 1, -1).astype(np.int8)
    return Ordered(np.minimum(left, right), np.maximum(left, right), outcome * side, side)


def shard_of(worker: Ints, left: Ints, right: Ints, outcome: Ints, n_workers: int, n_items: int) -> AnswerShard:
    """Comparisons in any order as one shard, with a task for each pair of items."""
    pair = np.minimum(left, right).astype(np.int64) * n_items + np.maximum(left, right)
    order = np.lexsort((outcome, left, worker, pair))
    starts = starts_of(np.unique(pair, return_counts=True)[1])
    answer = structs_of(PAIR, left[order], right[order], outcome[order])
    return AnswerShard.of(starts, worker[order].astype(WORKER_CODE), answer, n_workers, n_items)


def task_items(shard: AnswerShard) -> tuple[Ints, Ints]:
    """Each task's first and second item."""
    pairs = ordered(shard.answer.take(shard.starts[:-1]))
    return pairs.first, pairs.second


def task_answers(shard: AnswerShard, outcome: Ints) -> pa.Array:
    """An answer for each task, with its first item on the left."""
    return structs_of(PAIR, *task_items(shard), outcome.astype(np.int8))


def distance(a: pa.Array, b: pa.Array, i: Ints, j: Ints) -> Floats:
    """1 for opposite winners, and ½ between a win and a tie.

    Answers about different items, as in chance agreement, can be lined up in two ways. They get the mean of both.
    """
    one, other = ordered(a), ordered(b)
    same_items = (one.first[i] == other.first[j]) & (one.second[i] == other.second[j])
    x, y = one.outcome[i], other.outcome[j]
    return np.where(same_items, np.abs(x - y), np.abs(x) | np.abs(y)) / 2


def item_groups(shards: AnswerShards, more: pa.Array | None = None) -> Ints:
    """By item: its connected component, numbered from the largest. `more` are further comparisons that connect."""
    n_items = shards.size.classes
    links = shards.map(_spanning_links)
    if more is not None:
        links.append(ordered(more)[:2])
    first, second = map(np.concatenate, zip(*links, strict=True))
    component = _components(first, second, n_items)
    by_size = np.argsort(-np.bincount(component), kind="stable")
    return np.argsort(by_size)[component]


def _spanning_links(shard: AnswerShard) -> tuple[Ints, Ints]:
    """At most one link for each item, which together connect the same items as the shard's tasks."""
    component = _components(*task_items(shard), shard.n_classes)
    root = np.unique(component, return_index=True)[1][component]
    linked = np.flatnonzero(root != np.arange(shard.n_classes))
    return root[linked], linked


def _components(first: Ints, second: Ints, n_items: int) -> Ints:
    from scipy.sparse.csgraph import connected_components  # slow to import

    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(n_items, n_items))
    return connected_components(graph, directed=False)[1]
