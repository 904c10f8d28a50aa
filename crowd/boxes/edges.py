"""Where a box's edges are. A worker's edge is the true one, plus their bias, plus their noise, which has heavy tails.

Both are in units of the box's own width or height, so the unit of the coordinates does not matter.
"""

from typing import NamedTuple

import numpy as np

from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import AnswerShards
from crowd.core.shards import PerShard
from crowd.marks.candidates import EXPERT, Candidates
from crowd.marks.posterior import Posterior
from labelvet_base.arrays import Floats
from labelvet_base.compile import kernel

DEGREES_OF_FREEDOM = 4.0  # of Student's t
VARIANCE = 0.05**2  # before any data
HOSTILE_VARIANCE = 0.5**2
VARIANCE_PSEUDO_COUNT = 5.0  # boxes
BIAS_VARIANCE = 0.015**2  # of a normal prior
ITERATIONS = 8
REWEIGHTINGS = 3


class Hands(NamedTuple):
    """By worker, the experts last."""

    bias: Floats  # (workers, 4)
    variance: Floats  # the square of t's scale


class Residuals(NamedTuple):
    """By worker, sums over the objects that several marked. Each edge is weighted against being an outlier."""

    boxes: Floats
    weight: Floats  # (workers, 4)
    error: Floats  # (workers, 4)
    squares: Floats  # after the bias, as a mean over the edges


class Located(NamedTuple):
    """(candidates, 4)"""

    edges: Floats
    variance: Floats  # in units of the box's size


def fit_hands(
    shards: AnswerShards, candidates: PerShard[Candidates], posterior: PerShard[Posterior], trust: Floats
) -> Hands:
    hands = Hands(np.zeros((len(trust), 4)), np.full(len(trust), VARIANCE))
    for _ in range(ITERATIONS):
        hands = m_step(shards.sum(_residuals, candidates, posterior, _as_trusted(hands, trust)))
    return _as_trusted(hands, trust)


def _as_trusted(hands: Hands, trust: Floats) -> Hands:
    """A hostile worker's edges count for little, however well others agree with them."""
    return hands._replace(variance=1 / (trust / hands.variance + (1 - trust) / HOSTILE_VARIANCE))


def m_step(residuals: Residuals) -> Hands:
    boxes, weight, error, squares = residuals
    pooled = (squares.sum() + VARIANCE) / (boxes.sum() + 1)
    # The harmonic mean, since a few wild workers would set the plain one.
    typical = (boxes.sum() + 1) / (np.sum(boxes * (boxes + 1) / (squares + pooled)) + 1 / pooled)
    variance = (squares + VARIANCE_PSEUDO_COUNT * typical) / (boxes + VARIANCE_PSEUDO_COUNT)
    bias = error / (weight + variance[:, None] / BIAS_VARIANCE)
    if boxes.any():  # only differences in bias can be seen, so the crowd's mean is set to 0
        bias[boxes > 0] -= np.average(bias, axis=0, weights=boxes / variance)
    return Hands(bias, variance)


def expected_iou(variance: Floats) -> Floats:
    """Of a box whose four edges have normal errors. To first order, IoU is 1 − the sum of their absolute values."""
    return np.exp(-np.sqrt(2 / np.pi * variance).sum(axis=-1))


def expert_edges(found: Candidates, posterior: Posterior, hands: Hands) -> Located:
    """Each candidate as the experts would draw it, which corrects a bias of the whole crowd."""
    edges, variance = e_step(found, posterior.is_object, hands)[1]
    edges += hands.bias[EXPERT] * np.tile(edges[:, 2:] - edges[:, :2], 2)
    # The frame is unknown, so no correction may reach past what was drawn in the task.
    has_marks = np.diff(found.task_candidates) > 0
    first_marks = found.starts[found.task_candidates[:-1][has_marks]]
    task = (np.cumsum(has_marks) - 1)[found.task()]
    low = np.minimum.reduceat(found.edges[:, :2], first_marks)[task]
    high = np.maximum.reduceat(found.edges[:, 2:], first_marks)[task]
    edges = np.clip(edges, np.tile(low, 2), np.tile(high, 2))
    is_box = (edges[:, :2] < edges[:, 2:]).all(axis=1, keepdims=True)
    return Located(np.where(is_box, edges, found.edges[found.starts[:-1]]), variance)


def _residuals(_: AnswerShard, found: Candidates, posterior: Posterior, hands: Hands) -> Residuals:
    return e_step(found, posterior.is_object, hands)[0]


@kernel
def e_step(found: Candidates, is_object: Floats, hands: Hands) -> tuple[Residuals, Located]:
    """Each edge is a weighted mean, reweighted a few times against outliers."""
    n_workers, n_candidates = len(hands.variance), len(found.cue)
    sums = Residuals(np.zeros(n_workers), np.zeros((n_workers, 4)), np.zeros((n_workers, 4)), np.zeros(n_workers))
    located = Located(np.empty((n_candidates, 4)), np.empty((n_candidates, 4)))
    most = np.diff(found.starts).max() if n_candidates else 0
    # The four edges are the inner loops, so that the processor works on them together.
    value, weight = np.empty((most, 4)), np.empty((most, 4))
    size, mean, variance = np.empty(4), np.empty(4), np.empty(4)
    workers, shares = found.worker[found.row], found.share[found.row]
    precisions, edges = (1 / hands.variance)[workers], found.edges
    for candidate in range(n_candidates):
        first = found.starts[candidate]
        n = found.starts[candidate + 1] - first
        for axis in range(2):
            length = 0.0
            for mark in range(first, first + n):
                length += (edges[mark, axis + 2] - edges[mark, axis]) / n
            size[axis] = size[axis + 2] = length
        for k in range(n):
            for edge in range(4):
                offset = (edges[first + k, edge] - edges[first, edge]) / size[edge]
                value[k, edge], weight[k, edge] = offset - hands.bias[workers[first + k], edge], 1.0
        for _ in range(REWEIGHTINGS + 1):
            for edge in range(4):
                total = weighted = 0.0
                for k in range(n):
                    vote = shares[first + k] * weight[k, edge] * precisions[first + k]
                    total += vote
                    weighted += vote * value[k, edge]
                mean[edge], variance[edge] = weighted / total, 1 / total
            for k in range(n):
                precision = precisions[first + k]
                for edge in range(4):
                    square = (value[k, edge] - mean[edge]) ** 2 + variance[edge]
                    weight[k, edge] = (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + square * precision)
        for edge in range(4):
            located.edges[candidate, edge] = edges[first, edge] + mean[edge] * size[edge]
            located.variance[candidate, edge] = variance[edge]
        for k in range(n if n > 1 else 0):
            worker, count, squares = workers[first + k], shares[first + k] * is_object[candidate], 0.0
            for edge in range(4):
                say, error = count * weight[k, edge], value[k, edge] - mean[edge]
                sums.weight[worker, edge] += say
                sums.error[worker, edge] += say * (error + hands.bias[worker, edge])
                squares += say * (error**2 + variance[edge])
            sums.boxes[worker] += count
            sums.squares[worker] += squares / 4
    return sums, located
