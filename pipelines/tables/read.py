"""The one place that opens a table: delimited text, workbooks, Parquet, JSON and JSON Lines, gzipped or not."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelvet_base.errors import InputError
from pipelines.tables.cells import Table, as_mask, is_filled
from pipelines.tables.delimited import stream_delimited
from pipelines.tables.header import name_key
from pipelines.tables.json_records import stream_records
from pipelines.tables.opening import kind_of
from pipelines.tables.parquet import stream_parquet

_RULE = re.compile(r":?(-{3,}|={3,}):?")


def stream_table(path: Path, expected: Collection[str] = (), sheet: str | None = None) -> Iterator[Table]:
    """The rows in parts of bounded size, without empty rows. There is always a part, if only one with no rows.

    `expected` are names of columns that may be there. They help to find the header, the separator and the sheet.
    """
    keys = {name_key(name) for name in expected}
    yield from with_rows(_parts(Path(path) if isinstance(path, str) else path, keys, sheet))


def with_rows(parts: Iterator[Table]) -> Iterator[Table]:
    """A file's parts from its start: those that have rows once the filler is gone, or else the last."""
    some_rows = False
    table = None
    for table in map(without_filler, parts):
        if not some_rows and _starts_with_rule(table):
            table = table.take(np.arange(1, len(table)))
        if len(table):
            some_rows = True
            yield table
    if not some_rows and table is not None:
        yield table


def read_table(path: Path, expected: Collection[str] = (), sheet: str | None = None) -> Table:
    """The whole table at once."""
    return joined(stream_table(path, expected, sheet))


def joined(tables: Iterator[Table]) -> Table:
    """The parts of one file as one table."""
    parts = list(tables)
    last = parts[-1]
    if len(parts) == 1:
        return last
    columns = [pa.concat_arrays([_column(part, place) for part in parts]) for place in range(len(last.names))]
    return replace(last, columns=columns, rows=np.concatenate([_row_numbers(part) for part in parts]))


def _parts(path: Path, expected: Collection[str], sheet: str | None) -> Iterator[Table]:
    match kind_of(path):
        case "delimited":
            return stream_delimited(path, expected)
        case "json":
            return stream_records(path, expected)
        case "parquet":
            return stream_parquet(path)
        case "workbook":
            from pipelines.tables.workbook import read_sheet

            return iter([read_sheet(path, expected, sheet)])
    raise InputError(f"{path}: is a zip archive, not a table. Unpack it, and give the file inside.")


def without_filler(table: Table) -> Table:
    """Drop empty rows, and the repeats of the header that come from joining files end to end."""
    empty = np.ones(len(table), bool)
    header = np.full(len(table), len(table.names) > 1)
    for place, name in enumerate(table.names):
        if empty.any():
            empty &= ~is_filled(table.cells(place))
        if header.any():
            header &= as_mask(pc.equal(table.cells(place), name))
    return table.filter(~(empty | header))


def _starts_with_rule(table: Table) -> bool:
    """A line of dashes under the header, as in Markdown and in what database clients print."""
    first_row = [column[0].as_py().strip() for column in table.columns if len(column)]
    cells = list(filter(None, first_row))
    return len(cells) > 1 and all(map(_RULE.fullmatch, cells))


def _column(part: Table, place: int) -> pa.Array:
    """In JSON, a key may first turn up in a later part."""
    return part.columns[place] if place < len(part.columns) else pa.repeat("", len(part))


def _row_numbers(part: Table) -> np.ndarray:
    return np.arange(part.rows.start, part.rows.stop) if isinstance(part.rows, range) else part.rows
