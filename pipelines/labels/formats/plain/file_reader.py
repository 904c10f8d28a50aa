"""One plain file, with all that its reader needs to know of the other files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pipelines.labels.formats.plain.listed_regions import with_regions_read
from pipelines.labels.read.answers import Answers
from pipelines.labels.read.context import ReadContext
from pipelines.tables.cells import Table


@dataclass(frozen=True)
class FileReader:
    """It can be sent to a Dask worker.

    `reads_apart` says from the first table whether `read` reads each later one with the help of that table alone. It
    does not where it numbers the rows, say. A row of totals is the one exception: see `may_end_in_total`.
    """

    path: Path
    read: Callable[[Path, ReadContext], Iterator[Answers]]
    reads_apart: Callable[[Table, ReadContext], bool]

    def chunks(self, context: ReadContext) -> Iterator[Answers]:
        return (with_regions_read(chunk, context) for chunk in self.read(self.path, context))

    def is_divisible(self, head: Table, context: ReadContext) -> bool:
        """`head` is the first table as the file has it."""
        head = context.with_task_key(head)
        return not context.has_lists(head) and self.reads_apart(head, context)
