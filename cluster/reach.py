"""Work on files that a Dask worker may not see."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from stat import S_ISDIR
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from cluster.client import Client, ask_workers
from cluster.tasks import results_in_order, run_tasks, submit, tasks_ahead
from labelvet_base.errors import InputError

if TYPE_CHECKING:
    from cluster.store import Store

R = TypeVar("R")
Place: TypeAlias = "Path | Store"
Call: TypeAlias = tuple[tuple[Any, ...], Sequence[Place]]  # the arguments, and the places that they name


def run_on_files(
    client: "Client | None",
    function: Callable[..., R],
    calls: Sequence[tuple[Any, ...]],
    places: Sequence[Sequence[Place]],
) -> Iterator[R]:
    """As `run_tasks`, with the places that each call reads or writes.

    A Dask worker that finds something else there hands the call back, and it runs in this process.
    """
    if client is None:
        yield from run_tasks(None, function, calls)
        return
    for call, answer in zip(calls, _answers(client, function, zip(calls, places, strict=True)), strict=True):
        yield answer[0] if answer else function(*call)


def start_on_file(client: Client, function: Callable[[Path], R], file: Path) -> Callable[[], R]:
    """As `run_on_files` for one call, which starts now. The function that is returned waits for its answer."""
    stamp = _stamp(file)
    future = submit(client, _IfSeen(function, [file]), file)

    def answer() -> R:
        [found] = results_in_order(client, iter([future]), 1)
        if found:
            return found[0]
        if _stamp(file) != stamp:  # the answer would be about another file than the one at the start
            raise InputError(f"{file} changed while it was read. Run this again when it is complete.")
        return function(file)

    return answer


def answers_where_seen(client: Client, function: Callable[..., R], calls: Iterable[Call]) -> Iterator[R | None]:
    """In order, and None for a call that was handed back. The calls are drawn only a few ahead of the answers."""
    return (answer[0] if answer else None for answer in _answers(client, function, calls))


def _answers(client: Client, function: Callable[..., R], calls: Iterable[Call]) -> Iterator[list[R]]:
    futures = (submit(client, _IfSeen(function, places), *call) for call, places in calls)
    return results_in_order(client, futures, tasks_ahead(client))


def threads_that_see(client: Client, folder: Path) -> int:
    """The Dask workers' threads on whose host the folder is."""
    sees = ask_workers(client, os.path.isdir, str(folder))
    return sum(threads for address, threads in client.nthreads().items() if sees.get(address) is True)


def workers_that_see(client: Client, store: "Store") -> dict[str, bool]:
    return {address: digest == store.digest for address, digest in ask_workers(client, _digest_at, store.path).items()}


class _IfSeen:
    def __init__(self, function: Callable[..., Any], places: Sequence[Place]) -> None:
        self._function = function
        self.__name__ = function.__name__  # Dask names the task after it
        self._files = {place: _stamp(place) for place in places if isinstance(place, Path)}
        self._stores = {place.path: place.digest for place in places if not isinstance(place, Path)}

    def __call__(self, *args: Any) -> list[Any]:
        """The function's answer in a list, which is empty if this host sees other files than the client."""
        same_files = all(_stamp(path) == stamp for path, stamp in self._files.items())
        same_stores = all(_digest_at(path) == digest for path, digest in self._stores.items())
        return [self._function(*args)] if same_files and same_stores else []


def _stamp(path: Path) -> tuple[int, ...] | None:
    """Tells a file from an older copy under the same name. A folder only has to exist."""
    try:
        status = path.stat()
    except OSError:
        return None
    return () if S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns)


def _digest_at(path: str) -> str | None:
    from cluster.store import open_store  # Zarr is slow to import

    try:
        return open_store(path).digest
    except (InputError, OSError):
        return None
