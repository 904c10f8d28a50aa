"""Which Dask worker each shard lives on, as Dask workers come and go, and passes over the shards there."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from cluster.client import Client
from cluster.direct import Held, Leaf, Unanswered, connect
from cluster.failures import watched
from cluster.tasks import RECOUNT_SECONDS, all_finished, allow_preferences, is_future, itself, seats_of, submit

CONNECT_SECONDS = 1.0  # passes run as tasks after this wait, until the Dask workers are reached

Rows = Sequence[tuple[Any, ...]]  # for each shard, its own arguments: futures and plain values
Request = Callable[[list[Leaf]], Coroutine[Any, Any, Any]]


def deal(homes: Sequence[str | None], threads: Mapping[str, int]) -> list[str | None]:
    """Equal shares by thread, in runs of neighbours, whose answers are added first. As few as possible move."""
    seats = seats_of(threads)
    if not seats:
        return [None] * len(homes)
    room: Counter[str | None] = Counter(seats[index * len(seats) // len(homes)] for index in range(len(homes)))
    staying = []
    for home in homes:
        staying.append(home if room[home] > 0 else None)
        room[home] -= 1
    free = room.elements()
    return [home or next(free) for home in staying]


class Homes:
    """Shared by a crowd's shards and all that is derived from them. A home is a preference: Dask may overrule it."""

    def __init__(self, client: Client, count: int) -> None:
        self.client = client
        self.of_shard: list[str | None] = [None] * count
        self.threads: dict[str, int] = {}
        self._copies: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        self._connecting: Future[None] | None = None
        self._connect_until = self._counted_at = 0.0
        self._recount()
        allow_preferences(client)

    def nearest(self, arg: Any) -> Any:
        """The argument, or the copy of it that was last brought to its shard's home."""
        return self._copies.get(arg, arg) if is_future(arg) else arg

    def ask(self, request: Request, rows: Rows) -> Any:
        """Run one pass, such as `direct.total`. If this raises `Unanswered`, the pass must run as tasks."""
        if time.monotonic() - self._counted_at > RECOUNT_SECONDS:
            self._recount()
        if not self.is_connected():
            raise Unanswered
        with suppress(Unanswered):
            return self._ask_once(request, rows)
        if self._bring_home(rows) and self.is_connected():
            with suppress(Unanswered):
                return self._ask_once(request, rows)
        self._connect()  # if the way to a Dask worker is now closed, later passes must not wait for it
        raise Unanswered

    def is_connected(self) -> bool:
        """Whether the client reaches every home."""
        if self._connecting is None:
            return False
        done = wait([self._connecting], max(self._connect_until - time.monotonic(), 0)).done
        return bool(done) and not self._connecting.cancelled() and self._connecting.exception() is None

    def _ask_once(self, request: Request, rows: Rows) -> Any:
        rows = [tuple(map(self.nearest, row)) for row in rows]
        if unfinished := [arg for row in rows for arg in row if is_future(arg) and arg.status != "finished"]:
            with watched(self.client, unfinished):
                if not all_finished(self.client, unfinished):
                    raise Unanswered
        leaves = [
            Leaf(str(home), tuple(Held(arg.key) if is_future(arg) else arg for arg in row))
            for home, row in zip(self.of_shard, rows, strict=True)
        ]
        asking = self._start(request(leaves))
        try:
            # A request to a dead Dask worker would wait long after the scheduler has noticed.
            while not wait([asking], RECOUNT_SECONDS).done:
                if not self.client.nthreads().keys() >= set(self.of_shard):
                    raise Unanswered
            return asking.result()
        finally:
            asking.cancel()

    def _bring_home(self, rows: Rows) -> bool:
        """Copy what is not at its shard's home, by a task, so that it can be made again. False if all was there."""
        self._recount()
        wanted = {arg: home for home, row in zip(self.of_shard, rows, strict=True) for arg in row if is_future(arg)}
        holders = self.client.who_has(list(map(self.nearest, wanted)))
        astray = [arg for arg, home in wanted.items() if home not in holders.get(self.nearest(arg).key, ())]
        for arg in astray:
            self._copies[arg] = submit(self.client, itself, self.nearest(arg), prefer=wanted[arg])
        return bool(astray)

    def _recount(self) -> None:
        threads = self.client.nthreads()
        self._counted_at = time.monotonic()
        if threads != self.threads:
            self.threads = threads
            self.of_shard = deal(self.of_shard, threads)
            self._connect()

    def _connect(self) -> None:
        """In the background, since it takes long to find that a Dask worker is out of reach."""
        if self._connecting:
            self._connecting.cancel()
        self._connecting = None
        if self.threads and self.client.direct_to_workers is not False:
            self._connecting = self._start(connect(self.client, sorted(set(map(str, self.of_shard)))))
            self._connect_until = time.monotonic() + CONNECT_SECONDS

    def _start(self, coroutine: Coroutine[Any, Any, Any]) -> Future[Any]:
        loop: Any = self.client.loop
        return asyncio.run_coroutine_threadsafe(coroutine, loop.asyncio_loop)
