"""Agreement on each class or tag: Krippendorff's alpha for "this one" against "not this one"."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from crowd.agreement.categories import pairable_votes
from crowd.agreement.intervals import Coefficient, with_interval
from crowd.core.answer_shard import AnswerShard
from crowd.core.payloads import list_starts
from crowd.core.shard import Shard
from crowd.core.shards import PerShard, Shards
from crowd.core.task_index import TaskIndex
from labelvet_base.arrays import Floats, Ints


class OneClass(NamedTuple):
    labels: int
    alpha: Coefficient
    specific_agreement: float | None  # given one answer with it, the chance that another answer to the task has it


class _Sums(NamedTuple):
    """Over the tasks with two answers or more. In each, `votes` answers hold a class `count` times."""

    tasks: int
    votes: float
    squared_votes: float
    labels: Floats  # by class, on all tasks
    pairable: Floats  # by class: count
    split: Floats  # by class: count · (votes − count) / (votes − 1), the coincidences of the class with any other


def class_counts(shard: Shard) -> csr_array:
    """Task × class."""
    return _counts_of(shard.starts, shard.label, shard.n_classes)


def tag_counts(shard: AnswerShard) -> csr_array:
    """Task × tag."""
    return _counts_of(list_starts(shard.answer)[shard.starts], shard.answer.flatten().to_numpy(), shard.n_classes)


def by_class(shards: Shards[Any], counts: PerShard[csr_array]) -> list[OneClass]:
    """By class code, for a crowd in which some task has two answers. Memory does not grow with tasks × classes."""
    sums = shards.sum(_sums, counts)
    share = sums.pairable / sums.votes
    is_defined = (share > 0) & (share < 1)
    chance = np.where(is_defined, 2 * share * (1 - share), 1.0)
    ratio = 2 * sums.split / sums.votes / chance
    alpha = np.round(1 - ratio * (sums.votes - 1) / sums.votes, 12) + 0.0

    # A task without the class has the influence `absent` for each of its votes.
    absent = ratio * (chance - 2 * share)
    squares = shards.sum(_further_squares, counts, ratio, share, absent) + absent**2 * sums.squared_votes
    squares /= (sums.votes * chance) ** 2
    rare = np.maximum(share, 1 - share) / chance
    return [
        OneClass(
            int(sums.labels[code]),
            with_interval(alpha[code], squares[code], sums.tasks, 1 / chance[code], rare[code])
            if is_defined[code]
            else Coefficient(),
            1 - sums.split[code] / sums.pairable[code] if sums.pairable[code] else None,
        )
        for code in range(len(share))
    ]


def _counts_of(starts: Ints, codes: Ints, n_codes: int) -> csr_array:
    """Row `i` counts `codes[starts[i]:starts[i + 1]]`."""
    counts = csr_array((np.ones(len(codes)), codes, starts), shape=(len(starts) - 1, n_codes), copy=True)
    counts.sum_duplicates()
    return counts


def _cells(shard: TaskIndex, counts: csr_array) -> tuple[Floats, Floats, Floats]:
    """For each class on each task: the task's votes, the class's count and its split. All are 0 for a lone answer."""
    votes = np.repeat(pairable_votes(shard.votes), np.diff(counts.indptr))
    count = counts.data * (votes > 0)
    return votes, count, count * (votes - count) / (votes - 1)


def _sums(shard: TaskIndex, counts: csr_array) -> _Sums:
    votes = pairable_votes(shard.votes)
    _, count, split = _cells(shard, counts)
    totals = (np.bincount(counts.indices, each, counts.shape[1]).astype(float) for each in (counts.data, count, split))
    return _Sums(int(np.count_nonzero(votes)), float(votes.sum()), float((votes**2).sum()), *totals)


def _further_squares(shard: TaskIndex, counts: csr_array, ratio: Floats, share: Floats, absent: Floats) -> Floats:
    """By class: what the tasks that have it add to the squared influences, beyond what they would without it."""
    votes, count, split = _cells(shard, counts)
    code = counts.indices
    without = votes * absent[code]
    influence = without + 2 * split - 2 * count * (ratio * (1 - 2 * share))[code]
    return np.bincount(code, influence**2 - without**2, len(share)).astype(float)
