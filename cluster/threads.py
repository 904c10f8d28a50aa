"""Shards in this process, worked on by a thread for each core. Kernels release the GIL, and numpy mostly does."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice
from typing import Any, TypeVar

from cluster.client import default_jobs
from cluster.tasks import counted
from crowd.core.shards import LocalShards, S

R = TypeVar("R")

MOST_THREADS = 8  # each holds a shard's working memory


class ThreadedShards(LocalShards[S]):
    def spread(self, function: Callable[..., R], calls: Iterable[tuple[Any, ...]]) -> Iterator[R]:
        return counted(on_threads(function, calls, len(self.shards.pieces)), self.on_step)

    def derive(self, function: Callable[..., S], *args: Any) -> "ThreadedShards[S]":
        return ThreadedShards(self.map(function, *args), self.on_step)


def on_threads(function: Callable[..., R], calls: Iterable[tuple[Any, ...]], most: int) -> Iterator[R]:
    """`function(*call)` for each call, in order. Of several errors, the first in order is raised."""
    threads = min(most, default_jobs(), MOST_THREADS)
    if threads < 2:
        yield from (function(*call) for call in calls)
        return
    with ThreadPoolExecutor(threads) as pool:  # a lasting one would hang in a process that the user forks
        futures = (pool.submit(copy_context().run, function, *call) for call in calls)
        running = deque(islice(futures, threads))
        while running:
            answer = running.popleft().result()
            running.extend(islice(futures, 1))
            yield answer
