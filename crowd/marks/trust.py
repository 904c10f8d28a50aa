"""Whom the experts' answers contradict. Workers who collude agree so well that EM alone would follow them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import expit, logit

from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import AnswerShards, Distance
from crowd.core.payloads import lists_of, structs_of
from crowd.core.task_index import starts_of
from crowd.marks.marks import Marks, differs_from_previous
from labelvet_base.arrays import Floats, Ints

PSEUDO_SIMILARITY = 0.25
HOSTILE_SHARE = 0.05  # of workers, before any data
# A worker's similarity to the truth, as a share of what is typical of the same tasks
HOSTILE_RATE, HONEST_RATE = 0.05, 0.6
MARKS_AN_ANSWER = 2.0  # how many independent trials one answer counts as


class Trust(NamedTuple):
    """By worker, the experts last, from 0 to 1."""

    at_start: Floats  # of EM. It falls on little evidence, since EM can undo it.
    lasting: Floats  # the probability that their marks are not in the wrong places on purpose


def trust_from_experts(shards: AnswerShards, distance: Distance) -> Trust:
    """A worker is judged against the others on the same tasks, so nobody is blamed for a task that all got wrong.

    The experts' few tasks, which may be corrections, are too little for a lasting verdict. So on the other tasks the
    worker whom they confirm most stands in for them.
    """
    if not shards.size.gold:
        return Trust(*np.ones((2, shards.size.workers + 1)))
    tried = shards.sum(_against_experts, distance)
    own, typical = tried
    at_start = np.minimum((own + PSEUDO_SIMILARITY) / (typical + PSEUDO_SIMILARITY), 1) ** 2
    if typical.any():
        at_start[typical == 0] = at_start[typical > 0].mean()
    evidence = _log_odds_of_honest(*tried + shards.sum(_against_stand_ins, distance, _log_odds_of_honest(*tried)))
    lasting = expit(evidence - logit(HOSTILE_SHARE))
    return Trust(np.append(at_start, 1.0), np.append(lasting, 1.0))


def _log_odds_of_honest(own: Floats, typical: Floats) -> Floats:
    """The log-likelihood ratio of two Poisson rates of matching."""
    return MARKS_AN_ANSWER * (own * np.log(HONEST_RATE / HOSTILE_RATE) - typical * (HONEST_RATE - HOSTILE_RATE))


def _against_experts(shard: AnswerShard, distance: Distance) -> Floats:
    starts, rows = shard.rows_of(shard.gold_task)
    expert = np.repeat(np.arange(len(shard.gold_task)), np.diff(starts))
    return _sums(shard, rows, expert, 1 - distance(shard.answer, shard.gold_answer, rows, expert))


def _against_stand_ins(shard: AnswerShard, distance: Distance, evidence: Floats) -> Floats:
    """Labels are ignored, since a worker who swaps them can still show where the objects are."""
    task = shard.task_of_label()
    stand_in = np.lexsort((-evidence.round(9)[shard.worker], task))[shard.starts[:-1]][task]
    is_judged = (evidence[shard.worker[stand_in]] > 0) & (shard.worker != shard.worker[stand_in])
    rows = np.flatnonzero(is_judged & ~np.isin(task, shard.gold_task))
    places = _without_labels(shard.answer)
    return _sums(shard, rows, task[rows], 1 - distance(places, places, rows, stand_in[rows]))


def _sums(shard: AnswerShard, rows: Ints, task: Ints, similarity: Floats) -> Floats:
    """(2, workers): the sums of a worker's own similarity and of their tasks' typical one.

    In the typical one each answer weighs by its similarity, so that a hostile majority does not lower the standard.
    """
    typical = np.bincount(task, similarity**2) / np.maximum(np.bincount(task, similarity), 1e-12)
    sums = [np.bincount(shard.worker[rows], values, shard.n_workers) for values in (similarity, typical[task])]
    return np.array(sums, float)


def _without_labels(lists: pa.Array) -> pa.Array:
    marks = Marks.of(lists)
    kept = differs_from_previous([marks.owner(), *marks.edges.T])  # each list is sorted by its edges
    items = structs_of(lists.type.value_type, *marks.edges[kept].T, np.zeros_like(marks.label[kept]))
    return lists_of(starts_of(kept)[marks.starts], items)
