"""What is known about the scores: a weighted graph of the items, whose Laplacian is the Fisher information."""

from typing import NamedTuple

import numpy as np
import scipy  # which loads its parts on first use
from scipy.sparse import coo_array, csr_array, diags_array
from scipy.special import ndtr

from crowd.comparisons.pairs import task_answers, task_items
from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import Consensus
from labelvet_base.arrays import Floats, Ints

MAX_DENSE_ITEMS = 2000  # up to here the covariance is exact; beyond, it is sampled and no dense matrix is built
DRAWS = 32
SAME_SCORE = 1e-9  # closer than this, only rounding tells two scores apart


class Uncertainty(NamedTuple):
    item: Floats  # the variance of each score about its group's mean
    pair: csr_array  # at [first, second] of each compared pair: the variance of the difference


def graph_of(first: Ints, second: Ints, information: Floats, n_items: int) -> csr_array:
    """Item × item, in the upper triangle. Every compared pair keeps an entry, however little it tells."""
    return coo_array((np.maximum(information, 1e-12), (first, second)), shape=(n_items, n_items)).tocsr()


def net_by_item(first: Ints, second: Ints, values: Floats, n_items: int) -> np.ndarray:
    """Each value added to its first item, and taken from its second."""
    return np.bincount(first, values, n_items) - np.bincount(second, values, n_items)


def precision_of(graph: csr_array, prior_variance: float) -> csr_array:
    both = graph + graph.T
    return (diags_array(both.sum(axis=1) + 1 / prior_variance) - both).tocsr()


def solve(precision: csr_array, gradient: Floats) -> Floats:
    from scipy.sparse.linalg import cg  # slow to import

    return cg(precision, gradient, rtol=1e-10, maxiter=500, M=diags_array(1 / precision.diagonal()))[0]


def uncertainty(graph: csr_array, prior_variance: float, group: Ints, seed: int) -> Uncertainty:
    """Comparisons say nothing about a group's mean, so its variance is left out. An item alone keeps the prior's."""
    precision = precision_of(graph, prior_variance)
    edges = graph.tocoo()
    size = np.bincount(group)[group]
    if len(group) <= MAX_DENSE_ITEMS:
        covariance = scipy.linalg.lapack.dpotri(scipy.linalg.cholesky(precision.toarray()))[0]  # its upper triangle
        item = covariance.diagonal()
        pair = item[edges.row] + item[edges.col] - 2 * covariance[edges.row, edges.col]
    else:
        item, pair = _sampled_variances(precision, edges, prior_variance, group, np.random.default_rng(seed))
    item = np.where(size > 1, np.maximum(item - prior_variance / size, 0), prior_variance)
    return Uncertainty(item, graph_of(edges.row, edges.col, pair, len(group)))


def _sampled_variances(
    precision: csr_array, edges: coo_array, prior_variance: float, group: Ints, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draw from the posterior by perturbing the gradient. Only what an item inherits from neighbours is sampled."""
    n_items = len(group)
    diagonal, size = precision.diagonal(), np.bincount(group)
    inherited, pair = np.zeros(n_items), np.zeros(edges.nnz)
    for _ in range(DRAWS):
        noise = net_by_item(edges.row, edges.col, rng.normal(0, np.sqrt(edges.data)), n_items)
        draw = solve(precision, noise + rng.normal(0, prior_variance**-0.5, n_items))
        draw -= (np.bincount(group, draw) / size)[group]
        inherited += (draw - precision @ draw / diagonal) ** 2 / DRAWS
        pair += (draw[edges.row] - draw[edges.col]) ** 2 / DRAWS
    from_group_mean = prior_variance / size[group] * (1 - 1 / (prior_variance * diagonal)) ** 2
    return 1 / diagonal + inherited + from_group_mean, pair


def winners(shard: AnswerShard, score: Floats, pair_variance: csr_array) -> Consensus:
    """The item with the higher score wins. The confidence is the probability that its true score is the higher."""
    first, second = task_items(shard)
    lead = score[first] - score[second]
    lead[np.abs(lead) < SAME_SCORE] = 0
    return Consensus(task_answers(shard, np.sign(lead)), ndtr(np.abs(lead) / np.sqrt(pair_variance[first, second])))
