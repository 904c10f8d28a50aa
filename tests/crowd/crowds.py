"""Crowds for tests of the mathematics: split into shards, in-process or on Dask."""

from dataclasses import replace

import numpy as np

from cluster.shards import load_shards
from crowd.classes.simulate import simulate_crowd
from crowd.core.shard import shard_from_codes


def simulated(tasks=60, classes=2, good=4, random=1, malicious=1, votes=None, gold=0, seed=0):
    """A simulated shard whose first `gold` tasks have an expert label, and its truth."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=tasks)
    made = simulate_crowd(truth, classes, good=good, random=random, malicious=malicious, votes=votes, rng=rng)
    return made.shard.with_gold(np.arange(gold), truth[:gold]), truth


def from_matrix(matrix, classes=2):
    """A shard from task × worker class codes, with -1 for a missing label."""
    matrix = np.asarray(matrix)
    task, worker = np.nonzero(matrix >= 0)
    return shard_from_codes(task, worker, matrix[task, worker], matrix.shape[1], classes)


def to_matrix(shard):
    matrix = np.full((shard.n_tasks, shard.n_workers), -1)
    matrix[shard.task_of_label(), shard.worker] = shard.label
    return matrix


def split(shard, parts=1, client=None):
    """The shard's tasks in order, in so many shards."""
    runs = np.array_split(np.arange(shard.n_tasks), parts)
    pieces = [replace(shard.take_tasks(run), index=index) for index, run in enumerate(runs)]
    return load_shards(client, replace, [(piece,) for piece in pieces])


def probabilities(shards, fit):
    return np.concatenate(shards.gather(fit.probabilities))
