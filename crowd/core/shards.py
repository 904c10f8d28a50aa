"""The map-and-sum interface over a crowd's shards, and its in-process form. `cluster.dask_shards` has it on Dask."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain, islice
from typing import Any, Generic

import numpy as np
from typing_extensions import TypeVar

from crowd.core.shard import Shard, join_shards

R = TypeVar("R")
S = TypeVar("S", default=Shard)  # or an AnswerShard

FAN_IN = 4  # of the tree in which answers are added; a Dask worker holds this many at once


@dataclass(frozen=True)
class PerShard(Generic[R]):
    """A value that stays with each shard. As an argument of `map`, `sum` or `keep`, each gets its own piece.

    On Dask the pieces are futures: pass them on, and never look inside.
    """

    pieces: Sequence[Any]


@dataclass(frozen=True)
class Size:
    tasks: int
    workers: int
    classes: int
    labels: int
    gold: int  # tasks with an expert label


class Shards(ABC, Generic[S]):
    """A crowd, split by task.

    Each function gets a shard, then the arguments. It must be defined at the top of a module, change
    none of its arguments, and give the same answer when Dask runs it again after a loss.
    """

    def __init__(self, shards: PerShard[S], on_step: Callable[[], None] | None = None) -> None:
        self.shards = shards
        self.on_step = on_step or (lambda: None)  # called for each answer, to show progress

    @abstractmethod
    def stream(self, function: Callable[..., R], *args: Any) -> Iterator[R]:
        """Each shard's answer, in shard order, a few at a time."""

    @abstractmethod
    def keep(self, function: Callable[..., R], *args: Any) -> PerShard[R]:
        """Leave each shard's answer with the shard: for state per task or per label."""

    @abstractmethod
    def spread(self, function: Callable[..., R], calls: Iterable[tuple[Any, ...]]) -> Iterator[R]:
        """`function(*call)` for each call, in order: for work across shards. Arguments may be pieces."""

    @abstractmethod
    def derive(self, function: Callable[..., S], *args: Any) -> "Shards[S]":
        """The crowd with each shard changed, such as with some expert labels hidden."""

    def map(self, function: Callable[..., R], *args: Any) -> list[R]:
        return list(self.stream(function, *args))

    def sum(self, function: Callable[..., R], *args: Any) -> R:
        """Add the answers (numbers, arrays, or tuples of them) in a fixed tree, so that every way to run agrees."""
        return add_all(top_branches(self.stream(function, *args), len(self.shards.pieces), add_all))

    def gather(self, values: PerShard[R]) -> list[R]:
        return self.map(_own_piece, values)

    @cached_property
    def size(self) -> Size:
        tasks, workers, classes, labels, gold = zip(*self.map(_size), strict=True)
        return Size(sum(tasks), workers[0], classes[0], sum(labels), sum(gold))

    @cached_property
    def expert_tasks(self) -> Shard:
        """For classes: the tasks that have an expert label, with all their labels, as one shard in this process."""
        return join_shards(self.map(_expert_tasks))


class LocalShards(Shards[S]):
    """Shards held and worked on in this process."""

    def __init__(self, shards: Sequence[S], on_step: Callable[[], None] | None = None) -> None:
        super().__init__(PerShard(list(shards)), on_step)

    def stream(self, function: Callable[..., R], *args: Any) -> Iterator[R]:
        calls = (
            (shard, *(arg.pieces[index] if isinstance(arg, PerShard) else arg for arg in args))
            for index, shard in enumerate(self.shards.pieces)
        )
        return self.spread(function, calls)

    def keep(self, function: Callable[..., R], *args: Any) -> PerShard[R]:
        return PerShard(self.map(function, *args))

    def spread(self, function: Callable[..., R], calls: Iterable[tuple[Any, ...]]) -> Iterator[R]:
        for call in calls:
            yield function(*call)
            self.on_step()

    def derive(self, function: Callable[..., S], *args: Any) -> "LocalShards[S]":
        return LocalShards(self.map(function, *args), self.on_step)


def top_branches(leaves: Iterator[R], count: int, join: Callable[[Iterable[R]], R]) -> Iterator[R]:
    """Join each FAN_IN neighbours, and then those, until at most FAN_IN are left. `count` alone sets the shape."""

    def level_above(nodes: Iterator[R]) -> Iterator[R]:
        for first in nodes:
            yield join(chain([first], islice(nodes, FAN_IN - 1)))

    return leaves if count <= FAN_IN else top_branches(level_above(leaves), -(-count // FAN_IN), join)


def add_all(answers: Iterable[R]) -> R:
    return reduce(add_statistics, answers)


def add_statistics(total: Any, part: Any) -> Any:
    """Add numbers or arrays, or tuples of them field by field."""
    if not isinstance(total, tuple):
        return total + part
    sums = [add_statistics(left, right) for left, right in zip(total, part, strict=True)]
    return type(total)(*sums) if hasattr(total, "_fields") else tuple(sums)


def _own_piece(_: Shard, piece: R) -> R:
    return piece


def _size(shard: Shard) -> tuple[int, int, int, int, int]:
    return shard.n_tasks, shard.n_workers, shard.n_classes, shard.n_labels, len(np.unique(shard.gold_task))


def _expert_tasks(shard: Shard) -> Shard:
    return shard.take_tasks(np.unique(shard.gold_task))
