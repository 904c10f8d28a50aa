"""Cohen's kappa for each pair of workers, on the tasks that both answered.

It is 1 − their mean distance on the same task / their mean distance on any two of those tasks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from crowd.core.answer_shard import AnswerShard
from crowd.core.kind import AnswerShards, Distance
from crowd.core.shard import Shard
from crowd.core.shards import Shards
from crowd.core.task_index import WORKER_CODE, TaskIndex, starts_of
from labelvet_base.arrays import Floats, Ints
from labelvet_base.compile import kernel

# For distances that cost time: a pair is compared on a sample of so many of its tasks, each with so many others.
TASKS_SAMPLED = 200
CHANCE_DRAWS = 3
ROUNDING = 1e-12


class WorkerPairs(NamedTuple):
    """The arrays are worker × worker, for the workers that were compared."""

    workers: Ints  # their codes, in rising order
    tasks: Ints
    kappa: Floats  # NaN where the two share no task, or chance would agree as well


# From the workers to compare, in one pass: the tasks that each two share, their observed and their chance distance.
Distances: TypeAlias = Callable[[Ints], tuple[Floats, Floats, Floats]]


def tasks_by_worker(shard: TaskIndex, n_workers: int) -> Ints:
    """Of the tasks that have another answer."""
    counted = shard.is_first_answer()
    counted[shard.starts[:-1][shard.votes == 1]] = False
    return np.bincount(shard.worker[counted], minlength=n_workers)


def worker_pairs(workers: Ints, distances: Distances) -> WorkerPairs:
    if len(workers) < 2:
        return WorkerPairs(workers[:0], np.zeros((0, 0), int), np.zeros((0, 0)))
    with np.errstate(divide="ignore", invalid="ignore"):
        shared, observed, chance = distances(workers)
        kappa = np.where(chance > 0, np.round(1 - observed / chance, 12) + 0.0, np.nan)
    return WorkerPairs(workers, shared.astype(np.int64), kappa)


def raw_agreement(shards: Shards) -> Floats:
    """Worker × worker, for all: the share of their tasks with the same class. NaN where two share none."""
    n_workers = shards.size.workers
    shared, same = (cells.table(n_workers) for cells in shards.sum(_shared_and_same))
    np.fill_diagonal(shared, 0)
    return np.divide(same, shared, out=np.full_like(shared, np.nan), where=shared > 0)


def nominal_distances(shards: Shards, workers: Ints) -> tuple[Floats, Floats, Floats]:
    same, margins = shards.sum(_nominal_sums, workers)
    # margins[k, a, b] is how often a gave class k on the tasks shared with b. Meet it with margins[k, b, a].
    size = len(workers)
    shared = np.rint(margins.table(size))
    first, second = np.divmod(margins.places % size**2, size)
    mirrored = margins.at(margins.places + (second - first) * (size - 1))
    chance = 1 - _Cells(margins.places, margins.values * mirrored).table(size) / shared**2
    return shared, 1 - same / shared, np.where(chance > ROUNDING, chance, 0)


def squared_distances(
    shards: Shards[Any], numbers: Callable[[Any], Floats], workers: Ints
) -> tuple[Floats, Floats, Floats]:
    """Quadratic weights. `numbers(shard)` gives each answer as a number."""
    centre = shards.sum(_total, numbers) / shards.size.labels  # so that large numbers keep their precision
    shared, *sums = shards.sum(_moments, numbers, centre, workers, shards.size.workers)
    shared = np.rint(shared)
    mean, square, product = (each / shared for each in sums)
    squares = square + square.T
    chance = squares - 2 * mean * mean.T
    return shared, squares - 2 * product, np.where(chance > ROUNDING * squares, chance, 0)


def sampled_distances(shards: AnswerShards, distance: Distance, workers: Ints) -> tuple[Floats, Floats, Floats]:
    """For any distance. Chance is estimated by pairing one worker's answers with the other's to other tasks."""
    most = max(TASKS_SAMPLED // len(shards.shards.pieces), CHANCE_DRAWS + 1)
    shared, sums = shards.sum(_shared_and_sampled, distance, workers, most)
    shared = np.rint(shared)
    sums = sums + sums.transpose(0, 2, 1)
    observed, elsewhere = sums[2:] / sums[:2]
    return shared, observed, (observed + (shared - 1) * elsewhere) / shared


@dataclass(frozen=True)
class _Cells:
    """The cells that are not zero in a stack of worker × worker tables."""

    places: Ints  # in the flattened stack, rising
    values: Floats

    @classmethod
    def of(cls, table: Floats, layer: int = 0) -> "_Cells":
        places = np.flatnonzero(table)
        return cls(places + layer * table.size, table.ravel()[places])

    def __add__(self, other: "_Cells") -> "_Cells":
        places, cell = np.unique(np.append(self.places, other.places), return_inverse=True)
        return _Cells(places, np.bincount(cell, np.append(self.values, other.values)).astype(float))

    def at(self, places: Ints) -> Floats:
        found = np.searchsorted(self.places, places).clip(max=len(self.places) - 1)
        return np.where(self.places[found] == places, self.values[found], 0)

    def table(self, size: int) -> Floats:
        """The sum of the stack."""
        return np.bincount(self.places % size**2, self.values, size**2).astype(float).reshape(size, size)


class _Answers(NamedTuple):
    """The answers of the workers who are compared."""

    rows: Ints
    task: Ints  # numbered among these answers
    starts: Ints
    worker: Ints  # the place
    share: Floats  # a worker's several answers to one task share one vote
    n_workers: int

    def products(self, left: Floats | None = None, right: Floats | None = None, only: Ints | None = None) -> Floats:
        """[a, b] sums a's `left` times b's `right` on the same task, over all or `only` some of a's answers."""
        own = np.arange(len(self.rows)) if only is None else only
        left, right = (self.share if values is None else self.share * values for values in (left, right))
        return _products(self.starts, self.task, self.worker, own, left, right, self.n_workers)

    def same(self, label: Ints) -> Floats:
        """[a, b] counts the tasks on which they gave the same class."""
        return _same(self.starts, self.worker, label, self.share, self.n_workers)


@kernel
def _products(starts: Ints, task: Ints, worker: Ints, own: Ints, left: Floats, right: Floats, size: int) -> Floats:
    sums = np.zeros((size, size))
    for row in own:
        for other in range(np.uint64(starts[task[row]]), np.uint64(starts[task[row] + 1])):
            sums[np.uint32(worker[row]), np.uint32(worker[other])] += left[row] * right[other]
    return sums


@kernel
def _same(starts: Ints, worker: Ints, label: Ints, share: Floats, size: int) -> Floats:
    sums = np.zeros((size, size))
    for task in range(len(starts) - 1):
        rows = range(np.uint64(starts[task]), np.uint64(starts[task + 1]))
        for row in rows:
            for other in rows:
                is_same = label[row] == label[other]
                sums[np.uint32(worker[row]), np.uint32(worker[other])] += share[row] * share[other] * is_same
    return sums


def _places(workers: Ints, n_workers: int) -> Ints:
    """Each worker's place among those compared, or −1."""
    place = np.full(n_workers, -1, WORKER_CODE)
    place[workers] = np.arange(len(workers))
    return place


def _answers(shard: TaskIndex, place: Ints) -> _Answers:
    rows = np.flatnonzero((place >= 0).take(shard.worker))
    task = np.searchsorted(shard.starts, rows.astype(shard.starts.dtype), side="right")
    worker = place[shard.worker[rows]]
    is_new_task = np.diff(task, prepend=-1) != 0
    repeat = np.cumsum(is_new_task | (np.diff(worker, prepend=-1) != 0)) - 1
    share = 1 / np.bincount(repeat)[repeat]
    starts = np.append(np.flatnonzero(is_new_task), len(rows))
    return _Answers(rows, np.cumsum(is_new_task) - 1, starts, worker, share, int(place.max()) + 1)


def _shared_and_same(shard: Shard) -> tuple[_Cells, _Cells]:
    answers = _answers(shard, np.arange(shard.n_workers, dtype=WORKER_CODE))
    return _Cells.of(answers.products()), _Cells.of(answers.same(shard.label[answers.rows]))


def _nominal_sums(shard: Shard, workers: Ints) -> tuple[Floats, _Cells]:
    answers = _answers(shard, _places(workers, shard.n_workers))
    label = shard.label[answers.rows]
    by_class = np.split(np.argsort(label, kind="stable"), starts_of(np.bincount(label))[1:-1])
    layers = [_Cells.of(answers.products(only=own), code) for code, own in enumerate(by_class) if len(own) or not code]
    places = np.concatenate([layer.places for layer in layers])
    return answers.same(label), _Cells(places, np.concatenate([layer.values for layer in layers]))


def _total(shard: TaskIndex, numbers: Callable[[Any], Floats]) -> float:
    return float(numbers(shard).sum())


def _moments(
    shard: TaskIndex, numbers: Callable[[Any], Floats], centre: float, workers: Ints, n_workers: int
) -> tuple[Floats, ...]:
    """[a, b] counts their shared tasks, and over those sums a's number, its square, and its product with b's."""
    answers = _answers(shard, _places(workers, n_workers))
    values = numbers(shard)[answers.rows] - centre
    return answers.products(), answers.products(values), answers.products(values**2), answers.products(values, values)


def _shared_and_sampled(shard: AnswerShard, distance: Distance, workers: Ints, most: int) -> tuple[Floats, Floats]:
    place = _places(workers, shard.n_workers)
    return _answers(shard, place).products(), _sampled_sums(shard, distance, place, most)


def _sampled_sums(shard: AnswerShard, distance: Distance, place: Ints, most: int) -> Floats:
    """4 × worker × worker, above the diagonal: counts on the same task and on others, then sums of distances."""
    n_workers = int(place.max()) + 1
    first, second = _sampled_rows(shard, place, most)
    pair = place[shard.worker[first]] * n_workers + place[shard.worker[second]]
    size = np.bincount(pair, minlength=n_workers**2)
    start = starts_of(size)[pair]
    if not len(pair):
        return np.zeros((4, n_workers, n_workers))
    # Shift 0 is the same task. Each further shift meets the other worker's answer to another of the pair's tasks.
    shift, own = np.nonzero(np.arange(CHANCE_DRAWS + 1)[:, None] < size[pair])
    other = start[own] + (own - start[own] + shift) % size[pair[own]]
    # One call on only these rows, since a distance may first prepare all the answers that it is given.
    rows, ends = np.unique(np.concatenate([first, second]), return_inverse=True)
    answers = shard.answer.take(rows)
    apart = distance(answers, answers, ends[own], ends[len(first) + other])
    cell = np.sign(shift) * n_workers**2 + pair[own]
    counts, sums = (np.bincount(cell, weight, 2 * n_workers**2) for weight in (np.ones(len(cell)), apart))
    return np.concatenate([counts, sums], dtype=float).reshape(4, n_workers, n_workers)


def _sampled_rows(shard: AnswerShard, place: Ints, most: int) -> tuple[Ints, Ints]:
    """Two workers' rows on one task: for each pair of workers in turn, at most `most` of them, in random order."""
    rng = np.random.default_rng(shard.index)
    worker = place[shard.worker]
    task = shard.task_of_label()
    found = []
    for one in range(place.max()):
        own = rng.permutation(np.flatnonzero(worker == one))
        starts, second = shard.rows_of(task[own])
        first = np.repeat(own, np.diff(starts))
        later = np.flatnonzero(worker[second] > one)
        later = later[np.argsort(worker[second[later]], kind="stable")]
        partner = worker[second[later]]
        kept = later[np.arange(len(later)) - np.searchsorted(partner, partner) < most]
        found.append((first[kept], second[kept].astype(np.int64)))
    first, second = map(np.concatenate, zip(*found, strict=True))
    return first, second
