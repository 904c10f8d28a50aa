"""Batches of independent work, yielded as each finishes. A batch that kills its Dask worker does not end the rest."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from math import inf
from typing import Any, TypeVar

from cluster.client import Client
from cluster.failures import watched
from cluster.tasks import RECOUNT_SECONDS, send, submit

B = TypeVar("B")
R = TypeVar("R")
W = TypeVar("W")

AHEAD_PER_THREAD = 2  # one running and one waiting; more would only be lost when the client dies


class Batches:
    """Each of `data` travels to the cluster once, and as a task, so that it survives the loss of any Dask worker."""

    def __init__(self, client: "Client | None", data: Sequence[Any]) -> None:
        self._client = client
        self._data = data
        self._sent: dict[int, Any] = {}
        self._threads = 1
        self._counted_at = -inf

    def run(
        self,
        function: Callable[[Any, W], R],
        batches: Iterator[tuple[int, B]],
        pack: Callable[[B], W],
        *,
        alone: bool = False,
    ) -> Iterator[tuple[int, B, R | None]]:
        """Yield each batch with `function(data[index], pack(batch))`, or None if Dask workers kept dying on it.

        Dask also blames the batches that were waiting on such a Dask worker. With `alone`, none wait.
        """
        if self._client is None:
            yield from ((index, batch, function(self._data[index], pack(batch))) for index, batch in batches)
            return
        from distributed import KilledWorker, wait

        running: dict[Any, tuple[int, B]] = {}
        with watched(self._client, running), self._client.as_current():
            while True:
                room = 1 if alone else AHEAD_PER_THREAD * self._count_threads()
                for index, batch in islice(batches, max(room - len(running), 0)):
                    future = submit(self._client, function, self._send(index), pack(batch))
                    running[future] = index, batch
                if not running:
                    return
                for future in wait(list(running), return_when="FIRST_COMPLETED").done:
                    try:
                        answer = future.result()
                    except KilledWorker:
                        answer = None
                        self._sent = {index: sent for index, sent in self._sent.items() if sent.status != "error"}
                    yield *running.pop(future), answer

    def _count_threads(self) -> int:
        """A batch system's Dask workers arrive one by one."""
        assert self._client is not None
        if time.monotonic() - self._counted_at > RECOUNT_SECONDS:
            self._threads = max(sum(self._client.nthreads().values()), 1)
            self._counted_at = time.monotonic()
        return self._threads

    def _send(self, index: int) -> Any:
        assert self._client is not None
        if index not in self._sent:
            self._sent[index] = send(self._client, self._data[index])
        return self._sent[index]
