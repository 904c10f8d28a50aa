"""Lists of spans or boxes as the plain arrays that kernels take."""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from crowd.core.payloads import list_starts, lists_of, structs_of
from crowd.core.task_index import TaskIndex, starts_of
from labelvet_base.arrays import Floats, Ints, Mask


class Marks(NamedTuple):
    """List `i` has the marks `starts[i]:starts[i + 1]`."""

    starts: Ints
    edges: Floats  # (marks, 2 · axes): the low edge on each axis, then the high ones
    label: Ints

    @classmethod
    def of(cls, lists: pa.Array) -> "Marks":
        *edges, label = (column.to_numpy() for column in lists.flatten().flatten())
        return cls(list_starts(lists).astype(np.int32), np.stack(edges, axis=1, dtype=float), label.copy())

    @classmethod
    def of_both(cls, a: pa.Array, b: pa.Array) -> tuple["Marks", "Marks"]:
        """A shard's answers are often compared with themselves, and then one copy will do."""
        first = cls.of(a)
        return first, first if b is a else cls.of(b)

    def owner(self) -> Ints:
        """By mark: its list."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def as_lists(payload: pa.DataType, n_lists: int, owner: Ints, edges: np.ndarray, label: Ints) -> pa.Array:
    """Marks in any order as the payload's lists: sorted, and with nothing twice."""
    order, is_first = sort_rows(owner, *edges.T, label)
    kept = order[is_first]
    items = structs_of(payload.value_type, *edges[kept].T, label[kept])
    return lists_of(starts_of(np.bincount(owner[kept], minlength=n_lists)), items)


def sort_rows(*columns: np.ndarray) -> tuple[Ints, np.ndarray]:
    """The order that sorts a table, and for each row in that order whether it differs from the one before."""
    order = np.lexsort(columns[::-1])
    return order, differs_from_previous(column[order] for column in columns)


def differs_from_previous(columns: Iterable[np.ndarray]) -> Mask:
    """By row of a table. The first one does."""
    return reduce(np.logical_or, (np.diff(column, prepend=np.nan) != 0 for column in columns))


def answer_shares(shard: TaskIndex) -> Floats:
    """By row: 1, or less where a worker's several answers to a task share one vote."""
    group = np.cumsum(shard.is_first_answer()) - 1
    return 1 / np.bincount(group)[group]
