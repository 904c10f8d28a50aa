"""Coding plain files on Dask workers, with the result that one process would get.

The client cuts the files into portions. A task codes some on a branch, and leaves the rows in the scratch folder.
The client merges the branches in file order. A branch that has an error, a new warning or a doubt is dropped, and the
client reads its portions itself. So every message comes from the client, in its turn.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cluster.client import Client
from cluster.reach import answers_where_seen, threads_that_see
from labelvet_base.errors import InputError
from pipelines.labels.formats.plain.file_reader import FileReader
from pipelines.labels.load.coding import Coding
from pipelines.labels.read.context import NeedsOtherRows
from pipelines.labels.read.each_file import in_groups, is_worth_sending, work_of
from pipelines.labels.read.portions import Portion, portions_of
from pipelines.tables import opening
from pipelines.tables.encodings import text_encoding

MOST_BLOCKS = 4  # of a task. The client merges each task's list of workers, so fewer would cost it more.
TASKS_PER_THREAD = 6  # at least, so that all threads end at about the same time


def code_on_cluster(
    readers: Sequence[FileReader], coding: Coding, client: Client, folder: Path, on_labels: Callable[[int], None]
) -> None:
    """Without Dask workers that see `folder`, all is read here."""
    context = coding.selection.shared
    paths = [reader.path for reader in readers]
    threads = threads_that_see(client, folder) if is_worth_sending(paths) else 0
    if not threads:
        coding.add((chunk for reader in readers for chunk in reader.chunks(context)), on_labels)
        return
    blocks = sum(map(work_of, paths)) // (TASKS_PER_THREAD * threads * opening.BLOCK_BYTES)
    size = int((min(max(blocks, 1), MOST_BLOCKS) - 0.5) * opening.BLOCK_BYTES)  # a stretch is a block, or nearly
    sent: deque[list[Portion]] = deque()
    errors: list[InputError] = []

    def read_here(portions: list[Portion]) -> None:
        coding.add((chunk for portion in portions for chunk in portion.chunks(context)), on_labels)

    def calls(portions: Iterator[Portion]) -> Iterator[tuple[tuple[Any, ...], list[Path]]]:
        try:
            for group in in_groups(portions, lambda portion: portion.size, size):
                sent.append(group)
                files = [file for portion in group for file in portion.files]
                yield ([portion.to_send() for portion in group], coding.branch()), [folder, *files]
        except InputError as error:  # the rows before it may have one too
            errors.append(error)

    with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as texts:
        portions = (portion for reader in readers for portion in portions_of(reader, context, size, Path(texts)))
        read_here([next(portions)])  # the first rows decide most of what a branch needs to know
        for branch in answers_where_seen(client, _code_portions, calls(portions)):
            group = sent.popleft()
            if branch is not None and coding.merge(branch):
                on_labels(branch.n_labels)
            else:
                read_here(group)
    if errors:
        raise errors[0]


def _code_portions(portions: list[Portion], branch: Coding) -> Coding | None:
    branch = deepcopy(branch)  # Dask may run a task twice with the same arguments
    context = branch.selection.shared
    try:
        with text_encoding(context.options.encoding):
            branch.add(chunk for portion in portions for chunk in portion.chunks(context))
        branch.close()
    except (InputError, NeedsOtherRows, OSError):
        return None
    return branch
