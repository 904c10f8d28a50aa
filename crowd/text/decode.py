"""From the vote in each slot to one text: a path along the workers' answers, written as they typed it."""

import numpy as np
import pyarrow.compute as pc

from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import Consensus
from crowd.core.sums import sum_by
from crowd.core.task_index import starts_of
from crowd.text.lattice import Lattice
from crowd.text.model import errors_of, posterior, vote_weights
from crowd.text.words import texts_of
from labelvet_base.arrays import Floats, Ints
from labelvet_base.compile import kernel

# To pass from one answer to another, a path must save this many word errors, times the task's disagreement squared.
# That is next to nothing in a transcript. Where wording is free, it mostly keeps one answer whole.
SPLICE_COST = 0.75


def consensus(shard: AnswerShard, lattice: Lattice, error_rate: Floats) -> Consensus:
    task = shard.task_of_label()
    weight = vote_weights(shard, lattice, error_rate)
    wrong, words = errors_of(shard, lattice, weight)
    disagreement = sum_by(task, weight * wrong / words) / sum_by(task, weight)

    node = lattice.network.node
    gain, length = posterior(shard, lattice, weight)
    token = _best_paths(shard.starts, lattice.starts, node, lattice.piece, weight, gain, SPLICE_COST * disagreement**2)
    token_task = task[np.searchsorted(lattice.starts, token, side="right") - 1]
    n_tokens = np.bincount(token_task)
    texts = texts_of(starts_of(n_tokens), lattice.pieces.take(lattice.piece[token]))

    expected_errors = length - sum_by(token_task, gain[node[token]])
    confidence = 1 - expected_errors / np.maximum(np.maximum(length, n_tokens) - 1, 1)
    return Consensus(pc.utf8_trim_whitespace(texts), np.clip(confidence, 0, 1))


@kernel
def _best_paths(
    task_starts: Ints, starts: Ints, node: Ints, piece: Ints, weight: Floats, gain: Floats, splice_cost: Floats
) -> Ints:
    """The tokens of every task's result, in order."""
    chosen = np.empty(len(gain), np.int64)
    n_chosen = 0
    for task in range(len(task_starts) - 1):
        own_starts = starts[task_starts[task] : task_starts[task + 1] + 1]
        first, end = own_starts[0], own_starts[-1]
        lowest = node[first:end].min()
        own_node = node[first:end] - lowest
        previous = np.roll(own_node, 1)  # by token: the node before it in its answer, or -1
        previous[own_starts[:-1] - first] = -1
        path = _best_path(own_node, previous, gain[lowest:], splice_cost[task])
        token_weight = np.repeat(weight[task_starts[task] : task_starts[task + 1]], own_starts[1:] - own_starts[:-1])
        _vote_on_typing(path, own_node, previous, piece[first:end], token_weight)
        chosen[n_chosen : n_chosen + len(path)] = first + path
        n_chosen += len(path)
    return chosen[:n_chosen]


@kernel
def _best_path(node: Ints, previous: Ints, gain: Floats, splice_cost: float) -> Ints:
    """The tokens with the largest total gain, by dynamic programming. A path changes answers only at a shared node."""
    total = np.zeros(len(node))  # by token: of the best path that ends with it
    source = np.full(len(node), -1)  # and that path's token before it
    best = np.full(node.max() + 1, -1)  # by node: its token with the largest total
    for token in np.argsort(node, kind="mergesort"):
        if previous[token] >= 0:
            other = best[previous[token]]
            splice = total[other] - splice_cost > total[token - 1]
            source[token] = other if splice else token - 1
            total[token] = total[source[token]] - splice * splice_cost
        total[token] += gain[node[token]]
        if best[node[token]] < 0 or total[token] > total[best[node[token]]]:
            best[node[token]] = token
    path = [best[-1]]
    while source[path[-1]] >= 0:
        path.append(source[path[-1]])
    return np.array(path[::-1])


@kernel
def _vote_on_typing(path: Ints, node: Ints, previous: Ints, piece: Ints, weight: Floats) -> None:
    """Give each word of the path the case and punctuation that it mostly has after the same word. Ties keep its own."""
    place = np.full(node.max() + 1, -1)  # by node: its place on the path
    place[node[path]] = np.arange(len(path))
    # The ways in which a place was typed are a linked list of tokens, from `latest[place]` through `earlier`.
    latest, earlier = np.full(len(path), -1), np.full(len(node), -1)
    way, support = np.full(len(node), -1), np.zeros(len(node))  # by token: the first one that was typed the same
    for token in range(len(node)):
        at = place[node[token]]
        if at >= 0 and previous[token] == previous[path[at]]:
            same = latest[at]
            while same >= 0 and piece[same] != piece[token]:
                same = earlier[same]
            if same < 0:
                same, earlier[token], latest[at] = token, latest[at], token
            way[token] = same
            support[same] += weight[token]
    for token in range(len(node)):
        at = place[node[token]]
        if way[token] >= 0 and support[way[token]] > support[way[path[at]]]:
            path[at] = token
