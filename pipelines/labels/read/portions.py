"""Plain label files as portions that can be read apart: a whole file, or some stretches of a large one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from labelvet_base.errors import InputError
from pipelines.labels.formats.plain.file_reader import FileReader
from pipelines.labels.formats.plain.non_answer_rows import may_end_in_total
from pipelines.labels.read.answers import Answers
from pipelines.labels.read.context import NeedsOtherRows, ReadContext
from pipelines.labels.read.each_file import in_groups, work_of
from pipelines.tables import opening
from pipelines.tables.cells import Table
from pipelines.tables.read import with_rows, without_filler
from pipelines.tables.stretches import Stretch, cut_table


@dataclass(frozen=True)
class Portion:
    reader: FileReader
    size: int
    stretches: Sequence[Stretch] = ()  # none: the whole file
    start: Sequence[Stretch] = ()  # the file's, up to its first rows; none if `stretches` are those
    earlier: Sequence[Stretch] | None = ()  # all before its own; None on a Dask worker
    opened_as: Path | None = None

    @property
    def files(self) -> list[Path]:
        return [stretch.file for stretch in (*self.start, *self.stretches)] or [self.reader.path.absolute()]

    def to_send(self) -> "Portion":
        """A Dask worker may have another working folder."""
        return replace(self, earlier=None, opened_as=None if self.stretches else self.reader.path.absolute())

    def chunks(self, context: ReadContext) -> Iterator[Answers]:
        """Just those that these rows give when the whole file is read."""
        if not self.stretches:
            for chunk in replace(self.reader, path=self.opened_as or self.reader.path).chunks(context):
                chunk.source.path = self.reader.path
                yield chunk
            return
        own = _OnlyPortion(context, self)
        yield from (chunk for chunk in self.reader.chunks(own) if not own.is_catching_up)


class _OnlyPortion(ReadContext):
    """A reader finds the columns' roles from a file's first rows. It gets those, and then the portion's."""

    def __init__(self, context: ReadContext, portion: Portion) -> None:
        super().__init__(context.options, context.summary)
        self._portion = portion
        self.is_catching_up = False  # on rows that belong to another portion

    def warn(self, message: str) -> None:
        if not self.is_catching_up:
            super().warn(message)

    def stream(self, path: Path) -> Iterator[Table]:
        portion = self._portion
        if not portion.start:
            yield from with_rows(_tables(portion.stretches))
            return
        self.is_catching_up = True
        head = next(with_rows(_tables(portion.start)))
        yield head
        for table in _filled(portion.stretches):
            if self.is_catching_up and may_end_in_total(table):
                yield from self._table_before(head)
            self.is_catching_up = False
            yield table

    def _table_before(self, head: Table) -> list[Table]:
        """Unless that is `head`."""
        if self._portion.earlier is None:
            raise NeedsOtherRows
        backwards = (table for stretch in reversed(self._portion.earlier) for table in list(_filled([stretch]))[::-1])
        return [table for table in islice(backwards, 1) if table.row_number(-1) > head.row_number(-1)]


def _tables(stretches: Sequence[Stretch]) -> Iterator[Table]:
    return chain.from_iterable(stretch.tables() for stretch in stretches)


def _filled(stretches: Sequence[Stretch]) -> Iterator[Table]:
    return filter(len, map(without_filler, _tables(stretches)))


def portions_of(reader: FileReader, context: ReadContext, size: int, folder: Path) -> Iterator[Portion]:
    """Of about `size` bytes each. An error in the file is raised after the portions that come before it."""
    stretches = cut_table(reader.path, context.expected, folder)
    start = _start(stretches, reader, context) if reader.path.stat().st_size > opening.BLOCK_BYTES else []
    if not start:
        yield Portion(reader, work_of(reader.path))
        return
    yield Portion(reader, sum(stretch.size for stretch in start), start)
    earlier = start
    for own in in_groups(stretches, lambda stretch: stretch.size, size):
        yield Portion(reader, sum(stretch.size for stretch in own), own, start, earlier)
        earlier = earlier + own


def _start(stretches: Iterator[Stretch], reader: FileReader, context: ReadContext) -> list[Stretch]:
    """Those up to the first rows, or none if the file must be read whole."""
    start: list[Stretch] = []

    def tables() -> Iterator[Table]:
        for stretch in stretches:
            start.append(stretch)
            yield from stretch.tables()

    try:
        head = next(with_rows(tables()), None)
        return start if head and reader.is_divisible(head, context) else []
    except InputError:  # reading the file raises it again, in its turn
        return []
