"""Parts of a file that the Dask workers make, whether or not they see the client's disk."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from crowd.core.shards import LocalShards, Shards

R = TypeVar("R")

LABELS_AT_ONCE = 1 << 23  # up to so many, the client may hold all parts, and so waits only once


class _OnDisk(NamedTuple):
    name: str
    size: int


@contextmanager
def file_parts(
    shards: Shards[Any], beside: Path, function: Callable[..., tuple[bytes, R]], *args: Any
) -> Iterator[Iterator[tuple[bytes, R]]]:
    """As `shards.stream`, for a function that returns a shard's part of a file, and anything small.

    A Dask worker that can write beside the file leaves its part there. Any other sends it.
    """
    if isinstance(shards, LocalShards):
        yield shards.stream(function, *args)
        return
    folder = beside.absolute().with_name(f".parts-{uuid.uuid4().hex}")  # no other disk has a folder of this name
    folder.mkdir()
    try:
        yield _in_order(shards, folder, function, args)
    finally:
        with suppress(OSError):  # a Dask worker that was cut off may still come to write, and must find no folder
            folder = folder.rename(folder.with_suffix(".done"))
        shutil.rmtree(folder, ignore_errors=True)


def _in_order(
    shards: Shards[Any], folder: Path, function: Callable[..., tuple[bytes, R]], args: tuple[Any, ...]
) -> Iterator[tuple[bytes, R]]:
    ask = shards.map if shards.size.labels <= LABELS_AT_ONCE else shards.stream
    for index, (part, rest) in enumerate(ask(_make_part, str(folder), function, *args)):
        content = _taken(folder, part) if isinstance(part, _OnDisk) else part
        if content is None:
            yield from islice(shards.stream(function, *args), index, None)
            return
        yield content, rest


def _make_part(
    shard: Any, folder: str, function: Callable[..., tuple[bytes, R]], *args: Any
) -> tuple[bytes | _OnDisk, R]:
    content, rest = function(shard, *args)
    name = uuid.uuid4().hex  # Dask may run a task twice at once
    try:
        Path(folder, name).write_bytes(content)
    except OSError:
        return content, rest
    return _OnDisk(name, len(content)), rest


def _taken(folder: Path, part: _OnDisk) -> bytes | None:
    """None if what a Dask worker wrote does not reach this disk whole, as from a container's own layer."""
    try:
        content = (folder / part.name).read_bytes()
        (folder / part.name).unlink()
    except OSError:
        return None
    return content if len(content) == part.size else None
