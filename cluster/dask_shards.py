"""The `Shards` protocol on Dask. Nothing is scattered, so whatever a Dask worker loses can be computed again.

What stays with a shard is the result of a task. A pass that only reads goes straight to the Dask workers if it can.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from cluster import direct
from cluster.failures import watched
from cluster.homes import Homes, Rows
from cluster.sparse import with_zeros, without_zeros
from cluster.tasks import (
    as_argument,
    bytes_of,
    counted,
    fetch,
    results_in_order,
    run_tasks,
    send,
    submit,
    tasks_ahead,
)
from crowd.core.shards import PerShard, S, Shards, add_all, top_branches
from labelvet_base.options import WithCallersSpelling

R = TypeVar("R")

# With more shards and more bytes than these, the arguments travel once, as a task. That costs two more round trips.
SEND_ONCE_ABOVE = 4
SEND_ONCE_ABOVE_BYTES = 2 << 20


@dataclass(frozen=True)
class _Call:
    """A function with the arguments that all shards share. Dask does not look inside it."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    per_shard: tuple[int, ...]  # the places in `args` where each shard's own pieces go

    def on(self, shard: Any, *pieces: Any) -> Any:
        own = dict(zip(self.per_shard, pieces, strict=True))
        return self.function(shard, *(own.get(place, arg) for place, arg in enumerate(self.args)))


class DaskShards(Shards[S]):
    """Shards that live on the Dask workers, as futures."""

    def __init__(self, homes: Homes, shards: PerShard[S], on_step: Callable[[], None] | None = None) -> None:
        super().__init__(shards, on_step)
        self.client = homes.client
        self.homes = homes

    def map(self, function: Callable[..., R], *args: Any) -> list[R]:
        return self._run_pass(direct.answers, self._map_by_tasks, function, args)

    def sum(self, function: Callable[..., R], *args: Any) -> R:
        return self._run_pass(direct.total, self._sum_by_tasks, function, args)

    def stream(self, function: Callable[..., R], *args: Any) -> Iterator[R]:
        futures = self._submit(_on_shard, *self._split(function, args))
        ahead = tasks_ahead(self.client, self.homes.threads)
        return counted(results_in_order(self.client, futures, ahead, self.homes.is_connected()), self.on_step)

    def keep(self, function: Callable[..., R], *args: Any) -> PerShard[R]:
        return PerShard(list(self._submit(_on_shard, *self._split(function, args))))

    def spread(self, function: Callable[..., R], calls: Iterable[tuple[Any, ...]]) -> Iterator[R]:
        return counted(run_tasks(self.client, function, calls), self.on_step)

    def derive(self, function: Callable[..., S], *args: Any) -> "DaskShards[S]":
        return DaskShards(self.homes, self.keep(function, *args), self.on_step)

    def _run_pass(
        self,
        directly: Callable[..., Any],
        by_tasks: Callable[[_Call, Rows], Any],
        function: Callable[..., Any],
        args: tuple[Any, ...],
    ) -> Any:
        call, rows = self._split(function, args)
        with suppress(direct.Unanswered):
            return self._count(self.homes.ask(partial(directly, self.client, WithCallersSpelling(call.on)), rows))
        return self._count(by_tasks(call, rows))

    def _count(self, result: R) -> R:
        for _ in self.shards.pieces:
            self.on_step()
        return result

    def _map_by_tasks(self, call: _Call, rows: Rows) -> list[Any]:
        return self._fetch(list(self._submit(_on_shard, call, rows)))

    def _sum_by_tasks(self, call: _Call, rows: Rows) -> Any:
        """The Dask workers add all but the top of the tree, which would cost more in round trips than it saves."""

        def join(futures: Iterable[Any]) -> Any:
            return submit(self.client, _add, *futures, urgent=True)  # so that answers do not pile up

        tops = top_branches(self._submit(_to_add, call, rows), len(rows), join)
        return add_all(map(with_zeros, self._fetch(list(tops))))

    def _fetch(self, futures: list[Any]) -> list[Any]:
        with watched(self.client, futures):
            return fetch(self.client, futures)

    def _split(self, function: Callable[..., Any], args: tuple[Any, ...]) -> tuple[_Call, Rows]:
        """What all shards share, and for each shard a row of its own arguments."""
        per_shard = tuple(place for place, arg in enumerate(args) if isinstance(arg, PerShard))
        shared = tuple(None if isinstance(arg, PerShard) else arg for arg in args)
        rows = zip(self.shards.pieces, *(args[place].pieces for place in per_shard), strict=True)
        return _Call(function, shared, per_shard), [tuple(map(as_argument, row)) for row in rows]

    def _submit(self, task: Callable[..., Any], call: Any, rows: Rows) -> Iterator[Any]:
        if len(rows) > SEND_ONCE_ABOVE and len(rows) * bytes_of(call) > SEND_ONCE_ABOVE_BYTES:
            call = send(self.client, call)
        for home, row in zip(self.homes.of_shard, rows, strict=True):
            yield submit(self.client, task, call, *map(self.homes.nearest, row), prefer=home)


def _on_shard(call: _Call, *row: Any) -> Any:
    return call.on(*row)


def _to_add(call: _Call, *row: Any) -> Any:
    return without_zeros(call.on(*row))


def _add(*answers: Any) -> Any:
    return without_zeros(add_all(map(with_zeros, answers)))
