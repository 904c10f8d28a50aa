"""The model of pairwise choices: Bradley-Terry with ties, and workers who may be careless or reversed.

docs/models/pairs.md has the equations. Outcomes are as the worker saw them, and indexed left wins, tie, right wins.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from crowd.comparisons.information import graph_of, net_by_item
from crowd.comparisons.pairs import task_items
from crowd.core.answer_shard import AnswerShard
from crowd.core.payloads import columns_of
from crowd.core.sums import sum_by
from labelvet_base.arrays import Floats, Ints

# Type of worker × the shares of their answers that are attentive, reversed and careless.
TYPES = np.array(
    [[0.995, 0, 0.005], [0.9, 0, 0.1], [0.7, 0, 0.3], [0.4, 0, 0.6], [0, 0, 1], [0, 0.95, 0.05], [0, 0.6, 0.4]]
)
TYPE_PSEUDO_COUNTS = np.array([2.0, 1.0, 0.5, 0.3, 0.5, 0.15, 0.05])
ATTENTIVE, REVERSED, CARELESS = range(3)

LEAN_SIZE = 0.3  # the standard deviation expected of the crowd's lean, and of a worker's about it
TIE_PSEUDO_ANSWERS = 5.0
MAX_TIE_RATE = 0.95
MAX_LEAD = 300.0  # keeps the odds finite
BLOCK = 4096  # answers at a time, whose arrays then stay in the cache


class Workers(NamedTuple):
    types: Floats  # worker × type, probabilities
    lean: Floats  # towards the left, in log odds
    tie_rate: Floats  # between equal items
    crowd_lean: float
    lean_variance: float

    @property
    def shares(self) -> Floats:
        """Worker × (attentive, reversed, careless)."""
        return np.einsum("wt,tm->wm", self.types, TYPES)


class Items(NamedTuple):
    score: Floats
    variance: Floats  # of each score, were all the others known
    prior_variance: float


class Statistics(NamedTuple):
    gradient: Floats  # by item
    graph: csr_array
    evidence: Floats  # worker × type: the log likelihood
    lean_gradient: Floats  # by worker
    lean_information: Floats
    expected_ties: Floats


class Rows(NamedTuple):
    """By answer."""

    lead: Floats  # of the left item
    gradient: Floats  # of the log likelihood, in the lead
    information: Floats
    lean_gradient: Floats
    lean_information: Floats
    expected_tie: Floats

    def lead_without_own(self, variance: Floats) -> tuple[Floats, Floats]:
        """The lead and its variance as they would be without this answer, by one Newton step."""
        without = variance / np.maximum(1 - variance * self.information, 0.1)
        return self.lead - without * self.gradient, without


def first_workers(n_workers: int, tie_rate: float) -> Workers:
    """All start attentive: wider scores with more carelessness fit nearly as well, and a fit started there stays."""
    types = np.tile(np.eye(len(TYPES))[0], (n_workers, 1))
    return Workers(types, np.zeros(n_workers), np.full(n_workers, min(tie_rate, MAX_TIE_RATE)), 0.0, LEAN_SIZE**2)


def outcome_probabilities(lead: Floats, tie_rate: Floats | float) -> tuple[Floats, Floats]:
    """Outcome × answer: Rao and Kupper's probabilities, and their derivatives in the lead."""
    left, _, right = probability = _probabilities(lead, tie_rate)
    return probability, probability * np.array([1 - left, right - left, right - 1])


def _probabilities(lead: Floats, tie_rate: Floats | float) -> Floats:
    odds, margin = np.exp(np.clip(lead, -MAX_LEAD, MAX_LEAD)), (1 + tie_rate) / (1 - tie_rate)
    left, right = odds / (odds + margin), 1 / (1 + odds * margin)
    return np.array([left, (margin * margin - 1) * left * right, right])


class _Block(NamedTuple):
    """Some answers, each with the parameters of its items and its worker."""

    lead: Floats
    variance: Floats  # of the lead
    lean: Floats
    tie_rate: Floats
    types: Floats  # type × answer
    habit: Floats
    given: Ints  # the answers' own places in a table of outcome × answer


def _blocks(shard: AnswerShard, habit: Floats, items: Items, workers: Workers) -> Iterator[_Block]:
    columns = *columns_of(shard.answer), shard.worker
    types = workers.types.T.copy()
    for first in range(0, shard.n_labels, BLOCK):
        left, right, outcome, worker = (column[first : first + BLOCK].astype(np.intp) for column in columns)
        yield _Block(
            items.score[left] - items.score[right],
            items.variance[left] + items.variance[right],
            workers.lean[worker],
            workers.tie_rate[worker],
            types.take(worker, axis=1),
            habit[:, first : first + BLOCK].copy(),
            (1 - outcome) * len(worker) + np.arange(len(worker)),
        )


def rows_of(shard: AnswerShard, habit: Floats, items: Items, workers: Workers) -> Rows:
    """`habit` is outcome × answer: the probabilities of a careless answer."""
    return Rows(*np.hstack([_rows(block) for block in _blocks(shard, habit, items, workers)]))


def _rows(block: _Block) -> Rows:
    lead, variance, lean, tie_rate, types, habit, given = block
    flattening = _flattening(variance)
    straight, straight_slope = outcome_probabilities(flattening * (lean + lead), tie_rate)
    backward, backward_slope = outcome_probabilities(flattening * (lean - lead), tie_rate)

    # The worker's type as their other answers show it.
    types = types / _by_type(straight, backward, block)
    attentive, reversed_, careless = np.einsum("ta,tm->ma", types, TYPES) / types.sum(axis=0)
    probability = attentive * straight + reversed_ * backward + careless * habit + 1e-100

    def gradient_and_information(slope: Floats) -> tuple[Floats, Floats]:
        relative = slope / probability
        return relative.take(given), flattening * np.sum(slope * relative, axis=0)

    straight_slope *= attentive
    backward_slope *= reversed_
    in_lead = gradient_and_information(straight_slope - backward_slope)
    in_lean = gradient_and_information(straight_slope + backward_slope)
    expected_tie = attentive * straight[1] + reversed_ * backward[1] + careless * tie_rate
    return Rows(lead, *in_lead, *in_lean, expected_tie)


def _flattening(variance: Floats) -> Floats:
    """The logistic curve, averaged over a normal lead of this variance, is nearly the curve at the lead times this."""
    return 1 / np.sqrt(1 + np.pi * variance / 8)


def _by_type(straight: Floats, backward: Floats, block: _Block) -> Floats:
    """Type × answer: the probability of the answer given."""
    return np.einsum("tm,ma->ta", TYPES, [each.take(block.given) for each in (straight, backward, block.habit)])


def _evidence(block: _Block, rows: Rows) -> Floats:
    """Type × answer. A worker's type is judged by scores that the answer itself did not move."""
    lead, variance = rows.lead_without_own(block.variance)
    flattening = _flattening(variance)
    straight = _probabilities(flattening * (block.lean + lead), block.tie_rate)
    backward = _probabilities(flattening * (block.lean - lead), block.tie_rate)
    return np.log(_by_type(straight, backward, block))


def statistics_of(shard: AnswerShard, habit: Floats, items: Items, workers: Workers) -> Statistics:
    table = np.empty((len(Rows._fields) + len(TYPES), shard.n_labels))
    for number, block in enumerate(_blocks(shard, habit, items, workers)):
        rows = _rows(block)
        np.stack([*rows, *_evidence(block, rows)], out=table[:, number * BLOCK : (number + 1) * BLOCK])
    rows, evidence = Rows(*table[: -len(TYPES)]), table[-len(TYPES) :]

    by_worker = partial(sum_by, shard.worker.astype(np.intp), n_groups=shard.n_workers)
    left, right, _ = columns_of(shard.answer)
    return Statistics(
        net_by_item(left, right, rows.gradient, shard.n_classes),
        graph_of(*task_items(shard), np.add.reduceat(rows.information, shard.starts[:-1]), shard.n_classes),
        np.stack(list(map(by_worker, evidence)), axis=1),
        *map(by_worker, (rows.lean_gradient, rows.lean_information, rows.expected_tie)),
    )


def update_types(evidence: Floats, old: Floats) -> Floats:
    """Each worker's type, and by EM the share of each type in the crowd."""
    likelihood = softmax(evidence, axis=1)
    types = old
    for _ in range(10):
        types = likelihood * (types.sum(axis=0) + TYPE_PSEUDO_COUNTS)
        types /= types.sum(axis=1, keepdims=True)
    return types


def update_leans(statistics: Statistics, old: Workers) -> Workers:
    """A Fisher scoring step in a random-effects model, with MacKay's update of its variance."""
    information = statistics.lean_information
    evidence = statistics.lean_gradient + information * old.lean
    pooling = 1 / (1 + information * old.lean_variance)
    crowd = np.sum(pooling * evidence) / (np.sum(pooling * information) + 1 / LEAN_SIZE**2)
    lean = pooling * (crowd + old.lean_variance * evidence)
    variance = (np.sum((lean - crowd) ** 2) + 2 * LEAN_SIZE**2) / (np.sum(1 - pooling) + 2)
    return old._replace(lean=old.lean + np.clip(lean - old.lean, -1, 1), crowd_lean=crowd, lean_variance=variance)


def update_tie_rates(expected: Floats, ties: Ints, old: Floats) -> Floats:
    """Match each worker's expected ties to those they gave, shrunk towards the crowd's rate."""
    if not ties.any():
        return old
    exposure = expected / old
    crowd = ties.sum() / exposure.sum()
    return np.minimum((ties + TIE_PSEUDO_ANSWERS * crowd) / (exposure + TIE_PSEUDO_ANSWERS), MAX_TIE_RATE)
