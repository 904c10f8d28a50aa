"""Independent calls, on Dask or in-process, with a bounded number of results held at once."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from itertools import cycle, islice, takewhile
from typing import Any, TypeVar

from cluster.client import Client
from cluster.failures import watched
from labelvet_base.options import WithCallersSpelling

R = TypeVar("R")

TASKS_AHEAD_PER_THREAD = 4
FEWEST_AHEAD = 8
RESULTS_PER_FETCH = 8
RECOUNT_SECONDS = 1.0  # Dask workers come and go, but to count them costs a round trip


class SentOnce(ABC):
    """A large argument of many tasks. It travels once, and each task gets it from the Dask worker that holds it."""

    @abstractmethod
    def future(self) -> Any: ...


def run_tasks(client: "Client | None", function: Callable[..., R], calls: Iterable[tuple[Any, ...]]) -> Iterator[R]:
    """Yield `function(*call)` for each call, in order. Dask never reuses the result of an earlier call."""
    if client is None:
        return (function(*call) for call in calls)
    are_few = isinstance(calls, Sized) and len(calls) <= FEWEST_AHEAD
    ahead = FEWEST_AHEAD if are_few else tasks_ahead(client)  # which costs a round trip
    return results_in_order(client, (submit(client, function, *call) for call in calls), ahead)


def deal_tasks(client: Client, function: Callable[..., R], calls: Iterable[tuple[Any, ...]]) -> Iterator[R]:
    """As `run_tasks`, to the Dask workers in turn. Dask would put calls that share a future all where it lies."""
    threads = client.nthreads()
    allow_preferences(client)
    seats = cycle(seats_of(threads) or [None])
    futures = (submit(client, function, *call, prefer=seat) for call, seat in zip(calls, seats, strict=False))
    return results_in_order(client, futures, tasks_ahead(client, threads))


def seats_of(threads: Mapping[str, int]) -> list[str]:
    """Each Dask worker's address, once for each of its threads."""
    return [address for address in sorted(threads) for _ in range(threads[address])]


def submit(
    client: Client, function: Callable[..., Any], *args: Any, prefer: str | None = None, urgent: bool = False
) -> Any:
    """A future for one call. Parameters travel in the graph on purpose: scattered data would die with its holder."""
    import dask.config

    from cluster.preference import ANNOTATION

    function = WithCallersSpelling(function)
    args = tuple(map(as_argument, args))
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        if prefer is None:
            return client.submit(function, *args, pure=False, priority=int(urgent))
        with dask.annotate(**{ANNOTATION: True}):
            return client.submit(function, *args, pure=False, workers=[prefer], allow_other_workers=True)


def as_argument(arg: Any) -> Any:
    return arg.future() if isinstance(arg, SentOnce) else arg


def is_future(arg: Any) -> bool:
    from distributed import Future

    return isinstance(arg, Future)


def allow_preferences(client: Client) -> None:
    """Call it before `submit` is given `prefer`."""
    from cluster.preference import DropPreference

    client.register_plugin(DropPreference())


def counted(results: Iterator[R], on_step: Callable[[], None]) -> Iterator[R]:
    for result in results:
        yield result
        on_step()


def bytes_of(value: Any) -> int:
    from distributed.protocol import serialize_bytelist

    return sum(memoryview(frame).nbytes for frame in serialize_bytelist(value))


def send(client: Client, value: Any) -> Any:
    """A future that holds the value, so that many tasks can use it and it travels once."""
    return submit(client, itself, value)


def itself(value: Any) -> Any:
    return value


def results_in_order(client: Client, futures: Iterator[Any], ahead: int, direct: bool = False) -> Iterator[Any]:
    """Draw futures from a generator that submits them, only so far ahead of the result that is awaited."""
    running: deque[Any] = deque()
    with watched(client, running):
        running.extend(islice(futures, ahead))
        while running:
            _wait(client, [running[0]])
            finished = takewhile(lambda future: future.status == "finished", islice(running, 1, RESULTS_PER_FETCH))
            ready = [running[0], *finished]
            running.extend(islice(futures, len(ready)))  # first, so that they start during the fetch
            results = deque(fetch(client, ready, direct))
            for _ in results:
                running.popleft()
            ready.clear()  # Dask may now drop them
            while results:
                yield results.popleft()


def fetch(client: Client, futures: list[Any], direct: bool = False) -> list[Any]:
    """The results, in one request. Of several errors, the first in order is raised, as it would be in-process.

    With `direct` they do not pass through the scheduler.
    """
    _wait(client, futures)
    for future in futures:
        if future.status == "error":
            future.result()
    return client.gather(futures, direct=direct or None)


def all_finished(client: Client, futures: list[Any]) -> bool:
    """Wait for them. False if one has failed."""
    _wait(client, futures)
    return all(future.status != "error" for future in futures)


def _wait(client: Client, futures: list[Any]) -> None:
    from distributed import wait

    with client.as_current():
        wait(futures)


def tasks_ahead(client: Client, threads: Mapping[str, int] | None = None) -> int:
    """How many tasks to keep submitted, so that no Dask worker waits for the client."""
    return max(TASKS_AHEAD_PER_THREAD * sum((threads or client.nthreads()).values()), FEWEST_AHEAD)
