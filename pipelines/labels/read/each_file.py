"""The same work on each of many files, on Dask workers if there are any."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import tee
from pathlib import Path
from typing import Any, TypeVar

from cluster.reach import answers_where_seen
from labelvet_base.errors import InputError
from pipelines.labels.read.answers import Answers
from pipelines.labels.read.context import ReadContext
from pipelines.labels.read.options import ReadOptions
from pipelines.labels.read.read_summary import ReadSummary
from pipelines.tables import opening
from pipelines.tables.encodings import text_encoding
from pipelines.tables.limits import MB

R = TypeVar("R")
T = TypeVar("T")

MOST_BYTES_SENT = 16 * MB  # of a file whose rows a Dask worker sends back
_TOO_LARGE = object()


def full_name(path: Path) -> str:
    """The same here and on a Dask worker. The path may be of a member of a zip archive."""
    return str(Path(str(path)).absolute())


def work_of(path: Path) -> int:
    """In bytes. Opening a file and finding its columns takes as long as reading a first block."""
    return opening.packed_size(path) + opening.FIRST_BLOCK_BYTES


def is_worth_sending(paths: Sequence[Path], work: Callable[[Path], int] = work_of) -> bool:
    """The members of a zip archive are read where it was opened."""
    return all(isinstance(path, Path) and path.is_file() for path in paths) and (
        sum(map(work, paths)) > opening.BLOCK_BYTES
    )


def in_groups(items: Iterable[T], size_of: Callable[[T], int], size: int) -> Iterator[list[T]]:
    """Runs of at least `size`, but for the last. An error in `items` comes after the run that it cuts short."""
    group: list[T] = []
    total = 0
    try:
        for item in items:
            group.append(item)
            total += size_of(item)
            if total >= size:
                yield group
                group, total = [], 0
    except InputError:
        yield from filter(None, [group])
        raise
    yield from filter(None, [group])


def on_each_start(
    function: Callable[[Path, ReadContext], R], paths: Sequence[Path], context: ReadContext
) -> Iterator[R]:
    """For a function that looks only at the first rows."""
    return on_each_file(function, paths, context, lambda _: opening.FIRST_BLOCK_BYTES)


def on_each_file(
    function: Callable[[Path, ReadContext], R],
    paths: Sequence[Path],
    context: ReadContext,
    work: Callable[[Path], int] = work_of,
) -> Iterator[R]:
    """A file that gives an error or a new warning is read again in this process, so that both come in their turn."""
    if context.client is None or len(paths) < 2 or not is_worth_sending(paths, work):
        yield from (function(path, context) for path in paths)
        return
    groups, to_send = tee(in_groups(paths, work, opening.BLOCK_BYTES // 2))
    sent = ([path.absolute() for path in group] for group in to_send)
    calls = (((function, group, context.options), group) for group in sent)
    for group, answer in zip(groups, answers_where_seen(context.client, _on_files, calls), strict=True):
        for path, outcome in zip(group, answer or [None] * len(group), strict=True):
            is_known = outcome is not None and all(warning in context.summary.warnings for warning in outcome[1])
            yield outcome[0] if is_known else function(path, context)


def chunks_by_file(
    read: Callable[[Path, ReadContext], Iterator[Answers]], paths: Sequence[Path], context: ReadContext
) -> Iterator[Iterator[Answers]]:
    """Each file's. A Dask worker sends all of a file's at once, so a large file is read here."""
    for path, chunks in zip(paths, on_each_file(read, paths, context), strict=True):
        yield _named(chunks, path)


def _named(chunks: Iterable[Answers], path: Path) -> Iterator[Answers]:
    for chunk in chunks:
        chunk.source.path = path  # a Dask worker has opened it by its absolute path
        yield chunk


def _on_files(function: Callable[[Path, ReadContext], Any], paths: list[Path], options: ReadOptions) -> list[Any]:
    """For each file, the answer and the warnings, or None."""
    outcomes: list[Any] = []
    for path in paths:
        context = ReadContext(options, ReadSummary())
        try:
            with text_encoding(options.encoding):
                answer = function(path, context)
                if isinstance(answer, Iterator):
                    answer = list(answer) if work_of(path) <= MOST_BYTES_SENT else _TOO_LARGE
            outcomes.append(None if answer is _TOO_LARGE else (answer, context.summary.warnings))
        except InputError:
            outcomes.append(None)
    return outcomes
