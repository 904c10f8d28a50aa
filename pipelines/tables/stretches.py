"""A large table as stretches of whole rows, each of which another process can parse.

Text is cut by the code that reads it in one go, at the same rows. So a cut needs no guess about quotes, line ends or
the encoding, and each stretch knows the numbers of its rows.
"""

import codecs
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol
from uuid import uuid4

from pipelines.tables.cells import Table
from pipelines.tables.delimited import TextRows, cut_delimited
from pipelines.tables.header import name_key
from pipelines.tables.opening import kind_of
from pipelines.tables.parquet import cut_parquet

BYTES_COMPARED = 1 << 16


class Stretch(Protocol):
    """It holds no rows, only where they are."""

    @property
    def file(self) -> Path: ...

    @property
    def size(self) -> int:
        """About the bytes of its text."""

    def tables(self) -> Iterator[Table]:
        """As the file has them, with any empty rows."""


@dataclass(frozen=True)
class _Text:
    file: Path
    offset: int
    size: int
    rows: TextRows  # without their text

    def holds(self, text: bytes) -> bool:
        """A little at a time, which stays in the processor's cache."""
        with self.file.open("rb") as file:
            file.seek(self.offset)
            for start in range(0, len(text), BYTES_COMPARED):
                wanted = min(BYTES_COMPARED, len(text) - start)
                if len(found := file.read(wanted)) < wanted or not text.startswith(found, start):
                    return False
        return True

    def tables(self) -> Iterator[Table]:
        with self.file.open("rb") as file:
            file.seek(self.offset)
            text = file.read(self.size)
        yield replace(self.rows, text=text).table()


def cut_table(path: Path, expected: Collection[str], folder: Path) -> Iterator[Stretch]:
    """Only delimited text and Parquet have any. Text that the file holds in another form is written to `folder`."""
    kind = kind_of(path)
    if kind == "delimited":
        yield from _cut_text(path, {name_key(name) for name in expected}, folder)
    elif kind == "parquet":
        yield from cut_parquet(path)


def _cut_text(path: Path, expected: Collection[str], folder: Path) -> Iterator[Stretch]:
    with path.open("rb") as file:
        shift = len(codecs.BOM_UTF8) * (file.read(3) == codecs.BOM_UTF8)
    is_verbatim = True  # not if it is packed, or has other line ends or another encoding
    for rows in cut_delimited(path, expected):
        stretch = _Text(path.absolute(), rows.offset + shift, len(rows.text), replace(rows, text=b""))
        is_verbatim = is_verbatim and stretch.holds(rows.text)
        if not is_verbatim:
            stretch = replace(stretch, file=folder / uuid4().hex, offset=0)
            stretch.file.write_bytes(rows.text)
        yield stretch
