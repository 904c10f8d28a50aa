"""Each worker's agreement with themself, on the tasks that they answered more than once."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crowd.agreement.categories import unequal_share
from crowd.core.kind import Kind
from crowd.core.parts import Part
from crowd.core.task_index import POSITION, TaskIndex
from crowd.quality.agreement import distances_within_tasks
from labelvet_base.arrays import Floats


class Repeats(NamedTuple):
    """By worker: sums over the tasks that they repeated."""

    tasks: Floats
    identical: Floats  # the share of pairs of their answers that are the same
    distance: Floats  # the mean distance between them


def repeats_of(_: TaskIndex, part: Part, kind: Kind | None) -> Repeats:
    """From the part, which still has the repeats that the shard leaves out. `kind` is None for classes."""
    shard: Any = part.labels("keep") if kind is None else part.answers("keep")
    if kind and kind.tidy:
        shard = kind.tidy(shard)
    # Each worker's answers to one task stand in for a task.
    starts = np.append(np.flatnonzero(shard.is_first_answer()), shard.n_labels).astype(POSITION)
    votes = np.diff(starts)
    if kind is None:
        distance = unequal_share(starts, shard.label, shard.n_classes)
        identical = 1 - distance
    else:
        distance, identical = distances_within_tasks(replace(shard, starts=starts, text=None), kind)
    repeated = votes > 1
    worker = shard.worker[starts[:-1]]
    terms = (repeated, identical * repeated, distance * repeated)
    return Repeats(*(np.bincount(worker, term, shard.n_workers).astype(float) for term in terms))
