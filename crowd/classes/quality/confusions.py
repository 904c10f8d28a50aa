"""Which classes the crowd, and each worker, take for which. Sparse, so that it works with any number of classes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crowd.classes.quality.leave_one_out import NO_CLASS
from crowd.core.shard import Shard
from labelvet_base.arrays import Ints

MAX_TRACKED = 2_000_000  # past so many cells, each worker's rarest are forgotten between shards
FEWEST_TIMES = 2  # a single confusion may be a slip


class Confusions(NamedTuple):
    """Cells of worker × true class × given class, off the diagonal."""

    cell: Ints
    times: Ints


@dataclass(frozen=True)
class ConfusionSum:
    """Confusions that `Shards.sum` can add."""

    cells: Confusions
    workers: int
    classes: int

    def __add__(self, other: "ConfusionSum") -> "ConfusionSum":
        return replace(self, cells=merge_confusions(self.cells, other.cells, self.workers, self.classes))


def crowd_confusions(shard: Shard, clear_class: Ints) -> Ints:
    """True class × given class."""
    classes = shard.n_classes
    cell = (clear_class.astype(np.intp) - NO_CLASS) * classes + shard.label
    return np.bincount(cell, minlength=(classes + 1) * classes).reshape(-1, classes)[1:]


def worker_confusions(shard: Shard, clear_class: Ints) -> Confusions:
    classes = shard.n_classes
    wrong = np.flatnonzero((clear_class != NO_CLASS) & (clear_class != shard.label))
    cell = (shard.worker[wrong].astype(np.int64) * classes + clear_class[wrong]) * classes + shard.label[wrong]
    return Confusions(*np.unique(cell, return_counts=True))


def merge_confusions(left: Confusions, right: Confusions, workers: int, classes: int) -> Confusions:
    cell = np.concatenate([left.cell, right.cell])
    times = np.concatenate([left.times, right.times])
    order = np.argsort(cell, kind="stable")  # which merges two sorted runs in linear time
    first = np.flatnonzero(np.diff(cell[order], prepend=-1))
    merged = Confusions(cell[order[first]], np.add.reduceat(times[order], first))
    return merged if len(first) <= MAX_TRACKED else _commonest(merged, classes, max(MAX_TRACKED // workers // 2, 3))


def main_confusions(confusions: Confusions, classes: int, most: int) -> tuple[Ints, Ints, Ints, Ints]:
    """Worker, true class, given class and times, for each worker's few commonest, in that order."""
    repeated = confusions.times >= FEWEST_TIMES
    cell, times = _commonest(Confusions(confusions.cell[repeated], confusions.times[repeated]), classes, most)
    return cell // classes**2, cell // classes % classes, cell % classes, times


def _commonest(confusions: Confusions, classes: int, most: int) -> Confusions:
    order = np.lexsort((-confusions.times, confusions.cell // classes**2))
    worker = confusions.cell[order] // classes**2
    kept = order[np.arange(len(worker)) - np.searchsorted(worker, worker) < most]
    return Confusions(confusions.cell[kept], confusions.times[kept])
