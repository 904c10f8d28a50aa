"""Shards in this process, worked on by a thread for each core. Kernels release the GIL, and numpy mostly does."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache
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
    calls = iter(calls)
    helpers = _helpers(os.getpid())  # a forked process has none of its parent's threads
    while turn := list(islice(calls, threads)):
        futures = [helpers.submit(copy_context().run, function, *call) for call in turn[1:]]
        try:
            yield function(*turn[0])
            for call, future in zip(turn[1:], futures, strict=True):
                yield function(*call) if future.cancel() else future.result()  # the helpers may all be busy
        finally:
            wait([future for future in futures if not future.cancel()])


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """They last, since to start a thread takes about as long as a pass."""
    return ThreadPoolExecutor(MOST_THREADS - 1)
