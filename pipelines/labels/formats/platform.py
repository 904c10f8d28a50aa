"""What a platform's module declares."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pipelines.labels.read.answers import Answers
from pipelines.labels.read.context import ReadContext
from pipelines.tables.cells import Table

Reader = Callable[[Sequence[Path], ReadContext], Iterator[Answers]]


@dataclass(frozen=True)
class Platform:
    """Most platforms need only the first three fields.

    A reader gives every question as the file has it. Choosing one, sets of ticks, spans and boxes, spellings, missing
    codes and the read summary are dealt with afterwards. It may be called several times for the same files.
    """

    name: str  # for the option `format` and the read summary
    recognises: Callable[[Table], bool]  # from a file's first rows
    read: Reader  # gets all the platform's files at once
    recognises_together: Callable[[Sequence[Path], ReadContext], bool] = lambda *_: False  # where no one file tells
    is_companion: Callable[[Table], bool] = lambda _: False  # another download, without answers, to be left out
    owns_file: Callable[[Path], bool] = lambda _: False  # JSON, by its path; the rest of its folder is then not read
    export_folder: Callable[[Path], Path | None] = lambda _: None  # the folder that a single file stands for
    american_dates: bool = False  # 01/02/2024 is in January
    utf16: bool = False  # the offsets of spans mostly count an emoji as two, as a browser does
