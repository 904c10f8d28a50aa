"""CSV, TSV and the like. pyarrow parses each block; the csv module takes those with uneven rows or stray quotes."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from labelvet_base.errors import InputError
from pipelines.tables.cells import Table
from pipelines.tables.column_names import WORKER
from pipelines.tables.header import ROWS_SEARCHED, find_header, known_names, name_key
from pipelines.tables.limits import MAX_COLUMNS, MAX_ROW_BYTES, MB
from pipelines.tables.opening import EmptyFile, utf8_blocks
from pipelines.tables.row_ends import NEWLINE, row_ends

SEPARATORS = "\t;,|"
THREAD_BYTES = MB
OMITTED_BY_MTURK = ["approve", "reject"]  # in a batch's header, but not in its rows
_QUOTED_WITH_SPACES = re.compile(r'"[^",;|\t]+"( "[^"]+")+\n')


@dataclass(frozen=True)
class _Layout:
    path: Path
    separator: str
    names: list[str]
    above: list[list[str]]  # the rows above the header
    quoted: bool  # every name in the header is in quotes

    def table(self, columns: list[pa.Array], rows: np.ndarray | range) -> Table:
        return Table(self.path, self.names, columns, rows, self.separator, self.above)


@dataclass(frozen=True)
class TextRows:
    """Whole rows that are not parsed yet. Parsing them takes nothing from the rest of the file."""

    layout: _Layout
    text: bytes  # UTF-8, with a newline after each row
    rows: range  # their numbers
    offset: int  # in all the file's text
    tidy: bool = True  # every quote is at the edge of a cell
    open_ended: bool = False

    def table(self) -> Table:
        layout, text = self.layout, self.text
        if not text:
            return layout.table([pa.array([], pa.string())] * len(layout.names), range(0))
        columns = _parse_even_rows(text, layout) if self.tidy and layout.separator != " " else None
        if columns is None:
            table = _parse_uneven_rows(text, layout, self.rows.start)
        elif len(columns[0]) < len(self.rows):  # some lines are empty
            lengths = np.diff(_row_ends(text, layout, self.rows.start)[0], prepend=-1)
            table = layout.table(columns, self.rows.start + np.flatnonzero(lengths > 1))
        else:
            table = layout.table(columns, self.rows)
        table.bare_na = layout.quoted and b'"' in text and b'"NA"' not in text
        table.open_ended = self.open_ended
        return table


def stream_delimited(path: Path, expected: Collection[str]) -> Iterator[Table]:
    return map(TextRows.table, cut_delimited(path, expected))


def cut_delimited(path: Path, expected: Collection[str]) -> Iterator[TextRows]:
    """First no rows, and then those that end in each block of the file."""
    blocks = _newline_blocks(path)
    start = _enough_for_header(blocks, path)
    layout, rest = _find_layout(start, path, expected)
    row = len(layout.above) + 2
    offset = len(start) - len(rest)
    yield TextRows(layout, b"", range(row, row), offset)
    pending = b""
    for block in chain([rest], blocks):
        whole, pending = _whole_rows(pending, block, layout, row, offset)
        if whole:
            yield whole
            row = whole.rows.stop
            offset += len(whole.text)
        if len(pending) > MAX_ROW_BYTES:
            raise _row_too_long(path, row)
    if pending:
        last, _ = _whole_rows(pending, b"\n", layout, row, offset)
        if last is None:
            raise InputError(
                f"{path}, row {row}: a quote opens and never closes, so the file is cut off or has a stray quote. "
                "Export it again, or mend that row."
            )
        yield replace(last, open_ended=True)


def _whole_rows(pending: bytes, block: bytes, layout: _Layout, row: int, offset: int) -> tuple[TextRows | None, bytes]:
    """The rows that end in the block, and the bytes after them."""
    is_plain = b'"' not in pending and b'"' not in block and len(pending) + len(block) <= MAX_ROW_BYTES
    if is_plain and (cut := block.rfind(b"\n") + 1):  # each line is a row, and need only be counted
        codes = np.frombuffer(block, np.uint8)
        count = sum(int(np.count_nonzero(codes[start : start + MB] == NEWLINE)) for start in range(0, cut, MB))
        text = b"".join([pending, memoryview(block)[:cut]])
        return TextRows(layout, text, range(row, row + count), offset), block[cut:]
    data = pending + block
    ends, tidy = _row_ends(data, layout, row)
    if not len(ends):
        return None, data
    lengths = np.diff(ends, prepend=-1)
    if lengths.max() > MAX_ROW_BYTES:
        raise _row_too_long(layout.path, row + int(lengths.argmax()))
    return TextRows(layout, data[: ends[-1] + 1], range(row, row + len(ends)), offset, tidy), data[ends[-1] + 1 :]


def _newline_blocks(path: Path) -> Iterator[bytes]:
    """The text with every kind of line end as a newline, also the CR CR LF of text converted twice."""
    held = b""  # carriage returns at the end of a block, which a newline may follow
    for block in utf8_blocks(path):
        if held or b"\r" in block:
            block = held + block
            held = block[-2:][len(block[-2:].rstrip(b"\r")) :]
            block = block[: len(block) - len(held)]
            block = block.replace(b"\r\n", b"\n")
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield block
    if held:
        yield b"\n"


def _enough_for_header(blocks: Iterator[bytes], path: Path) -> bytes:
    start = b""
    for block in blocks:
        start += block
        if start.count(b"\n", 0, MAX_ROW_BYTES) > 20 or len(start) > MAX_ROW_BYTES:
            break
    if len(start) > MAX_ROW_BYTES and start.find(b"\n", 0, MAX_ROW_BYTES) < 0:
        raise _row_too_long(path, 1)
    return start


def _find_layout(start: bytes, path: Path, expected: Collection[str]) -> tuple[_Layout, bytes]:
    """The layout, and the bytes that follow the header."""
    lines = io.BytesIO(start).readlines(MB)[: 10 * ROWS_SEARCHED]
    if lines and any(lines[-1].count(mark.encode()) > MB for mark in SEPARATORS):  # only the last can be that long
        raise _too_many_columns(path)
    text = [line.decode() for line in lines]
    sample = "".join(text)
    marks = [mark for mark in SEPARATORS if mark == SEPARATORS[0] or mark in sample]  # the first wins a tie
    readings = {mark: list(islice(_rows(text, mark), ROWS_SEARCHED)) for mark in marks}
    separator = max(readings, key=lambda mark: _fit(readings[mark], expected))
    rows = readings[separator]
    as_r_writes = bool(text and _QUOTED_WITH_SPACES.fullmatch(text[0]))
    if as_r_writes or max(map(len, rows), default=0) == 1:
        spaced = list(islice(_rows(text, " "), ROWS_SEARCHED))
        if as_r_writes or _fit(spaced, expected)[0]:
            separator = " "
            rows = spaced
    corner = [""] if _has_row_names(rows, text, separator, expected) else []
    place = 0 if corner else find_header(rows, expected)
    if place is None:
        raise EmptyFile(f"{path}: the file is empty. Export it again.")
    if len(rows[place]) > MAX_COLUMNS:
        raise _too_many_columns(path)
    reader = _rows(text, separator)
    *above, names = islice(reader, place + 1)
    if reader.line_num == len(text) and "\n" in names[-1]:
        raise InputError(f"{path}, row {place + 1}: a quote in the header never closes. Remove it.")
    quoted = text[reader.line_num - 1].count('"') >= 2 * len(names)
    layout = _Layout(path, separator, corner + [name.strip() for name in names], above, quoted)
    return layout, start[sum(map(len, lines[: reader.line_num])) :]


def _has_row_names(rows: list[list[str]], text: list[str], separator: str, expected: Collection[str]) -> bool:
    """R's write.table starts each row with a name of its own, and gives that column no cell in the header."""
    body = [row for row in rows[1:] if row]
    if len(body) < 2 or len(rows[0]) < 2 or known_names(body[0], expected) > 1:
        return False
    if any(len(row) != len(rows[0]) + 1 for row in body) or not any(row[-1] for row in body):
        return False
    if len({row[0] for row in body}) < len(body):
        return False
    if text[0].count('"') >= 2 * len(rows[0]) and text[1].startswith('"'):
        return True
    # Without R's quotes, the last column may as well be the unnamed one, unless the tasks must be in the second.
    has_tasks = known_names(rows[0], set(map(name_key, WORKER))) or len({row[1] for row in body}) == len(body)
    return separator in "\t " and all(row[0].isdecimal() for row in body) and bool(has_tasks)


def _rows(lines: Iterable[str], separator: str, skip_spaces: bool = True) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_BYTES))
    return csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces)


def _fit(rows: list[list[str]], expected: Collection[str]) -> tuple[int, int, int]:
    """How well a separator does: the names that it brings out, the rows that it splits evenly, and their width."""
    known = max((known_names(row, expected) for row in rows if len(row) > 1), default=0)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    usual = max(widths, key=widths.__getitem__, default=0)
    even = sum(widths[usual + more] for more in range(len(OMITTED_BY_MTURK) + 1))
    return known if known > 1 else 0, even, usual


def _row_ends(data: bytes, layout: _Layout, row: int) -> tuple[np.ndarray, bool]:
    return row_ends(data, layout.separator, len(layout.names), lambda index: f"{layout.path}, row {row + index}")


def _parse_even_rows(data: bytes, layout: _Layout) -> list[pa.Array] | None:
    names = [str(place) for place in range(len(layout.names))]
    has_quotes = b'"' in data
    # Without quotes, Arrow's threads can each take some lines. No line may be longer than its share.
    shares = range(0, len(data), THREAD_BYTES // 2)
    may_share = not has_quotes and pa.cpu_count() > 1
    in_threads = may_share and all(data.find(b"\n", start, start + shares.step) >= 0 for start in shares)
    size = THREAD_BYTES if in_threads else len(data) + 1
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, block_size=size, use_threads=size < len(data)),
            arrow_csv.ParseOptions(delimiter=layout.separator, newlines_in_values=has_quotes),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]


def _parse_uneven_rows(data: bytes, layout: _Layout, first_row: int) -> Table:
    """Rows may differ from the header only by cells that are empty and unnamed, or that MTurk omits."""
    width = len(layout.names)
    named = max(place for place, name in enumerate(layout.names) if name) + 1
    last_two = [name_key(name) for name in layout.names[:named][-2:]]
    fewest = named - 2 if last_two == OMITTED_BY_MTURK else named
    kept = []
    numbers = []
    text = data.decode()
    # Spans count the spaces that a text starts with, so those go only where they stand before a quote.
    skip_spaces = layout.separator == " " or bool(re.search(rf'(?m)(^|[{layout.separator}]) +"', text))
    rows = _rows(io.StringIO(text, newline="\n"), layout.separator, skip_spaces)
    for number, cells in enumerate(rows, first_row):
        if len(cells) != width:
            if not "".join(cells).strip():
                continue
            if len(cells) < fewest or "".join(cells[width:]).strip():
                raise _ragged(layout, number, cells)
        kept.append(cells[:width])
        numbers.append(number)
    columns = [pa.array(cells, pa.string()) for cells in zip_longest(*kept, fillvalue="")]
    columns += [pa.repeat("", len(kept))] * (width - len(columns))
    return layout.table(columns, np.array(numbers, np.int64))


def _ragged(layout: _Layout, row: int, cells: list[str]) -> InputError:
    cause = (
        "The file is cut off or the row is incomplete: export it again, or mend or delete the row."
        if len(cells) < len(layout.names)
        else f"Put quotes around any cell that has {layout.separator!r} in it, or name the further columns."
    )
    return InputError(
        f"{layout.path}, row {row}: the header has {len(layout.names)} columns, but this row has {len(cells)} "
        f"({layout.separator.join(cells)[:60]!r}). {cause}"
    )


def _row_too_long(path: Path, row: int) -> InputError:
    return InputError(
        f"{path}, row {row}: is longer than the limit of {MAX_ROW_BYTES // MB} MB for a row or cell. "
        "Look for a quote that never closes, or drop the column with the huge cell."
    )


def _too_many_columns(path: Path) -> InputError:
    return InputError(f"{path}: has more than the limit of {MAX_COLUMNS:,} columns. Save it with a row per answer.")
